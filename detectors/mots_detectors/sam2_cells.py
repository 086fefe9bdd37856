"""Between SAM 2's cells, the 16 x 16 pixel patches of its input, and the frame's pixels."""

import cv2
import numpy as np

from mots.masks import Size

CELL_PX = 16
LOGITS_PER_CELL_SIDE = 4


def in_square(points_xy: np.ndarray, grid: Size) -> np.ndarray:
    """From units of cells to 0 to 1, as if the frame lay in the middle of SAM's square.

    With each axis stretched from 0 to 1 instead, cars on a wide frame lose 8 points of IoU.
    """
    return ((points_xy - np.array(grid[::-1]) / 2) / max(grid) + 0.5).astype(np.float32)


def as_plane(logits: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """The decoder's logits for the first `rows` x `columns` cells, laid out as a picture."""
    side = LOGITS_PER_CELL_SIDE
    nested = logits.ravel()[: rows * columns * side**2].reshape(rows, columns, 2, 2, 2, 2)
    return nested.transpose(0, 2, 4, 1, 3, 5).reshape(side * rows, side * columns)


def sampled(
    plane: np.ndarray,
    cells_per_px: np.ndarray,
    origin_xy: np.ndarray,
    extent_xy: np.ndarray,
    first_cell_xy: Size = (0, 0),
) -> np.ndarray:
    """A plane that starts at `first_cell_xy`, at each pixel of a box of the frame."""
    scale = LOGITS_PER_CELL_SIDE * cells_per_px
    offset = (origin_xy + 0.5) * scale - 0.5 - LOGITS_PER_CELL_SIDE * np.array(first_cell_xy)
    to_plane, flags = np.column_stack([np.diag(scale), offset]), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(plane, to_plane, extent_xy.tolist(), flags=flags, borderMode=cv2.BORDER_REPLICATE)
