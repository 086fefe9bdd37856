"""Completes tracks: adds the masks that were found again, and bridges short gaps."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from mots.masks import Mask
from mots.refine.settings import FillingSettings
from mots.refine.store import Store
from mots.refine.survey import Survey

_STEADY_SECONDS = 1.0
_STEADY_SHARE = 0.8
_FRAGMENT_SHARE = 0.5


class Fill(NamedTuple):
    """The mask of `row`, stretched over a box in another frame."""

    frame_index: int
    row: int
    box_xyxy: np.ndarray


def fills_of(rows: np.ndarray, store: Store, survey: Survey, settings: FillingSettings) -> Iterator[Fill]:
    """What to add to one track, in frames where it has no mask."""
    frames, times = store.frames[rows], survey.times_seconds
    seen, seconds = set(frames.tolist()), times[frames]
    carried = list(_carried_back(rows, store, survey, settings))
    yield from carried
    is_edge = np.diff(frames, prepend=-2) > 1
    is_edge |= np.roll(is_edge, -1)
    edges = [Fill(int(store.frames[row]), row, store.boxes_xyxy[row]) for row in rows[is_edge].tolist()]
    for a, b in pairwise(sorted(edges + carried, key=lambda fill: fill.frame_index)):
        first, last = a.frame_index, b.frame_index
        if first + 1 in seen or times[last] - times[first + 1] > settings.max_gap_seconds + 1e-6:
            continue
        is_between_sightings = a.row >= b.row  # both lie on one trail, which the image has confirmed
        if not is_between_sightings and not _can_bridge(a, b, rows, seconds, store):
            continue
        for index in range(first + 1, last):
            share = (times[index] - times[first]) / (times[last] - times[first])
            yield Fill(index, a.row if share <= 0.5 else b.row, (1 - share) * a.box_xyxy + share * b.box_xyxy)


def _can_bridge(a: Fill, b: Fill, rows: np.ndarray, seconds: np.ndarray, store: Store) -> bool:
    """No image confirms an interpolated mask, so the track must be sound on both sides of the gap."""
    first, last = rows.searchsorted([a.row, b.row])
    before, after = _around(seconds, first), _around(seconds, last)
    # A result may hold only key frames, so an object counts as missing only where others are not.
    missed_count = np.ptp(store.busy_frames.searchsorted([a.frame_index + 1, b.frame_index]))
    # A stray detection or two beyond a gap may well be something else.
    if min(first + 1 - before.start, after.stop - last) < missed_count:
        return False
    # The scrap that shows as an object goes behind something says nothing of where it shows next.
    return all(
        store.areas[row] >= _FRAGMENT_SHARE * np.median(store.areas[rows[near]])
        for row, near in ((a.row, before), (b.row, after))
    )


def _around(seconds: np.ndarray, place: int) -> slice:
    return slice(*seconds.searchsorted([seconds[place] - _STEADY_SECONDS, seconds[place] + _STEADY_SECONDS]))


def _carried_back(rows: np.ndarray, store: Store, survey: Survey, settings: FillingSettings) -> Iterator[Fill]:
    frames = store.frames[rows]
    seconds = survey.times_seconds[frames]
    for place, row in enumerate(rows.tolist()):
        if row not in survey.trails:
            continue
        # A false detection sits on something that stays put, so the image would confirm it for as long as we looked.
        if survey.durations_seconds[frames[_around(seconds, place)]].sum() < _STEADY_SHARE * _STEADY_SECONDS - 1e-6:
            continue
        for sighting in survey.trails[row]:
            is_near = seconds[place] - survey.times_seconds[sighting.frame_index] <= settings.carry_seconds + 1e-6
            if is_near and (place == 0 or sighting.frame_index > frames[place - 1]):
                yield Fill(sighting.frame_index, row, sighting.box_xyxy)


def stretched(mask: Mask, box_xyxy: np.ndarray) -> np.ndarray:
    """The mask's bitmap, as large as the box."""
    left, top, right, bottom = box_xyxy.round().astype(int).tolist()
    return cv2.resize(mask.bitmap.view(np.uint8) * np.uint8(255), (max(right - left, 1), max(bottom - top, 1))) > 127


def filled_mask(fill: Fill, store: Store, taken: list[Mask], settings: FillingSettings) -> Mask | None:
    """The mask, clear of those `taken`. None if too little of it is left."""
    mask = store.mask(fill.row)
    bitmap, (left, top) = stretched(mask, fill.box_xyxy), fill.box_xyxy[:2].round().astype(int).tolist()
    visible = Mask.from_crop(bitmap, left, top, mask.image_size).without(taken)
    return visible if visible.area >= max(settings.min_visible_share * np.count_nonzero(bitmap), 1) else None
