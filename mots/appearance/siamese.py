"""Dense comparison of a template with a candidate, both through the same network and inside their masks."""

from collections.abc import Sequence
from functools import lru_cache

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mots.appearance.embedder import CROP_SIZE, Embedder, View, unit
from mots.masks import Size
from mots.resizing import resize

_COLOUR_TOLERANCE = 0.15  # the difference in colour that halves a match
_ROW_REACH = 0.2  # how far up or down a cell may find its match, as a share of the height
_SEARCH_MARGIN_PX = (32, 32)  # in the resized crop: a quarter of the height, half the width


@lru_cache(128)  # in a fast video, the same two views meet in several frames
def similarity(template: View, candidate: View) -> float:
    """Each cell of one mask finds its best match in the other. Unlike a pooled vector, this keeps the detail."""
    a_rows, a_columns = np.nonzero(template.coverage >= template.coverage.max() / 2)
    b_rows, b_columns = np.nonzero(candidate.coverage >= candidate.coverage.max() / 2)
    cosines = template.cells[a_rows, a_columns] @ candidate.cells[b_rows, b_columns].T
    a_colours, b_colours = template.colours[a_rows, a_columns], candidate.colours[b_rows, b_columns]
    squared = (a_colours**2).sum(axis=1)[:, None] + (b_colours**2).sum(axis=1) - 2 * a_colours @ b_colours.T
    cosines /= 1 + squared / _COLOUR_TOLERANCE**2
    cosines *= np.abs(a_rows[:, None] - b_rows) <= _ROW_REACH * len(template.cells)
    return float(cosines.max(axis=0).mean() + cosines.max(axis=1).mean()) / 2


def search(
    embedder: Embedder, image: np.ndarray, templates: Sequence[View], boxes_xyxy: np.ndarray
) -> list[tuple[np.ndarray, float, float]]:
    """Slides each template around its box. Returns the best offset (x and y, in pixels), the similarity there,
    and how far that stands out from the other offsets."""
    crop_xy, margin_xy = np.array(CROP_SIZE[::-1]), np.array(_SEARCH_MARGIN_PX[::-1])
    scales = (boxes_xyxy[:, 2:] - boxes_xyxy[:, :2]) / crop_xy
    regions = boxes_xyxy + np.concatenate([-margin_xy * scales, margin_xy * scales], axis=1)
    width, height = (crop_xy + 2 * margin_xy).tolist()
    maps, _ = embedder.encode(np.stack([_crop(image, region, (height, width)) for region in regions]))
    found = []
    for template, cells, scale in zip(templates, unit(maps), scales, strict=True):
        kernel = template.cells * (template.coverage / max(template.coverage.sum(), 1e-6))[..., None]
        response = np.einsum("yxcij,ijc->yx", sliding_window_view(cells, kernel.shape[:2], axis=(0, 1)), kernel)
        row, column = np.unravel_index(response.argmax(), response.shape)
        peak = np.array([_refined(response[row], int(column)), _refined(response[:, column], int(row))])
        offset = (peak - (np.array(response.shape[::-1]) - 1) / 2) * crop_xy / kernel.shape[1::-1] * scale
        found.append((offset, float(response.max()), float(response.max() - response.mean())))
    return found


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
