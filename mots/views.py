"""A mirrored or rescaled frame for a detector, and the way back for what it finds."""

from dataclasses import dataclass

import cv2
import numpy as np

from mots.masks import Mask, Size
from mots.resizing import resize
from mots.structures import Detections


@dataclass(frozen=True)
class View:
    flip: bool = False
    scale: float = 1.0

    def of(self, image: np.ndarray) -> np.ndarray:
        if self.scale != 1:
            image = resize(image, self._size(image.shape[:2]))
        return cv2.flip(image, 1) if self.flip else image

    def restore(self, found: Detections, image_size: Size) -> Detections:
        """`found` in the view of a frame, in the pixels of the frame itself."""
        if self == View():
            return found
        if not found.boxes_only:
            return found.with_masks([self._restore_mask(mask, image_size) for mask in found.crops])
        corners = found.boxes_xyxy.reshape(-1, 2, 2) * (np.array(image_size) / self._size(image_size))[::-1]
        if self.flip:
            corners[:, :, 0] = image_size[1] - corners[:, ::-1, 0]
        return found.replace(boxes_xyxy=corners.reshape(-1, 4))

    def _size(self, image_size: Size) -> Size:
        return max(round(image_size[0] * self.scale), 1), max(round(image_size[1] * self.scale), 1)

    def _restore_mask(self, mask: Mask, image_size: Size) -> Mask:
        if not mask.area:
            return Mask.empty(image_size)
        bitmap, (left, top, right, bottom) = mask.bitmap, mask.box_xyxy
        height, width = mask.image_size
        if self.flip:
            bitmap, left, right = bitmap[:, ::-1], width - right, width - left
        if self.scale != 1:
            left, right = (round(x * image_size[1] / width) for x in (left, right))
            top, bottom = (round(y * image_size[0] / height) for y in (top, bottom))
            bitmap = resize(bitmap * np.uint8(255), (max(bottom - top, 1), max(right - left, 1))) > 127
        return Mask.from_crop(bitmap, left, top, image_size)
