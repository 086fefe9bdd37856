"""The detection stage: runs each detector on a batch of frames, checks what it returns, and turns boxes into masks."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from mots import coerce, plugins
from mots.calibration import to_confidences
from mots.classes import select_classes
from mots.config import Config, DetectorSettings
from mots.errors import MotsError, first_line
from mots.runtime import Runtime
from mots.segmentation import Segmentation, Segmenter
from mots.sharing import shareable
from mots.structures import Detections, Frame
from mots.timing import Stopwatch
from mots.views import View

type Detector = Callable[[list[np.ndarray]], Sequence[Detections]]
"""Takes RGB uint8 images and returns one `Detections` for each. Optional attributes: `class_names`, all that it
can return, and `confident_score`, the score at which it is right half the time.

One that must know which frame it is looking at has `for_source(name)` instead. That is called once for each stream,
and returns a callable that takes `Frame`s in order."""

type StreamDetector = Callable[[Sequence[Frame]], list[list[Detections]]]
"""Takes one stream's next frames, and returns for each one `Detections` with masks per detector."""


@contextmanager
def blaming(name: str, doing: str) -> Iterator[None]:
    try:
        yield
    except MotsError as error:
        raise MotsError(f"The detector '{name}' failed{doing}. {error}") from error
    except Exception as error:
        cause = f"{type(error).__name__}: {first_line(error)}"
        raise MotsError(f"The detector '{name}' raised {cause}{doing} (MOTS_DEBUG=1 shows where).") from error


def load_detector(settings: DetectorSettings, runtime: Runtime, key: str, given: Detector | None = None) -> Any:
    name = settings.name
    target, model = (given, None) if given is not None else plugins.find("detector", name)
    options = settings.options | ({"model": model} if model else {})
    if inspect.isclass(target):
        # One that is given another Python looks for its framework there.
        if "python" not in options and (command := plugins.missing_install(target)):
            raise MotsError(f"The detector '{name}' needs a framework that is not installed. Run: {command}")
        if "model" not in options and hasattr(target, "example"):
            raise MotsError(f"The detector '{name}' needs a model, as in --detector {target.example}")
        with blaming(name, " while loading"):
            target = plugins.build(target, options, f"{key}.", runtime=runtime)
    elif options:
        raise MotsError(f"Unknown setting '{key}.{next(iter(options))}': '{name}' is no class, so has none.")
    if not callable(target) and not hasattr(target, "for_source"):
        raise MotsError(f"The detector '{name}' must be callable, but it is {coerce.describe(target)}.")
    return target


class Member:
    """One detector of the pipeline, with its output checked and its scores put on the common scale."""

    def __init__(self, settings: DetectorSettings, detector: Any, call: Detector) -> None:
        self.name, self._call = settings.name, call
        self.class_names: Sequence[str] | None = getattr(detector, "class_names", None)
        self._detector, self._view = detector, View(settings.flip, settings.scale)
        self._confident_score = settings.confident_score or getattr(detector, "confident_score", None)

    def for_source(self, source_name: str | None) -> Callable[[Sequence[Frame]], list[Detections]]:
        with blaming(self.name, ""):
            by_frame = self._detector.for_source(source_name) if hasattr(self._detector, "for_source") else None

        def detect(frames: Sequence[Frame]) -> list[Detections]:
            images = [self._view.of(frame.pixels) for frame in frames]
            with blaming(self.name, ""):
                found = by_frame(frames) if by_frame else self._call(list(images))
            if not isinstance(found, list | tuple) or len(found) != len(images):
                expected = f"a list of {len(images)} mots.Detections, one per image"
                raise self._misreturned(expected, coerce.describe(found))
            return [
                self._view.restore(self._checked(detections, image), frame.pixels.shape[:2])
                for detections, image, frame in zip(found, images, frames, strict=True)
            ]

        return detect

    def _checked(self, detections: Any, image: np.ndarray) -> Detections:
        if not isinstance(detections, Detections):
            raise self._misreturned("a mots.Detections for each image", coerce.describe(detections))
        if detections.image_size not in (None, image.shape[:2]):
            raise self._misreturned(f"masks of the image's shape, {image.shape[:2]}", f"{detections.image_size}")
        if detections.boxes_only and 0 < detections.boxes_xyxy.max() <= 1 < min(image.shape[:2]):
            raise self._misreturned("boxes in pixels", f"{detections.boxes_xyxy[0].round(3).tolist()}")
        if self._confident_score and detections.confidences is None:
            return detections.replace(confidences=to_confidences(detections.scores, self._confident_score))
        return detections

    def _misreturned(self, expected: str, got: str) -> MotsError:
        return MotsError(f"The detector '{self.name}' must return {expected}, but returned {got}.")


