"""How time and memory grow with frame size, objects and length, and what the other commands cost.

    python benchmarks/scaling.py DATA [sizes] [objects] [length] [still] [commands]

The inputs are made here, so no setting was tuned to them. Every run is a fresh process, with the models cached.
"""

import argparse
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import cv2
import numpy as np

import mots
from mots.io.sources import open_source
from processes import mots_run, python
from sequences import print_table

SIZES = {"480p": (854, 480), "1080p": (1920, 1080), "4K": (3840, 2160)}
STREET = "MOT/MOT17-09/MOT17-09.mp4"
FRAMES = 30


def encoded(path, size, images):
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", rate=30, options={"preset": "ultrafast"})
        stream.codec_context.width, stream.codec_context.height = size
        for image in images:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, format="rgb24")))
        container.mux(stream.encode(None))
    return path


def crowd(count, frame_count, size):
    """Coloured ellipses that sway on a black ground, each in a cell of its own."""
    cell = np.array(size) / (20, 10)
    colours = np.random.default_rng(0).integers(80, 256, (count, 3)).tolist()
    for index in range(frame_count):
        image = np.zeros((*size[::-1], 3), np.uint8)
        for n, colour in enumerate(colours):
            centre = (np.array(divmod(n, 10)) + 0.5 + 0.15 * np.sin(index / 10 + n)) * cell
            cv2.ellipse(image, centre.astype(int), (0.25 * cell).astype(int), 0, 0, 360, colour, cv2.FILLED)
        yield image


def ellipses(images):
    """A detector for `crowd`. It gives boxes alone, so that SAM 2 makes every mask."""
    outlines = (cv2.findContours((image[::4, ::4, 0] > 40).view(np.uint8), 0, 2)[0] for image in images)
    boxes = (np.array([cv2.boundingRect(outline) for outline in found]) * 4 for found in outlines)
    return [mots.Detections(boxes_xyxy=np.hstack([b[:, :2], b[:, :2] + b[:, 2:]])) for b in boxes]


def warm(source, *options):
    mots_run(source, *options, "--frames", 1)
    return mots_run(source, *options)


def sizes(data, folder):
    for name, size in SIZES.items():
        frames = islice(open_source(data / STREET), 300, 300 + FRAMES)
        video = encoded(folder / "street.mp4", size, (cv2.resize(frame.image, size) for frame in frames))
        for preset in ("default", "fast"):
            yield f"{name}, `{preset}`", warm(video, "--config", preset)


def objects(data, folder):
    for count in (1, 20, 200):
        video = encoded(folder / "crowd.mp4", SIZES["4K"], crowd(count, FRAMES // 2, SIZES["4K"]))
        yield f"4K, {count} objects, every frame", warm(video, "--detector", f"{__file__}:ellipses")


def length(data, folder):
    street = [cv2.resize(frame.image, SIZES["480p"]) for frame in islice(open_source(data / STREET), 60)]
    video = encoded(folder / "long.mp4", SIZES["480p"], (street + street[::-1]) * 10)
    mots_run(video, "--config", "fast", "--frames", 120)
    for count in (120, 1200):
        yield f"480p, `fast`, {count} frames", mots_run(video, "--config", "fast", "--frames", count)


def still(data, folder):
    """The best case: one frame, again and again, under a sensor's noise."""
    image, random = next(iter(open_source(data / STREET))).image, np.random.default_rng(0)
    noisy = (cv2.add(image, random.integers(0, 8, image.shape, np.uint8)) for _ in range(2 * FRAMES))
    video = encoded(folder / "still.mp4", SIZES["1080p"], noisy)
    for seconds in (1, 0):
        yield f"a still scene, `still_seconds={seconds}`", warm(video, "--set", f"key_frames.still_seconds={seconds}")


def commands(data, folder):
    video, kitti, some = data / STREET, data / "KITTI_MOTS_val", ("--frames", FRAMES)
    yield f"`detect`, {FRAMES} frames of 1080p", python("-m", "mots", "detect", video, "-o", folder / "found", *some)
    saved = ("--detections", data / "detections/detr_sam2/MOT17-09.txt", "--format", "jsonl")
    yield "`run --detections`, 525 frames of 1080p", python("-m", "mots", "run", video, "-o", folder, *saved)
    yield "`render`, the same", python("-m", "mots", "render", video, folder / "MOT17-09.jsonl", "-o", folder / "x.mp4")
    yield "`eval`, the same", python("-m", "mots", "eval", video.parent / "gt/gt.txt", folder / "MOT17-09.jsonl")
    packaging = ("--results", kitti / "track_rcnn", "--split", "val", "-o", folder / "x.zip")
    yield "`submit --results`, KITTI val", python("-m", "mots", "submit", "kitti-mots", kitti, *packaging)


def main():
    groups = {group.__name__: group for group in (sizes, objects, length, still, commands)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=", ".join(groups))
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder:
        runs = [pair for name in arguments.groups or groups for pair in groups[name](arguments.data, Path(folder))]
    rows = [
        [name, f"{run.seconds:.1f}", f"{run.fps:.1f}" if run.stages else "", f"{run.peak_gigabytes:.1f}"]
        for name, run in runs
    ]
    print_table(["", "Seconds, with start-up", "Frames/s", "Peak GB"], rows)


if __name__ == "__main__":
    main()
