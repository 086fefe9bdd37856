"""`--show`, on a virtual screen."""

import os
import subprocess
import sys

import numpy as np
import pytest
from PIL import ImageGrab

from evaluation.scenes import mots
from operation.footage import QUICK, records, running, started, times, visible, wait_until, write_walk
from operation.servers import LOGIN, http_camera


@pytest.fixture
def screen(program, monkeypatch):
    with running(program("Xvfb"), "-displayfd", 1, "-nolisten", "tcp", "-screen", 0, "640x480x24") as server:
        monkeypatch.setenv("DISPLAY", f":{server.stdout.readline().strip()}")
        yield
        server.terminate()  # so that it removes its socket
        server.wait()


def shows_a_tinted_walker():
    """The scene's grey, and the red walker under another colour."""
    pixels = np.asarray(ImageGrab.grab(xdisplay=os.environ["DISPLAY"])).reshape(-1, 3).astype(int)
    is_grey, is_bare_red = (np.abs(pixels - colour).max(axis=1) < 12 for colour in ((90, 90, 90), (240, 20, 20)))
    is_coloured = np.ptp(pixels, axis=1) > 40
    return is_grey.sum() > 5000 and is_coloured.sum() > 300 and is_bare_red.sum() < 100


def test_the_window_shows_the_overlay_and_q_ends_a_live_run(screen, program):
    def xdotool(*arguments):
        return subprocess.run([program("xdotool"), *arguments], capture_output=True, text=True).stdout.strip()

    with http_camera() as host, started("run", f"http://{LOGIN}@{host}/door", *QUICK, "--show") as process:
        wait_until(lambda: len(records("results/door.jsonl")) >= 5 and shows_a_tinted_walker(), process)
        window = xdotool("search", "--onlyvisible", "--name", "^mots: door$")
        xdotool("windowfocus", "--sync", window, "key", "q")
        wait_until(lambda: process.poll() is not None)
        assert (process.returncode, process.stderr.read()) == (0, "")
    assert visible("results") == ["door.jsonl", "door.mp4"]
    assert len(records("results/door.jsonl")) == len(times("results/door.mp4"))


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a screen")
def test_no_screen_is_told_in_one_line(monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)
    assert "needs a screen" in mots("run", write_walk("a.mp4", 1), *QUICK, "--show").error
