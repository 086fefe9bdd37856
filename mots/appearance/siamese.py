"""Dense comparison of a template with a candidate, both through the same network and inside their masks."""

from collections.abc import Sequence
from itertools import chain

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mots.appearance.embedder import CROP_SIZE, Embedder, View, unit
from mots.masks import Size
from mots.resizing import resize
from mots.runtime.arrays import Arrays, DeviceArray, library_of, to_numpy

_COLOUR_TOLERANCE = 0.15  # the difference in colour that halves a match
_ROW_REACH = 0.2  # how far up or down a cell may find its match, as a share of the height
_PAIRS_PER_CALL = {"cpu": 8, "gpu": 2048}  # what fits in a processor's cache; a few hundred megabytes
_SEARCH_MARGIN_PX = (32, 32)  # in the resized crop: a quarter of the height, half the width


def similarities(arrays: Arrays, pairs: Sequence[tuple[View, View]]) -> np.ndarray:
    """Each cell of one mask finds its best match in the other. Unlike a pooled vector, this keeps the detail."""
    if not pairs:
        return np.zeros(0)
    numbers = {view: number for number, view in enumerate(dict.fromkeys(chain(*pairs)))}
    coverage = np.stack([view.coverage for view in numbers])
    count, grid_rows, grid_columns = coverage.shape
    is_solid = (coverage >= coverage.max(axis=(1, 2), keepdims=True) / 2).reshape(count, -1)
    solid_counts = is_solid.sum(axis=1)
    # Masks fill up to one length with copies of a cell of their own, which change no best match and weigh nothing.
    is_own = np.arange(solid_counts.max()) < solid_counts[:, None]
    solid = np.argsort(~is_solid, axis=1, kind="stable")[:, : is_own.shape[1]]
    solid = np.where(is_own, solid, solid[:, :1])
    chosen = solid + is_solid.shape[1] * np.arange(count)[:, None]
    colours = np.stack([view.colours for view in numbers]).reshape(-1, 3)[chosen] / _COLOUR_TOLERANCE
    squares, ones = (colours**2).sum(axis=2, keepdims=True), np.ones((*solid.shape, 1))
    sides = np.array([(numbers[a], numbers[b]) for a, b in pairs])
    step = _PAIRS_PER_CALL["gpu" if arrays.on_gpu else "cpu"]
    with arrays.express():
        library = library_of(pairs[0][0].cells)
        cells = library.stack([view.cells for view in numbers])
        cells = cells.reshape(-1, cells.shape[-1])[arrays.upload(chosen)]
        # The product of these two is 1 + the squared distance in colour.
        left = arrays.floats(np.concatenate([colours, squares + 1, ones], axis=2))
        right = arrays.floats(np.concatenate([-2 * colours, ones, squares], axis=2).swapaxes(1, 2))
        rows, weights = arrays.floats(solid // grid_columns), arrays.floats(is_own / solid_counts[:, None])
        uploaded, parts = arrays.upload(sides), []
        for start in range(0, len(sides), step):
            own_a, own_b = map(slice, solid_counts[sides[start : start + step]].max(axis=0).tolist())
            a, b = uploaded[start : start + step].T
            cosines = cells[a, own_a] @ cells[b, own_b].swapaxes(1, 2)
            cosines /= left[a, own_a] @ right[b, :, own_b]
            cosines *= abs(rows[a, own_a, None] - rows[b, None, own_b]) <= _ROW_REACH * grid_rows
            forth, back = library.amax(cosines, 2) * weights[a, own_a], library.amax(cosines, 1) * weights[b, own_b]
            parts.append(forth.sum(1) + back.sum(1))
        return to_numpy(library.concatenate(parts)).astype(np.float64) / 2


def search(
    embedder: Embedder, image: np.ndarray, templates: Sequence[View], boxes_xyxy: np.ndarray
) -> list[tuple[np.ndarray, float, float]]:
    """Slides each template around its box. Returns the best offset (x and y, in pixels), the similarity there,
    and how far that stands out from the other offsets."""
    crop_xy, margin_xy = np.array(CROP_SIZE[::-1]), np.array(_SEARCH_MARGIN_PX[::-1])
    scales = (boxes_xyxy[:, 2:] - boxes_xyxy[:, :2]) / crop_xy
    regions = boxes_xyxy + np.concatenate([-margin_xy * scales, margin_xy * scales], axis=1)
    width, height = (crop_xy + 2 * margin_xy).tolist()
    with embedder.runtime.arrays.express():
        maps, _ = embedder.encode(np.stack([_crop(image, region, (height, width)) for region in regions]))
        responses = _responses(embedder.runtime.arrays, templates, unit(maps))
    found = []
    for response, scale in zip(responses, scales, strict=True):
        row, column = np.unravel_index(response.argmax(), response.shape)
        peak = np.array([_refined(response[row], int(column)), _refined(response[:, column], int(row))])
        offset = (peak - (np.array(response.shape[::-1]) - 1) / 2) * crop_xy / templates[0].coverage.shape[::-1] * scale
        found.append((offset, float(response.max()), float(response.max() - response.mean())))
    return found


def _responses(arrays: Arrays, templates: Sequence[View], maps: DeviceArray) -> np.ndarray:
    """Each template's mean cosine with its map, at every offset."""
    (count, rows, columns, channels), coverage = maps.shape, np.stack([template.coverage for template in templates])
    weights = arrays.upload(coverage / np.maximum(coverage.sum(axis=(1, 2), keepdims=True), 1e-6))
    kernels = library_of(maps).stack([template.cells for template in templates]) * weights[..., None]
    products = maps.reshape(count, -1, channels) @ kernels.reshape(count, -1, channels).swapaxes(1, 2)
    # For each offset, the products of each cell of the template with the one that it lies on.
    covered = sliding_window_view(np.arange(rows * columns).reshape(rows, columns), coverage.shape[1:])
    chosen = covered.reshape(*covered.shape[:2], -1) * coverage[0].size + np.arange(coverage[0].size)
    return to_numpy(products.reshape(count, -1)[:, arrays.upload(chosen)].sum(-1))


def _crop(image: np.ndarray, box_xyxy: Sequence[float], size: Size) -> np.ndarray:
    """The box, resized. What lies outside the image is black."""
    left, top, right, bottom = (round(side) for side in box_xyxy)
    right, bottom = max(right, left + 1), max(bottom, top + 1)
    inside = image[max(top, 0) : max(bottom, 0), max(left, 0) : max(right, 0)]
    if inside.size == 0:
        return np.zeros((*size, *image.shape[2:]), image.dtype)
    if inside.shape[:2] != (bottom - top, right - left):
        borders = (-top, bottom - image.shape[0], -left, right - image.shape[1])
        inside = cv2.copyMakeBorder(inside, *(max(border, 0) for border in borders), cv2.BORDER_CONSTANT)
    return resize(inside, size)


def _refined(values: np.ndarray, peak: int) -> float:
    """The top of the parabola through the peak and its neighbours."""
    if not 0 < peak < len(values) - 1:
        return peak
    before, at, after = values[peak - 1 : peak + 2]
    return peak + float((after - before) / max(2 * (2 * at - before - after), 1e-9))
