"""Class names: COCO's list, and the other names that models and data sets give the same things."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np

from mots.errors import unknown

# fmt: off
COCO_CLASSES = (
    "person", "bicycle", "car", "motorcycle", "airplane", "bus", "train", "truck", "boat", "traffic light",
    "fire hydrant", "stop sign", "parking meter", "bench", "bird", "cat", "dog", "horse", "sheep", "cow", "elephant",
    "bear", "zebra", "giraffe", "backpack", "umbrella", "handbag", "tie", "suitcase", "frisbee", "skis", "snowboard",
    "sports ball", "kite", "baseball bat", "baseball glove", "skateboard", "surfboard", "tennis racket", "bottle",
    "wine glass", "cup", "fork", "knife", "spoon", "bowl", "banana", "apple", "sandwich", "orange", "broccoli",
    "carrot", "hot dog", "pizza", "donut", "cake", "chair", "couch", "potted plant", "bed", "dining table", "toilet",
    "tv", "laptop", "mouse", "remote", "keyboard", "cell phone", "microwave", "oven", "toaster", "sink",
    "refrigerator", "book", "clock", "vase", "scissors", "teddy bear", "hair drier", "toothbrush",
)
# fmt: on

_ALIASES = {
    "pedestrian": "person",
    "people": "person",
    "human": "person",
    "automobile": "car",
    "bike": "bicycle",
    "motorbike": "motorcycle",
    "aeroplane": "airplane",
    "sofa": "couch",
    "tvmonitor": "tv",
} | {name.replace(" ", ""): name for name in COCO_CLASSES}

# Detectors flicker between these on one object, so a difference among them is weak evidence of two objects.
_LOOK_ALIKES = (
    ("car", "truck", "bus", "train"),
    ("bicycle", "motorcycle"),
    ("cat", "dog", "horse", "sheep", "cow", "bear"),
    ("backpack", "handbag", "suitcase"),
    ("bench", "chair", "couch"),
)
_FAMILIES = {name: family[0] for family in _LOOK_ALIKES for name in family}


def equal_classes(a: Sequence[str], b: Sequence[str]) -> np.ndarray:
    """A len(a) x len(b) matrix: whether the names are the same."""
    codes: dict[str, int] = {}
    rows, columns = ([codes.setdefault(name, len(codes)) for name in names] for names in (a, b))
    return np.array(rows)[:, None] == np.array(columns)


def like_classes(a: Sequence[str], b: Sequence[str]) -> np.ndarray:
    """The same, but true also for classes that detectors confuse."""
    return equal_classes(*([_FAMILIES.get(name, name) for name in names] for names in (a, b)))


@lru_cache(maxsize=4096)
def canonical(name: str) -> str:
    """COCO's name for a class, whatever its case or spelling. Other classes keep the name they came with."""
    return _ALIASES.get("".join(name.lower().replace("_", " ").split()), name.strip())


class _InAnyCase(frozenset[str]):
    def __contains__(self, name: object) -> bool:
        return any(own.lower() == str(name).lower() for own in self)


def select_classes(wanted: Iterable[str], available: Iterable[str] | None) -> frozenset[str]:
    """The `available` classes that `wanted` names, in any letter case. With None, any name is taken on trust."""
    if available is None:
        return _InAnyCase(canonical(name) for name in wanted)
    known = {canonical(name).lower(): canonical(name) for name in available}
    for name in wanted:
        if canonical(name).lower() not in known:
            raise unknown("class", name, known.values())
    return frozenset(known[canonical(name).lower()] for name in wanted)
