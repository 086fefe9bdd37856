"""Cameras and streams: the newest frame at its true time, reconnection, and a password that shows nowhere."""

import re
import signal
from contextlib import ExitStack, closing
from itertools import chain, repeat
from pathlib import Path
from threading import Event
from unittest.mock import Mock

import numpy as np
import pytest

from evaluation.scenes import mots
from mots import MotsError, read_tracks
from mots.io import live
from mots.io.addresses import parse_address
from mots.io.feeds import Shot
from mots.io.live import Clock, LiveSource
from mots.io.sources import open_source
from operation.footage import (
    QUICK,
    free_port,
    records,
    red_left,
    scene,
    started,
    times,
    visible,
    wait_until,
    write_walk,
)
from operation.servers import FPS, LOGIN, http_camera, rtsp_camera


def assert_no_password(*texts):
    files = [path for path in Path("results").rglob("*") if path.is_file()]
    assert not [text for text in (*texts, *map(str, files)) if "hunter2" in text]
    assert not [path for path in files if b"hunter2" in path.read_bytes()]


def test_rtsp_is_written_as_it_goes_drops_frames_and_outlives_its_server(program):
    mediamtx, port, path = program("mediamtx"), free_port(), "results/door.jsonl"
    Path("slow").touch()
    with ExitStack() as camera, ExitStack() as stack:
        camera.enter_context(rtsp_camera(mediamtx, port))
        process = stack.enter_context(started("run", f"rtsp://{LOGIN}@127.0.0.1:{port}/door", *QUICK))
        wait_until(lambda: len(records(path)) >= 12, process)
        steady = records(path)
        camera.close()
        log = process.stderr.readline() + process.stderr.readline()
        before = len(records(path))
        assert times("results/door.mp4")
        camera.enter_context(rtsp_camera(mediamtx, port))
        wait_until(lambda: len(records(path)) >= before + 4, process)
        process.send_signal(signal.SIGTERM)
        out, log = process.stdout.read(), log + process.stderr.read()
        assert process.wait() == 0
    shown = re.escape(f"rtsp://127.0.0.1:{port}/door")
    assert re.match(rf"Lost {shown}.* again in [\d.]+ s.\nCannot read {shown}.*Reconnected to {shown}", log, re.DOTALL)
    assert re.search(r"dropped [1-9]\d* frames, 1 reconnection", out)
    assert visible("results") == ["door.jsonl", "door.mp4"]
    results = list(read_tracks(path))
    assert times("results/door.mp4") == pytest.approx([result.time_seconds for result in results], abs=0.002)
    assert_true_to_the_camera(results[: len(steady)])
    assert_no_password(out, log)


def assert_true_to_the_camera(results):
    """At some start, the red walker is in each frame where the camera had it at that frame's time."""
    seen = [(r.time_seconds * FPS, box[0]) for r in results for box in r.boxes_xyxy.tolist() if box[1] < 12]
    ticks, lefts = np.transpose(seen)
    assert len(seen) >= len(results) - 3
    assert np.diff(ticks).max() > 1.5
    assert min(np.abs(red_left(ticks + start) - lefts).max() for start in range(120)) <= 2


def test_motion_jpeg_over_http():
    with http_camera() as host:
        outcome = mots(
            "run", f"http://{LOGIN}@{host}/door?pwd=hunter2", *QUICK, "--frames", 6, "--format", "jsonl,html"
        )
        refusal = mots("run", f"http://admin:hunter2@{host}/door", *QUICK).error
    assert (outcome.status, outcome.err) == (0, "")
    assert "  live  dropped" in outcome.out
    assert [len(result) >= 1 for result in read_tracks("results/door.jsonl")][3:] == [True] * 3
    assert "401" in refusal
    assert_no_password(outcome.out, refusal)


def test_a_recording_behind_a_url_is_read_whole():
    write_walk("walk.mkv")
    with http_camera() as host:
        assert mots("run", f"http://{LOGIN}@{host}/walk.mkv", *QUICK).status == 0
    assert mots("run", "walk.mkv", *QUICK, "-o", "local").status == 0
    assert records("results/walk.jsonl") == records("local/walk.jsonl")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--resume"], "files and folders only"),
        (["--refine"], "needs a whole video"),
        (["walk.mp4"], "a command of its own"),
    ],
)
def test_what_needs_an_end_is_refused(arguments, message):
    write_walk("walk.mp4", 1)
    with http_camera() as host:
        error = mots("run", f"http://{LOGIN}@{host}/door", *arguments, *QUICK).error
    assert message in error
    assert_no_password(error)


