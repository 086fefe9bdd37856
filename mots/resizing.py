"""Resizes frames for a network, keeping their own shape."""

import math
from collections.abc import Callable, Hashable, Sequence

import cv2
import numpy as np

from mots.masks import Size


def size_with_area(image_size: Size, pixels: int, multiple: int = 1) -> Size:
    """The size that has about `pixels` pixels and the image's aspect ratio, with sides rounded to `multiple`."""
    height, width = image_size
    scale = math.sqrt(pixels / (height * width)) / multiple
    longest = max(pixels // multiple**2, 1)  # binds only for a sliver of an image
    return min(max(round(height * scale), 1), longest) * multiple, min(max(round(width * scale), 1), longest) * multiple


def resize(image: np.ndarray, size: Size) -> np.ndarray:
    # Bilinear sampling skips pixels when it shrinks by more than half; exact halving is OpenCV's fast average.
    while image.shape[0] >= 2 * size[0] and image.shape[1] >= 2 * size[1]:
        image = cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2), interpolation=cv2.INTER_AREA)
    return cv2.resize(image, size[::-1], interpolation=cv2.INTER_LINEAR)


def by_image_size[T](images: Sequence[np.ndarray], process: Callable[[list[int]], Sequence[T]]) -> list[T]:
    """Calls `process` with the positions of each group of equally sized images, and puts its results in order."""
    return in_groups([image.shape for image in images], process)


def in_groups[T](keys: Sequence[Hashable], process: Callable[[list[int]], Sequence[T]]) -> list[T]:
    groups: dict[Hashable, list[int]] = {}
    for position, key in enumerate(keys):
        groups.setdefault(key, []).append(position)
    results = {p: item for group in groups.values() for p, item in zip(group, process(group), strict=True)}
    return [results[position] for position in range(len(keys))]
