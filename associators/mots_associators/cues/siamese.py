"""Siamese similarity: a track's latest template against a detection, cell by cell."""

from dataclasses import dataclass

import numpy as np

from mots.appearance import siamese
from mots.appearance.adaptation import Separation
from mots.appearance.embedder import View
from mots_associators.scene import Scene
from mots_associators.settings import AssociatorSettings
from mots_associators.track import Matches

TEMPLATE = "siamese"


@dataclass(frozen=True)
class Template:
    view: View
    seconds: float


class Siamese:
    costly = needs_image = True

    def __init__(self, settings: AssociatorSettings) -> None:
        self._settings = settings.appearance
        self._separation = Separation(same=0.85, different=0.7)

    def __call__(self, scene: Scene, pairs: np.ndarray) -> np.ndarray:
        rows, columns = scene.remembering(TEMPLATE, pairs)
        templates = (scene.tracks[row].memory[TEMPLATE].view for row in rows)
        similarities = np.array(list(map(siamese.similarity, templates, scene.views(columns))))
        evidence = np.zeros(pairs.shape)
        evidence[rows, columns] = self._separation.scaled(similarities).clip(-0.5, 1.5) - self._settings.siamese_level
        return evidence / (1 + scene.gaps_seconds[:, None])  # a template is one pose, and soon out of date

    def observe(self, scene: Scene, matches: Matches) -> None:
        due = scene.due(matches, TEMPLATE, self._settings.refresh_seconds)
        views = scene.views(column for _, column in due)
        if due and self._settings.adapt_levels:
            known = [track for track, _ in matches if TEMPLATE in track.memory]
            same, different = [], []
            for (track, _), view in zip(due, views, strict=True):
                if TEMPLATE in track.memory:
                    same.append(siamese.similarity(track.memory[TEMPLATE].view, view))
                if other := next((t for t in known if t is not track and t.class_name == track.class_name), None):
                    different.append(siamese.similarity(other.memory[TEMPLATE].view, view))
            self._separation.observe(np.array(same), np.array(different))
        for (track, _), view in zip(due, views, strict=True):
            track.memory[TEMPLATE] = Template(view, scene.frame.time_seconds)
