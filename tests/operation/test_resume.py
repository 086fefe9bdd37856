"""Long runs: interruptions leave valid files, and `--resume` gives the tracks of an unbroken run."""

import errno
import json
import os
import signal
from contextlib import closing
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest

from evaluation.scenes import mots
from mots import Detections, Frame, Pipeline
from mots.config import load_config
from mots.io.formats import Format
from mots.io.jsonl import JsonlWriter
from mots.io.sources import open_source
from mots.io.writer import SequenceInfo
from mots.jobs import write_results
from mots.running.journal import Journal
from mots.running.tasks import Recipe
from operation.footage import QUICK, calls, records, started, times, visible, wait_until, write_walk

RUN = ("run", "walk.mp4", *QUICK)
JOURNAL = Path("results/.mots/walk.journal")
posix = pytest.mark.skipif(os.name != "posix", reason="needs signals")


@pytest.fixture(autouse=True)
def walk(folder):
    write_walk("walk.mp4")


def unbroken(*options):
    assert mots(*RUN, *options, "-o", "unbroken").status == 0
    calls()
    return Path("unbroken/walk.jsonl").read_text()


def crash(after, *options):
    """Call it before any other run of the test, as the detector counts the frames of the process."""
    Path("crash").write_text(str(after))
    assert "crashed" in mots(*RUN, *options).error
    Path("crash").unlink()
    calls()


def assert_resumes(*options):
    expected = unbroken(*options)
    outcome = mots(*RUN, *options, "--resume")
    assert (outcome.status, outcome.err) == (0, "")
    assert Path("results/walk.jsonl").read_text() == expected
    assert visible("results") == ["walk.jsonl", "walk.mp4"]
    assert times("results/walk.mp4") == times("unbroken/walk.mp4")
    assert not JOURNAL.exists()
    return len(calls())


@posix
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_a_stop_leaves_valid_partial_files_and_can_be_resumed(name):
    Path("pause").write_text("20")
    with started(*RUN) as process:
        wait_until(lambda: len(records("results/walk.partial.jsonl")) >= 5, process)
        assert "Another run is writing" in mots(*RUN, "--resume").error
        process.send_signal(getattr(signal, name))
        Path("pause").unlink()
        _, error = process.communicate()
    assert (process.returncode, error.count("\n")) == (130, 1)
    assert "--resume" in error
    assert visible("results") == ["walk.partial.jsonl", "walk.partial.mp4"]
    assert len(records("results/walk.partial.jsonl")) == len(times("results/walk.partial.mp4"))
    assert assert_resumes() <= 25


@posix
def test_after_kill_9_only_the_rest_is_detected():
    Path("pause").write_text("20")
    with started(*RUN) as process:
        wait_until(lambda: len(records(JOURNAL)) == 21, process)
    Path("pause").unlink()
    assert not Path("results/walk.jsonl").exists()
    assert "--resume" in mots(*RUN).error
    assert assert_resumes() == 10


@posix
def test_a_full_disk_is_told_in_one_line_and_can_be_resumed():
    import resource

    with started(*RUN, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (6000, 6000))) as process:
        _, error = process.communicate()
    assert (process.returncode, error.count("\n")) == (1, 1), error
    assert error.endswith(f"{os.strerror(errno.EFBIG)}. Continue with --resume.\n")
    assert not Path("results/walk.jsonl").exists()
    assert assert_resumes() < 30


def test_a_run_with_key_frames_resumes_to_the_same_tracks():
    options = ("--set", "key_frames.max_seconds=0.12")
    crash(6, *options)
    assert mots(*RUN, *options, "-o", "counted").status == 0
    key_frame_count = len(calls())
    assert key_frame_count < 30
    assert assert_resumes(*options) == key_frame_count - 6


