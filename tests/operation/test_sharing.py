"""Videos side by side, in shared batches."""

import signal
import threading
import time
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evaluation.scenes import mots
from mots.sharing import in_lockstep, shareable
from operation.footage import DETECTOR, QUICK, calls, records, started, visible, wait_until, write_walk

JSONL = (*QUICK, "--format", "jsonl")
SHARED = ("--set", "batch_videos=3", "--set", "batch_frames=6")
NOTING = """
def noting(images):
    with open("batches", "a") as file:
        print(*(image.shape[1] for image in images), file=file)
    if any(image.shape[1] == 200 for image in images):
        raise ValueError("too wide")
    return detect(images)
"""
NOTED = ("--detector", "noting.py:noting", "--set", "associator=motion", "--format", "jsonl")


@given(st.lists(st.lists(st.booleans(), max_size=4), min_size=1, max_size=5), st.integers(1, 4))
def test_batches_do_not_depend_on_timing_and_each_job_gets_its_own_results(plans, width):
    def run(pause_seconds):
        batches = []

        def model(items):
            assert threading.current_thread() is threading.main_thread()
            batches.append(items)
            return [(item,) for item in items]

        def work(job):
            for step, has_boxes in enumerate(plans[job]):
                time.sleep(pause_seconds(job))
                for rank in range(1 + has_boxes):
                    assert shareable(model, rank)([(job, step, rank)]) == [((job, step, rank),)]
            return job

        works = [lambda job=job: work(job) for job in range(len(plans))]
        return list(in_lockstep(works, width)), batches

    ends, batches = run(lambda job: 0.0005 * job)
    assert (ends, batches) == run(lambda job: 0.0005 * (len(plans) - job))
    assert sorted(ends) == [(job, job) for job in range(len(plans))]
    assert all(len({rank for _, _, rank in batch}) == 1 and len(batch) <= width for batch in batches)
    # No job falls out of step by skipping a model: once one is missing from a batch of the first model, it has ended.
    firsts = [batch for batch in batches if batch[0][2] == 0]
    for job, plan in enumerate(plans):
        turns = [turn for turn, batch in enumerate(firsts) if any(item[0] == job for item in batch)]
        assert not plan or turns == list(range(turns[0], turns[0] + len(plan)))


@pytest.mark.parametrize("command", ["run", "detect"])
def test_videos_share_batches_and_each_is_tracked_as_if_alone(command):
    Path("noting.py").write_text(DETECTOR + NOTING)
    for number, length in enumerate((4, 10, 7, 6)):
        write_walk(f"videos/{number}.mp4", length, size=(96, 160 + 2 * number))
    options = NOTED if command == "run" else NOTED[:2]
    outcome = mots(command, "videos", *options, *SHARED, "-o", "shared")
    assert "3 at a time" in outcome.out and "4 of 4 sources done" in outcome.out
    batches = Path("batches").read_text().splitlines()
    assert batches[:3] == ["160 160 162 162 164 164"] * 2 + ["162 162 164 164 166 166"]
    assert mots(command, "videos", *options, "-o", "alone").status == 0
    for number in range(4):
        assert records(f"shared/{number}.jsonl") == records(f"alone/{number}.jsonl")


def test_a_video_that_the_detector_fails_on_does_not_end_those_in_its_batch():
    Path("noting.py").write_text(DETECTOR + NOTING)
    for name, width in (("a", 160), ("b", 200), ("c", 160)):
        write_walk(f"videos/{name}.mp4", 6, size=(96, width))
    outcome = mots("run", "videos", *NOTED, *SHARED)
    assert outcome.status == 1 and "b: The detector 'noting.py:noting' raised ValueError: too wide" in outcome.err
    assert visible("results") == ["a.jsonl", "c.jsonl"]
    assert len(records("results/a.jsonl")) == len(records("results/c.jsonl")) == 6


def test_a_mistake_in_the_settings_is_told_once():
    for name in "ab":
        write_walk(f"videos/{name}.mp4", 1)
    for mistake in (("--detector", "colours.py:absent"), (*QUICK, "--set", "associator.absent=1")):
        outcome = mots("run", "videos", *mistake, *SHARED)
        assert outcome.err == outcome.error + "\n"


def test_ctrl_c_closes_every_video_and_resume_goes_on_from_there():
    for name in "abcd":
        write_walk(f"videos/{name}.mp4", 30)
    Path("pause").write_text("48")
    with started("run", "videos", *JSONL, *SHARED) as process:
        wait_until(Path("paused").exists, process)
        process.send_signal(signal.SIGINT)
        error = process.communicate(timeout=30)[1]
    assert process.returncode == 130 and "Traceback" not in error
    assert visible("results") == [f"{name}.partial.jsonl" for name in "abc"]
    assert all(name in error and records(f"results/{name}") for name in visible("results"))
    Path("pause").unlink()
    calls()
    assert mots("run", "videos", *JSONL, *SHARED, "--resume").status == 0
    assert len(calls()) == 4 * 30 - 48
    assert mots("run", "videos/d.mp4", *JSONL, "-o", "alone").status == 0
    assert all(records(f"results/{name}.jsonl") == records("alone/d.jsonl") for name in "abcd")


def test_ctrl_c_is_heard_while_a_video_is_refined():
    Path("encoder.py").write_text(
        "import os, signal, time\n"
        "def encode(crops):\n"
        "    if not os.path.exists('sent') and open('sent', 'w'):\n"
        "        os.kill(os.getpid(), signal.SIGINT)\n"
        "    time.sleep(0.2)\n"
        "    return crops.mean(axis=(1, 2))\n"
    )
    for name in "ab":
        write_walk(f"videos/{name}.mp4", 60)
    options = ("--refine", "--set", "appearance.model=encoder.py:encode")
    with started("run", "videos", *JSONL, *SHARED, *options) as process:
        process.communicate(timeout=60)
    assert process.returncode == 130 and Path("sent").exists()
    assert visible("results") == []
