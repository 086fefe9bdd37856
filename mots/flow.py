"""Carries masks from frame to frame by optical flow."""

import math
import threading
from collections.abc import Sequence
from functools import partial

import cv2
import numpy as np

from mots.masks import Mask
from mots.resizing import resize, size_with_area
from mots.runtime.threads import map_on_cores

_WORKING_PIXELS = 960 * 540
_PATCH_PX = 56
_PATCH_CENTRES = np.dstack(np.meshgrid(*[np.arange(_PATCH_PX, dtype=np.float32) + 0.5] * 2))
_POINTS_PER_OBJECT = 12
_ROUND_TRIP_PX = 1.0  # a point that comes back this near to its start is believed, however near the others come
_MARGIN_SIZES = 0.25  # how far a limb may swing beyond the object's box
_STILL_GREY_LEVELS = 2.0  # a mean difference that noise alone can make


def grey(image: np.ndarray, max_pixels: int) -> np.ndarray:
    height, width = image.shape[:2]
    small = resize(image, size_with_area((height, width), max_pixels)) if height * width > max_pixels else image
    return cv2.cvtColor(small, cv2.COLOR_RGB2GRAY)


def dense_flow() -> cv2.DISOpticalFlow:
    flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    flow.setFinestScale(0)  # the images are small already
    return flow


class _OwnFlow(threading.local):
    """An estimator has buffers, so threads cannot share one."""

    def __init__(self) -> None:
        self.flow = dense_flow()


_own = _OwnFlow()


class Carrier:
    """Carries one key frame's masks through the frames after it.

    A few points follow each object from frame to frame, and dense flow on a patch around it then bends its mask.
    That is as accurate as dense flow over the whole frame at a third of the cost. The patch is always compared
    with the key frame's, so that errors of shape do not add up.
    """

    def __init__(self, image: np.ndarray, masks: Sequence[Mask]) -> None:
        self._masks = masks
        self._key = self._last = grey(image, _WORKING_PIXELS)
        self._scale_xy = np.divide(self._key.shape, image.shape[:2])[::-1]
        self._offsets_xy = np.zeros((len(masks), 2))
        self._points: list[np.ndarray] = []

    def carry(self, image: np.ndarray) -> list[Mask]:
        """The masks in the next frame, which has the key frame's size. One that has left it is empty."""
        if not self._masks:
            return []
        current = grey(image, _WORKING_PIXELS)
        self._points = self._points or [_points_inside(mask) for mask in self._masks]
        starts = np.concatenate([p + offset for p, offset in zip(self._points, self._offsets_xy, strict=True)])
        starts = (starts * self._scale_xy).astype(np.float32)
        ends, found = _followed(self._last, current, starts)
        steps = np.where(found, (ends - starts) / self._scale_xy, np.nan).reshape(len(self._masks), -1, 2)
        # Sorting puts the lost points last, so this is the median of the others.
        middle = (found.reshape(len(steps), -1).sum(axis=1, dtype=int) - 1).clip(0) // 2
        self._offsets_xy += np.nan_to_num(np.sort(steps, axis=1)[np.arange(len(steps)), middle])
        self._last = current
        return list(map_on_cores(self._bent, self._masks, self._offsets_xy.round().astype(int).tolist()))

    def _bent(self, mask: Mask, offset_xy: list[int]) -> Mask:
        margin_px = int(_MARGIN_SIZES * math.sqrt(mask.bitmap.size)) + 4
        height, width = (side + 2 * margin_px for side in mask.bitmap.shape)
        left, top = mask.left - margin_px, mask.top - margin_px
        before = self._patch(self._key, left, top, width, height)
        left, top = left + offset_xy[0], top + offset_xy[1]
        after = self._patch(self._last, left, top, width, height)
        if cv2.norm(before, after, cv2.NORM_L1) < _STILL_GREY_LEVELS * before.size:
            return Mask.from_crop(mask.bitmap, left + margin_px, top + margin_px, mask.image_size)
        # Where each of the patch's pixels lay in the key frame's bitmap. Enlarging that is enlarging the flow, except
        # in the outer half of a border pixel, which is too far out to hold any of the mask.
        to_px = np.array([width, height], np.float32) / _PATCH_PX
        origins = (_own.flow.calc(after, before, None) + _PATCH_CENTRES) * to_px - (margin_px + 0.5)
        bitmap = cv2.remap(mask.bitmap.view(np.uint8), cv2.resize(origins, (width, height)), None, cv2.INTER_NEAREST)
        return Mask.from_crop(bitmap.view(bool), left, top, mask.image_size)

    def _patch(self, image: np.ndarray, left: int, top: int, width: int, height: int) -> np.ndarray:
        (scale_x, scale_y), step_x, step_y = self._scale_xy.tolist(), width / _PATCH_PX, height / _PATCH_PX
        to_image = [
            [step_x * scale_x, 0, (left + step_x / 2) * scale_x - 0.5],
            [0, step_y * scale_y, (top + step_y / 2) * scale_y - 0.5],
        ]
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(image, np.array(to_image), (_PATCH_PX,) * 2, flags=flags, borderMode=cv2.BORDER_REPLICATE)


def _followed(before: np.ndarray, after: np.ndarray, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where the points go, and which of them to believe.

    On a plain coat half of them can stray, and take the median with them. A stray one seldom finds its way back.
    """
    follow = partial(cv2.calcOpticalFlowPyrLK, nextPts=None, winSize=(9, 9), maxLevel=3)
    ends, found, _ = follow(before, after, starts)
    returns, found_back, _ = follow(after, before, ends)
    misses_px = np.where((found & found_back)[:, 0], np.linalg.norm(returns - starts, axis=1), np.inf)
    misses_px = misses_px.reshape(-1, _POINTS_PER_OBJECT)
    allowed_px = np.maximum(np.median(misses_px, axis=1, keepdims=True), _ROUND_TRIP_PX)
    return ends, (found > 0) & (misses_px <= allowed_px).reshape(-1, 1)


def _points_inside(mask: Mask) -> np.ndarray:
    stride = max(int(math.sqrt(mask.area / _POINTS_PER_OBJECT) / 2), 1)
    rows, columns = np.nonzero(mask.bitmap[::stride, ::stride])
    if len(rows) == 0:  # thin enough to pass between the samples
        (rows, columns), stride = np.nonzero(mask.bitmap), 1
    chosen = ((np.arange(_POINTS_PER_OBJECT) + 0.5) * len(rows) / _POINTS_PER_OBJECT).astype(int)
    return np.column_stack([columns[chosen] * stride + mask.left, rows[chosen] * stride + mask.top])
