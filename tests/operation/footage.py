"""Made-up videos of coloured walkers, a detector for them, and the means to run commands beside a test."""

import json
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

SIZE = (96, 160)
QUICK = ("--detector", "colours.py:detect", "--set", "associator=motion", "--device", "cpu")
DETECTOR = '''
"""Finds red, green and blue objects. A file beside it, holding a number, stops it at that frame of the process."""
import os, signal, time
from pathlib import Path
import mots

HERE, seen = Path(__file__).parent, 0

def due(name):
    try:
        return seen >= int((HERE / name).read_text())
    except (FileNotFoundError, ValueError):
        return False

def detect(images):
    global seen
    if due("crash"):
        raise RuntimeError("crashed")
    if due("kill") or due("kill-always"):
        (HERE / "kill").unlink(missing_ok=True)
        os.kill(os.getpid(), signal.SIGKILL)
    while due("pause"):
        (HERE / "paused").touch()
        time.sleep(0.01)
    time.sleep(0.1 * (HERE / "slow").exists())
    seen += len(images)
    with (HERE / "calls").open("a") as calls:
        calls.write(f"{os.getpid()}:{os.environ.get('CUDA_VISIBLE_DEVICES')}\\n" * len(images))
    return list(map(find, images))

def find(image):
    masks = [mask for c in range(3) if (mask := image[..., c] > image[..., c - 1].astype(int) + 90).sum() > 20]
    return mots.Detections(masks, [0.9 + mask.sum() % 7 / 77 for mask in masks], ["person"] * len(masks))
'''
RED_TOP, RED_HEIGHT, RED_WIDTH = 8, 24, 16


def red_left(t):
    return 4 + 2 * abs((t + 60) % 120 - 60)


def scene(t, size=SIZE):
    """A red walker throughout, a green one that is hidden for a while, and a blue one that comes late."""
    image = np.full((*size, 3), 90, np.uint8)
    image[RED_TOP : RED_TOP + RED_HEIGHT, red_left(t) :][:, :RED_WIDTH] = (240, 20, 20)
    if not 8 <= t % 60 < 14:
        image[36:60, 130 - t % 60 :][:, :16] = (20, 240, 20)
    if t % 60 >= 17:
        image[66:90, 20 + t % 60 :][:, :16] = (20, 20, 240)
    return image


def add_video(container, size=SIZE, codec="libx264", pixels="yuv420p", fps=25, **options):
    stream = container.add_stream(codec, fps, options)
    context = stream.codec_context
    (context.height, context.width), context.pix_fmt = size, pixels
    return stream


def encode(container, stream, images, milliseconds=None):
    if milliseconds:
        stream.codec_context.time_base = Fraction(1, 1000)
    for t, image in enumerate(images):
        picture = av.VideoFrame.from_ndarray(image, format="rgb24")
        picture.pts, picture.time_base = (milliseconds[t] if milliseconds else 40 * t), Fraction(1, 1000)
        container.mux(stream.encode(picture))
    container.mux(stream.encode(None))


def write_walk(path, count=30, first=0, size=SIZE, muxer=None, milliseconds=None, **video):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(Path(path).absolute()), "w", options=muxer) as container:
        images = [scene(first + t, size) for t in range(count)]
        encode(container, add_video(container, size, **video), images, milliseconds)
    return Path(path)


def records(path):
    """The whole lines of a JSON Lines file, which may be growing."""
    lines = Path(path).read_text().split("\n")[:-1] if Path(path).exists() else []
    return list(map(json.loads, lines))


def times(path):
    with av.open(str(path)) as container:
        return [picture.time for picture in container.decode(video=0)]


def calls():
    """The process, and its GPU, that detected each frame since this was last asked."""
    found = Path("calls").read_text().split() if Path("calls").exists() else []
    Path("calls").unlink(missing_ok=True)
    return found


def visible(folder):
    return sorted(path.name for path in Path(folder).glob("[!.]*"))


def wait_until(condition, process=None):
    deadline = time.monotonic() + 180
    while not (found := condition()):
        assert process is None or process.poll() is None, process.communicate()
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return found


@contextmanager
def running(*command, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
    with subprocess.Popen(list(map(str, command)), **options) as process:
        try:
            yield process
        finally:
            process.kill()


def started(*arguments, **options):
    """The command in a process of its own, which heeds Ctrl-C even if the tests run in the background."""
    code = "import signal, mots.cli; signal.signal(signal.SIGINT, signal.default_int_handler); mots.cli.main()"
    return running(sys.executable, "-c", code, *arguments, **options)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0