def test_a_journal_that_breaks_off_anywhere_gives_the_same_tracks():
    ensemble = ("--detector", "colours.py:detect", "--set", "detectors.1.flip=true", "--set", "batch_frames=4")
    options = (*ensemble, "--format", "jsonl")
    crash(48, *options)
    journal, expected = JOURNAL.read_bytes(), unbroken(*options)
    anywhere = np.random.default_rng(0).integers(len(journal), size=4).tolist()
    for cut in [0, 10, journal.index(b"\n") + 1, len(journal) - 1, *anywhere]:
        Path("results/walk.jsonl").unlink(missing_ok=True)
        JOURNAL.write_bytes(journal[:cut] + b"\0" * (cut % 2 * 100))  # a power cut may leave zeros
        assert mots(*RUN, *options, "--resume").status == 0
        assert Path("results/walk.jsonl").read_text() == expected
        assert len(calls()) == 2 * (30 - max(journal[:cut].count(b"\n") - 1, 0) // 4 * 4)


def test_the_journal_returns_every_number_as_it_was(folder):
    rng = np.random.default_rng(0)

    def random(count):
        optional = {"embeddings": rng.normal(size=(count, 5)), "confidences": rng.random(count)} if count % 2 else {}
        return Detections(rng.random((count, 9, 7)) < rng.random() ** 3, rng.random(count), ["ä"] * count, **optional)

    frames = [Frame(3 * index, index) for index in range(20)]
    found = [[random(rng.integers(4)) for _ in range(2)] for _ in frames]
    with closing(Journal(folder / "j", {}, replay=False)) as journal:
        journal.around(lambda _: found)(frames)
        journal.begin()
    with closing(Journal(folder / "j", {}, replay=True)) as journal:
        replayed = journal.around(Mock())(frames)
    np.testing.assert_equal(list(map(vars_of, replayed)), list(map(vars_of, found)))


def vars_of(found):
    return [vars(detections) | {"crops": detections.masks} for detections in found]


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda: write_walk("walk.mp4", first=1), (), "from another source"),
        (lambda: None, ("--classes", "person"), "with other settings"),
        (lambda: None, ("--frames", 5), "with other settings"),
        (lambda: Path("colours.py").write_text(Path("colours.py").read_text() + "#"), (), "with other settings"),
        (lambda: JOURNAL.write_text(JOURNAL.read_text().replace('"version":1', '"version":2')), (), "a later format"),
    ],
)
def test_the_checkpoint_of_another_run_is_refused_and_kept(change, options, message):
    crash(10)
    change()
    before = JOURNAL.read_bytes()
    assert message in mots(*RUN, *options, "--resume").error
    assert JOURNAL.read_bytes() == before
    assert mots(*RUN, *options, "--resume", "--overwrite").status == 0
    assert len(calls()) == len(records("results/walk.jsonl"))


def test_a_run_that_cannot_start_spares_the_checkpoint():
    crash(10)
    assert "absent" in mots("run", "walk.mp4", "--detector", "colours.py:absent", "--overwrite").error
    assert "resumed  after 10 frames" in mots(*RUN, "--resume", "--format", "jsonl").out


def test_only_results_of_the_same_source_and_settings_are_skipped():
    assert mots(*RUN, "--resume").status == 0
    assert len(calls()) == 30
    assert all(json.loads(path.read_text())["version"] == 1 for path in Path("results/.mots").iterdir())
    assert "already tracked" in mots(*RUN, "--resume").out
    assert "not made from this source" in mots(*RUN, "--resume", "--frames", 5).error
    assert not calls()
    Path("results/walk.mp4").unlink()
    assert mots(*RUN, "--resume").status == 0
    assert visible("results") == ["walk.jsonl", "walk.mp4"]
    Path("results/walk.jsonl").write_text("precious")
    assert "not made from this source" in mots(*RUN, "--resume").error
    assert Path("results/walk.jsonl").read_text() == "precious"


def test_an_interruption_waits_until_the_frame_is_written_and_the_files_are_closed(folder):
    class Interrupted(JsonlWriter):
        def write(self, result, frame):
            if frame.index == 3:
                signal.raise_signal(signal.SIGINT)
            super().write(result, frame)

        def close(self):
            signal.raise_signal(signal.SIGINT)
            self.file.write('"closed"\n')
            super().close()

    pipeline = Pipeline(["colours.py:detect"], associator="motion")
    results, targets = pipeline.results(open_source("walk.mp4"), 25), {folder / "a.jsonl": Format("", Interrupted)}
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt), closing(results):
            write_results(results, SequenceInfo("a", 25), targets, pipeline.runtime.stopwatch)
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, earlier)
    *frames, last = records("a.partial.jsonl")
    # The tracker may be a few frames ahead of the writer, and those are written too.
    assert 4 <= len(frames) < 12 and last == "closed"
    assert [frame["frame"] for frame in frames] == list(range(len(frames)))


@pytest.mark.parametrize(
    ("config", "limit", "digest"),
    [
        (None, None, "01515bd7fdbd"),
        ("fast", 5, "2440883504b4"),
        ({**load_config("accurate", ["fusion.threshold=0.5"]).model_dump(), "batch_videos": 2}, None, "424f9d4ccabe"),
    ],
)
def test_the_settings_in_checkpoints_of_release_0_1_0_are_still_recognised(config, limit, digest):
    assert Recipe(limit).fingerprint(load_config(config)) == digest


def test_a_setting_that_came_later_counts_once_it_is_changed():
    assert Recipe().fingerprint(load_config(None, ["key_frames.still_seconds=0"])) != Recipe().fingerprint(
        load_config()
    )
