"""Between SAM 2's cells, the 16 x 16 pixel patches of its input, and the frame's pixels."""

import numpy as np

from mots.masks import Size
from mots.runtime.arrays import DeviceArray

CELL_PX = 16
LOGITS_PER_CELL_SIDE = 4


def in_square(points_xy: np.ndarray, grid: Size) -> np.ndarray:
    """From units of cells to 0 to 1, as if the frame lay in the middle of SAM's square.

    With each axis stretched from 0 to 1 instead, cars on a wide frame lose 8 points of IoU.
    """
    return ((points_xy - np.array(grid[::-1]) / 2) / max(grid) + 0.5).astype(np.float32)


def row_by_row(logits: DeviceArray) -> DeviceArray:
    """The decoder's logits, which it leaves in nested blocks of 2 x 2, as cells x rows x columns."""
    return logits.reshape(-1, 2, 2, 2, 2).swapaxes(2, 3).reshape(-1, LOGITS_PER_CELL_SIDE, LOGITS_PER_CELL_SIDE)