class DetectionStage:
    """Stateless, so that streams can share it."""

    def __init__(self, config: Config, runtime: Runtime, given: Sequence[Detector | None]) -> None:
        self._runtime = runtime
        self.members: list[Member] = []
        loaded: dict[str, Any] = {}  # passes that differ only in their view share one model
        with runtime.stopwatch.stage("load"):
            for index, (settings, detector) in enumerate(zip(config.detectors, given, strict=True)):
                identity = repr((id(detector), settings.name, settings.options))
                if identity not in loaded:
                    loaded[identity] = load_detector(settings, runtime, f"detectors.{index}", detector)
                _check_view(settings, loaded[identity], f"detectors.{index}")
                self.members.append(Member(settings, loaded[identity], self._shared(loaded[identity], index)))
            known = [member.class_names for member in self.members]
            available = None if any(names is None for names in known) else [n for names in known for n in names or ()]
            self._classes = select_classes(config.classes, available) if config.classes else None
            self._segmenter = load_segmenter(config, runtime)
        self.clip_detector = next((model for model in loaded.values() if hasattr(model, "clip_frames")), None)
        """A detector that takes a clip and returns whole instance sequences. See `clips`."""
        if self.clip_detector and (len(self.members) > 1 or config.detectors[0].flip or config.detectors[0].scale != 1):
            raise MotsError("A clip detector tracks by itself, so it cannot be fused, flipped or scaled. Use it alone.")

    def _shared(self, model: Callable[..., Any], rank: int) -> Callable[..., Any]:
        def call(*columns: list[Any]) -> Any:
            with self._runtime.arrays.exclusive():
                return model(*columns)

        return shareable(call, rank)

    def __call__(self, images: list[np.ndarray]) -> list[list[Detections]]:
        """For each of some images that belong to no stream, one `Detections` with masks per detector."""
        return self.for_source()([Frame(index, 0.0, image) for index, image in enumerate(images)])

    def for_source(self, name: str | None = None, still_seconds: float = 0) -> SourceDetection:
        """The stage for one stream. Only saved detections need its `name`. `still_seconds` is `Segmentation`'s."""
        if self.clip_detector:
            raise MotsError(f"'{self.members[0].name}' takes whole clips. Use it with `mots run` or `Pipeline.track`.")
        members = [member.for_source(name) for member in self.members]
        segmentation = Segmentation(self._shared(self._segmenter, len(members)), still_seconds)
        return SourceDetection(members, self._classes, segmentation, self._runtime.stopwatch)


@dataclass(frozen=True)
class SourceDetection:
    """A `StreamDetector`."""

    members: list[Callable[[Sequence[Frame]], list[Detections]]]
    classes: frozenset[str] | None
    segmentation: Segmentation
    stopwatch: Stopwatch

    def __call__(self, frames: Sequence[Frame]) -> list[list[Detections]]:
        with self.stopwatch.stage("detect"):
            by_member = [[found.of_classes(self.classes) for found in member(frames)] for member in self.members]
        with self.stopwatch.stage("segment"):
            return self.segmentation(frames, [list(found) for found in zip(*by_member, strict=True)])


def _check_view(settings: DetectorSettings, detector: Any, key: str) -> None:
    if hasattr(detector, "for_source") and (settings.flip or settings.scale != 1):
        raise MotsError(f"'{settings.name}' is not shown the frames, so {key} can be neither flipped nor scaled.")
    if settings.scale != 1 and "input_pixels" in inspect.signature(type(detector).__init__).parameters:
        raise MotsError(f"'{settings.name}' resizes frames itself. Set {key}.input_pixels instead of {key}.scale.")


def load_segmenter(config: Config, runtime: Runtime) -> Segmenter:
    factory, model = plugins.find("segmenter", config.segmenter.name)
    options = config.segmenter.options | ({"model": model} if model else {})
    return plugins.build(factory, options, "segmenter.", runtime=runtime)
