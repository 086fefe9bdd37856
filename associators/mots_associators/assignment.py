"""From a tracks x detections matrix of evidence to pairs."""

import lap
import numpy as np

Pairs = list[tuple[int, int]]


def assign(evidence: np.ndarray) -> Pairs:
    """The one-to-one pairs with the most evidence in all. Only pairs with positive evidence can be chosen."""
    rows, columns = np.divmod(np.flatnonzero(evidence > 0), max(evidence.shape[1], 1))
    # Most pairs have no rival, and the solver's time grows much faster than its input.
    contested = (np.bincount(rows)[rows] > 1) | (np.bincount(columns)[columns] > 1)
    pairs = list(zip(rows[~contested].tolist(), columns[~contested].tolist(), strict=True))
    if not contested.any():
        return pairs
    rows, columns = np.unique(rows[contested]), np.unique(columns[contested])
    # Clipping at 0 makes a bad pair worth exactly as much as no pair, so it never displaces a good one.
    gains = np.maximum(evidence[rows][:, columns], 0)
    _, chosen, _ = lap.lapjv(-gains, extend_cost=True)
    pairs += [(int(rows[i]), int(columns[j])) for i, j in enumerate(chosen.tolist()) if j >= 0 and gains[i, j] > 0]
    return sorted(pairs)


def clear_pairs(evidence: np.ndarray, margin: float) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns of pairs that lead all rivals in their row and column, and no pair at all, by `margin`."""
    rows, columns = np.arange(len(evidence)), evidence.argmax(axis=1)
    best = evidence[rows, columns]
    lead_over = (best - margin)[:, None]
    # Each count includes the pair itself.
    rivals = (evidence >= lead_over).sum(axis=1) + (lead_over <= evidence[:, columns].T).sum(axis=1)
    clear = (best > margin) & (rivals == 2)
    return rows[clear], columns[clear]
