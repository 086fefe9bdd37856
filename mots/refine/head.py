"""The trained part of the encoder: a linear head on each part's frozen features.

It is fitted to pairs of views in closed form, as the directions along which different objects differ most and one
object least. That takes milliseconds, needs no torch, and gives the same answer every time.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mots.appearance.embedder import Parts, unit

_DIMENSIONS = 64
_LEVELLING = 0.25  # plays down the strongest directions, or "dark coat or light" would drown all else
_PRIOR_PAIRS = 50


def scatter(a: Parts, b: Parts, weights: np.ndarray) -> np.ndarray:
    """Parts x features x features: how the two sides of these pairs differ, on average."""
    shared = (np.minimum(a.visibility, b.visibility) * weights[:, None]).astype(np.float32)
    differences = np.ascontiguousarray(((a.features - b.features) * np.sqrt(shared)[..., None]).transpose(1, 0, 2))
    own = np.stack([part.T @ part for part in differences]) / max(shared.sum(axis=0).mean(), 1e-6)
    return (own + own.mean(axis=0)) / 2  # each part also learns from the others' pairs


@dataclass(frozen=True)
class Lesson:
    """What a set of pairs teaches: the `scatter` of one object's views, and that of different objects."""

    same: np.ndarray
    different: np.ndarray
    pair_count: float

    @staticmethod
    def mixed(lessons: Sequence[Lesson], weights: Sequence[float] | None = None) -> Lesson:
        """Equally, unless `weights` are given, however many pairs each has."""
        return Lesson(
            np.average([lesson.same for lesson in lessons], axis=0, weights=weights),
            np.average([lesson.different for lesson in lessons], axis=0, weights=weights),
            sum(lesson.pair_count for lesson in lessons),
        )


@dataclass(frozen=True)
class Head:
    centre: np.ndarray
    projection: np.ndarray | None = None
    """Parts x features x dimensions. None before training."""

    def taught(self, lesson: Lesson, shrinkage: float) -> Head:
        shrinkage *= 1 + _PRIOR_PAIRS / lesson.pair_count  # few pairs show few directions of change
        projections = []
        for same, different in zip(lesson.same, lesson.different, strict=True):
            ridge = (shrinkage * np.trace(same) / len(same) + 1e-7) * np.eye(len(same))
            whitening = np.linalg.inv(np.linalg.cholesky(same + ridge)).T
            ratios, directions = np.linalg.eigh(whitening.T @ (different + ridge) @ whitening)
            ratios, directions = np.maximum(ratios[-_DIMENSIONS:], 1.01), directions[:, -_DIMENSIONS:]
            projections.append(whitening @ directions * np.sqrt(1 - 1 / ratios) / ratios**_LEVELLING)
        return Head(self.centre, np.array(projections, np.float32))

    def __call__(self, parts: Parts) -> np.ndarray:
        """One vector for each view, in which a hidden part is 0. The sum of several stands for them all."""
        features = parts.features - self.centre
        if self.projection is not None:
            features = (features.transpose(1, 0, 2) @ self.projection).transpose(1, 0, 2)
        return (unit(features) * parts.visibility[..., None]).reshape(len(features), -1)
