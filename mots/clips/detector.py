"""A user's clip detector, with what it declares and what it returns checked."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from mots import coerce
from mots.clips.sequences import InstanceSequences
from mots.config import DetectorSettings
from mots.detection import blaming
from mots.errors import MotsError

MAX_CLIP_FRAMES = 1000


class ClipDetector:
    def __init__(self, detector: Any, settings: DetectorSettings) -> None:
        self.name, self._detector = settings.name, detector
        self.class_names: Sequence[str] | None = getattr(detector, "class_names", None)
        self.clip_frames = self._count("clip_frames", None, 2, MAX_CLIP_FRAMES)
        self.overlap_frames = self._count("overlap_frames", self.clip_frames // 2, 1, self.clip_frames - 1)
        score: Any = settings.confident_score or getattr(detector, "confident_score", None) or 0.5
        if not isinstance(score, Real) or not 0 < float(score) < 1:
            raise self._fault("have a confident_score between 0 and 1", f"has {score!r}")
        self.confident_score = float(score)

    def __call__(self, images: Sequence[np.ndarray]) -> InstanceSequences:
        with blaming(self.name, ""):
            found = self._detector(list(images))
        if not isinstance(found, InstanceSequences):
            raise self._fault("return one mots.InstanceSequences for a clip", f"returned {coerce.describe(found)}")
        if lengths := {len(tube.masks) for tube in found.tubes} - {len(images)}:
            expected = f"return {len(images)} masks for each object, one per image (the last clip may be short)"
            raise self._fault(expected, f"returned {min(lengths)}")
        if sizes := found.image_sizes - {images[0].shape[:2]}:
            raise self._fault(f"return masks of the image's shape, {images[0].shape[:2]}", f"returned {min(sizes)}")
        return found

    def _count(self, attribute: str, default: int | None, lowest: int, highest: int) -> int:
        declared = getattr(self._detector, attribute, None)
        value = default if declared is None else declared
        if not isinstance(value, Integral) or not lowest <= int(value) <= highest:
            raise self._fault(f"have {attribute} as a whole number from {lowest} to {highest}", f"has {value!r}")
        return int(value)

    def _fault(self, expected: str, got: str) -> MotsError:
        return MotsError(f"The detector '{self.name}' must {expected}, but {got}.")
