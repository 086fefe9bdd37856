"""Masks for boxes, from SAM 2.

Two departures from the stock use make it several times faster and no less accurate: the frame keeps its own shape
and is not stretched to a square, and each box is decoded on the cells around it and not on the whole frame.
"""

import math
from collections import defaultdict
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from mots.masks import Mask, Size, box_areas
from mots.resizing import in_groups, resize, size_with_area
from mots.runtime import Runtime, to_numpy
from mots.runtime.blueprint import Blueprint
from mots.settings import Positive
from mots_detectors.sam2_cells import CELL_PX, as_plane, in_square, sampled

_MARGIN_CELLS = 3  # with less, the decoder sees too little background to tell the object from it
_BOX_SLACK = 0.05  # how far a mask may reach beyond its box, as a share of the box's sides
_SMALL_QUANTILE = 0.2
_CELLS_PER_CALL = {"cpu": 1024, "gpu": 131_072}  # what fits in a processor's cache; what keeps a GPU busy


@dataclass(frozen=True)
class _Window:
    """The cells on which one box is decoded."""

    frame: int
    box_xyxy: np.ndarray
    rows: range
    columns: range

    def cells(self, grid: Size) -> np.ndarray:
        """Its own cells, then enough from all over the frame to reach a standard count, so that windows batch."""
        own = (np.array(self.rows)[:, None] * grid[1] + np.array(self.columns)).ravel()
        others = np.delete(np.arange(grid[0] * grid[1]), own)
        standard = round(2 ** (math.ceil(2 * math.log2(len(own))) / 2))
        extra = min(max(standard - len(own), 0), len(others))
        return np.concatenate([own, others[np.linspace(0, len(others) - 1, extra).astype(int)]])


class Sam2Segmenter:
    """Options:
    model: a SAM 2 model on the hub, or its folder.
    input_pixels: frames are resized to this area, keeping their shape. More gives finer masks of small objects.
    object_px: that area is halved, at most twice, while four in five objects would still be this large
        (the root of a box's area).
    """

    def __init__(
        self,
        runtime: Runtime,
        model: str = "facebook/sam2.1-hiera-tiny",
        input_pixels: Annotated[int, Field(ge=128 * 128, le=2048 * 2048)] = 590_000,
        object_px: Positive = 96,
    ) -> None:
        self._runtime, self._input_pixels, self._object_px = runtime, input_pixels, object_px
        self._encoder = runtime.network(
            Blueprint("mots_detectors.sam2_network:Encoder", model, per_frame=True, int8_layers="transformer")
        )
        self._decoder = runtime.network(Blueprint("mots_detectors.sam2_network:Decoder", model))

    def __call__(self, images: list[np.ndarray], boxes_xyxy: list[np.ndarray]) -> list[list[Mask]]:
        sizes = list(map(self._input_size, images, boxes_xyxy))
        return in_groups(
            [(image.shape, size) for image, size in zip(images, sizes, strict=True)],
            lambda group: self._segment([images[i] for i in group], [boxes_xyxy[i] for i in group], sizes[group[0]]),
        )

    def _input_size(self, image: np.ndarray, boxes_xyxy: np.ndarray) -> Size:
        """One of a few sizes, since each is compiled anew."""
        height, width = image.shape[:2]
        small_share = np.quantile(box_areas(boxes_xyxy), _SMALL_QUANTILE) / (height * width) if len(boxes_xyxy) else 1
        areas = (self._input_pixels // 4, self._input_pixels // 2)
        pixels = next((area for area in areas if area * small_share >= self._object_px**2), self._input_pixels)
        return size_with_area((height, width), pixels, multiple=32)

    def _segment(self, images: list[np.ndarray], boxes_xyxy: list[np.ndarray], size: Size) -> list[list[Mask]]:
        image_size = images[0].shape[:2]
        grid = (size[0] // CELL_PX, size[1] // CELL_PX)
        cells_per_px = np.array([grid[1] / image_size[1], grid[0] / image_size[0]])
        (features,) = self._encoder(np.stack([resize(image, size) for image in images]))
        windows = [_window(frame, box, cells_per_px, grid) for frame, boxes in enumerate(boxes_xyxy) for box in boxes]
        cells = [window.cells(grid) for window in windows]

        # Every call is issued before any result is fetched, so that a GPU does not wait for the masks' sampling.
        calls = []
        for batch in _batches(cells, _CELLS_PER_CALL["cpu" if self._runtime.device == "cpu" else "gpu"]):
            chosen = np.stack([cells[i] for i in batch])
            frames = np.array([[windows[i].frame] for i in batch])
            centres = np.stack([chosen % grid[1], chosen // grid[1]], axis=-1) + 0.5
            corners = np.stack([windows[i].box_xyxy.reshape(2, 2) for i in batch]) * cells_per_px
            (output,) = self._decoder(features[frames, chosen], in_square(centres, grid), in_square(corners, grid))
            calls.append((batch, output))
        logits = {i: row for batch, output in calls for i, row in zip(batch, to_numpy(output), strict=True)}
        masks: list[list[Mask]] = [[] for _ in images]
        for i, window in enumerate(windows):
            masks[window.frame].append(_mask(window, logits[i], cells_per_px, image_size))
        return masks


def _window(frame: int, box_xyxy: np.ndarray, cells_per_px: np.ndarray, grid: Size) -> _Window:
    corners = box_xyxy.reshape(2, 2).clip(0, grid[::-1] / cells_per_px)
    left, top = np.maximum(np.floor(corners[0] * cells_per_px) - _MARGIN_CELLS, 0).astype(int)
    right, bottom = np.minimum(np.ceil(corners[1] * cells_per_px) + _MARGIN_CELLS, grid[::-1]).astype(int)
    return _Window(frame, corners.ravel(), range(top, bottom), range(left, right))


def _batches(cells: list[np.ndarray], cells_per_call: int) -> list[list[int]]:
    by_count = defaultdict(list)
    for i, chosen in enumerate(cells):
        by_count[len(chosen)].append(i)
    return [
        members[start : start + step]
        for count, members in by_count.items()
        for step in [max(cells_per_call // count, 1)]
        for start in range(0, len(members), step)
    ]


def _mask(window: _Window, logits: np.ndarray, cells_per_px: np.ndarray, image_size: Size) -> Mask:
    """Samples the logits at full resolution, inside the box alone."""
    low, high = window.box_xyxy.reshape(2, 2)
    slack = np.minimum(_BOX_SLACK * (high - low) + 2, _MARGIN_CELLS / cells_per_px)
    origin = np.floor(low - slack).astype(int)
    extent = np.ceil(high + slack).astype(int) - origin
    plane = as_plane(logits, len(window.rows), len(window.columns))
    inside = sampled(plane, cells_per_px, origin, extent, (window.columns.start, window.rows.start)) > 0
    return Mask.from_crop(inside, int(origin[0]), int(origin[1]), image_size)
