"""Joins tracklets into tracks: centroid-linkage clustering on cosine distance, under constraints of time and motion."""

import heapq
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from mots.appearance.embedder import unit
from mots.classes import like_classes
from mots.refine.joints import Appearance, Joints, Side
from mots.refine.motion import link_evidence
from mots.refine.settings import LinkingSettings
from mots.refine.store import Store

# Evidence is in log-odds, so that motion and the tracker's own opinion can shift the threshold for each pair.
_APPEARANCE_WEIGHT = 18.0
"""Per unit of cosine distance."""
_HALF_TRUST_VIEWS = 1.5
_LOYALTY = 3.0
_LOYAL_MOTION_FLOOR = -2.0  # the tracker may have known of camera motion, which the boxes do not show
_BLIND_COST = 1.0
_STUB_SECONDS = 0.25


@dataclass(eq=False)
class _Cluster:
    members: list[int]
    given_ids: set[int]
    vector: np.ndarray
    view_count: float


def merge(
    store: Store,
    times_seconds: np.ndarray,
    tracklets: Sequence[np.ndarray],
    appearance: Appearance | None,
    settings: LinkingSettings,
) -> list[np.ndarray]:
    """The tracks, as rows in frame order. Without `appearance`, whatever the tracker had joined stays joined."""
    return _Clustering(store, times_seconds, tracklets, appearance, settings).run()


class _Clustering:
    def __init__(
        self,
        store: Store,
        times_seconds: np.ndarray,
        tracklets: Sequence[np.ndarray],
        appearance: Appearance | None,
        settings: LinkingSettings,
    ) -> None:
        self._tracklets, self._appearance, self._settings = tracklets, appearance, settings
        self._joints = Joints(store, times_seconds, tracklets, settings)
        self._starts, self._ends = self._joints.starts, self._joints.ends
        self._may_split = appearance is not None and settings.split
        self._ids = [int(store.track_ids[rows[0]]) for rows in tracklets]
        self._classes = [store.class_of(rows) for rows in tracklets]
        vectors = appearance.vectors if appearance else np.zeros((len(tracklets), 0))
        counts = appearance.view_counts if appearance else np.zeros(len(tracklets))
        self._cluster_of = [_Cluster([i], {given}, vectors[i], counts[i]) for i, given in enumerate(self._ids)]

    def run(self) -> list[np.ndarray]:
        links = list(self._candidates())
        is_solid = [
            end.seconds - start.seconds >= _STUB_SECONDS for start, end in zip(self._starts, self._ends, strict=True)
        ]
        if not self._may_split:
            self._join_along([(a, b) for a, b in links if self._ids[a] == self._ids[b]])
        # A stub is often a piece of something else. Joined first, it would stand between two halves of a true track.
        self._join_along([(a, b) for a, b in links if is_solid[a] and is_solid[b]])
        self._join_along(links)
        return [np.concatenate([self._tracklets[i] for i in c.members]) for c in dict.fromkeys(self._cluster_of)]

    def _join_along(self, links: list[tuple[int, int]]) -> None:
        # A merge changes its neighbours' evidence. A fall is noticed when the link comes up; a rise, in the next round.
        while queue := [(-evidence, a, b) for a, b in links if (evidence := self._evidence(a, b)) > 0]:
            heapq.heapify(queue)
            while queue:
                stored, a, b = heapq.heappop(queue)
                if (evidence := self._evidence(a, b)) >= -stored:
                    self._join(self._cluster_of[a], self._cluster_of[b])
                elif evidence > 0:
                    heapq.heappush(queue, (-evidence, a, b))

    def _candidates(self) -> Iterator[tuple[int, int]]:
        order = sorted(range(len(self._ids)), key=lambda i: self._starts[i].seconds)
        recent: dict[int, list[int]] = {}
        for b in order:
            # The last but one too, in case the last was an impostor.
            yield from ((a, b) for a in recent.setdefault(self._ids[b], [])[-2:])
            recent[self._ids[b]].append(b)
        start_seconds = np.array([self._starts[i].seconds for i in order])
        for a, end in enumerate(self._ends if self._settings.merge else ()):
            first, last = start_seconds.searchsorted(
                [end.seconds, end.seconds + self._settings.max_gap_seconds], "right"
            )
            later = order[first:last]
            (alike,) = like_classes([self._classes[a]], [self._classes[b] for b in later])
            for b, is_alike in zip(later, alike, strict=True):
                if is_alike and link_evidence(end, self._starts[b], self._settings) > -_APPEARANCE_WEIGHT:
                    yield a, b

    def _in_order(self, a: _Cluster, b: _Cluster) -> list[int]:
        return sorted(a.members + b.members, key=lambda i: self._starts[i].seconds)

    def _evidence(self, first: int, second: int) -> float:
        a, b = self._cluster_of[first], self._cluster_of[second]
        if a is b:
            return -math.inf
        joints = [(i, j) for i, j in pairwise(self._in_order(a, b)) if self._cluster_of[i] is not self._cluster_of[j]]
        if any(self._ends[i].seconds >= self._starts[j].seconds for i, j in joints):
            return -math.inf
        is_loyal = not a.given_ids.isdisjoint(b.given_ids)
        if is_loyal and not self._may_split:
            return math.inf
        sides = [
            (self._joints.before(self._cluster_of[i].members, i), self._joints.after(self._cluster_of[j].members, j))
            for i, j in joints
        ]
        motion = sum(self._joints.motion(*each) for each in sides) / len(sides)
        if is_loyal:
            motion = max(motion, _LOYAL_MOTION_FLOOR) + _LOYALTY
        if not self._appearance or not (views := min(a.view_count, b.view_count)):
            return motion - _BLIND_COST
        trust, similarity = views / (views + _HALF_TRUST_VIEWS), self._similarity(a, b, sides, self._appearance)
        return motion + _APPEARANCE_WEIGHT * trust * (similarity - self._appearance.threshold)

    def _similarity(self, a: _Cluster, b: _Cluster, sides: list[tuple[Side, Side]], appearance: Appearance) -> float:
        """Half by all the views, and half by those near the joints, which share their light and their distance."""
        near = {a: np.zeros_like(a.vector), b: np.zeros_like(b.vector)}
        for pair in sides:
            for side, vector in zip(pair, self._joints.views(*pair, appearance), strict=True):
                near[self._cluster_of[side[0]]] += vector
        pairs = [(a.vector, b.vector)] + [(near[a], near[b])] * bool(near[a].any() and near[b].any())
        return float(np.mean([unit(one) @ unit(other) for one, other in pairs]))

    def _join(self, a: _Cluster, b: _Cluster) -> None:
        a.members, a.given_ids = self._in_order(a, b), a.given_ids | b.given_ids
        a.vector, a.view_count = a.vector + b.vector, a.view_count + b.view_count
        for member in b.members:
            self._cluster_of[member] = a
