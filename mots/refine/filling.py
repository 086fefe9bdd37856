"""Completes tracks: drops flickers, adds the masks that were found again, and bridges short gaps."""

from collections.abc import Iterator
from itertools import pairwise, takewhile
from typing import NamedTuple

import cv2
import numpy as np

from mots.masks import Mask
from mots.refine.settings import FillingSettings
from mots.refine.store import Store
from mots.refine.survey import Survey


_STEADY_SECONDS = 1.0
_STEADY_SHARE = 0.8
_BLINK_COVER=0
_BLINK_RUN=0


class Fill(NamedTuple):
    """The mask of `row`, stretched over a box in another frame."""

    frame_index: int
    row: int
    box_xyxy: np.ndarray


def is_flicker(frames: np.ndarray, durations_seconds: np.ndarray, settings: FillingSettings) -> bool:
    """A track that touches the video's start or end may be the stump of a long one, so it is no flicker."""
    is_cut_off = frames[0] == 0 or frames[-1] == len(durations_seconds) - 1
    if len(frames)/(frames[-1]-frames[0]+1)<_BLINK_COVER and durations_seconds[frames].sum()/(1+(np.diff(frames)>1).sum())<_BLINK_RUN: return True
    return not is_cut_off and durations_seconds[frames].sum() < settings.flicker_seconds


def fills_of(rows: np.ndarray, store: Store, survey: Survey, settings: FillingSettings) -> Iterator[Fill]:
    """What to add to one track, in frames where it has no mask."""
    frames, times = store.frames[rows], survey.times_seconds
    seen = set(frames.tolist())
    found: dict[int, tuple[float, Fill]] = {}
    for row in survey.trails.keys() & rows.tolist():
        near = np.abs(times[frames] - times[store.frames[row]]) <= _STEADY_SECONDS
        if np.gradient(times)[frames[near]].sum() < _STEADY_SHARE * _STEADY_SECONDS:
            continue
        for trail in survey.trails[row]:
            for sighting in takewhile(lambda sighting: sighting.frame_index not in seen, trail):
                if sighting.similarity > found.get(index := sighting.frame_index, (-1,))[0]:
                    found[index] = sighting.similarity, Fill(index, row, sighting.box_xyxy)
    carried = [fill for _, fill in found.values()]
    yield from carried
    is_edge = np.diff(frames, prepend=-2) > 1
    is_edge |= np.roll(is_edge, -1)
    edges = [Fill(int(store.frames[row]), row, store.boxes_xyxy[row]) for row in rows[is_edge].tolist()]
    for a, b in pairwise(sorted(edges + carried, key=lambda fill: fill.frame_index)):
        first, last = a.frame_index, b.frame_index
        if first + 1 in seen or times[last] - times[first + 1] > settings.max_gap_seconds + 1e-6:
            continue
        for index in range(first + 1, last):
            share = (times[index] - times[first]) / (times[last] - times[first])
            yield Fill(index, a.row if share <= 0.5 else b.row, (1 - share) * a.box_xyxy + share * b.box_xyxy)


def filled_mask(fill: Fill, store: Store, taken: list[Mask], settings: FillingSettings) -> Mask | None:
    """The mask, clear of those `taken`. None if too little of it is left."""
    mask = store.mask(fill.row)
    left, top, right, bottom = fill.box_xyxy.round().astype(int).tolist()
    size = (max(right - left, 1), max(bottom - top, 1))
    bitmap = cv2.resize(mask.bitmap.view(np.uint8) * np.uint8(255), size) > 127
    visible = Mask.from_crop(bitmap, left, top, mask.image_size).without(taken)
    return visible if visible.area >= max(settings.min_visible_share * np.count_nonzero(bitmap), 1) else None
