"""Puts every detector's scores on one scale, on which 0.5 is as likely an object as not."""

from collections import deque

import numpy as np

_EPSILON = 1e-4
_REMEMBERED_FRAMES = 256
# In log-odds, the line through YOLO (best 0.88, even odds at 0.33) and DETR (0.998, 0.9).
_SLOPE, _OFFSET = 0.7, -2.1
_LOWEST_EVEN_ODDS, _HIGHEST_EVEN_ODDS = 0.2, 0.9


def logit(probabilities: np.ndarray | float) -> np.ndarray:
    clipped = np.minimum(np.maximum(probabilities, _EPSILON), 1 - _EPSILON)
    return np.log(clipped / (1 - clipped))


def sigmoid(log_odds: np.ndarray | float) -> np.ndarray:
    return 1 / (1 + np.exp(-log_odds))


def to_confidences(scores: np.ndarray, confident_score: float) -> np.ndarray:
    return sigmoid(logit(scores) - logit(confident_score))


class Calibrator:
    """Estimates the scale of an unknown detector from one stream's scores so far.

    A detector whose best scores crowd near 1 (DETR, Mask R-CNN) is still wrong at 0.8, while one whose best are
    near 0.85 (YOLO) is mostly right at 0.4. So the even-odds score follows the best scores of recent frames.
    Only each frame's best is used, because the rest depend on where the detector cut its list off.
    """

    def __init__(self) -> None:
        self._best_scores: deque[float] = deque(maxlen=_REMEMBERED_FRAMES)

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        measured = scores[scores < 1]  # an exact 1 is a placeholder, and says nothing about the scale
        if len(measured) == 0:
            return scores
        self._best_scores.append(float(measured.max()))
        typical_best = sorted(self._best_scores)[3 * len(self._best_scores) // 4]
        even_odds = float(sigmoid(_SLOPE * logit(typical_best) + _OFFSET))
        return to_confidences(scores, min(max(even_odds, _LOWEST_EVEN_ODDS), _HIGHEST_EVEN_ODDS))
