"""What the user points at: a mask, a box or points, on a chosen frame."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from mots import coerce
from mots.classes import canonical
from mots.errors import MotsError, unknown
from mots.following.prompt_images import ids_of, read_ids
from mots.limits import check_object_count
from mots.masks import Mask, Size

_FIELD = re.compile(r"(?:^|\s+)([a-z]+)=")
_FORMS = {"box": "LEFT,TOP,RIGHT,BOTTOM", "point": "X,Y", "not": "X,Y", "frame": "N", "id": "N", "class": "NAME"}
_MAX_TRACK_ID = 2**31 - 1


@dataclass(frozen=True, eq=False, kw_only=True)
class Prompt:
    """One object on one frame: either a mask, or a box, points or both. Coordinates are the frame's pixels."""

    mask: Any = None
    """Height x width, or anything else that `Detections` takes as one mask. It becomes a `Mask`."""
    box_xyxy: Any = None
    points_xy: Any = ()
    """Points on the object."""
    background_xy: Any = ()
    """Points that are not on it."""
    frame: int = 0
    """Counted from 0. The object is followed from here on."""
    track_id: int | None = None
    """Default: the lowest free one. The id of an earlier frame's prompt corrects that object."""
    class_name: str | None = None

    def __post_init__(self) -> None:
        checked = {
            "mask": None if self.mask is None else coerce.masks([self.mask])[0],
            "box_xyxy": None if self.box_xyxy is None else _box(self.box_xyxy),
            "points_xy": _points(self.points_xy),
            "background_xy": _points(self.background_xy),
            "frame": _whole_number(self.frame, "frame", 0),
            "track_id": None if self.track_id is None else _whole_number(self.track_id, "id", 1),
            "class_name": None if self.class_name is None else canonical(coerce.names([self.class_name])[0]),
        }
        vars(self).update(checked)
        has_clicks = self.box_xyxy is not None or len(self.points_xy) > 0
        if self.mask is None and not has_clicks:
            raise MotsError("A prompt marks nothing. Give it a mask, a box, or a point on the object.")
        if self.mask is not None and (has_clicks or len(self.background_xy)):
            raise MotsError("A prompt takes either a mask, or a box and points. Give each object a prompt of its own.")
        if self.mask is not None and not self.mask.area:
            raise MotsError("The prompt's mask is empty. Mark at least one pixel.")

    def fitted(self, image_size: Size) -> Prompt:
        """This prompt, once it is seen to belong on frames of this size. A box that juts out is cut to the frame."""
        limits, shown = np.array(image_size[::-1]), f"{image_size[1]}x{image_size[0]}"
        if self.mask is not None and self.mask.image_size != image_size:
            height, width = self.mask.image_size
            raise MotsError(
                f"The prompt's mask is {width}x{height}, but the frames are {shown}. Give one of their size."
            )
        for point in (*self.points_xy, *self.background_xy):
            if (point < 0).any() or (point >= limits).any():
                raise MotsError(f"The point {_shown(point)} is outside the {shown} frame. Give X,Y in its pixels.")
        if self.box_xyxy is None:
            return self
        corners = self.box_xyxy.reshape(2, 2)
        inside = corners.clip(0, limits)
        if np.diff(inside, axis=0).prod() < np.diff(corners, axis=0).prod() / 2:
            raise MotsError(f"Most of the box {_shown(corners)} is outside the {shown} frame. Give it in its pixels.")
        return replace(self, box_xyxy=inside.ravel())


def read_prompts(given: Any) -> list[Prompt]:
    """One prompt for each object and frame, with its id, from text, paths, arrays of ids or `Prompt`s."""
    prompts = [prompt for item in (given if isinstance(given, list | tuple) else [given]) for prompt in _expanded(item)]
    if not prompts:
        raise MotsError("The list of prompts is empty. Give a mask, a box or a point.")
    check_object_count(len(prompts))
    taken: set[tuple[int, int | None]] = set()
    for prompt in prompts:
        if prompt.track_id and (prompt.frame, prompt.track_id) in taken:
            raise MotsError(f"Two prompts on frame {prompt.frame} have the id {prompt.track_id}. Change one with id=N.")
        taken.add((prompt.frame, prompt.track_id))
    used = {prompt.track_id for prompt in prompts}
    free = (track_id for track_id in count(1) if track_id not in used)
    return [prompt if prompt.track_id else replace(prompt, track_id=next(free)) for prompt in prompts]


