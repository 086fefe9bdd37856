"""Cuts tracks into tracklets wherever the identity may have changed. Merging mends the needless cuts."""

import numpy as np

from mots.appearance.embedder import unit
from mots.refine.head import Head
from mots.refine.looks import Looks
from mots.refine.store import Store

_GAP_SECONDS = 0.3
_WINDOW_VIEWS = 10
_MIN_VIEWS = 3


def at_gaps(store: Store, times_seconds: np.ndarray) -> list[np.ndarray]:
    """A tracker guesses most when an object has been out of sight."""
    tracklets = []
    for rows in store.tracks.values():
        frames = store.frames[rows]
        missing_seconds = times_seconds[frames[1:]] - times_seconds[frames[:-1] + 1]
        tracklets += np.split(rows, np.flatnonzero(missing_seconds > _GAP_SECONDS + 1e-6) + 1)
    return tracklets


def at_changes(rows: np.ndarray, looks: Looks, head: Head, threshold: float) -> list[np.ndarray]:
    """Cuts where the views just before are less similar than `threshold` to those just after."""
    views = looks.of(rows)
    if len(views) < 2 * _MIN_VIEWS:
        return [rows]
    sums = np.cumsum(np.pad(looks.vectors(views, head), ((1, 0), (0, 0))), axis=0)
    cuts, open_spans = [], [(0, len(views))]
    while open_spans:
        start, stop = open_spans.pop()
        if len(places := np.arange(start + _MIN_VIEWS, stop - _MIN_VIEWS + 1)):
            before = sums[places] - sums[np.maximum(places - _WINDOW_VIEWS, start)]
            after = sums[np.minimum(places + _WINDOW_VIEWS, stop)] - sums[places]
            similarities = (unit(before) * unit(after)).sum(axis=1)
            if similarities.min() < threshold:
                place = places[similarities.argmin()]
                cuts.append(
                    _largest_jump(looks.store, rows, *rows.searchsorted(looks.rows[views[place - 1 : place + 1]]))
                )
                open_spans += [(start, place), (place, stop)]
    return np.split(rows, sorted(cuts))


def _largest_jump(store: Store, rows: np.ndarray, first: int, last: int) -> int:
    """Views are some frames apart. Between two, the mask changed objects where its box changed most."""
    return first + 1 + int(np.abs(np.diff(store.boxes_xyxy[rows[first : last + 1]], axis=0)).sum(axis=1).argmax())
