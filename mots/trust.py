"""Learns from one stream how far to believe a detector about objects that no other detector sees.

A real object was there a frame earlier too, and a stray detection mostly was not. The objects on which detectors
agree show how often real ones recur in this video, so that fast motion or a low frame rate counts against no one.
"""

from collections import Counter

import numpy as np

from mots.masks import Mask, iou
from mots.structures import Detections

_RECURRENCE_IOU = 0.5
_FAIR_SHARE = 0.6  # what one detector alone sees is often small or half hidden, and so recurs less often even if real
_PRIOR_DETECTIONS = 1.0
_MEMORY_PER_DETECTION = 0.995


class Trust:
    def __init__(self) -> None:
        self._previous: list[Mask] = []
        self._agreed: Counter[str] = Counter()
        self._agreed_recurred: Counter[str] = Counter()
        self._records: dict[int, np.ndarray] = {}
        """By detector: how many of its lone detections recurred, and how many would have if all were real."""

    def __call__(self, merged: Detections, seen_by: list[list[int]]) -> np.ndarray:
        """A factor from 0 to 1 for each object's confidence, given the detectors that saw it."""
        assert merged.confidences is not None
        recurred = iou(merged.crops, self._previous).max(axis=1, initial=0) > _RECURRENCE_IOU
        for row in np.flatnonzero(merged.confidences >= 0.5) if self._previous else ():
            name, (detector, *others) = merged.class_names[row], seen_by[row]
            if others:
                self._agreed[name] += 1
                self._agreed_recurred[name] += int(recurred[row])
            elif self._agreed[name]:
                outcome = np.array([recurred[row], self._agreed_recurred[name] / self._agreed[name]])
                self._records[detector] = _MEMORY_PER_DETECTION * self._records.get(detector, 0) + outcome
        self._previous = merged.crops
        return np.array([self._factor(detectors[0]) if len(detectors) == 1 else 1.0 for detectors in seen_by])

    def _factor(self, detector: int) -> float:
        recurred, expected = self._records.get(detector, (0, 0))
        return min((recurred + _PRIOR_DETECTIONS) / (_FAIR_SHARE * expected + _PRIOR_DETECTIONS), 1.0) ** 2
