"""Siamese similarity: a track's latest template against a detection, cell by cell."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain

import numpy as np

from mots.appearance import siamese
from mots.appearance.adaptation import Separation
from mots.appearance.embedder import View
from mots_associators.scene import Scene
from mots_associators.settings import AssociatorSettings
from mots_associators.track import Matches, Track

TEMPLATE = "siamese"
_CLEAR_VIEWS = 5
_KNOWN_PAIRS = 128


@dataclass(frozen=True)
class Template:
    view: View
    """The latest."""
    seconds: float
    clear_views: tuple[View, ...]
    """The last few in which nothing stood in front of the object."""

    def continued_by(self, later: Template) -> Template:
        return Template(later.view, later.seconds, (self.clear_views + later.clear_views)[-_CLEAR_VIEWS:])


class Siamese:
    costly = needs_image = True

    def __init__(self, settings: AssociatorSettings) -> None:
        self._settings = settings.appearance
        self._separation = Separation(same=0.85, different=0.7)
        self._known: dict[tuple[View, View], float] = {}  # in a fast video, the same two views meet in several frames

    def _similarities(self, scene: Scene, pairs: Iterable[tuple[Track, View]]) -> np.ndarray:
        """For each, the best of the views that the track remembers. They are all compared in one batch."""
        templates = ((track.memory[TEMPLATE], candidate) for track, candidate in pairs)
        groups = [[(view, candidate) for view in (t.view, *t.clear_views)] for t, candidate in templates]
        new = [pair for pair in dict.fromkeys(chain(*groups)) if pair not in self._known]
        known = self._known | dict(zip(new, siamese.similarities(scene.embedder.runtime.arrays, new), strict=True))
        self._known = dict(list(known.items())[-_KNOWN_PAIRS:])
        return np.array([max(known[pair] for pair in group) for group in groups])

    def __call__(self, scene: Scene, pairs: np.ndarray) -> np.ndarray:
        rows, columns = scene.remembering(TEMPLATE, pairs)
        tracks = (scene.tracks[row] for row in rows)
        similarities = self._similarities(scene, zip(tracks, scene.views(columns), strict=True))
        evidence = np.zeros(pairs.shape)
        evidence[rows, columns] = self._separation.scaled(similarities).clip(-0.5, 1.5) - self._settings.siamese_level
        return evidence / (1 + scene.gaps_seconds[:, None])  # poses go out of date

    def observe(self, scene: Scene, matches: Matches) -> None:
        due = scene.due(matches, TEMPLATE, self._settings.refresh_seconds)
        views = scene.views(column for _, column in due)
        if due and self._settings.adapt_levels:
            known = [track for track, _ in matches if TEMPLATE in track.memory]
            same, different = [], []
            for (track, _), view in zip(due, views, strict=True):
                if TEMPLATE in track.memory:
                    same.append((track, view))
                if other := next((t for t in known if t is not track and t.class_name == track.class_name), None):
                    different.append((other, view))
            self._separation.observe(*np.split(self._similarities(scene, same + different), [len(same)]))
        for (track, column), view in zip(due, views, strict=True):
            clear = track.memory[TEMPLATE].clear_views if TEMPLATE in track.memory else ()
            if scene.occlusion[column] <= self._settings.max_occlusion:
                clear = (*clear, view)[-_CLEAR_VIEWS:]
            track.memory[TEMPLATE] = Template(view, scene.frame.time_seconds, clear)
