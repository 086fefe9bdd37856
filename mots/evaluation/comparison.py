"""Which objects of a result count, and how much each overlaps each true object of its frame."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from mots.errors import MotsError
from mots.evaluation.spans import ranges
from mots.evaluation.table import Table
from mots.io.mot_boxes import DISTRACTOR
from mots.io.tracks import IGNORE
from mots.masks import box_areas

MATCH_IOU = 0.5 - np.finfo(float).eps
MAX_TRACKS = 10_000  # IDF1 takes memory that grows with the square of this


@dataclass(frozen=True)
class Comparison:
    """One class of one sequence. The lists have an entry for each frame that holds anything."""

    frames: list[int]
    """Numbered as in the ground truth."""
    truth_tracks: list[np.ndarray]
    """Positions in `truth_ids`."""
    result_tracks: list[np.ndarray]
    ious: list[np.ndarray]
    """True objects down, the result's across."""
    truth_ids: np.ndarray
    result_ids: np.ndarray


class Pairs:
    """Every row of a result with every true row of its frame, in flat arrays ordered by the result's row."""

    def __init__(self, truth: Table, result: Table, first_frame: int) -> None:
        """`first_frame` is the number that the result gives the video's first frame."""
        self._truth, self._result = truth, result
        frames_later = truth.tracks.first_frame - first_frame
        self._frames = result.frames + frames_later
        first = truth.frames.searchsorted(self._frames)
        counts = truth.frames.searchsorted(self._frames, "right") - first
        self._true_rows, self._result_rows = ranges(first, counts), np.repeat(np.arange(len(counts)), counts)
        if truth.tracks.boxes_only:
            self._shared, true_areas, self._areas = self._box_overlaps()
        else:
            true_rows, result_rows, pixels = truth.spans.meet(result.spans, frames_later)
            pair_of = (counts.cumsum() - counts - first)[result_rows] + true_rows
            self._shared = np.bincount(pair_of, pixels, len(self._true_rows))
            true_areas, self._areas = truth.spans.areas, result.spans.areas
        union = true_areas[self._true_rows] + self._areas[self._result_rows] - self._shared
        self._ious = self._shared / np.maximum(union, 1e-9)

    def _box_overlaps(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        true_boxes, boxes = self._truth.boxes_xyxy, self._result.boxes_xyxy
        if size := self._result.tracks.image_size:  # true boxes reach out of the image, which no mask can
            true_boxes = true_boxes.clip(0, size[::-1] * 2)
        a, b = true_boxes[self._true_rows], boxes[self._result_rows]
        sides = np.minimum(a[:, 2:], b[:, 2:]) - np.maximum(a[:, :2], b[:, :2])
        return sides.clip(0).prod(axis=1), box_areas(true_boxes), box_areas(boxes)

    def best_ious(self) -> np.ndarray:
        """For each row of the result, its highest IoU with a true object."""
        best = np.zeros(len(self._frames))
        np.maximum.at(best, self._result_rows, self._ious * ~self._truth.is_class(IGNORE)[self._true_rows])
        return best

    def of_class(self, name: str) -> Comparison:
        counted, kept = self._truth.is_class(name), self._result.is_class(name)
        kept &= ~(self._on_distractor(kept) if self._truth.tracks.boxes_only else self._in_ignore_region())
        truth_ids, result_ids = np.unique(self._truth.ids[counted]), np.unique(self._result.ids[kept])
        if len(truth_ids) + len(result_ids) > MAX_TRACKS:
            raise MotsError(
                f"{self._result.tracks.origin} and its ground truth have {len(truth_ids) + len(result_ids)} tracks of "
                f"one class, over the limit of {MAX_TRACKS}. Score the sequence in parts."
            )
        true_track, result_track = truth_ids.searchsorted(self._truth.ids), result_ids.searchsorted(self._result.ids)
        comparison = Comparison([], [], [], [], truth_ids, result_ids)
        for frame, true_rows, result_rows, ious in self._by_frame(counted, kept):
            comparison.frames.append(frame)
            comparison.truth_tracks.append(true_track[true_rows])
            comparison.result_tracks.append(result_track[result_rows])
            comparison.ious.append(ious)
        return comparison

    def _in_ignore_region(self) -> np.ndarray:
        # The rule spares matched masks, but they need no exception: half of a matched mask lies in a true object,
        # and true objects never overlap the region.
        inside = self._shared * self._truth.is_class(IGNORE)[self._true_rows]
        return np.bincount(self._result_rows, inside, len(self._frames)) > self._areas / 2

    def _on_distractor(self, kept: np.ndarray) -> np.ndarray:
        is_distractor, excused = self._truth.is_class(DISTRACTOR), np.zeros_like(kept)
        for _, true_rows, result_rows, ious in self._by_frame(np.ones_like(is_distractor), kept):
            if is_distractor[true_rows].any():
                down, across = linear_sum_assignment(-np.where(ious >= MATCH_IOU, ious, 0))
                excused[result_rows[across]] = is_distractor[true_rows[down]] & (ious[down, across] >= MATCH_IOU)
        return excused

    def _by_frame(
        self, counted: np.ndarray, kept: np.ndarray
    ) -> Iterator[tuple[int, np.ndarray, np.ndarray, np.ndarray]]:
        """Each frame's number, its chosen rows on both sides, and their IoUs."""
        true_rows, result_rows = np.flatnonzero(counted), np.flatnonzero(kept)
        true_frames, result_frames = self._truth.frames[true_rows], self._frames[result_rows]
        frames = np.union1d(true_frames, result_frames)
        true_stops, result_stops = (
            side.searchsorted(frames, "right").tolist() for side in (true_frames, result_frames)
        )
        ious = self._ious[counted[self._true_rows] & kept[self._result_rows]]
        true_start = result_start = start = 0
        for frame, true_stop, result_stop in zip(frames.tolist(), true_stops, result_stops, strict=True):
            down, across = true_stop - true_start, result_stop - result_start
            matrix = ious[start : start + down * across].reshape(across, down).T
            yield frame, true_rows[true_start:true_stop], result_rows[result_start:result_stop], matrix
            true_start, result_start, start = true_stop, result_stop, start + down * across
