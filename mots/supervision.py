"""To and from `supervision.Detections`, for its annotators, zones and line counters, and the models that it wraps."""

import zlib
from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import Any

import numpy as np

from mots import coerce
from mots.classes import COCO_CLASSES, canonical
from mots.errors import MotsError
from mots.structures import Detections, FrameResult

ClassNames = Sequence[str] | Mapping[int, str]
"""Names by class id: a list, or a mapping such as a model's `names` or `id2label`."""

_NAME_FIELD = "class_name"  # where supervision keeps names in `data`


def to_supervision(found: FrameResult | Detections, class_names: ClassNames | None = None) -> Any:
    """A `supervision.Detections` with boxes, masks, scores, class ids and names, and a result's track ids.

    Class ids are places in `class_names`. Without those, COCO's classes have 0 to 79, and any other a higher number
    that depends on its name alone.
    """
    if not isinstance(found, FrameResult | Detections):
        raise MotsError(f"Expected a mots.FrameResult or mots.Detections, got {coerce.describe(found)}.")
    ids = {canonical(name): i for i, name in _by_id(COCO_CLASSES if class_names is None else class_names).items()}
    for name in set(found.class_names) - ids.keys():
        if class_names is not None:
            raise MotsError(f"The class '{name}' is not in class_names, so it has no id. Add it.")
        ids[name] = len(COCO_CLASSES) + zlib.crc32(name.encode(errors="replace")) % 2**24
    return _library().Detections(
        xyxy=found.boxes_xyxy.astype(np.float32),
        mask=found.masks if found.crops else None,
        confidence=found.scores.astype(np.float32),
        class_id=np.array([ids[name] for name in found.class_names], int),
        tracker_id=found.track_ids if isinstance(found, FrameResult) else None,
        data={_NAME_FIELD: np.array(found.class_names, str)},
    )


def from_supervision(found: Any, class_names: ClassNames | None = None) -> Detections:
    """`Detections` to track, or to return from a detector. Without masks they are boxes alone; track ids are dropped.

    Classes are named by `class_names`, or else by the names that `found` carries, or else as "class 3".
    """
    if not isinstance(found, _library().Detections):
        raise MotsError(f"Expected a supervision.Detections, got {coerce.describe(found)}.")
    names = found.data.get(_NAME_FIELD)
    if found.class_id is not None and (names is None or class_names is not None):
        ids = found.class_id.tolist()
        known = {i: f"class {i}" for i in ids} if class_names is None else _by_id(class_names)
        if missing := set(ids) - known.keys():
            raise MotsError(f"class_names has no name for the class id {min(missing)}. Give the model's whole list.")
        names = [known[i] for i in ids]
    return Detections(found.mask, found.confidence, names, boxes_xyxy=found.xyxy)


def _by_id(class_names: ClassNames) -> Mapping[int, str]:
    return class_names if isinstance(class_names, Mapping) else dict(enumerate(coerce.names(class_names)))


def _library() -> Any:
    try:
        return import_module("supervision")
    except ImportError as error:
        raise MotsError("This needs supervision, which is not installed. Run: pip install supervision") from error
