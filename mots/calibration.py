"""Puts every detector's scores on one scale, on which 0.5 is as likely an object as not."""

import numpy as np

_EPSILON = 1e-4


def logit(probabilities: np.ndarray | float) -> np.ndarray:
    clipped = np.clip(probabilities, _EPSILON, 1 - _EPSILON)
    return np.log(clipped / (1 - clipped))


def sigmoid(log_odds: np.ndarray | float) -> np.ndarray:
    return 1 / (1 + np.exp(-log_odds))


def to_confidences(scores: np.ndarray, confident_score: float) -> np.ndarray:
    return sigmoid(logit(scores) - logit(confident_score))
