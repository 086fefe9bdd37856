"""Cues on one vector per detection, compared with the vector of each track's last detection."""

import numpy as np

from mots.appearance.adaptation import Separation
from mots.appearance.embedder import unit
from mots.errors import MotsError
from mots_associators.scene import Scene
from mots_associators.settings import AssociatorSettings
from mots_associators.track import Matches


class Euclidean:
    """The distance between association vectors: the detector's embeddings, or else the appearance model's."""

    _key = "euclidean"

    def __init__(self, settings: AssociatorSettings) -> None:
        self._level = settings.appearance.vector_level
        self._separation = Separation(same=0.95, different=0.8)

    def _vectors(self, scene: Scene) -> np.ndarray:
        if scene.detections.embeddings is not None:
            return scene.detections.embeddings
        if scene.frame.image is None:
            raise MotsError("This associator needs images, or detections with embeddings. Give the SOURCE too.")
        return np.stack([view.parts.features.ravel() for view in scene.views(range(len(scene.detections)))])

    @staticmethod
    def _similarity(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """1 less the squared distance, relative to the vectors' lengths so that their scale does not matter."""
        return 2 * (a @ b.T) / np.maximum((a**2).sum(axis=1)[:, None] + (b**2).sum(axis=1), 1e-12)

    def __call__(self, scene: Scene, pairs: np.ndarray) -> np.ndarray:
        remembered = np.stack([track.memory[self._key] for track in scene.tracks])
        return self._separation.scaled(self._similarity(remembered, self._vectors(scene))) - self._level

    def observe(self, scene: Scene, matches: Matches) -> None:
        if not matches:
            return
        vectors = self._vectors(scene)
        if known := [(track.memory[self._key], column) for track, column in matches if self._key in track.memory]:
            similarity = self._similarity(np.stack([old for old, _ in known]), vectors[[column for _, column in known]])
            self._separation.observe(similarity.diagonal(), similarity[~np.eye(len(known), dtype=bool)])
        for track, column in matches:
            track.memory[self._key] = vectors[column]


class Queries(Euclidean):
    """The cosine similarity of the detector's own object queries."""

    _key = "queries"

    def _vectors(self, scene: Scene) -> np.ndarray:
        if scene.detections.embeddings is None:
            raise MotsError(
                "Query matching needs the detector's queries as Detections(embeddings=...). "
                "For the default detector, add --set detectors.0.embeddings=true."
            )
        return unit(scene.detections.embeddings)
