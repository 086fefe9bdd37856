"""Turns what users and their models hand over into checked arrays, or says what was wrong with it."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from mots import rle
from mots.errors import MotsError
from mots.limits import check_frame_size, check_object_count
from mots.masks import Mask


def describe(value: Any) -> str:
    if hasattr(value, "shape") and hasattr(value, "dtype"):
        return f"{type(value).__name__} of shape {tuple(value.shape)} and type {value.dtype}"
    text = repr(value)
    return f"{type(value).__name__} {text if len(text) <= 80 else text[:77] + '...'}".replace("\n", " ")


def _numbers(value: Any, name: str) -> np.ndarray:
    if hasattr(value, "detach"):  # a torch tensor, recognised without importing torch
        value = (value.float() if value.is_floating_point() else value).detach().cpu()
    try:
        array = np.asarray(value)
    except ValueError, TypeError, RuntimeError:
        array = None
    if array is None or array.dtype.kind not in "biuf":
        raise MotsError(f"Expected {name} as an array of numbers, got {describe(value)}.")
    return array


def image(value: Any) -> np.ndarray:
    array = _numbers(value, "the image")
    if array.ndim != 3 or array.shape[2] != 3 or array.dtype != np.uint8:
        raise MotsError(f"Expected an RGB image, height x width x 3 of uint8, got {describe(array)}.")
    check_frame_size(*array.shape[:2])
    return np.ascontiguousarray(array)


def masks(value: Any) -> list[Mask]:
    if isinstance(value, str | Mapping) or not isinstance(value, Iterable) or getattr(value, "ndim", 3) == 0:
        raise MotsError(f"Expected masks as N x H x W or a list, got {describe(value)}.")
    items = list(value)
    if items and getattr(value, "ndim", 3) == 2:
        raise MotsError(f"Expected masks as N x H x W, got {describe(value)}. For a single mask, pass [mask].")
    check_object_count(len(items))
    crops = [item if isinstance(item, Mask) else _mask(item) for item in items]
    if len(sizes := {crop.image_size for crop in crops}) > 1:
        raise MotsError(f"The masks of one frame must have one size, got (height, width) {sorted(sizes)}.")
    return crops


def _mask(value: Any) -> Mask:
    if isinstance(value, Mapping):
        return rle.from_coco(value)
    array = _numbers(value, "each mask")
    if array.ndim == 3 and len(array) == 1:  # torchvision's N x 1 x H x W
        array = array[0]
    if array.ndim != 2:
        raise MotsError(f"Expected each mask as H x W, got {describe(array)}.")
    check_frame_size(*array.shape)
    if array.dtype.kind == "f":
        low, high = array.min(), array.max()
        if not 0 <= low <= high <= 1:
            raise MotsError(
                f"A float mask must hold values from 0 to 1, got {low:g} to {high:g}. For logits, pass masks > 0."
            )
        array = array > 0.5
    return Mask.from_dense(array)


def boxes(value: Any) -> np.ndarray:
    array = _numbers(value, "boxes_xyxy").astype(np.float64)
    if array.size == 0:
        return np.zeros((0, 4))
    if array.ndim != 2 or array.shape[1] != 4:
        raise MotsError(f"Expected boxes_xyxy as N x 4, got {describe(value)}.")
    if (bad := ~np.isfinite(array).all(axis=1) | (array[:, 2:] < array[:, :2]).any(axis=1)).any():
        raise MotsError(f"A box must be left, top, right, bottom in pixels, got {array[bad][0].tolist()}.")
    return array


def scores(value: Any, name: str) -> np.ndarray:
    array = _numbers(value, name).astype(np.float64)
    if array.ndim != 1:
        raise MotsError(f"Expected {name} as one number per object, got {describe(value)}.")
    if not (valid := (array >= 0) & (array <= 1)).all():
        raise MotsError(f"Expected {name} from 0 to 1, got {array[~valid][0]:g}.")
    return array


def names(value: Any) -> list[str]:
    items = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else None
    if items is None or not all(isinstance(item, str) for item in items):
        raise MotsError(f"Expected class_names as one string per object, got {describe(value)}.")
    return [str(item) for item in items]


def embeddings(value: Any) -> np.ndarray:
    array = _numbers(value, "embeddings").astype(np.float32)
    if (array.ndim != 2 and len(np.atleast_1d(array))) or not np.isfinite(array).all():
        raise MotsError(f"Expected embeddings as N x D finite numbers, got {describe(value)}.")
    return array
