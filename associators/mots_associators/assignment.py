"""From a tracks x detections matrix of evidence to pairs."""

import lap
import numpy as np

Pairs = list[tuple[int, int]]


def assign(evidence: np.ndarray) -> Pairs:
    """The one-to-one pairs with the most evidence in all. Only pairs with positive evidence can be chosen."""
    possible = evidence > 0
    rows, columns = np.flatnonzero(possible.any(axis=1)), np.flatnonzero(possible.any(axis=0))
    if not len(rows):
        return []
    # Clipping at 0 makes a bad pair worth exactly as much as no pair, so it never displaces a good one.
    gains = np.maximum(evidence[rows][:, columns], 0)
    _, chosen, _ = lap.lapjv(-gains, extend_cost=True)
    return [(int(rows[i]), int(columns[j])) for i, j in enumerate(chosen.tolist()) if j >= 0 and gains[i, j] > 0]


def clear_pairs(evidence: np.ndarray, margin: float) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns of pairs that lead all rivals in their row and column, and no pair at all, by `margin`."""
    rows, columns = np.arange(len(evidence)), evidence.argmax(axis=1)
    best = evidence[rows, columns]
    lead_over = (best - margin)[:, None]
    # Each count includes the pair itself.
    rivals = (evidence >= lead_over).sum(axis=1) + (lead_over <= evidence[:, columns].T).sum(axis=1)
    clear = (best > margin) & (rivals == 2)
    return rows[clear], columns[clear]
