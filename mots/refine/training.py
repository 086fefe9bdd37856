"""Teaches the head from the video itself, without labels (ReMOTS, Yang et al. 2020)."""

from collections.abc import Sequence

import numpy as np

from mots.appearance.embedder import Parts
from mots.refine.head import Head, Lesson, scatter
from mots.refine.looks import Looks

_PAIRS = 1500
_MIN_PAIRS = 5
_REACH_VIEWS = 40  # over some seconds an object turns round and the light changes, but it is still the same object
_NEAR_FRAMES = 5

type Pairs = tuple[np.ndarray, np.ndarray]


def untrained_head(looks: Looks) -> Head:
    count = len(looks.rows)
    return Head(looks.parts(range(0, count, -(-count // _PAIRS))).features.mean(axis=0))


def within_frames(looks: Looks) -> Lesson | None:
    """An augmented view is the same object, and another object in its frame is not. No identity is trusted."""
    views, others = np.array(list(looks.augmented), int), rivals(looks, np.arange(len(looks.rows)), 0)
    if min(len(views), len(others[0])) < _MIN_PAIRS:
        return None
    same = scatter(looks.parts(views), Parts.stack(list(looks.augmented.values())), looks.clarity[views])
    return Lesson(same, _scatter(looks, others), len(views))


def between_tracklets(looks: Looks, tracklets: Sequence[np.ndarray]) -> Lesson | None:
    """Views of one tracklet are the same object, and tracklets that overlap in time are not."""
    owners = owners_of(looks, tracklets)
    spans = np.array([looks.store.frames[rows[[0, -1]]] for rows in tracklets])
    a, b = rivals(looks, owners, _NEAR_FRAMES)
    overlap = (spans[owners[a], 0] <= spans[owners[b], 1]) & (spans[owners[b], 0] <= spans[owners[a], 1])
    same, different = companions(owners), (a[overlap], b[overlap])
    if min(len(same[0]), len(different[0])) < _MIN_PAIRS:
        return None
    return Lesson(_scatter(looks, same), _scatter(looks, different), len(same[0]))


def owners_of(looks: Looks, tracklets: Sequence[np.ndarray]) -> np.ndarray:
    """Each view's tracklet."""
    owners = np.zeros(len(looks.store.frames), int)
    owners[np.concatenate(tracklets)] = np.repeat(np.arange(len(tracklets)), [len(rows) for rows in tracklets])
    return owners[looks.rows]


def companions(owners: np.ndarray) -> Pairs:
    """A sample of the pairs of views that have one owner."""
    order = np.argsort(owners, kind="stable")
    places, ranked = np.arange(len(order)), owners[order]
    a, b = _sample(places + 1, np.minimum(ranked.searchsorted(ranked, "right"), places + 1 + _REACH_VIEWS))
    return order[a], order[b]


def rivals(looks: Looks, owners: np.ndarray, reach_frames: int) -> Pairs:
    """A sample of the pairs of views that have different owners, at most `reach_frames` apart."""
    frames, classes = looks.store.frames[looks.rows], looks.store.class_codes[looks.rows]
    a, b = _sample(np.arange(len(frames)) + 1, frames.searchsorted(frames + reach_frames, "right"))
    differ = owners[a] != owners[b]
    # Telling a person from a car is too easy to teach anything, so it is the last resort.
    alike = differ & (classes[a] == classes[b])
    kept = alike if alike.sum() >= _MIN_PAIRS else differ
    return a[kept], b[kept]


def _sample(starts: np.ndarray, stops: np.ndarray) -> Pairs:
    """Distinct pairs (i, j) with j from `starts[i]` up to `stops[i]`: all of them, or a bounded number."""
    ends = np.cumsum(stops - starts)
    chosen = np.sort(np.random.default_rng(0).choice(ends[-1], min(ends[-1], _PAIRS), replace=False))
    first = ends.searchsorted(chosen, "right")
    return first, stops[first] - (ends[first] - chosen)


def _scatter(looks: Looks, pairs: Pairs) -> np.ndarray:
    a, b = pairs
    return scatter(looks.parts(a), looks.parts(b), looks.clarity[a] * looks.clarity[b])
