"""From a network's coarse logits to full-size masks and their overlaps, for many frames at once, on the device.

Each mask is sampled in the tiles that its box touches. Tiles have one size, so objects of all sizes make one batch.
And they lie on one grid, so two masks overlap exactly where their tiles of one place do.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import count

import numpy as np

from mots.masks import Mask, Size
from mots.runtime.arrays import Arrays, DeviceArray, library_of, to_numpy

_TILE_PX = 64
_CPU_TILES_PER_CALL = 64  # what fits in a processor's cache
_GPU_TILES_PER_CALL = 8192
_PAIRS_AT_ONCE = 2**20


class Segmented(list[Mask]):
    """One frame's masks. `shared_px` is as in `Detections`."""

    def __init__(self, masks: Iterable[Mask], shared_px: np.ndarray | None = None) -> None:
        super().__init__(masks)
        self.shared_px = shared_px


@dataclass(frozen=True)
class Planes:
    """Each object's logits, on a window of one grid of cells that lies over the frame. Pairs are x and y."""

    logits: DeviceArray
    """Flat. A window's cells follow each other row by row, and so do a cell's logits."""
    starts: np.ndarray
    """Where each object's window begins in `logits`."""
    windows_xyxy: np.ndarray
    """In cells."""
    cell_side: int
    """The logits along one side of a cell."""
    cells_per_px: np.ndarray
    corner_cells: tuple[float, float] = (0.0, 0.0)
    """Where on the grid the frame begins."""


@dataclass(frozen=True)
class _Tiles:
    """Every object's tiles, row by row."""

    owners: np.ndarray
    places_xy: np.ndarray

    @classmethod
    def of(cls, first_xy: np.ndarray, counts_xy: np.ndarray) -> _Tiles:
        counts = counts_xy.prod(axis=1)
        owners = np.repeat(np.arange(len(counts)), counts)
        rows, columns = np.divmod(np.arange(len(owners)) - (counts.cumsum() - counts)[owners], counts_xy[owners, 0])
        return cls(owners, first_xy[owners] + np.column_stack([columns, rows]))


