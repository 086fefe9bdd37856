"""Mends a mask that lacks a part for a moment, as when the detector loses the legs behind a passer-by.

A mask that is too large for a moment is left alone: more often it is the one whole view among partial ones.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mots.masks import Mask
from mots.refine.filling import stretched
from mots.refine.settings import FillingSettings
from mots.refine.store import Store

_MIN_NEIGHBOURS = 2
_MAX_NEIGHBOURS = 24
_STRIDE_AREA_SHARE = 0.75


class Mend(NamedTuple):
    """The mask of `row` should fill this box. What it lacks comes from the mask of `donor`."""

    row: int
    donor: int
    box_xyxy: np.ndarray


def mends_of(rows: np.ndarray, store: Store, times_seconds: np.ndarray, settings: FillingSettings) -> Iterator[Mend]:
    """Only a change of size counts, since a shaking camera moves a box without any fault of the detector's."""
    seconds, boxes, areas = times_seconds[store.frames[rows]], store.boxes_xyxy[rows].astype(float), store.areas[rows]
    reach_seconds, places = settings.mend_seconds + 1e-6, np.arange(len(rows))
    before = places - seconds.searchsorted(seconds - reach_seconds)
    after = seconds.searchsorted(seconds + reach_seconds, "right") - 1 - places
    # As many on one side as on the other, so that a steady change, or a step, is its own median.
    reaches = np.minimum(np.minimum(before, after), _MAX_NEIGHBOURS)
    sides, whole_share = boxes[:, 2:] - boxes[:, :2], 1 - settings.mend_share
    for place in np.flatnonzero(reaches >= _MIN_NEIGHBOURS):
        window = slice(place - reaches[place], place + reaches[place] + 1)
        usual = np.sort(sides[window], axis=0)[reaches[place]]
        is_short = sides[place] < whole_share * usual
        # A walker narrows with every step, and one leg hides the other. Mending that would paint a limb on the ground.
        is_short[0] &= areas[place] < min(whole_share, _STRIDE_AREA_SHARE) * np.sort(areas[window])[reaches[place]]
        if not is_short.any():
            continue
        box = boxes[place].copy()
        errors = np.abs(box - _expected(boxes[window], seconds[window] - seconds[place]))
        for axis in np.flatnonzero(is_short):
            if errors[axis] > errors[axis + 2]:
                box[axis] = box[axis + 2] - usual[axis]
            else:
                box[axis + 2] = box[axis] + usual[axis]
        donor = np.abs(sides[window] / usual - 1).sum(axis=1).argmin()
        yield Mend(int(rows[place]), int(rows[window][donor]), box)


def _expected(boxes_xyxy: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """The box at time 0, by a line through each edge that a few outliers do not bend."""
    half = len(seconds) // 2
    velocities = (boxes_xyxy[half:] - boxes_xyxy[: half + 1]) / (seconds[half:] - seconds[: half + 1])[:, None]
    return np.median(boxes_xyxy - np.median(velocities, axis=0) * seconds[:, None], axis=0)


def mended_mask(mend: Mend, store: Store, taken: list[Mask]) -> Mask:
    """Inside its own box the detector's pixels stand, and `taken` keep theirs."""
    own, bitmap = store.mask(mend.row), stretched(store.mask(mend.donor), mend.box_xyxy)
    left, top = mend.box_xyxy[:2].astype(int).tolist()
    height, width = own.bitmap.shape
    bitmap[own.top - top : own.top - top + height, own.left - left : own.left - left + width] = own.bitmap
    return Mask.from_crop(bitmap, left, top, own.image_size).without(taken)
