"""What the framework adapters share. Their modules import a framework only once a detector is built."""

from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from mots.errors import MotsError
from mots.masks import Size
from mots.resizing import by_image_size, size_with_area
from mots.runtime.halving import Halving
from mots.structures import Detections

InputPixels = Annotated[int, Field(ge=64 * 64, le=4096 * 4096)] | None
"""Frames are resized to this area, keeping their shape. With None, the model's own rule applies."""


class Adapter:
    """Sends equally sized frames through the network together. Padding unequal ones would change their results."""

    class_names: list[str]
    _input_pixels: int | None

    @cached_property
    def _halving(self) -> Halving:
        return Halving()

    def __call__(self, images: list[np.ndarray]) -> list[Detections]:
        import torch

        def detect(group: list[int]) -> list[Detections]:
            alike = [images[position] for position in group]
            size = self._input_pixels and size_with_area(alike[0].shape[:2], self._input_pixels, multiple=32)
            parts = self._halving(len(alike), lambda part: self._detect(alike[part], size or None))
            return [found for part in parts for found in part]

        with torch.no_grad():
            return by_image_size(images, detect)

    def _detect(self, images: list[np.ndarray], input_size: Size | None) -> list[Detections]:
        raise NotImplementedError

    def _detections(self, masks: Any, boxes_xyxy: Any, scores: Any, labels: Any) -> Detections:
        """With None for `masks`, the pipeline's segmenter finds them."""
        return Detections(masks, scores, [self.class_names[label] for label in labels.tolist()], boxes_xyxy=boxes_xyxy)


def class_names_for(count: int, given: Sequence[str] | None, known: Sequence[str] | None) -> list[str]:
    """The user's names for a model's `count` classes, or else its data set's if they fit, or else numbers."""
    if given is not None and len(given) != count:
        raise MotsError(f"The model has {count} classes, but class_names lists {len(given)}. Name each, in order.")
    return list(given or (known if known and len(known) == count else [f"class {i}" for i in range(count)]))
