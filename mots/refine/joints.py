"""What the seconds on either side of a joint say: whether one course leads to the other, and how the two look there."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import takewhile

import numpy as np

from mots.refine.head import Head
from mots.refine.looks import Looks
from mots.refine.motion import Course, course, link_evidence, steady_velocity
from mots.refine.settings import LinkingSettings
from mots.refine.store import Store

_REACH_SECONDS = 3.0
_FADE_SECONDS = 1.0

type Side = tuple[int, ...]
"""The tracklets that lead away from a joint, the nearest first."""


@dataclass(frozen=True)
class Appearance:
    """Each tracklet's views, summed."""

    vectors: np.ndarray
    at_starts: np.ndarray
    at_ends: np.ndarray
    """These two fade with the time from that end."""
    view_counts: np.ndarray
    threshold: float
    """A cosine similarity."""

    @staticmethod
    def of(
        tracklets: Sequence[np.ndarray], times_seconds: np.ndarray, looks: Looks, head: Head, threshold: float
    ) -> Appearance:
        sums, counts, frames = [], [], looks.store.frames
        for rows in tracklets:
            views = looks.of(rows)
            seconds = times_seconds[frames[looks.rows[views]]]
            fading = _fading(seconds - times_seconds[frames[rows[[0, -1]]], None])
            sums.append(np.vstack([np.ones_like(fading[0]), fading]) @ looks.vectors(views, head))
            counts.append(looks.clarity[views].sum())
        vectors, at_starts, at_ends = np.stack(sums, axis=1)
        return Appearance(vectors, at_starts, at_ends, np.array(counts), threshold)


def _fading(seconds: np.ndarray) -> np.ndarray:
    return np.exp(-np.abs(seconds) / _FADE_SECONDS).astype(np.float32)


class Joints:
    """A tracklet may last a mere instant, so each side takes in those that are already joined to it."""

    def __init__(
        self, store: Store, times_seconds: np.ndarray, tracklets: Sequence[np.ndarray], settings: LinkingSettings
    ) -> None:
        self._store, self._times_seconds, self._tracklets, self._settings = store, times_seconds, tracklets, settings
        self.starts = [course(store, times_seconds, rows) for rows in tracklets]
        self.ends = [course(store, times_seconds, rows[::-1]) for rows in tracklets]
        self.motion = cache(self._motion)

    def before(self, members: list[int], last: int) -> Side:
        """`members` are in order of time, and hold `last`."""
        return self._side(members[members.index(last) :: -1], self.ends)

    def after(self, members: list[int], first: int) -> Side:
        return self._side(members[members.index(first) :], self.starts)

    def _side(self, members: list[int], courses: list[Course]) -> Side:
        origin = courses[members[0]].seconds
        return tuple(takewhile(lambda i: abs(courses[i].seconds - origin) <= _REACH_SECONDS, members))

    def _motion(self, before: Side, after: Side) -> float:
        """An error of speed grows with the gap, so the speed is taken over as long a time as it has to bridge."""
        end, start = self.ends[before[0]], self.starts[after[0]]
        span_seconds = min(start.seconds - end.seconds, _REACH_SECONDS)

        def steadied(own: Course, rows: list[np.ndarray]) -> Course:
            velocity_xy = steady_velocity(self._store, self._times_seconds, np.concatenate(rows), span_seconds)
            return own._replace(velocity_xy=velocity_xy)

        end = steadied(end, [self._tracklets[i][::-1] for i in before])
        start = steadied(start, [self._tracklets[i] for i in after])
        return link_evidence(end, start, self._settings)

    def views(self, before: Side, after: Side, appearance: Appearance) -> tuple[np.ndarray, np.ndarray]:
        """The sum of each side's views, which fade with the time from the joint."""
        ended = np.array([self.ends[i].seconds for i in before])
        started = np.array([self.starts[i].seconds for i in after])
        return (
            _fading(ended - ended[0]) @ appearance.at_ends[list(before)],
            _fading(started - started[0]) @ appearance.at_starts[list(after)],
        )
