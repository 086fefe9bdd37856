"""Many videos in one command."""

import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from evaluation.scenes import mots
from mots.io.many import distinct_names
from operation.footage import DETECTOR, QUICK, calls, records, scene, visible, write_walk

JSONL = (*QUICK, "--format", "jsonl")
COUNTING = """
loads = []

class Detector:
    def __init__(self):
        loads.append(self)
        assert len(loads) == 1

    def __call__(self, images):
        return detect(images)
"""


def test_a_folder_shares_one_model_and_each_video_is_tracked_as_if_alone():
    Path("counting.py").write_text(DETECTOR + COUNTING)
    for number in range(3):
        write_walk(f"videos/{number}.mp4", 10, first=10 * number)
    options = ("--set", "associator=motion", "--set", "batch_frames=4", "--format", "jsonl")
    assert "3 of 3 sources done" in mots("run", "videos", "--detector", "counting.py:Detector", *options).out
    assert mots("run", "videos/2.mp4", *JSONL, "-o", "alone").status == 0
    assert records("results/2.jsonl") == records("alone/2.jsonl")


def test_bad_files_do_not_stop_the_rest_and_the_summary_lists_them():
    for name in "abcd":
        write_walk(f"videos/{name}.mkv", 10)
    Path("videos/a.mkv").write_text("not a video")
    whole = Path("videos/c.mkv").read_bytes()
    Path("videos/c.mkv").write_bytes(whole[:-150])
    Path("videos/notes.txt").touch()
    outcome = mots("run", "videos/*", *JSONL)
    totals, first, second = outcome.out.splitlines()[-3:]
    assert (outcome.status, totals) == (1, "2 of 4 sources done, 2 failed:")
    assert "a.mkv is not a readable video" in first
    assert "c.mkv is damaged at frame" in second
    assert visible("results") == ["b.jsonl", "c.partial.jsonl", "d.jsonl"]
    calls()
    for name in "ac":
        Path(f"videos/{name}.mkv").write_bytes(whole)
    assert mots("run", "videos/*", *JSONL, "--resume", "--overwrite").status == 0
    assert (visible("results"), len(calls())) == (["a.jsonl", "b.jsonl", "c.jsonl", "d.jsonl"], 20)


def test_a_mistake_in_the_settings_is_told_once():
    for name in "ab":
        write_walk(f"videos/{name}.mp4", 1)
    for mistake in (("--detector", "colours.py:absent"), (*QUICK, "--set", "associator.absent=1")):
        outcome = mots("run", "videos", *mistake)
        assert outcome.err == outcome.error + "\n"


@pytest.mark.parametrize("command", [("run", "--format", "jsonl"), ("detect", "-o", "results")])
def test_inputs_of_one_name_do_not_collide(folder, command):
    lengths = {"mon/door.mp4": 1, "tue/Door.mp4": 2, "mon/yard.mp4": 3, "mon/yard.mkv": 4, "mon/gate.mp4": 5}
    for name, length in lengths.items():
        write_walk(name, length)
    assert mots(*command, "mon", "tue", folder / "tue/../mon/gate.mp4", *QUICK).status == 0
    found = {path.stem: len(records(path)) for path in Path("results").glob("*.jsonl")}
    assert found == {"mon-door": 1, "tue-Door": 2, "yard-mp4": 3, "yard-mkv": 4, "gate": 5}


_PARTS = st.lists(st.sampled_from(["a", "A", "b", "a-b", "b-mp4", "a-1"]), min_size=1, max_size=3)


@given(st.sets(st.builds(lambda p, end: Path("/", *p).with_suffix(end), _PARTS, st.sampled_from([".mp4", ".mov"]))))
def test_names_always_differ_whatever_the_order(paths):
    paths = sorted(paths)
    names = distinct_names(paths)
    assert len({name.casefold() for name in names}) == len(paths)
    assert distinct_names(paths[::-1]) == names[::-1]


def test_a_glob_of_images_is_one_sequence():
    Path("stills").mkdir()
    for t in range(12):
        Image.fromarray(scene(t)).save(f"stills/{t + 1}.png")
    assert mots("run", "stills", *JSONL).status == 0
    for output, arguments in (("quoted", ["stills/*.png"]), ("expanded", sorted(map(str, Path("stills").iterdir())))):
        assert mots("run", *arguments, *JSONL, "-o", output).status == 0
        assert records(f"{output}/stills.jsonl") == records("results/stills.jsonl")


@pytest.mark.skipif(os.name != "posix", reason="needs a named pipe")
def test_a_pipe_is_refused_rather_than_waited_on():
    os.mkfifo("pipe.mp4")
    assert "is a pipe" in mots("run", "pipe.mp4", *QUICK).error


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["a.mp4", "--prompt", "first.png", "--detections", "a.jsonl"], "uses no detections"),
        (["a.mp4", "--prompt", "first.png", *QUICK], "uses no detector"),
        (["a.mp4", "b.mp4", "--prompt", "first.png"], "--prompt is for one sequence"),
        (["a.mp4", "b.mp4", "--truth", "colours.py"], "--truth is for one sequence"),
        (["--prompt", "first.png"], "--prompt needs the frames"),
        (["--detections", "a.jsonl", "--show"], "--show needs the frames"),
        (["a.mp4", "--show", "--ray", "auto"], "other machines"),
    ],
)
def test_options_that_make_no_sense_together(arguments, message):
    write_walk("a.mp4", 1)
    assert message in mots("run", *arguments).error
    assert not Path("results").exists()
