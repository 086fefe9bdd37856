"""The commands, as a user runs them."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import av
import numpy as np
import pytest
import typer.main
from PIL import Image

import mots
from evaluation.scenes import Outcome
from evaluation.scenes import mots as in_this_process
from mots.cli import app
from mots.overlay import colour_of
from scenes import ROOT, STREET, box, painted, signature

DETECTOR = """
import mots

def red(images):
    return [mots.Detections([image[..., 0] > image[..., 1].astype(int) + 40], [0.9], ["person"]) for image in images]
"""
QUICK = ("--detector", "mine.py:red", "--set", "associator=motion")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The working folder, with `walk`, six odd-sized frames of a red walker, and a detector for it."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(DETECTOR)
    (tmp_path / "walk").mkdir()
    for t in range(6):
        Image.fromarray(painted({0: box(100 + 5 * t, 80, 60, 100)})[:239, :321]).save(f"walk/{t + 8}.png")
    return tmp_path


def in_a_new_process(*arguments, **environment):
    command = [sys.executable, "-m", "mots", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
    return Outcome(done.returncode, done.stdout, done.stderr)


def succeed(*arguments, run=in_this_process):
    outcome = run(*arguments)
    assert (outcome.status, outcome.err) == (0, "")
    return outcome.out


def fail(*arguments, run=in_this_process, **environment):
    outcome = run(*arguments, **environment)
    assert outcome.err == outcome.error + "\n"
    return outcome.error


def pictures(path):
    with av.open(path) as container:
        return [picture.to_ndarray(format="rgb24") for picture in container.decode(video=0)]


def test_the_main_job_and_tracking_its_saved_detections_agree(folder):
    status, summary, log = in_this_process("run", STREET, "--frames", 3)
    assert status == 0, log  # a first run shows its downloads there
    assert all(word in summary for word in ("3 frames", "person", "frames/s", "segment", "street.mp4", "street.jsonl"))
    succeed("detect", STREET, "--frames", 3)
    succeed("run", STREET, "--frames", 3, "--detections", "detections/street.jsonl", "-o", "again")
    assert (folder / "again/street.jsonl").read_text() == (folder / "results/street.jsonl").read_text()
    assert [len(result) >= 6 for result in mots.read_tracks("results/street.jsonl")] == [True] * 3


def test_the_overlay_plays_in_a_browser_and_shows_the_tracks_colour(folder):
    succeed("run", "walk", *QUICK, "--fps", 12)
    with av.open("results/walk.mp4") as container:
        stream = container.streams.video[0]
        assert (stream.codec_context.name, stream.codec_context.pix_fmt, stream.average_rate) == ("h264", "yuv420p", 12)
    data = (folder / "results/walk.mp4").read_bytes()
    assert data.index(b"moov") < data.index(b"mdat")
    drawn, original = pictures("results/walk.mp4"), np.array(Image.open("walk/13.png"))
    assert [picture.shape for picture in drawn] == [(240, 322, 3)] * 6
    inside = np.s_[100:160, 135:175]
    expected = 0.6 * original[inside].mean(axis=(0, 1)) + 0.4 * np.array(colour_of(1))
    assert drawn[-1][inside].mean(axis=(0, 1)) == pytest.approx(expected, abs=4)
    assert drawn[-1][200:, 250:320].mean(axis=(0, 1)) == pytest.approx([110] * 3, abs=3)


def test_render_draws_what_run_drew():
    succeed("run", "walk", *QUICK, "--format", "jsonl,video,mots")
    for result in ("walk.jsonl", "walk.txt"):
        succeed("render", "walk", f"results/{result}", "-o", "drawn.mp4", "--overwrite")
        assert np.array_equal(pictures("drawn.mp4"), pictures("results/walk.mp4"))


@pytest.mark.parametrize(("name", "first"), [("mots", 1), ("kitti-mots", 0)])
def test_mots_text_has_the_benchmarks_frame_base(folder, name, first):
    succeed("run", "walk", *QUICK, "--format", name)
    rows = [line.split(" ")[:5] for line in (folder / "results/walk.txt").read_text().splitlines()]
    assert rows == [[str(first + t), "1", "2", "239", "321"] for t in range(6)]


def test_saved_detections_need_no_source():
    succeed("detect", "walk", *QUICK)
    succeed("run", "--detections", "detections/walk.jsonl")
    succeed("run", "walk", *QUICK, "-o", "direct")
    assert [path.name for path in Path("results").glob("[!.]*")] == ["walk.jsonl"]
    assert signature(mots.read_tracks("results/walk.jsonl")) == signature(mots.read_tracks("direct/walk.jsonl"))


def test_a_result_is_replaced_only_on_request(folder):
    (folder / "results").mkdir()
    (folder / "results/walk.jsonl").write_text("precious")
    assert "--overwrite" in fail("run", "walk", *QUICK)
    fail("run", "walk", "--detector", "mine.py:absent", "--overwrite")
    assert (folder / "results/walk.jsonl").read_text() == "precious"
    succeed("run", "walk", *QUICK, "--overwrite")
    assert json.loads((folder / "results/walk.jsonl").read_text().splitlines()[0])["version"] == 1


def test_the_source_is_never_written_over(folder):
    shutil.copy(STREET, "street.mp4")
    (folder / "link").symlink_to(folder)
    for output in (".", "link"):
        assert "destroy an input" in fail("run", "street.mp4", *QUICK, "-o", output, "--overwrite")
    assert (folder / "street.mp4").read_bytes() == STREET.read_bytes()


def test_one_bad_source_does_not_stop_the_rest(folder):
    assert "absent.mp4" in fail("run", "absent.mp4", "walk", *QUICK)
    assert (folder / "results/walk.jsonl").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.mp4"], "absent.mp4 does not exist"),
        (["mine.py"], "mine.py is not a"),
        (["notes.txt"], "notes.txt is not a"),
        (["empty.mp4"], "empty.mp4 is not a readable video"),
        (["walk", "--classes", "persn"], "Did you mean 'person'"),
        (["walk", "--format", "jsnol"], "Did you mean 'jsonl'"),
        (["walk", "--format", "mots", "--classes", "dog"], "no class 'dog'"),
        (["walk", "--fps", "0"], "frame rate"),
        (["walk", *QUICK, "-o", "notes.txt"], "notes.txt"),
        (["--detections", "absent.jsonl"], "absent.jsonl does not exist"),
        (["walk", "--truth", "absent.txt"], "absent.txt does not exist"),
        (["walk", "--truth", "notes.txt"], "--truth adds scores to the html report"),
        ([], "Nothing to track"),
    ],
)
def test_bad_input_gives_one_line_and_leaves_nothing(folder, arguments, message):
    (folder / "notes.txt").write_text("some notes\n" * 500)
    (folder / "empty.mp4").touch()
    assert message in fail("run", *arguments)
    assert not (folder / "results").exists()


def test_a_module_in_the_working_folder_is_told_how_to_be_named(folder):
    (folder / "not_installed.py").write_text(DETECTOR)
    assert "as in not_installed.py:NAME" in fail("run", "walk", "--detector", "not_installed:red")


def test_a_model_that_cannot_be_downloaded_is_named(folder):
    error = fail("run", "walk", run=in_a_new_process, HF_HUB_CACHE=str(folder / "hub"), HF_HUB_OFFLINE="1")
    assert "Cannot download the model 'facebook/detr-resnet-50'" in error


def test_the_printed_config_is_complete_and_can_be_used(folder):
    (folder / "mine.yaml").write_text(succeed("config", "--set", "associator=motion"))
    assert "max_lost_seconds" in (folder / "mine.yaml").read_text()
    succeed("run", "walk", "--config", "mine.yaml", "--detector", "mine.py:red")


def test_help_loads_no_heavy_library():
    code = "import sys, mots.cli; assert not {'numpy', 'cv2', 'torch', 'pydantic', 'av'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
    assert "render" in succeed("--help", run=in_a_new_process)


@pytest.mark.parametrize("command", ["", *typer.main.get_command(app).commands])
def test_help_names_values_and_not_their_python_types(command):
    page = succeed(*command.split(), "--help")
    assert "Show this message" in page and not re.findall(r"<[a-z][^>]*>|[{}]|\.\.\.\]?\.\.\.", page)
    for parameter in typer.main.get_command(app).commands[command].params if command else ():
        assert parameter.metavar in page if parameter.metavar else parameter.is_flag


def test_the_version_is_printed():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert succeed("--version") == f"mots {version}\n"
