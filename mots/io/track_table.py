"""A CSV table with one row for each track, safe to open in a spreadsheet."""

import csv
import math
import re
from collections import Counter
from pathlib import Path

import cv2
import numpy as np

from mots.io.text import printable
from mots.io.writer import SequenceInfo
from mots.masks import Mask
from mots.structures import Frame, FrameResult, TrackedObject

COLUMNS = (
    "id",
    "class",
    "first_frame",
    "last_frame",
    "first_seconds",
    "last_seconds",
    "visible_frames",
    "mean_score",
    "path_px",
    "displacement_px",
)
# Where a formula could begin. A spreadsheet that splits at semicolons finds cells inside our quotes, too.
_FORMULA_START = re.compile(r"""(^|[;,])(?=[\s"]*[-=+@\uff0d\uff1d\uff0b\uff20])""")


def _centroid_xy(mask: Mask) -> tuple[float, float]:
    moments = cv2.moments(mask.bitmap.view(np.uint8), binaryImage=True)
    return mask.left + moments["m10"] / mask.area, mask.top + moments["m01"] / mask.area


class _Totals:
    def __init__(self, tracked: TrackedObject, result: FrameResult) -> None:
        self.first = self.last = (result.frame_index, result.time_seconds)
        self.first_xy = self.last_xy = _centroid_xy(tracked.mask)
        self.classes: Counter[str] = Counter()
        self.score_sum = self.path_px = 0.0

    def add(self, tracked: TrackedObject, result: FrameResult) -> None:
        xy = _centroid_xy(tracked.mask)
        self.path_px += math.dist(self.last_xy, xy)
        self.last, self.last_xy = (result.frame_index, result.time_seconds), xy
        self.classes[tracked.class_name] += 1
        self.score_sum += tracked.score

    def cells(self) -> list[object]:
        name = _FORMULA_START.sub(r"\1'", printable(self.classes.most_common(1)[0][0]))
        (first_frame, first_seconds), (last_frame, last_seconds), count = self.first, self.last, self.classes.total()
        times = f"{first_seconds:.3f}", f"{last_seconds:.3f}"
        lengths = f"{self.path_px:.1f}", f"{math.dist(self.first_xy, self.last_xy):.1f}"
        return [name, first_frame, last_frame, *times, count, f"{self.score_sum / count:.3f}", *lengths]


class TrackTableWriter:
    """A track may return at any time, so the rows are written at the end."""

    def __init__(self, path: Path, sequence: SequenceInfo) -> None:
        self._file = path.open("w", encoding="utf-8-sig", newline="")  # Excel takes a file for UTF-8 only by its mark
        self._tracks: dict[int, _Totals] = {}

    def write(self, result: FrameResult, frame: Frame) -> None:
        for tracked in result.objects:
            if tracked.mask.area:
                if tracked.track_id not in self._tracks:
                    self._tracks[tracked.track_id] = _Totals(tracked, result)
                self._tracks[tracked.track_id].add(tracked, result)

    def close(self) -> None:
        with self._file:
            rows = ([track_id, *self._tracks[track_id].cells()] for track_id in sorted(self._tracks))
            csv.writer(self._file).writerows([COLUMNS, *rows])
