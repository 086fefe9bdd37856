"""Small made-up sequences, and the means to write them and to run commands on them."""

import sys
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO
from json import loads
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np

from mots.cli import main
from mots.io.convert import write_tracks
from mots.io.tracks import IGNORE, Tracks
from mots.io.writer import SequenceInfo
from mots.masks import Mask, make_disjoint
from mots.structures import FrameResult, TrackedObject

SIZE = (48, 96)
KITTI_SIZE = (375, 1242)


def block(left, top, width, height, size=SIZE) -> Mask:
    return Mask.from_crop(np.ones((height, width), bool), left, top, size)


def frame(index, objects, size=SIZE) -> FrameResult:
    """`objects` are (id, class, mask) or (id, class, mask, score), from front to back."""
    masks = make_disjoint([each[2] for each in objects])
    tracked = [TrackedObject(o[0], o[1], (*o, 1.0)[3], m) for o, m in zip(objects, masks, strict=True) if m.area]
    return FrameResult(index, index / 10, size, tracked)


def walk(count=12, size=SIZE) -> list[FrameResult]:
    """A person and a car that move fast enough for a frame's shift to show."""
    return [
        frame(
            t, [(1, "person", block(2 + 4 * t, 4, 10, 16, size)), (2, "car", block(70 - 4 * t, 28, 20, 12, size))], size
        )
        for t in range(count)
    ]


def random_scene(seed, classes=("car", "person"), ignore=True, count=14):
    """Ground truth, and a result with misses, false positives, switches and imprecise masks."""
    rng = np.random.default_rng(seed)
    starts, steps = rng.integers(0, [70, 30], (5, 2)), rng.integers(-1, 2, (5, 2))
    truth, result = [], []
    for t in range(count):
        true_objects, objects = [], []
        for i in range(5):
            (x, y), name = (starts[i] + t * steps[i]).tolist(), classes[i % len(classes)]
            if t == 0 or rng.random() < 0.9:
                true_objects.append((i + 1, name, block(x, y, 14, 12)))
            if rng.random() < 0.85:
                dx, dy, switched = *rng.integers(-2, 3, 2).tolist(), t > 4 + 2 * i
                objects.append(
                    (i + 1 + 5 * switched, name, block(x + dx, y + dy, 14, 12), 0.9 - 0.1 * i - 0.05 * switched)
                )
        objects.append(
            (11 + t % 3, classes[0], block(*rng.integers([60, 0], [90, 40]).tolist(), 8, 8), 0.3 + t % 3 / 4)
        )
        truth.append(frame(t, true_objects + [(10_000, IGNORE, block(76, 0, 20, 48))] * ignore))
        result.append(frame(t, objects))
    return truth, result


def write(results, path: Path, format: str, video_id=1) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_tracks(Tracks.from_results(results, "scene"), path, format, SequenceInfo(path.stem, 10, video_id))
    return path


def edit(path: Path, change) -> Path:
    """Applies `change` to each line's fields. It may return None to leave them as they are."""
    rows = [line.split(" ") for line in path.read_text().splitlines()]
    path.write_text("".join(" ".join(map(str, change(row) or row)) + "\n" for row in rows))
    return path


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return loads(self.out)

    @property
    def error(self) -> str:
        assert self.status == 1, self.out
        assert self.err.splitlines()[-1].startswith("Error: ")
        return self.err.splitlines()[-1]


def mots(*arguments) -> Outcome:
    status = 0
    with (
        patch.object(sys, "argv", ["mots", *map(str, arguments)]),
        patch("signal.signal"),
        redirect_stdout(StringIO()) as out,
        redirect_stderr(StringIO()) as err,
    ):
        try:
            main()
        except SystemExit as stop:
            status = stop.code or 0
    return Outcome(status, out.getvalue(), err.getvalue())
