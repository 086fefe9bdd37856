"""Binary masks cropped to their boxes, and exact geometry on the crops."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

type Size = tuple[int, int]
"""Height and width in pixels."""

_NOWHERE = (slice(0), slice(0))


@dataclass(frozen=True, eq=False, slots=True)
class Mask:
    """One object's pixels. Build it with `from_dense` or `from_crop`, which keep the box tight."""

    bitmap: np.ndarray
    """Boolean, as large as the box. Masks share bitmaps, so never write to one."""
    left: int
    top: int
    image_size: Size
    area: int

    @classmethod
    def empty(cls, image_size: Size) -> Mask:
        return cls(np.zeros((0, 0), bool), 0, 0, image_size, 0)

    @classmethod
    def from_dense(cls, bitmap: np.ndarray) -> Mask:
        return cls.from_crop(bitmap, 0, 0, (bitmap.shape[0], bitmap.shape[1]))

    @classmethod
    def from_crop(cls, bitmap: np.ndarray, left: int, top: int, image_size: Size) -> Mask:
        """The mask of a bitmap whose corner lies at (`left`, `top`). What falls outside the image is cut off."""
        height, width = image_size
        inside = bitmap[max(-top, 0) : max(height - top, 0), max(-left, 0) : max(width - left, 0)]
        inside = np.ascontiguousarray(inside, bool)
        x, y, w, h = cv2.boundingRect(inside.view(np.uint8)) if inside.size else (0, 0, 0, 0)
        if w == 0:
            return cls.empty(image_size)
        tight = inside[y : y + h, x : x + w].copy()
        return cls(tight, int(max(left, 0) + x), int(max(top, 0) + y), image_size, int(np.count_nonzero(tight)))

    @property
    def box_xyxy(self) -> tuple[int, int, int, int]:
        """Left, top, right, bottom; right and bottom are exclusive."""
        height, width = self.bitmap.shape
        return self.left, self.top, self.left + width, self.top + height

    @property
    def window(self) -> tuple[slice, slice]:
        """Indexes the mask's box in a full image."""
        left, top, right, bottom = self.box_xyxy
        return slice(top, bottom), slice(left, right)

    def to_dense(self) -> np.ndarray:
        return to_dense([self], self.image_size)[0]

    def intersection(self, other: Mask, right_px: int = 0, down_px: int = 0) -> int:
        """The number of pixels shared with `other`, after moving this mask by the given offset."""
        mine, theirs = _common_window(self, other, right_px, down_px)
        return int(np.count_nonzero(self.bitmap[mine] & other.bitmap[theirs]))

    def iou_at(self, centre_x: float, centre_y: float, other: Mask) -> float:
        """The IoU with `other`, after moving this mask so that the middle of its box lies at the given point."""
        height, width = self.bitmap.shape
        shared = self.intersection(
            other, round(centre_x - width / 2) - self.left, round(centre_y - height / 2) - self.top
        )
        return shared / max(self.area + other.area - shared, 1)

    def without(self, others: Sequence[Mask]) -> Mask:
        bitmap = self.bitmap.copy()
        for other in others:
            mine, theirs = _common_window(self, other, 0, 0)
            bitmap[mine] &= ~other.bitmap[theirs]
        return Mask.from_crop(bitmap, self.left, self.top, self.image_size)


def _common_window(a: Mask, b: Mask, right_px: int, down_px: int) -> tuple[tuple[slice, slice], tuple[slice, slice]]:
    """Where the two boxes meet, as an index into each bitmap."""
    x, y = b.left - a.left - right_px, b.top - a.top - down_px
    (a_height, a_width), (b_height, b_width) = a.bitmap.shape, b.bitmap.shape
    if x >= a_width or y >= a_height or -x >= b_width or -y >= b_height:
        return _NOWHERE, _NOWHERE
    # Indexing stops at each bitmap's own far edges, so only the near ones need care.
    mine = slice(y if y > 0 else 0, y + b_height), slice(x if x > 0 else 0, x + b_width)
    return mine, (slice(-y if y < 0 else 0, a_height - y), slice(-x if x < 0 else 0, a_width - x))


