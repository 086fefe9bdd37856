"""What the objects of a result look like: the frozen backbone's features, a few times a second, kept on disk."""

import math
from array import array
from collections.abc import Iterable
from functools import cached_property

import cv2
import numpy as np

from mots.appearance.embedder import PART_COUNT, Embedder, Parts
from mots.masks import Mask, box_areas, box_intersections, boxes_of
from mots.refine.head import Head
from mots.refine.store import Spool, Store

_VIEWS_AT_ONCE = 512
_COVERED_WEIGHT = 0.25
_AUGMENTED_VIEWS = 300
_MAX_LIGHT_CHANGE = 0.25
_MAX_TINT = 0.03
_MAX_HIDDEN_SHARE = 0.4


class Looks:
    """Views are numbered in the order of their rows."""

    def __init__(self, store: Store, embedder: Embedder, expected_count: float, augments: bool) -> None:
        """`expected_count` is about how many views there will be, so that augmentation spreads over all of them."""
        self.store, self._embedder, self._features = store, embedder, Spool()
        self._rows, self._exposure = array("q"), array("d")
        self._augmented_share = min(_AUGMENTED_VIEWS / max(expected_count, 1), 1) * augments
        self._random = np.random.default_rng(0)
        self.augmented: dict[int, Parts] = {}
        """Some of the views again, as they might have looked at another moment."""

    def add(self, image: np.ndarray, masks: dict[int, Mask], rows: list[int]) -> None:
        """Embeds `rows`. `masks` are all of the frame's, by row."""
        chosen, first = [masks[row] for row in rows], len(self._rows)
        for view in self._embedder.views(image, chosen):
            table = np.column_stack([view.parts.features, view.parts.visibility]).astype(np.float16)
            self._features.append(table.tobytes())
        self._rows.extend(rows)
        self._exposure.extend(_exposure(boxes_of(chosen), boxes_of(list(masks.values()))).tolist())
        if rows and len(self.augmented) < self._augmented_share * len(self._rows):
            views = self._embedder.views(*_augmented(image, chosen, self._random))
            self.augmented.update((first + index, view.parts) for index, view in enumerate(views))

    @property
    def rows(self) -> np.ndarray:
        return np.frombuffer(self._rows, np.int64)

    @cached_property
    def clarity(self) -> np.ndarray:
        """How much each view counts: less, the more of its box a nearer object's box covers."""
        return _COVERED_WEIGHT + (1 - _COVERED_WEIGHT) * np.array(self._exposure, np.float32)

    def of(self, rows: np.ndarray) -> np.ndarray:
        """The views that there are of these rows."""
        places = self.rows.searchsorted(rows)
        inside = places < len(self.rows)
        return places[inside][self.rows[places[inside]] == rows[inside]]

    def parts(self, views: Iterable[int]) -> Parts:
        tables = np.stack([np.frombuffer(self._features[view], np.float16).reshape(PART_COUNT, -1) for view in views])
        return Parts(tables[..., :-1].astype(np.float32), tables[..., -1].astype(np.float32))

    def vectors(self, views: np.ndarray, head: Head) -> np.ndarray:
        """The views through the head, each as long as it is clear. A long track is read a piece at a time."""
        if not len(views):
            return head(self.parts([0]))[:0]
        pieces = np.split(views, range(_VIEWS_AT_ONCE, len(views), _VIEWS_AT_ONCE))
        return np.concatenate([head(self.parts(piece)) for piece in pieces]) * self.clarity[views, None]


def _exposure(boxes_xyxy: np.ndarray, all_xyxy: np.ndarray) -> np.ndarray:
    is_nearer = all_xyxy[:, 3] > boxes_xyxy[:, 3, None]
    return 1 - (box_intersections(boxes_xyxy, all_xyxy) * is_nearer).max(axis=1, initial=0) / box_areas(boxes_xyxy)


def _augmented(image: np.ndarray, masks: list[Mask], random: np.random.Generator) -> tuple[np.ndarray, list[Mask]]:
    """The frame mirrored and lit otherwise, and its masks with one side hidden."""
    gains = 1 + random.uniform(-_MAX_LIGHT_CHANGE, _MAX_LIGHT_CHANGE) + random.uniform(-_MAX_TINT, _MAX_TINT, 3)
    cut = []
    for mask in masks:
        height, width = mask.bitmap.shape
        side, bottom = random.uniform(-_MAX_HIDDEN_SHARE, _MAX_HIDDEN_SHARE), random.uniform(0, _MAX_HIDDEN_SHARE / 2)
        left, right = int(max(side, 0) * width), math.ceil((1 + min(side, 0)) * width)
        mirrored, corner = mask.bitmap[:, ::-1], image.shape[1] - mask.box_xyxy[2]
        shown = mirrored[: math.ceil((1 - bottom) * height), left:right]
        if not shown.any():
            shown, left = mirrored, 0
        cut.append(Mask.from_crop(shown, corner + left, mask.top, mask.image_size))
    return cv2.transform(cv2.flip(image, 1), np.diag(gains)), cut
