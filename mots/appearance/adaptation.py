"""Learns from the video itself, without labels, what "the same object" looks like in it.

Two objects in one frame are different, and two views along a confident track are the same (ReMOTS, Yang et al. 2020).
Everything here is closed-form, so it is deterministic and needs no training loop.
"""

from collections import deque

import numpy as np

from mots.appearance.embedder import Parts, unit

_REMEMBERED_PAIRS = 1024
_REMEMBERED_IDENTITIES = 64
_PRIOR_PAIRS = 8


class Separation:
    """How similar the same object is to itself in this video, and different objects to each other."""

    def __init__(self, same: float, different: float) -> None:
        """The arguments are first guesses, which the video's own pairs soon outweigh."""
        self._same: deque[float] = deque([same] * _PRIOR_PAIRS, _REMEMBERED_PAIRS)
        self._different: deque[float] = deque([different] * _PRIOR_PAIRS, _REMEMBERED_PAIRS)
        self._same_level, self._span = same, same - different
        self._least_span = self._span / 2

    def observe(self, same: np.ndarray, different: np.ndarray) -> None:
        self._same.extend(same.tolist())
        self._different.extend(different.tolist())
        self._same_level = sum(self._same) / len(self._same)
        # Where objects look alike the two levels close up, and noise must not be magnified to fill the gap.
        self._span = max(self._same_level - sum(self._different) / len(self._different), self._least_span)

    def scaled(self, similarities: np.ndarray) -> np.ndarray:
        """0 for a typical pair of different objects, 1 for a typical pair of views of one."""
        return 1 + (similarities - self._same_level) / self._span


class Head:
    """A linear map that plays down whatever varies along tracks (pose, light, occlusion), leaving identity."""

    def __init__(self, shrinkage: float) -> None:
        self._shrinkage = shrinkage
        self._differences: deque[np.ndarray] = deque(maxlen=_REMEMBERED_PAIRS)
        self._identities: dict[int, np.ndarray] = {}
        self._pair_count, self._next_fit = 0, 16
        self._centre: np.ndarray | float = 0.0
        self._whitening: np.ndarray | None = None

    def observe_identity(self, key: int, features: np.ndarray) -> None:
        self._identities.pop(key, None)
        self._identities[key] = features
        if len(self._identities) > _REMEMBERED_IDENTITIES:
            del self._identities[next(iter(self._identities))]

    def observe_same(self, a: Parts, b: Parts) -> None:
        self._differences.append((a.features - b.features) * np.minimum(a.visibility, b.visibility)[:, None])
        self._pair_count += 1

    def refit(self) -> None:
        # The extra one in the divisor keeps a lone object from being its own centre, which would leave only noise.
        if self._identities:
            self._centre = np.sum(list(self._identities.values()), axis=0) / (len(self._identities) + 1)
        if self._pair_count < self._next_fit:
            return
        self._next_fit = self._pair_count + min(self._pair_count, _REMEMBERED_PAIRS // 2)
        differences = np.concatenate(self._differences)
        scatter = differences.T @ differences
        # Few pairs show few directions of change, so they are trusted less.
        shrinkage = self._shrinkage * (1 + len(scatter) / len(differences))
        scatter = scatter / max(np.trace(scatter) / len(scatter), 1e-9) + shrinkage * np.eye(len(scatter))
        self._whitening = np.linalg.cholesky(np.linalg.inv(scatter)).astype(np.float32)

    def __call__(self, parts: Parts) -> Parts:
        features = parts.features - self._centre
        if self._whitening is not None:
            features = (features.reshape(-1, features.shape[-1]) @ self._whitening).reshape(features.shape)
        return Parts(unit(features), parts.visibility)


def compare_parts(a: Parts, b: Parts) -> tuple[np.ndarray, np.ndarray]:
    """For every pair of two stacks: the cosine similarity over parts visible in both, and the share of such parts."""
    cosines = a.features.transpose(1, 0, 2) @ b.features.transpose(1, 2, 0)
    shared = np.minimum(a.visibility.T[:, :, None], b.visibility.T[:, None, :])
    return (cosines * shared).sum(axis=0) / np.maximum(shared.sum(axis=0), 1e-6), shared.mean(axis=0)