@pytest.mark.parametrize(
    ("rest", "shown", "name"),
    [
        ("admin:hunter2@camera.test:554/live/main.sdp", "camera.test:554/live/main.sdp", "main"),
        ("admin:hunter2@hunter2@camera.test", "camera.test", "camera-test"),
        ("camera.test/video?user=admin&password=hunter2", "camera.test/video", "video"),
        ("camera.test/user=admin_password=hunter2_channel=1", "camera.test/user", "user"),
        ("[::1]:8554/..%2Fdoor.sdp", "[::1]:8554/..%2Fdoor.sdp", "door"),
    ],
)
def test_only_the_harmless_part_of_a_url_is_shown(rest, shown, name):
    address = parse_address(f"rtsp://{rest}")
    assert (str(address), address.name) == (f"rtsp://{shown}", name)
    assert "hunter2" not in repr(address)


@pytest.mark.parametrize(
    "form", ["rtsp://a:hunter2/x@{}/b", "rtps://a:hunter2@{}", "rtsp:/a:hunter2@{}", "a:hunter2@{}"]
)
def test_a_mistyped_url_is_refused_without_its_password(form):
    assert_no_password(mots("run", form.format(f"127.0.0.1:{free_port()}"), *QUICK).error)


def test_a_camera_gives_rgb_frames_and_a_missing_one_is_told(monkeypatch):
    device = Mock(**{"get.return_value": 15.0})
    device.read.side_effect = lambda: (not Event().wait(0.01), scene(0)[..., ::-1].copy())
    monkeypatch.setattr("cv2.VideoCapture", lambda index: device)
    assert mots("run", "1", *QUICK, "--frames", 5).status == 0
    assert visible("results") == ["camera1.jsonl", "camera1.mp4"]
    with closing(iter(source := open_source(1))) as frames:
        assert (source.fps, np.array_equal(next(frames).image, scene(0))) == (15, True)
    device.isOpened.return_value = False
    assert "Cannot open camera 1" in mots("run", "1", *QUICK).error


class Feed:
    """Gives its first shot, the rest at once when `go` is set, and is then lost."""

    fps, comes_in_bursts = 10, False

    def __init__(self, *stamps_seconds):
        self._shots = [Shot(stamp, lambda: scene(0)) for stamp in stamps_seconds]
        self.go, self.closed = Event(), Event()
        self.close = self.closed.set

    def __iter__(self):
        yield self._shots[0]
        self.go.wait()
        yield from self._shots[1:]


def test_frames_that_are_not_taken_in_time_are_counted_and_leave_their_time():
    feed = Feed(70.0, 70.1, 70.2, 70.3, 70.4)
    source = LiveSource("a", "a", feed, Mock(side_effect=MotsError("Gone.")), None, 30)
    with closing(iter(source)) as frames:
        first = next(frames)
        feed.go.set()
        feed.closed.wait()
        second = next(frames)
    assert (first.time_seconds, second.index, source.dropped_frames) == (0, 1, 3)
    assert second.time_seconds == pytest.approx(0.4)


def test_the_waits_between_attempts_double_up_to_a_limit(monkeypatch, caplog):
    monkeypatch.setattr(live, "FIRST_WAIT_SECONDS", 0.001)
    monkeypatch.setattr(live, "LONGEST_WAIT_SECONDS", 0.006)
    lost, back, gone = Feed(0.0), Feed(0.0), MotsError("Gone.")
    source = LiveSource("a", "a", lost, Mock(side_effect=chain([gone] * 4, [back], repeat(gone))), None, 30)
    with closing(iter(source)) as frames:
        next(frames)
        lost.go.set()
        assert next(frames).time_seconds >= 0.019
        assert re.findall(r"in ([\d.]+) s", caplog.text) == ["0.001", "0.002", "0.004", "0.006", "0.006"]
        assert source.reconnections == 1
        back.go.set()


def test_a_burst_is_played_at_its_own_pace():
    feed = Feed(0.0, 6.0, 12.0, 18.0, 24.0)
    feed.comes_in_bursts = True
    feed.go.set()
    source = LiveSource("a", "a", feed, Mock(), None, 30)
    with closing(iter(source)) as frames:
        assert next(frames).time_seconds == 0
        assert not feed.closed.wait(0.05)
    assert source.dropped_frames == 0


@pytest.mark.parametrize(
    ("stamp_seconds", "expected_seconds"),
    [(100.5, 0.5), (None, 2), (3.0, 2), (9000.0, 2)],
    ids=["stamped", "no clock", "clock starts anew", "clock jumps"],
)
def test_the_senders_clock_counts_while_it_is_credible(stamp_seconds, expected_seconds):
    clock = Clock()
    assert clock.time_of(100.0, arrival_seconds=7) == 0
    assert clock.time_of(stamp_seconds, arrival_seconds=9) == expected_seconds


def test_an_outage_counts_in_full_although_the_last_frame_before_it_came_late():
    clock = Clock()
    assert [clock.time_of(100.0, arrival_seconds=0), clock.time_of(101.0, arrival_seconds=11)] == [0, 1]
    clock.reconnect()
    assert clock.time_of(101.5, arrival_seconds=21) == 21
