"""The detection stage: runs each detector on a batch of frames, checks what it returns, and turns boxes into masks."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mots import coerce, plugins
from mots.calibration import to_confidences
from mots.classes import select_classes
from mots.config import Config, DetectorSettings
from mots.errors import MotsError, first_line
from mots.masks import Mask
from mots.runtime import Runtime
from mots.structures import Detections

Detector = Callable[[list[np.ndarray]], Sequence[Detections]]
"""Takes RGB uint8 images and returns one `Detections` for each. Optional attributes: `class_names`, all that it
can return, and `confident_score`, the score at which it is right half the time."""

Segmenter = Callable[[list[np.ndarray], list[np.ndarray]], list[list[Mask]]]
"""Takes images and each one's boxes (N x 4, xyxy), and returns each one's masks."""


class Member:
    """One detector of the pipeline, with its output checked and its scores put on the common scale."""

    def __init__(self, settings: DetectorSettings, runtime: Runtime, key: str, given: Detector | None = None) -> None:
        self.name = settings.name
        target, model = (given, None) if given is not None else plugins.find("detector", settings.name)
        options = settings.options | ({"model": model} if model else {})
        if inspect.isclass(target):
            target = plugins.build(target, options, f"{key}.", runtime=runtime)
        elif options:
            raise MotsError(f"Unknown setting '{key}.{next(iter(options))}': '{self.name}' is no class, so has none.")
        if not callable(target):
            raise MotsError(f"The detector '{self.name}' must be callable, but it is {coerce.describe(target)}.")
        self._detector: Any = target
        self._confident_score = settings.confident_score or getattr(target, "confident_score", None)

    @property
    def class_names(self) -> Sequence[str] | None:
        return getattr(self._detector, "class_names", None)

    def __call__(self, images: list[np.ndarray]) -> list[Detections]:
        try:
            found = self._detector(list(images))
        except MotsError as error:
            raise MotsError(f"The detector '{self.name}' failed. {error}") from error
        except Exception as error:
            cause = f"{type(error).__name__}: {first_line(error)}"
            raise MotsError(f"The detector '{self.name}' raised {cause} (MOTS_DEBUG=1 shows where).") from error
        if not isinstance(found, list | tuple) or len(found) != len(images):
            raise self._misreturned(f"a list of {len(images)} mots.Detections, one per image", coerce.describe(found))
        return [self._checked(detections, image) for detections, image in zip(found, images, strict=True)]

    def _checked(self, detections: Any, image: np.ndarray) -> Detections:
        if not isinstance(detections, Detections):
            raise self._misreturned("a mots.Detections for each image", coerce.describe(detections))
        if detections.image_size not in (None, image.shape[:2]):
            raise self._misreturned(f"masks of the image's shape, {image.shape[:2]}", f"{detections.image_size}")
        if self._confident_score and detections.confidences is None:
            return detections.replace(confidences=to_confidences(detections.scores, self._confident_score))
        return detections

    def _misreturned(self, expected: str, got: str) -> MotsError:
        return MotsError(f"The detector '{self.name}' must return {expected}, but returned {got}.")


class DetectionStage:
    """Stateless, so that streams can share it."""

    def __init__(self, config: Config, runtime: Runtime, given: Sequence[Detector | None]) -> None:
        self._config, self._runtime = config, runtime
        with runtime.stopwatch.stage("load"):
            self.members = [
                Member(settings, runtime, f"detectors.{index}", detector)
                for index, (settings, detector) in enumerate(zip(config.detectors, given, strict=True))
            ]
            known = [member.class_names for member in self.members]
            available = None if any(names is None for names in known) else [n for names in known for n in names or ()]
            self._classes = select_classes(config.classes, available) if config.classes else None
            self._segmenter = load_segmenter(config, runtime)

    def __call__(self, images: list[np.ndarray]) -> list[list[Detections]]:
        """For each image, one `Detections` with masks per detector."""
        with self._runtime.stopwatch.stage("detect"):
            by_member = [[found.of_classes(self._classes) for found in member(images)] for member in self.members]
        with self._runtime.stopwatch.stage("segment"):
            return add_masks(self._segmenter, images, [list(found) for found in zip(*by_member, strict=True)])


def load_segmenter(config: Config, runtime: Runtime) -> Segmenter:
    factory, model = plugins.find("segmenter", config.segmenter.name)
    options = config.segmenter.options | ({"model": model} if model else {})
    return plugins.build(factory, options, "segmenter.", runtime=runtime)


def add_masks(segmenter: Segmenter, images: list[np.ndarray], found: list[list[Detections]]) -> list[list[Detections]]:
    """Segments the boxes of all detectors together, so that each image is encoded once."""
    boxes = [[detections.boxes_xyxy for detections in frame if detections.boxes_only] for frame in found]
    wanted = [index for index, groups in enumerate(boxes) if groups]
    if not wanted:
        return found
    result = list(found)
    segmented = segmenter([images[index] for index in wanted], [np.concatenate(boxes[index]) for index in wanted])
    for index, masks in zip(wanted, map(iter, segmented), strict=True):
        result[index] = [
            d.with_masks([next(masks) for _ in range(len(d))]) if d.boxes_only else d for d in found[index]
        ]
    return result
