"""Which masks from several detectors show one object, and which pixels are its own."""

from collections.abc import Sequence

import cv2
import numpy as np

from mots.classes import like_classes
from mots.masks import Mask, boxes_of, iou
from mots.structures import Detections

_AGREEMENT_IOU = 0.5  # not IoM: a fragment must not vote the rest of its object away
_SURE_DEPTH_PX = 1.5


def agreeing_groups(ranked: Detections, origins: np.ndarray) -> list[list[int]]:
    """Positions in `ranked`, in groups that hold at most one from each origin and begin with their best."""
    overlaps = iou(ranked.crops, ranked.crops) * like_classes(ranked.class_names, ranked.class_names)
    free, groups = np.ones(len(ranked), bool), []
    for leader in range(len(ranked)):
        if not free[leader]:
            continue
        chosen = {origins[leader]: leader}
        candidates = np.flatnonzero(free & (overlaps[leader] > _AGREEMENT_IOU))
        for position in candidates[np.argsort(-overlaps[leader, candidates], kind="stable")].tolist():
            chosen.setdefault(origins[position], position)
        groups.append(sorted(chosen.values()))
        free[groups[-1]] = False
    return groups


def vote_on_pixels(masks: Sequence[Mask], weights: np.ndarray) -> Mask:
    """A weighted vote, in which a mask is less sure of a pixel near its own outline.

    So two outlines that differ a little meet in between, where a plain majority of two would only copy one.
    """
    if len(masks) == 1:
        return masks[0]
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
