"""Re-identification: a track's remembered appearance against a detection's, part by part."""

from dataclasses import dataclass

import numpy as np

from mots.appearance.adaptation import Head, Separation, compare_parts
from mots.appearance.embedder import Parts, View
from mots.classes import equal_classes
from mots_associators.scene import Scene
from mots_associators.settings import AssociatorSettings
from mots_associators.track import Matches, Track

_KEY = "reid"
_MAX_INHERITED_VIEWS = 2
_OCCLUDED_WEIGHT = 0.1  # not 0, so that an object that is never in the clear still gets a memory


@dataclass
class _Memory:
    """A running mean of each part, to which a view adds as much as it shows of that part."""

    parts: Parts
    weights: np.ndarray
    seconds: float
    rate: float

    def continued_by(self, later: _Memory) -> _Memory:
        self.add(later.parts, np.minimum(later.weights, _MAX_INHERITED_VIEWS), later.seconds)
        return self

    def add(self, parts: Parts, weights: np.ndarray, seconds: float) -> None:
        self.weights = self.weights * np.maximum(1 - self.rate * weights, 0) + weights
        step, old = weights / np.maximum(self.weights, 1e-6), self.parts
        features = old.features + step[:, None] * (parts.features - old.features)
        self.parts = Parts(features, old.visibility + step * (parts.visibility - old.visibility))
        self.seconds = seconds


class ReId:
    costly = needs_image = True

    def __init__(self, settings: AssociatorSettings) -> None:
        self._settings = settings.appearance
        self._head, self._separation = Head(settings.appearance.shrinkage), Separation(same=0.8, different=0.2)

    def __call__(self, scene: Scene, pairs: np.ndarray) -> np.ndarray:
        s, evidence = self._settings, np.zeros(pairs.shape)
        rows, columns = (sorted(set(side)) for side in scene.remembering(_KEY, pairs))
        if rows:
            similarity, shared = self._compare([scene.tracks[row] for row in rows], scene.views(columns))
            lateness = 1 - np.exp(-scene.gaps_seconds[rows, None])
            level = s.reid_level + (s.reid_lost_level - s.reid_level) * lateness
            likeness = self._separation.scaled(similarity).clip(0, 1.1) - level
            evidence[np.ix_(rows, columns)] = likeness * shared * (1 + s.reid_lost_gain * lateness)
        return evidence

    def _compare(self, tracks: list[Track], views: list[View]) -> tuple[np.ndarray, np.ndarray]:
        remembered = Parts.stack([track.memory[_KEY].parts for track in tracks])
        return compare_parts(self._head(remembered), self._head(Parts.stack([view.parts for view in views])))

    def observe(self, scene: Scene, matches: Matches) -> None:
        s, now = self._settings, scene.frame.time_seconds
        due = scene.due(matches, _KEY, s.refresh_seconds)
        if not due:
            return
        views = scene.views(column for _, column in due)
        known = [track for track, _ in matches if _KEY in track.memory and track.track_id]
        if known and s.adapt_levels:
            similarity, _ = self._compare(known, views)
            same = np.array([[track is other for other, _ in due] for track in known])
            alike = equal_classes([track.class_name for track in known], [track.class_name for track, _ in due])
            self._separation.observe(similarity[same], similarity[alike & ~same])
        for (track, column), view in zip(due, views, strict=True):
            is_clear = scene.occlusion[column] <= s.max_occlusion
            weights = view.parts.visibility * (1 if is_clear else _OCCLUDED_WEIGHT)
            if (memory := track.memory.get(_KEY)) is None:
                memory = track.memory[_KEY] = _Memory(view.parts, weights, now, s.memory_rate)
            else:
                if s.adapt_head and is_clear:
                    self._head.observe_same(memory.parts, view.parts)
                    if s.augment:
                        (covered,) = scene.embedder.views(scene.frame.pixels, [track.mask], half_hidden=True)
                        self._head.observe_same(view.parts, covered.parts)
                memory.add(view.parts, weights, now)
            if track.track_id:
                self._head.observe_identity(track.track_id, memory.parts.features)
        self._head.refit()
