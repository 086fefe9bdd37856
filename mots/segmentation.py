"""Turns one stream's boxes into masks, and segments again only the objects that may have changed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from mots.masks import Mask, Size, box_iou
from mots.resizing import resize, size_with_area
from mots.structures import Detections, Frame

Segmenter = Callable[[list[np.ndarray], list[np.ndarray]], Sequence[list[Mask]]]
"""Takes images and each one's boxes (N x 4, xyxy, at least one), and returns each one's masks. Those may be
`upsampling.Segmented`, which spares counting their overlaps."""

_SAME_BOX_IOU = 0.9
_JITTER_SHARE = 0.02
_THUMBNAIL_PIXELS = 480 * 270
_NOISE_LEVELS = 16  # the most by which any pixel of the thumbnail may differ, in any colour


class _Look:
    """A box of a frame's thumbnail, with room around it for the jitter of a detector."""

    def __init__(self, thumbnail: np.ndarray, box_xyxy: np.ndarray) -> None:
        (low, high), limits = box_xyxy.reshape(2, 2), np.array(thumbnail.shape[1::-1])
        margin = 1 + _JITTER_SHARE * (high - low)
        self._low, self._high = (
            np.floor(low - margin).clip(0).astype(int),
            np.ceil(high + margin).clip(0, limits).astype(int),
        )
        self._patch = self._cut(thumbnail).copy()
        # In the dark, a whole object may differ from its background by less than noise does by day.
        self._tolerance = min(_NOISE_LEVELS, cv2.meanStdDev(self._patch)[1].max())

    def _cut(self, thumbnail: np.ndarray) -> np.ndarray:
        return thumbnail[self._low[1] : self._high[1], self._low[0] : self._high[0]]

    def is_unchanged(self, thumbnail: np.ndarray) -> bool:
        return cv2.norm(self._patch, self._cut(thumbnail), cv2.NORM_INF) <= self._tolerance

    def covers(self, box_xyxy: np.ndarray) -> bool:
        return bool((box_xyxy[:2] >= self._low).all() and (box_xyxy[2:] <= self._high).all())


@dataclass(eq=False)
class _Object:
    """A box, as it was when it was sent to the segmenter."""

    box_xyxy: np.ndarray
    seconds: float
    look: _Look | None = None
    mask: Mask | None = None


class Segmentation:
    """An object keeps its mask for up to `still_seconds`, while its box stays put and no pixel in it changes.

    That is told from boxes and images alone, so a whole batch is decided before any of it is segmented.
    """

    def __init__(self, segmenter: Segmenter, still_seconds: float) -> None:
        self._segmenter, self._still_seconds = segmenter, still_seconds
        self._known: list[_Object] = []
        self._image_size: Size | None = None

    def __call__(self, frames: Sequence[Frame], found: list[list[Detections]]) -> list[list[Detections]]:
        """Segments the boxes of all detectors together, so that each image is encoded at most once."""
        found = [[d.replace(prompts_xyxy=d.boxes_xyxy) if d.boxes_only else d for d in parts] for parts in found]
        self._known = [each for each in self._known if each.mask]  # the last call may have failed
        objects = list(map(self._objects, frames, found))
        due: dict[int, list[_Object]] = {}
        for index, own in enumerate(objects):
            # Only what this frame added: an object of an earlier frame is segmented there.
            if new := [each for each in own if each.mask is None and each.seconds == frames[index].time_seconds]:
                due[index] = new
        images = [frames[index].pixels for index in due]
        boxes = [np.array([each.box_xyxy for each in own]) for own in due.values()]
        segmented, shared = self._segmenter(images, boxes) if due else [], {}
        for (index, own), masks in zip(due.items(), segmented, strict=True):
            for each, mask in zip(own, masks, strict=True):
                each.mask = mask
            shared[index] = getattr(masks, "shared_px", None) if own == objects[index] else None
        return [_with_masks(parts, objects[index], shared.get(index)) for index, parts in enumerate(found)]

    def recall(self, frame: Frame, found: list[Detections]) -> None:
        """Leaves the state as if this call had returned `found`, so that a resumed run goes on as the first would."""
        masks = [mask for part in found if part.prompts_xyxy is not None for mask in part.crops]
        for each, mask in zip(self._objects(frame, found), masks, strict=True):
            each.mask = mask

    def _objects(self, frame: Frame, found: list[Detections]) -> list[_Object]:
        groups = [part.prompts_xyxy for part in found if part.prompts_xyxy is not None]
        if not groups:
            return []
        boxes, now, size = np.concatenate(groups), frame.time_seconds, frame.pixels.shape[:2]
        if not self._still_seconds:
            return [_Object(box, now) for box in boxes]
        thumbnail = resize(frame.pixels, size_with_area(size, min(_THUMBNAIL_PIXELS, size[0] * size[1])))
        limits = np.tile(thumbnail.shape[1::-1], 2)
        small = (boxes * limits / np.tile(size[::-1], 2)).clip(0, limits)
        known = [o for o in self._known if now - o.seconds < self._still_seconds and size == self._image_size]
        known = [o for o in known if o.look and o.look.is_unchanged(thumbnail)]
        overlaps = box_iou(boxes, np.array([each.box_xyxy for each in known]).reshape(-1, 4))
        # Each goes to one box at most, or a person who is found on a bed would get the bed's mask.
        kept = {
            row: each
            for each, row, overlap in zip(known, overlaps.argmax(axis=0).tolist(), overlaps.max(axis=0), strict=True)
            if overlap >= _SAME_BOX_IOU and each.look and each.look.covers(small[row])
        }
        objects = [kept.get(row) or _Object(box, now, _Look(thumbnail, small[row])) for row, box in enumerate(boxes)]
        self._known, self._image_size = objects, size
        return objects


def _with_masks(found: list[Detections], objects: list[_Object], shared_px: np.ndarray | None) -> list[Detections]:
    completed, start = [], 0
    for part in found:
        if part.boxes_only:
            own, start = slice(start, start + len(part)), start + len(part)
            masks = [each.mask for each in objects[own] if each.mask]
            part = part.with_masks(masks, None if shared_px is None else shared_px[own, own])
        completed.append(part)
    return completed
