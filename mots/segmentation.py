"""Turns one stream's boxes into masks, and segments again only the objects that may have changed."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from mots.classes import equal_classes
from mots.masks import Mask, Size, box_iou
from mots.resizing import resize, size_with_area
from mots.structures import Detections, Frame

type Segmenter = Callable[[list[np.ndarray], list[np.ndarray]], Sequence[list[Mask]]]
"""Takes images and each one's boxes (N x 4, xyxy, at least one), and returns each one's masks. Those may be
`upsampling.Segmented`, which spares counting their overlaps."""

_SAME_BOX_IOU = 0.7  # noise alone moves a weak box this much
_THUMBNAIL_PIXELS = 480 * 270
_NOISE_LEVELS = 16  # the most by which any pixel of the thumbnail may differ, in any colour


@dataclass(eq=False)
class _Object:
    """A box, as it was when it was sent to the segmenter."""

    box_xyxy: np.ndarray
    class_name: str
    seconds: float
    thumbnail: np.ndarray
    """Of the whole frame."""
    mask: Mask | None = None

    def looks_the_same(self, box_xyxy: np.ndarray, thumbnail: np.ndarray, image_size: Size) -> bool:
        """In its own box and in this one, on this later thumbnail."""
        limits = np.array(thumbnail.shape[1::-1])
        corners = np.reshape([self.box_xyxy, box_xyxy], (4, 2)) * limits / image_size[::-1]
        left, top = (corners.min(axis=0) - 1).clip(0, limits - 1).astype(int)
        right, bottom = (corners.max(axis=0) + 2).clip(1, limits).astype(int)
        before, after = self.thumbnail[top:bottom, left:right], thumbnail[top:bottom, left:right]
        # In the dark, a whole object may differ from its background by less than noise does by day.
        return cv2.norm(before, after, cv2.NORM_INF) <= min(_NOISE_LEVELS, cv2.meanStdDev(before)[1].max())


class Segmentation:
    """An object keeps its mask for up to `still_seconds`, while no pixel in its box changes.

    That is told from boxes and images alone, so a whole batch is decided before any of it is segmented.
    """

    def __init__(self, segmenter: Segmenter, still_seconds: float) -> None:
        self._segmenter, self._still_seconds = segmenter, still_seconds
        self._known: list[_Object] = []
        self._image_size: Size | None = None
        self._renewed_seconds = -math.inf

    def __call__(self, frames: Sequence[Frame], found: list[list[Detections]]) -> list[list[Detections]]:
        """Segments the boxes of all detectors together, so that each image is encoded at most once."""
        found = [[d.replace(prompts_xyxy=d.boxes_xyxy) if d.boxes_only else d for d in parts] for parts in found]
        self._known = [each for each in self._known if each.mask]  # the last call may have failed
        objects = list(map(self._objects, frames, found, strict=True))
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
        prompted = [part for part in found if part.prompts_xyxy is not None]
        if not prompted:
            return []
        boxes = np.concatenate([part.prompts_xyxy for part in prompted if part.prompts_xyxy is not None])
        names = [name for part in prompted for name in part.class_names]
        now, size = frame.time_seconds, frame.pixels.shape[:2]
        if not self._still_seconds:
            return [_Object(box, name, now, frame.pixels) for box, name in zip(boxes, names, strict=True)]
        # All expire together. One by one, they would each cost a run of the encoder.
        if now - self._renewed_seconds >= self._still_seconds or size != self._image_size:
            self._known, self._renewed_seconds, self._image_size = [], now, size
        thumbnail = resize(frame.pixels, size_with_area(size, min(_THUMBNAIL_PIXELS, size[0] * size[1])))
        known = self._known
        overlaps = box_iou(np.array([each.box_xyxy for each in known]).reshape(-1, 4), boxes)
        overlaps *= equal_classes([each.class_name for each in known], names)
        kept: dict[int, _Object] = {}
        # Each goes to one box at most. Those without one stay known, since weak boxes come and go.
        waiting = []
        for row in np.argsort(-overlaps.max(axis=1), kind="stable").tolist():
            each, column = known[row], int(overlaps[row].argmax())
            is_match = overlaps[row, column] >= _SAME_BOX_IOU and column not in kept
            if each.looks_the_same(boxes[column] if is_match else each.box_xyxy, thumbnail, size):
                if is_match:
                    kept[column] = each
                else:
                    waiting.append(each)
        objects = [kept.get(i) or _Object(boxes[i], name, now, thumbnail) for i, name in enumerate(names)]
        self._known = objects + waiting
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