def _expanded(item: Any) -> list[Prompt]:
    if isinstance(item, Prompt):
        return [item]
    if isinstance(item, str):
        return _parsed(item)
    if isinstance(item, PathLike):
        return _from_file(Path(item))
    values = np.asarray(item) if hasattr(item, "__array__") else np.zeros(0)
    if values.ndim != 2 or values.dtype.kind not in "biu" or not values.size or values.min() < 0:
        raise MotsError(
            f"Expected a prompt as text, a path, a Prompt or an H x W array of ids, got {coerce.describe(item)}."
        )
    return _from_ids(ids_of(values), "array")


def _from_file(path: Path, **fields: Any) -> list[Prompt]:
    if not (path := path.expanduser()).is_file():
        raise MotsError(f"The prompt '{path}' is no file. Give a PNG, box={_FORMS['box']} or point={_FORMS['point']}.")
    return _from_ids(read_ids(path), str(path), **fields)


def _from_ids(ids: np.ndarray, origin: str, **fields: Any) -> list[Prompt]:
    present = np.unique(ids[ids > 0]).tolist()
    check_object_count(len(present))
    if not present:
        raise MotsError(f"The prompt {origin} is empty: it is all background. Mark at least one object.")
    if "track_id" in fields and len(present) > 1:
        raise MotsError(f"The prompt {origin} holds {len(present)} objects, so id= cannot name one. Leave it out.")
    return [Prompt(mask=Mask.from_dense(ids == track_id), **{"track_id": track_id} | fields) for track_id in present]


def _parsed(text: str) -> list[Prompt]:
    """An optional path and then KEY=VALUE fields. Only a key ends a value, so paths and names may hold spaces."""
    path, *parts = _FIELD.split(text.strip())
    if not parts or Path(text).expanduser().is_file():
        return _from_file(Path(text))
    fields: dict[str, Any] = {}
    for key, value in zip(parts[::2], parts[1::2], strict=True):
        if key not in _FORMS:
            raise unknown("prompt field", key, _FORMS)
        parsed = _value(key, value)
        if key in ("point", "not"):
            fields.setdefault("points_xy" if key == "point" else "background_xy", []).append(parsed)
        elif (name := {"box": "box_xyxy", "id": "track_id", "class": "class_name"}.get(key, key)) in fields:
            raise MotsError(f"The prompt '{text}' has {key}= twice. Give each object a --prompt of its own.")
        else:
            fields[name] = parsed
    return _from_file(Path(path), **fields) if path else [Prompt(**fields)]


def _value(key: str, text: str) -> Any:
    try:
        if key in ("frame", "id"):
            return int(text)
        if key == "class" and text:
            return text
        if len(numbers := [float(number) for number in text.split(",")]) == len(_FORMS[key].split(",")):
            return numbers
    except ValueError:
        pass
    raise MotsError(f"Expected {key}={_FORMS[key]} in the prompt, got '{key}={text}'.")


def _box(value: Any) -> np.ndarray:
    boxes = coerce.boxes([value])
    if len(boxes) == 0 or (boxes[0, 2:] - boxes[0, :2] <= 1).any():
        raise MotsError(f"The box {_shown(boxes)} is a pixel or less across. Give left, top, right, bottom in pixels.")
    return boxes[0]


def _points(value: Any) -> np.ndarray:
    try:
        points = np.array(value, np.float64, ndmin=2)
    except ValueError, TypeError:
        points = np.full(1, np.nan)
    if points.size and (points.shape[1:] != (2,) or not np.isfinite(points).all()):
        raise MotsError(f"Expected points as pairs of x and y, got {coerce.describe(value)}.")
    return points.reshape(-1, 2)


def _whole_number(value: Any, name: str, least: int) -> int:
    if not isinstance(value, Integral) or not least <= int(value) <= _MAX_TRACK_ID:
        raise MotsError(f"A prompt's {name} must be a whole number from {least} to {_MAX_TRACK_ID}, got {value!r}.")
    return int(value)


def _shown(numbers: Sequence[float] | np.ndarray) -> str:
    return ",".join(f"{number:g}" for number in np.ravel(numbers))
