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

from mots.masks import Size, box_areas
from mots.resizing import in_groups, resize, size_with_area
from mots.runtime import Runtime
from mots.runtime.arrays import library_of
from mots.runtime.blueprint import Blueprint
from mots.settings import Positive
from mots.upsampling import Planes, Segmented, upsample
from mots_detectors.sam2_cells import CELL_PX, LOGITS_PER_CELL_SIDE, in_square, row_by_row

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

    def __call__(self, images: list[np.ndarray], boxes_xyxy: list[np.ndarray]) -> list[Segmented]:
        sizes = list(map(self._input_size, images, boxes_xyxy, strict=True))

        def segment(group: list[int]) -> list[Segmented]:
            alike, boxes, size = [images[i] for i in group], [boxes_xyxy[i] for i in group], sizes[group[0]]
            parts = self._runtime.arrays.in_parts(
                len(group), lambda part: self._segment(alike[part], boxes[part], size)
            )
            return [masks for part in parts for masks in part]

        return in_groups([(image.shape, size) for image, size in zip(images, sizes, strict=True)], segment)

    def _input_size(self, image: np.ndarray, boxes_xyxy: np.ndarray) -> Size:
        """One of a few sizes, since each is compiled anew."""
        height, width = image.shape[:2]
        small_share = np.quantile(box_areas(boxes_xyxy), _SMALL_QUANTILE) / (height * width)
        areas = (self._input_pixels // 4, self._input_pixels // 2)
        pixels = next((area for area in areas if area * small_share >= self._object_px**2), self._input_pixels)
        return size_with_area((height, width), pixels, multiple=32)

    def _segment(self, images: list[np.ndarray], boxes_xyxy: list[np.ndarray], size: Size) -> list[Segmented]:
        image_size = images[0].shape[:2]
        grid = (size[0] // CELL_PX, size[1] // CELL_PX)
        cells_per_px = np.array([grid[1] / image_size[1], grid[0] / image_size[0]])
        (features,) = self._encoder(np.stack([resize(image, size) for image in images]))
        windows = [_window(frame, box, cells_per_px, grid) for frame, boxes in enumerate(boxes_xyxy) for box in boxes]
        cells = [window.cells(grid) for window in windows]

        arrays, outputs, starts, length = self._runtime.arrays, [], np.zeros(len(windows), int), 0
        for batch in _batches(cells, _CELLS_PER_CALL["gpu" if arrays.on_gpu else "cpu"]):
            chosen = np.stack([cells[i] for i in batch])
            frames = np.array([[windows[i].frame] for i in batch])
            centres = np.stack([chosen % grid[1], chosen // grid[1]], axis=-1) + 0.5
            corners = np.stack([windows[i].box_xyxy.reshape(2, 2) for i in batch]) * cells_per_px
            gathered = features[arrays.upload(frames), arrays.upload(chosen)]
            (output,) = self._decoder(gathered, in_square(centres, grid), in_square(corners, grid))
            outputs.append(row_by_row(arrays.floats(output)).reshape(-1))
            starts[batch] = length + np.arange(len(batch)) * (len(outputs[-1]) // len(batch))
            length += len(outputs[-1])
        spans = np.array([(w.columns.start, w.rows.start, w.columns.stop, w.rows.stop) for w in windows])
        planes = Planes(library_of(features).concatenate(outputs), starts, spans, LOGITS_PER_CELL_SIDE, cells_per_px)
        reach = np.split(_reach(windows, cells_per_px), np.cumsum([len(boxes) for boxes in boxes_xyxy])[:-1])
        return upsample(arrays, planes, reach, image_size)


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


def _reach(windows: list[_Window], cells_per_px: np.ndarray) -> np.ndarray:
    """The boxes outside which the masks are empty, in whole pixels."""
    low, high = np.array([window.box_xyxy for window in windows]).reshape(-1, 2, 2).swapaxes(0, 1)
    slack = np.minimum(_BOX_SLACK * (high - low) + 2, _MARGIN_CELLS / cells_per_px)
    return np.hstack([np.floor(low - slack), np.ceil(high + slack)]).astype(int)
