"""`mots refine` and `mots run --refine`, as a user runs them."""

from contextlib import closing
from pathlib import Path

import pytest
from PIL import Image

from evaluation.scenes import mots
from mots.io.formats import get_format, read_tracks
from mots.io.writer import SequenceInfo
from mots.structures import Frame
from refine.films import ENCODER, FPS, Film, ids_on, only, results_of, walk
from scenes import STREET

COUNT = 24
RED, GREEN = walk(60, 20, frames=range(COUNT)), walk(400, 160, -3, range(COUNT))
BROKEN = {1: only(RED, range(12)), 2: GREEN, 3: only(RED, range(15, COUNT))}
QUICK = ("--set", f"appearance.model={ENCODER}", "--set", "appearance.colour=false")


def save(name, tracks, format="jsonl", count=COUNT):
    with closing(get_format(format).open_writer(Path(name), SequenceInfo("walk", FPS))) as writer:
        for result in results_of(tracks, count):
            writer.write(result, Frame(result.frame_index, result.time_seconds))


@pytest.fixture(scope="module")
def frames(tmp_path_factory):
    folder = tmp_path_factory.mktemp("refine") / "walk"
    folder.mkdir()
    for frame in Film({0: RED, 2: GREEN}, COUNT):
        Image.fromarray(frame.image).save(folder / f"{frame.index + 100}.png", compress_level=1)
    return folder


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save("walk.jsonl", BROKEN)


def succeed(*arguments):
    outcome = mots(*arguments, *QUICK)
    assert (outcome.status, outcome.err) == (0, "")
    return outcome.out


def panel_count():
    with Image.open("refined/walk.histograms.png") as picture:
        return picture.width / 520


def test_refine_writes_the_tracks_the_video_and_the_histograms(frames):
    assert "48 masks in 2 tracks" in succeed("refine", frames, "walk.jsonl")
    assert {path.name for path in Path("refined").iterdir()} == {"walk.jsonl", "walk.mp4", "walk.histograms.png"}
    results = list(read_tracks("refined/walk.jsonl"))
    assert (ids_on(results, RED), ids_on(results, GREEN)) == ({1}, {2})
    assert results[10].time_seconds == 1  # a folder takes its rate from the result
    assert panel_count() == 3


@pytest.mark.parametrize("format", ["mots", "kitti-mots"])
def test_another_trackers_text_comes_back_in_its_frame_base(frames, format):
    save("theirs.txt", BROKEN, format)
    succeed("refine", frames, "theirs.txt", "--format", format, "--fps", FPS)
    assert ids_on(list(read_tracks("refined/walk.txt", format)), RED) == {1}


def test_frames_stops_early_and_pngs_keep_the_names_of_the_frames(frames):
    succeed("refine", frames, "walk.jsonl", "--frames", 3, "--format", "davis")
    assert sorted(path.name for path in Path("refined/walk").iterdir()) == ["100.png", "101.png", "102.png"]


def test_an_empty_result_stays_empty(frames):
    save("none.jsonl", {})
    assert f"{COUNT} frames, 0 masks" in succeed("refine", frames, "none.jsonl", "--format", "jsonl")


@pytest.mark.parametrize("has_source", [True, False])
def test_run_refine_fills_what_the_online_tracker_missed(frames, has_source):
    run = ("run", *[frames] * has_source, "--detections", "walk.jsonl", "--fps", FPS, "--format", "jsonl")
    run += ("--set", "associator=motion")
    succeed(*run, "-o", "online")
    succeed(*run, "-o", "offline", "--refine")
    assert None in ids_on(list(read_tracks("online/walk.jsonl")), RED)
    (track_id,) = ids_on(list(read_tracks("offline/walk.jsonl")), RED)
    assert track_id is not None
    assert Path("offline/walk.histograms.png").exists() == has_source
    if has_source:
        Path("offline/walk.jsonl").unlink()
        assert "walk.histograms.png already exists" in mots(*run, "-o", "offline", "--refine").error


@pytest.mark.parametrize("format", ["jsonl", "mot"])
def test_labelled_masks_or_boxes_are_enough_to_train_on(frames, format):
    save("truth.txt", {1: RED, 2: GREEN}, format)
    labelled = f"refine.training.labelled=[{{source: {frames}, tracks: truth.txt, fps: {FPS}}}]"
    only_those = [f"--set=refine.training.{stage}=false" for stage in ("within_frames", "between_tracklets")]
    succeed("refine", frames, "walk.jsonl", "--format", "jsonl", "--set", labelled, *only_those)
    assert ids_on(list(read_tracks("refined/walk.jsonl")), RED) == {1}
    assert panel_count() == 2


def test_nothing_is_overwritten(frames):
    before = Path("walk.jsonl").read_bytes()
    assert "destroy an input" in mots("refine", frames, "walk.jsonl", "-o", ".", "--overwrite").error
    Path("refined").mkdir()
    Path("refined/walk.histograms.png").write_text("mine")
    assert "already exists" in mots("refine", frames, "walk.jsonl").error
    assert (Path("walk.jsonl").read_bytes(), Path("refined/walk.histograms.png").read_text()) == (before, "mine")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.jsonl"], "does not exist"),
        (["boxes.txt"], "needs masks"),
        (["long.jsonl"], f"past the source's {COUNT} frames"),
        (["walk.jsonl", "--classes", "car"], "has only person"),
        (["walk.jsonl", "--set", "refine.linking.threshold=3"], "refine.linking.threshold"),
        (["walk.jsonl", "--set", "refine.training.labelled=[{source: FRAMES, tracks: lone.jsonl}]"], "teaches nothing"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(frames, arguments, message):
    save("boxes.txt", BROKEN, "mot")
    save("long.jsonl", {1: walk(60, 20)}, count=40)
    save("lone.jsonl", {1: RED})
    outcome = mots("refine", frames, *(text.replace("FRAMES", str(frames)) for text in arguments), *QUICK)
    assert message in outcome.error
    assert len(outcome.err.splitlines()) == 1
    assert not Path("refined").exists()


def test_the_wrong_video_is_refused():
    assert "its masks are 640x240" in mots("refine", STREET, "walk.jsonl", *QUICK).error
