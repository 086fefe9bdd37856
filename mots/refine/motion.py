"""Where a track was heading at its ends, and how well one end leads to another."""

import math
from typing import NamedTuple

import numpy as np

from mots.masks import box_areas
from mots.refine.settings import LinkingSettings
from mots.refine.store import Store

_COURSE_SECONDS = 0.5
_DAMPING = 0.002  # draws the velocity of a track seen for a mere instant towards 0
_STEADY_DAMPING = 0.02
# Lengths are in sizes, and drifts in sizes a second.
_POSITION_NOISE, _DRIFT, _SPEED_DRIFT = 0.25, 0.2, 0.2
_SIZE_NOISE, _SIZE_DRIFT = 0.15, 0.05
_TURN_COST = 1.0
_TAIL = 4.0
_RETURN_EVIDENCE = -3.0


class Course(NamedTuple):
    """A track's state at one of its rows."""

    seconds: float
    centre_xy: np.ndarray
    velocity_xy: np.ndarray
    size_px: float
    is_crossing: bool
    """Held for a moment longer, away from the track, this course leads out of the frame."""


def course(store: Store, times_seconds: np.ndarray, rows: np.ndarray) -> Course:
    """The course at the first of these rows, which lead away from it, forwards or backwards in time."""
    seconds = times_seconds[store.frames[rows]]
    near = np.abs(seconds - seconds[0]) <= _COURSE_SECONDS
    boxes = store.boxes_xyxy[rows[near]]
    centre, velocity = (boxes[0, :2] + boxes[0, 2:]) / 2, _slope(seconds[near], boxes, np.ones(len(boxes)), _DAMPING)
    # The largest box, since objects are half hidden just where their tracks end.
    size = np.sqrt(box_areas(boxes).max())
    beyond = centre + velocity * _COURSE_SECONDS * np.sign(seconds[0] - seconds[-1])
    is_crossing = (beyond < 0).any() or (beyond > store.sizes[int(store.frames[rows[0]])][::-1]).any()
    return Course(float(seconds[0]), centre, velocity, float(size), bool(is_crossing))


def steady_velocity(store: Store, times_seconds: np.ndarray, rows: np.ndarray, span_seconds: float) -> np.ndarray:
    """A velocity to bridge a gap with, taken over this long from the first of the rows."""
    seconds = times_seconds[store.frames[rows]]
    near = np.abs(seconds - seconds[0]) <= max(span_seconds, _COURSE_SECONDS)
    boxes = store.boxes_xyxy[rows[near]]
    # The centre of a half-hidden object's box moves with the edge that hides it, so small boxes count less.
    return _slope(seconds[near], boxes, (box_areas(boxes) / box_areas(boxes).max()) ** 2, _STEADY_DAMPING)


def _slope(seconds: np.ndarray, boxes_xyxy: np.ndarray, weights: np.ndarray, damping: float) -> np.ndarray:
    times, centres = seconds - np.average(seconds, weights=weights), (boxes_xyxy[:, :2] + boxes_xyxy[:, 2:]) / 2
    return (weights * times) @ centres / (weights @ times**2 + damping)


def link_evidence(end: Course, start: Course, settings: LinkingSettings) -> float:
    """The log-odds that the object lost at `end` is the one found at `start`; minus infinity if it cannot be."""
    seconds, size = start.seconds - end.seconds, math.sqrt(end.size_px * start.size_px)
    moved = (start.centre_xy - end.centre_xy) / size
    velocity, turn = (end.velocity_xy + start.velocity_xy) / (2 * size), (end.velocity_xy - start.velocity_xy) / size
    error, speed = math.hypot(*(moved - velocity * seconds)), math.hypot(*velocity)
    if min(error, math.hypot(*moved)) > 1 + settings.max_speed * seconds:
        return -math.inf
    if (end.is_crossing or start.is_crossing) and seconds > _COURSE_SECONDS:
        return _RETURN_EVIDENCE if settings.rejoin_after_leaving else -math.inf
    return (
        _log_density(error, _POSITION_NOISE + (_DRIFT + _SPEED_DRIFT * speed) * seconds, 2)
        + _log_density(math.log(start.size_px / end.size_px), _SIZE_NOISE + _SIZE_DRIFT * seconds, 1)
        - _TURN_COST * math.log1p(math.hypot(*turn) ** 2)
    )


def _log_density(error: float, spread: float, dimensions: int) -> float:
    """Of a t-distribution, whose long tail forgives an object that changed its mind."""
    return -dimensions * math.log(spread) - (_TAIL + dimensions) / 2 * math.log1p((error / spread) ** 2 / _TAIL)