def to_dense(masks: Sequence[Mask], image_size: Size) -> np.ndarray:
    dense = np.zeros((len(masks), *image_size), bool)
    for plane, mask in zip(dense, masks, strict=True):
        plane[mask.window] = mask.bitmap
    return dense


def boxes_of(masks: Sequence[Mask]) -> np.ndarray:
    return np.array([mask.box_xyxy for mask in masks], np.float64).reshape(-1, 4)


def areas_of(masks: Sequence[Mask]) -> np.ndarray:
    return np.array([mask.area for mask in masks], np.int64)


def box_intersections(a_xyxy: np.ndarray, b_xyxy: np.ndarray) -> np.ndarray:
    width = np.minimum(a_xyxy[:, 2, None], b_xyxy[:, 2]) - np.maximum(a_xyxy[:, 0, None], b_xyxy[:, 0])
    height = np.minimum(a_xyxy[:, 3, None], b_xyxy[:, 3]) - np.maximum(a_xyxy[:, 1, None], b_xyxy[:, 1])
    return np.maximum(width, 0) * np.maximum(height, 0)


def box_areas(boxes_xyxy: np.ndarray) -> np.ndarray:
    return (boxes_xyxy[:, 2] - boxes_xyxy[:, 0]) * (boxes_xyxy[:, 3] - boxes_xyxy[:, 1])


def box_iou(a_xyxy: np.ndarray, b_xyxy: np.ndarray) -> np.ndarray:
    shared = box_intersections(a_xyxy, b_xyxy)
    return shared / np.maximum(box_areas(a_xyxy)[:, None] + box_areas(b_xyxy) - shared, 1e-9)


def _meeting_pairs(a: Sequence[Mask], b: Sequence[Mask]) -> Iterator[tuple[int, int]]:
    """Index pairs whose boxes meet. All other pairs share no pixel, and cost next to nothing."""
    left, top, right, bottom = boxes_of(a).T.astype(np.int32, order="C")
    other = (left, top, right, bottom) if a is b else boxes_of(b).T.astype(np.int32, order="C")
    meet = (
        (left[:, None] < other[2])
        & (right[:, None] > other[0])
        & (top[:, None] < other[3])
        & (bottom[:, None] > other[1])
    )
    return (divmod(index, len(b)) for index in np.flatnonzero(meet).tolist())


def overlapping_pairs(masks: Sequence[Mask]) -> list[tuple[int, int, int]]:
    """(later index, earlier index, shared pixels) for every two masks that share any, in order."""
    pairs = ((i, j, masks[i].intersection(masks[j])) for i, j in _meeting_pairs(masks, masks) if i > j)
    return [pair for pair in pairs if pair[2]]


def intersections(a: Sequence[Mask], b: Sequence[Mask]) -> np.ndarray:
    """Shared pixels of every pair, as a len(a) x len(b) matrix."""
    shared = np.zeros((len(a), len(b)), np.int64)
    if a is b:
        for i, j, pixels in overlapping_pairs(a):
            shared[i, j] = shared[j, i] = pixels
        np.fill_diagonal(shared, areas_of(a))
    else:
        for i, j in _meeting_pairs(a, b):
            shared[i, j] = a[i].intersection(b[j])
    return shared


def iou(a: Sequence[Mask], b: Sequence[Mask]) -> np.ndarray:
    """Intersection over union of every pair."""
    shared = intersections(a, b)
    return shared / np.maximum(areas_of(a)[:, None] + areas_of(b) - shared, 1)


def iom(a: Sequence[Mask], b: Sequence[Mask]) -> np.ndarray:
    """Intersection over the smaller area of every pair: 1 for a fragment inside a whole, however small."""
    return intersections(a, b) / np.maximum(np.minimum(areas_of(a)[:, None], areas_of(b)), 1)


def make_disjoint(front_to_back: Sequence[Mask]) -> list[Mask]:
    """Gives each shared pixel to the earliest mask that holds it. A fully covered mask comes back empty."""
    in_front: dict[int, list[Mask]] = {}
    for later, earlier, _ in overlapping_pairs(front_to_back):
        in_front.setdefault(later, []).append(front_to_back[earlier])
    return [mask.without(in_front[i]) if i in in_front else mask for i, mask in enumerate(front_to_back)]