def upsample(arrays: Arrays, planes: Planes, boxes_xyxy: list[np.ndarray], image_size: Size) -> list[Segmented]:
    """The pixels of each frame's boxes, given in whole pixels, at which the object's logit is positive."""
    corners = np.concatenate(boxes_xyxy).reshape(-1, 2, 2).clip(0, image_size[::-1])
    first_xy = corners[:, 0] // _TILE_PX
    counts_xy = np.where(corners[:, 1] > corners[:, 0], (corners[:, 1] - 1) // _TILE_PX + 1 - first_xy, 0)
    tiles, sizes = _Tiles.of(first_xy, counts_xy), [len(boxes) for boxes in boxes_xyxy]
    if len(tiles.owners) == 0:
        return [Segmented([Mask.empty(image_size)] * size) for size in sizes]
    inside = _sampled(arrays, planes, tiles, corners, image_size)
    shared = _shared_px(arrays, inside, tiles, sizes)
    pieces = np.split(to_numpy(inside), counts_xy.prod(axis=1).cumsum()[:-1])
    masks = (
        Mask.from_crop(_joined(piece, *counts), _TILE_PX * column, _TILE_PX * row, image_size)
        for piece, counts, (column, row) in zip(pieces, counts_xy.tolist(), first_xy.tolist(), strict=True)
    )
    return [Segmented([next(masks) for _ in matrix], matrix) for matrix in shared]


def _joined(tiles: np.ndarray, columns: int, rows: int) -> np.ndarray:
    return tiles.reshape(rows, columns, _TILE_PX, _TILE_PX).swapaxes(1, 2).reshape(rows * _TILE_PX, columns * _TILE_PX)


@lru_cache(16)
def _interpolation(side_px: int, logits_per_px: float, corner_logits: float) -> tuple[np.ndarray, ...]:
    """Along one side of a frame, for each tile: its pixels, the logits that they lie between, and the weights."""
    pixels = np.arange(-(-side_px // _TILE_PX) * _TILE_PX).reshape(-1, _TILE_PX)
    tap_count = int((min(_TILE_PX, side_px) - 1) * logits_per_px) + 3
    positions = corner_logits + (pixels + 0.5) * logits_per_px - 0.5
    taps = np.floor(positions[:, :1]).astype(int) + np.arange(tap_count)
    return pixels, taps, np.maximum(1 - np.abs(positions[:, :, None] - taps[:, None]), 0).astype(np.float32)


def _sampled(arrays: Arrays, planes: Planes, tiles: _Tiles, corners: np.ndarray, image_size: Size) -> DeviceArray:
    """Tiles x rows x columns, boolean. Bilinear interpolation is one small matrix on each side of a tile's logits."""
    side, upload = planes.cell_side, arrays.upload
    windows = upload(planes.windows_xyxy.reshape(-1, 2, 2)[tiles.owners])
    places, boxes, starts = upload(tiles.places_xy), upload(corners[tiles.owners]), upload(planes.starts[tiles.owners])
    logits_per_px, corner = side * planes.cells_per_px, side * np.array(planes.corner_cells)
    tables = [
        list(map(upload, _interpolation(*along))) for along in zip(image_size[::-1], logits_per_px, corner, strict=True)
    ]
    library = library_of(planes.logits)

    def along(axis: int, part: slice) -> tuple[DeviceArray, DeviceArray, DeviceArray]:
        """Each tap's cell of the window and its place in that cell, and the weights, which are 0 outside the box."""
        pixels, taps, weights = (table[places[part, axis]] for table in tables[axis])
        first, stop = side * windows[part, :1, axis], side * windows[part, 1:, axis]
        taps = library.minimum(library.maximum(taps, first), stop - 1) - first
        in_box = (pixels >= boxes[part, :1, axis]) & (pixels < boxes[part, 1:, axis])
        return taps // side, taps % side, weights * in_box[:, :, None]

    def sample(part: slice) -> DeviceArray:
        (column, x, across), (row, y, down) = along(0, part), along(1, part)
        row_starts = starts[part, None] + (row * (windows[part, 1:, 0] - windows[part, :1, 0]) * side + y) * side
        logits = planes.logits[row_starts[:, :, None] + (column * side**2 + x)[:, None]]
        return down @ logits @ across.swapaxes(1, 2) > 0

    return library.concatenate([sample(part) for part in _parts(arrays, len(tiles.owners))])


def _parts(arrays: Arrays, tile_count: int) -> Iterator[slice]:
    step = _GPU_TILES_PER_CALL if arrays.on_gpu else _CPU_TILES_PER_CALL
    return (slice(start, start + step) for start in range(0, tile_count, step))


def _shared_px(arrays: Arrays, inside: DeviceArray, tiles: _Tiles, sizes: list[int]) -> list[np.ndarray]:
    """For each frame, which has `sizes` objects, the pixels that every two of them share."""
    frames, numbers = np.repeat(np.arange(len(sizes)), sizes), np.concatenate([np.arange(size) for size in sizes])
    places = np.column_stack([frames[tiles.owners], tiles.places_xy])
    keys = np.ravel_multi_index(tuple(places.T), places.max(axis=0) + 1)
    shared = np.zeros((len(frames), max(sizes)), np.int64)
    library = library_of(inside)
    # A processor adds eight pixels at a time several times as fast. Each byte counts for itself, and stays below 128.
    word = library.uint8 if arrays.on_gpu else library.int64
    words = inside.view(library.uint8).view(word).reshape(len(keys), -1, _TILE_PX)
    for pairs in _piled_pairs(keys):
        lower, upper = arrays.upload(pairs)
        sums = ((words[lower[part]] & words[upper[part]]).sum(2, dtype=word) for part in _parts(arrays, len(lower)))
        pixels = library.concatenate([each.view(library.uint8).sum(1, dtype=library.int32) for each in sums])
        np.add.at(shared, (tiles.owners[pairs[0]], numbers[tiles.owners[pairs[1]]]), to_numpy(pixels))
    blocks = (block[:, : len(block)] for block in np.split(shared, np.cumsum(sizes)[:-1]))
    return [block + block.T for block in blocks]


def _piled_pairs(places: np.ndarray) -> Iterator[np.ndarray]:
    """Every two positions of one place, as 2 x N. They come at once, unless very many boxes coincide."""
    order, found_count = np.argsort(places, kind="stable"), 0
    found: list[np.ndarray] = []
    for distance in count(1):
        piled = np.flatnonzero(places[order[distance:]] == places[order[:-distance]])
        if found and (len(piled) == 0 or found_count > _PAIRS_AT_ONCE):
            yield np.concatenate(found, axis=1)
            found, found_count = [], 0
        if len(piled) == 0:
            return
        found.append(np.stack([order[piled], order[piled + distance]]))
        found_count += len(piled)
