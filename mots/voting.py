"""Merges what several detectors say about one object: whether it is there, and which pixels are its own."""

from collections.abc import Sequence

import cv2
import numpy as np

from mots.masks import Mask, boxes_of

_SURE_DEPTH_PX = 3.0


def vote_on_pixels(masks: Sequence[Mask], weights: np.ndarray) -> Mask:
    """A weighted vote, in which a mask is less sure of a pixel near its own outline.

    So two outlines that differ a little meet in between, where a plain majority of two would only copy one.
    """
    boxes = boxes_of(masks).astype(int)
    (left, top), (right, bottom) = boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0)
    tally = np.zeros((bottom - top + 2, right - left + 2), np.float32)
    for mask, weight in zip(masks, weights, strict=True):
        inside = np.zeros(tally.shape, np.uint8)
        height, width = mask.bitmap.shape
        inside[mask.top - top + 1 :, mask.left - left + 1 :][:height, :width] = mask.bitmap
        depth, distance = (cv2.distanceTransform(side, cv2.DIST_L2, 3) for side in (inside, 1 - inside))
        tally += weight * np.clip(depth - distance - (inside - 0.5), -_SURE_DEPTH_PX, _SURE_DEPTH_PX)
    return Mask.from_crop(tally > 0, int(left) - 1, int(top) - 1, masks[0].image_size)
