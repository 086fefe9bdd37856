"""What a clip detector returns: each object's masks through the clip."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mots import coerce
from mots.classes import canonical
from mots.errors import MotsError
from mots.limits import check_object_count
from mots.masks import Mask, Size, boxes_of


@dataclass(frozen=True, eq=False)
class Tube:
    """One object's pixels in space and time.

    It has a `Mask`'s area, box and intersection, so the code that compares and suppresses masks serves for it too.
    """

    masks: Sequence[Mask | None]
    """One for each frame. None where the object is absent."""

    @cached_property
    def area(self) -> int:
        return sum(mask.area for mask in self.masks if mask)

    @cached_property
    def box_xyxy(self) -> tuple[float, ...]:
        boxes = boxes_of([mask for mask in self.masks if mask])
        return (*boxes[:, :2].min(axis=0), *boxes[:, 2:].max(axis=0)) if len(boxes) else (0, 0, 0, 0)

    def intersection(self, other: Tube) -> int:
        return sum(a.intersection(b) for a, b in zip(self.masks, other.masks, strict=True) if a and b)


class InstanceSequences:
    """One clip's N objects, each through all of the clip's T frames, in any order.

    Args:
        masks: N x T x H x W (NumPy or torch), or for each object a list of T masks in any form that `Detections`
            takes. Where an object is absent, its mask is empty or None. Objects may overlap.
        scores: N values from 0 to 1. All 1 if left out.
        class_names: N names. All "object" if left out.
    """

    def __init__(self, masks: Any = (), scores: Any = None, class_names: Iterable[str] | None = None) -> None:
        self.image_sizes: set[Size] = set()
        self.tubes = [self._tube(sequence) for sequence in _items(masks, ndim=4)]
        count = len(self.tubes)
        check_object_count(count)
        self.scores = np.ones(count) if scores is None else coerce.scores(scores, "scores")
        names = ["object"] * count if class_names is None else coerce.names(class_names)
        self.class_names = [canonical(name) for name in names]
        for name in ("scores", "class_names"):
            if (length := len(getattr(self, name))) != count:
                raise MotsError(f"Got {count} mask sequences but {length} {name}. Masks are N x T x H x W.")

    def __len__(self) -> int:
        return len(self.tubes)

    def _tube(self, sequence: Any) -> Tube:
        masks = [None if item is None else coerce.masks([item])[0] for item in _items(sequence, ndim=3)]
        self.image_sizes.update(mask.image_size for mask in masks if mask)
        return Tube([mask if mask and mask.area else None for mask in masks])


def _items(value: Any, ndim: int) -> Iterable[Any]:
    is_list = isinstance(value, Iterable) and not isinstance(value, str | Mapping)
    # An array without objects is often built without its other axes.
    if not is_list or (getattr(value, "ndim", ndim) != ndim and tuple(value.shape[:1]) != (0,)):
        got = coerce.describe(value)
        raise MotsError(f"Expected masks as N x T x H x W, or a list of T masks for each object, got {got}.")
    return value
