"""One stream's state: from each frame's detections to its disjoint, identified masks."""

import math
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import Any, Protocol

import numpy as np

from mots import coerce, plugins
from mots.appearance.embedder import Embedder
from mots.carrying import CarriedObjects
from mots.classes import select_classes
from mots.config import ConfigLike, load_config
from mots.errors import MotsError
from mots.fusion import Fusion
from mots.masks import Size, make_disjoint
from mots.runtime import Runtime
from mots.runtime.threads import one_blas_thread
from mots.structures import Detections, Frame, FrameResult, TrackedObject


class Associator(Protocol):
    """Gives identities to one stream's detections. Its factory may name `fps` and `embedder` as parameters."""

    def update(self, detections: Detections, frame: Frame) -> Sequence[TrackedObject]:
        """The objects to report, from front to back. `detections` are fused, and have masks and confidences."""


def check_fps(fps: float) -> float:
    if not 0 < fps < math.inf:
        raise MotsError(f"The frame rate must be a positive number, got {fps}.")
    return fps


class Tracker:
    """Tracks your own detections. It loads no detector, and the appearance model only once given images.

    Args:
        fps: the rate at which frames arrive.
        config: a preset's name, a YAML file, a mapping or a `Config`.
        embedder: an appearance model to share with other trackers.
        settings: top-level settings, such as `classes=["person"]` or `associator="motion"`.
    """

    def __init__(
        self, fps: float = 30.0, config: ConfigLike = None, *, embedder: Embedder | None = None, **settings: Any
    ) -> None:
        self.fps = check_fps(fps)
        self.config = load_config(config, **settings)
        embedder = embedder or Embedder(self.config.appearance, Runtime(self.config.device, self.config.precision))
        self._stopwatch = embedder.runtime.stopwatch
        self._classes = select_classes(self.config.classes, None) if self.config.classes else None
        self._fusion = Fusion(self.config.fusion)
        factory, _ = plugins.find("associator", self.config.associator.name)
        options = self.config.associator.options
        self.associator: Associator = plugins.build(factory, options, "associator.", fps=fps, embedder=embedder)
        self._last = Frame(-1, -math.inf)
        self._image_size: Size | None = None
        self._key: CarriedObjects | None = None

    def update(
        self, detections: Detections, image: np.ndarray | None = None, time_seconds: float | None = None
    ) -> FrameResult:
        """Tracks the next frame. Give `time_seconds` when frames do not arrive at a steady rate."""
        if not isinstance(detections, Detections):
            raise MotsError(f"Expected a mots.Detections, got {coerce.describe(detections)}.")
        if detections.boxes_only:
            raise MotsError("A Tracker needs masks. For boxes alone, use Pipeline(detectors=[...]), which adds them.")
        return self.step([detections.of_classes(self._classes)], self.next_frame(image, time_seconds))

    def next_frame(self, image: np.ndarray | None, time_seconds: float | None) -> Frame:
        if time_seconds is None:
            time_seconds = self._last.time_seconds + 1 / self.fps if self._last.index >= 0 else 0.0
        return Frame(self._last.index + 1, time_seconds, None if image is None else coerce.image(image))

    def step(self, found: Sequence[Detections], frame: Frame, carries: bool = False) -> FrameResult:
        """Tracks `frame`, given one `Detections` for each detector of an ensemble.

        With `carries`, frames that are not key frames may follow, and need no detections.
        """
        if not self._last.time_seconds < frame.time_seconds < math.inf:
            raise MotsError(f"Time must increase, but frame {frame.index} is at {frame.time_seconds} s.")
        sizes = {detections.image_size for detections in found if detections.image_size}
        sizes |= set() if frame.image is None else {frame.image.shape[:2]}
        if len(sizes) > 1:
            shown = " and ".join(f"{width}x{height}" for height, width in sorted(sizes))
            raise MotsError(f"In frame {frame.index} the image and the masks differ in size: {shown}.")
        self._image_size = next(iter(sizes), self._image_size)
        self._last = replace(frame, image=None)
        with nullcontext() if frame.image is None else one_blas_thread():
            objects = self._on_key_frame(found, frame, carries) if frame.is_key else self._between_key_frames(frame)
        with self._stopwatch.stage("associate"):
            masks = make_disjoint([tracked.mask for tracked in objects])
        visible = [t if t.mask is m else replace(t, mask=m) for t, m in zip(objects, masks, strict=True) if m.area]
        return FrameResult(frame.index, frame.time_seconds, self._image_size, sorted(visible, key=lambda t: t.track_id))

    def _on_key_frame(self, found: Sequence[Detections], frame: Frame, carries: bool) -> Sequence[TrackedObject]:
        with self._stopwatch.stage("fuse"):
            detections = self._fusion(found)
        with self._stopwatch.stage("associate"):
            objects = self.associator.update(detections, frame)
        if carries:
            with self._stopwatch.stage("carry"):
                self._key = CarriedObjects(frame.pixels, detections, objects)
        return objects

    def _between_key_frames(self, frame: Frame) -> list[TrackedObject]:
        """The associator sees the carried masks too: they tell it where its tracks went, and confirm new ones."""
        assert self._key
        with self._stopwatch.stage("carry"):
            detections, undetected = self._key.at(frame.pixels)
        with self._stopwatch.stage("associate"):
            objects = [replace(tracked, propagated=True) for tracked in self.associator.update(detections, frame)]
        reported = {tracked.track_id for tracked in objects}
        return objects + [tracked for tracked in undetected if tracked.track_id not in reported]
