import re

import pytest
from typer.testing import CliRunner

from mots import rle
from mots.cli import app
from mots.config import load_config
from scenes import SIZE, box


def write_sequence(folder, name, top):
    """A person who is always detected, and a poster that is too, with a score that the defaults still accept."""
    truth, detections = [], []
    for t in range(24):
        person, poster = (f"{SIZE[0]} {SIZE[1]} {rle.encode(mask)}" for mask in (box(50 + 3 * t, top), box(500, top)))
        truth.append(f"{t + 1} 2001 2 {person}\n")
        detections += [f"{t} 0 1 0.9 {person}\n", f"{t} 0 1 0.46 {poster}\n"]
    for kind, lines in (("truth", truth), ("detections", detections)):
        (folder / kind).mkdir(exist_ok=True)
        (folder / kind / f"{name}.txt").write_text("".join(lines))


def tune(folder, *options):
    arguments = ["tune", folder / "truth", folder / "detections", "-o", folder / "tuned.yaml", "--trials", 8, *options]
    return CliRunner().invoke(app, list(map(str, arguments)))


@pytest.mark.parametrize(("names", "held_out"), [(["a", "b", "c"], "b"), (["a"], "a (frames 16 to 23)")])
def test_tuning_learns_to_ignore_the_poster_and_reports_on_a_held_out_part(tmp_path, names, held_out):
    for index, name in enumerate(names):
        write_sequence(tmp_path, name, 20 + 30 * index)
    before, after, shown = re.search(r"held out +([\d.]+) +([\d.]+) +(.*)", tune(tmp_path).output).groups()
    assert (float(before), float(after), shown) == (70.7, 100, held_out)
    assert "life" in load_config(tmp_path / "tuned.yaml").associator.options
    first = (tmp_path / "tuned.yaml").read_text()
    assert "already exists" in str(tune(tmp_path).exception)
    assert tune(tmp_path, "--overwrite").exit_code == 0
    assert (tmp_path / "tuned.yaml").read_text() == first


@pytest.mark.parametrize(("names", "message"), [("a,b", "none to tune on"), ("z", "Unknown sequence 'z'")])
def test_a_bad_split_is_explained(tmp_path, names, message):
    write_sequence(tmp_path, "a", 20)
    write_sequence(tmp_path, "b", 50)
    assert message in str(tune(tmp_path, "--hold-out", names).exception)
