"""The geometry of following: a frame as a grid of SAM 2's cells, and the windows of it that are worked on."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from mots.masks import Mask, Size
from mots.resizing import resize, size_with_area
from mots_detectors.sam2_cells import CELL_PX, LOGITS_PER_CELL_SIDE, in_square, row_by_row

CERTAIN_LOGIT = 16.0
_STEP_CELLS = 4  # windows come in few sizes, since a CPU's kernels are compiled for each


@dataclass(frozen=True)
class Window:
    rows: range
    columns: range

    def index(self, per_cell: int = 1) -> tuple[slice, slice]:
        """Selects the window from a plane that has `per_cell` values along each side of a cell."""
        rows, columns = (slice(span.start * per_cell, span.stop * per_cell) for span in (self.rows, self.columns))
        return rows, columns


class Grid:
    def __init__(self, image_size: Size, input_pixels: int) -> None:
        self.image_size, self.input_size = image_size, size_with_area(image_size, input_pixels, multiple=32)
        self.shape = rows, columns = self.input_size[0] // CELL_PX, self.input_size[1] // CELL_PX
        self.cells_per_px = np.array([columns / image_size[1], rows / image_size[0]])
        self.whole = Window(range(rows), range(columns))
        self.numbers = np.arange(rows * columns).reshape(rows, columns)

    def places(self, cells: np.ndarray) -> np.ndarray:
        """Each cell's column and row."""
        return np.stack(np.divmod(cells, self.shape[1])[::-1], axis=-1)

    def in_square(self, points_xy: np.ndarray) -> np.ndarray:
        return in_square(points_xy, self.shape)

    def around(self, box_xyxy: np.ndarray, margin_cells: float) -> Window:
        """The window that holds a box of pixels and a margin, as far as the frame has room."""
        low, high = np.reshape(box_xyxy, (2, 2)) * self.cells_per_px
        spans = []
        for start, stop, limit in zip(low - margin_cells, high + margin_cells, self.shape[::-1], strict=True):
            start, stop = max(math.floor(start), 0), min(math.ceil(stop), limit)
            length = min(_STEP_CELLS * max(math.ceil((stop - start) / _STEP_CELLS), 1), limit)
            first = min(max((start + stop - length) // 2, 0), limit - length)
            spans.append(range(first, first + length))
        return Window(spans[1], spans[0])

    def cells(self, window: Window, others: int) -> np.ndarray:
        """The window's cells in order, then up to `others` from all over the rest of the frame."""
        own = self.numbers[window.index()].ravel()
        rest = np.delete(self.numbers, own)
        return np.concatenate([own, scattered(rest, others)])

    def plane(self, window: Window, logits: np.ndarray) -> np.ndarray:
        """The decoder's logits for a window's cells, laid out over the whole frame."""
        rows, columns, side = len(window.rows), len(window.columns), LOGITS_PER_CELL_SIDE
        plane = np.full((side * self.shape[0], side * self.shape[1]), -CERTAIN_LOGIT, np.float32)
        cells = row_by_row(logits)[: rows * columns].reshape(rows, columns, side, side)
        plane[window.index(side)] = cells.swapaxes(1, 2).reshape(side * rows, side * columns)
        return plane

    def spills(self, window: Window, plane: np.ndarray) -> bool:
        """Whether the mask reaches an edge of the window beyond which the frame goes on."""
        inside = plane[window.index(LOGITS_PER_CELL_SIDE)] > 0
        return any(
            (span.start > 0 and lines[:2].any()) or (span.stop < limit and lines[-2:].any())
            for span, lines, limit in zip((window.rows, window.columns), (inside, inside.T), self.shape, strict=True)
        )

    def mask(self, plane: np.ndarray) -> tuple[Mask, np.ndarray]:
        """The plane's mask at the image's resolution, and the logits within its box."""
        scale = LOGITS_PER_CELL_SIDE * self.cells_per_px
        box = np.reshape(Mask.from_dense(plane > 0).box_xyxy, (2, 2))
        origin = np.maximum(np.floor((box[0] - 1) / scale), 0).astype(int)
        extent = np.minimum(np.ceil((box[1] + 1) / scale), self.image_size[::-1]).astype(int) - origin
        to_plane = np.column_stack([np.diag(scale), (origin + 0.5) * scale - 0.5])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        logits = cv2.warpAffine(plane, to_plane, extent.tolist(), flags=flags, borderMode=cv2.BORDER_REPLICATE)
        mask = Mask.from_crop(logits > 0, int(origin[0]), int(origin[1]), self.image_size)
        height, width = mask.bitmap.shape
        return mask, logits[mask.top - origin[1] :, mask.left - origin[0] :][:height, :width]

    def certain(self, mask: Mask) -> np.ndarray:
        """A given mask as logits for each pixel of the network's input."""
        share = resize(mask.to_dense().astype(np.float32), self.input_size)
        return np.where(share >= share.max() / 2, CERTAIN_LOGIT, -CERTAIN_LOGIT).astype(np.float32)


def scattered(items: np.ndarray, count: int, phase: int = 0) -> np.ndarray:
    """Up to `count` items from all over, in order. A fixed stride would line them up in the grid's columns."""
    if len(items) <= count:
        return items
    golden = (np.arange(len(items)) + 7 * phase) * (math.sqrt(5) - 1) / 2 % 1
    return items[np.sort(np.argsort(golden)[:count])]
