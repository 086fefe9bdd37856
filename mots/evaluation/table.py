"""A stored sequence as arrays, and what the benchmarks forbid in one."""

from collections import Counter
from collections.abc import Collection, Iterator
from functools import cached_property

import numpy as np

from mots.errors import MotsError
from mots.evaluation.spans import Spans
from mots.io.tracks import IGNORE, Tracks
from mots.limits import MAX_OBJECTS_PER_FRAME
from mots.masks import Size


class Table:
    def __init__(self, tracks: Tracks) -> None:
        self.tracks, self.rows = tracks, tracks.rows
        self.frames = np.array([row.frame for row in self.rows], np.int64)
        self.ids = np.array([row.track_id for row in self.rows], np.int64)
        self._class_names = np.array([row.class_name for row in self.rows], object)

    def is_class(self, name: str) -> np.ndarray:
        return self._class_names == name

    @cached_property
    def spans(self) -> Spans:
        return Spans.of(self.rows)

    @cached_property
    def boxes_xyxy(self) -> np.ndarray:
        boxes = [row.box_xyxy or self.tracks.mask(row).box_xyxy for row in self.rows]
        return np.array(boxes, np.float64).reshape(-1, 4)

    def faults(self, sizes: Collection[Size] = (), disjoint: bool = True) -> Iterator[str]:
        """What stops any evaluator. `sizes` are those the image may have; without them, the masks must agree."""
        yield from self.tracks.problems
        yield from self._id_faults()
        if self.tracks.boxes_only or not self.rows:
            return
        seen = Counter(row.image_size for row in self.rows)
        expected = next((size for size, _ in seen.most_common() if size in sizes or not sizes), None)
        wrong_size = [row.image_size != expected for row in self.rows]
        for index in np.flatnonzero(wrong_size):
            row = self.rows[index]
            wanted = " or ".join(f"{width}x{height}" for height, width in ([expected] if expected else sorted(sizes)))
            advice = "Write the height before the width." if row.image_size[::-1] in sizes else "Scale the masks to it."
            shown = f"{row.image_size[1]}x{row.image_size[0]}"
            yield f"{self.tracks.place(row)}: wrong size: the mask is {shown}, but the image is {wanted}. {advice}"
        for index in np.flatnonzero(self.spans.corrupt):
            try:
                self.tracks.mask(self.rows[index])  # the parser for single strings knows what is wrong
            except MotsError as error:
                yield str(error)
        for first, second in self.spans.overlaps() if disjoint else ():
            if self.rows[first].image_size == self.rows[second].image_size:
                yield (
                    f"{self.tracks.place(self.rows[first])}: the mask overlaps that of id {self.ids[second]}. "
                    "No pixel may be in two masks; `mots convert` gives each to one."
                )

    def _id_faults(self) -> Iterator[str]:
        numbers, counts = np.unique(self.frames, return_counts=True)
        for number in numbers[counts > MAX_OBJECTS_PER_FRAME]:
            yield f"{self.tracks.origin}, frame {number}: over the limit of {MAX_OBJECTS_PER_FRAME} objects in a frame."
        for index in np.flatnonzero(self.ids < 0):
            yield f"{self.tracks.place(self.rows[index])}: a negative id. If these are detections, track them first."
        order = np.lexsort((self.ids, self.frames))
        order = order[~self.is_class(IGNORE)[order]]
        for index in order[1:][(np.diff(self.frames[order]) == 0) & (np.diff(self.ids[order]) == 0)]:
            yield f"{self.tracks.place(self.rows[index])}: duplicate id. Each may appear once a frame, in any class."

    def range_faults(self, first_frame: int, frame_count: int | None) -> Iterator[str]:
        end = np.inf if frame_count is None else first_frame + frame_count
        extent = f"from {first_frame}" + (f" to {end - 1}" if frame_count else "")
        for index in np.flatnonzero((self.frames < first_frame) | (self.frames >= end)):
            one_off = self.frames[0] < first_frame or (self.frames[-1] == end and first_frame == 0 < self.frames[0])
            cause = "wrong frame base" if one_off else "frame past the end"
            yield f"{self.tracks.place(self.rows[index])}: {cause}: this sequence's frames are numbered {extent}."

    def checked(self, sizes: Collection[Size] = (), disjoint: bool = True) -> Table:
        refuse(self.faults(sizes, disjoint))
        return self


def refuse(faults: Iterator[str]) -> None:
    if fault := next(faults, None):
        raise MotsError(fault)
