"""The whole job: frames in, tracked masks out."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from copy import copy
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from mots.appearance.embedder import Embedder
from mots.config import ConfigLike, load_config
from mots.detection import DetectionStage, Detector, StreamDetector
from mots.errors import MotsError
from mots.io.sources import open_source
from mots.runtime import Runtime
from mots.streaming import batches, read_ahead
from mots.structures import Detections, Frame, FrameResult
from mots.tracker import Tracker, check_fps


class Pipeline:
    """Holds the models, which load on first use. Any number of streams can share one pipeline.

    Args:
        detectors: callables, or names as `--detector` takes them. Several are fused. Default: the config's.
        config: a preset's name, a YAML file, a mapping or a `Config`.
        settings: top-level settings, such as `classes=["person"]` or `device="cpu"`.
    """

    def __init__(
        self, detectors: Sequence[Detector | str | dict] | None = None, config: ConfigLike = None, **settings: Any
    ) -> None:
        if isinstance(detectors, str) or callable(detectors):
            raise MotsError("Give the detectors as a list, even if there is only one: Pipeline(detectors=[...]).")
        if detectors is not None:
            settings["detectors"] = [getattr(d, "__name__", type(d).__name__) if callable(d) else d for d in detectors]
        self.config = load_config(config, **settings)
        self._given = [d if callable(d) else None for d in detectors or self.config.detectors]
        self.runtime = Runtime(self.config.device, self.config.precision)
        self.embedder = Embedder(self.config.appearance, self.runtime)

    @classmethod
    def from_config(cls, config: ConfigLike, assignments: Iterable[str] = (), **settings: Any) -> "Pipeline":
        """A pipeline from a preset or a file, with changes as `--set` takes them: `["fusion.threshold=0.5"]`."""
        return cls(settings.pop("detectors", None), load_config(config, assignments), **settings)

    @cached_property
    def detection(self) -> DetectionStage:
        return DetectionStage(self.config, self.runtime, self._given)

    def with_tracking(self, config: ConfigLike) -> "Pipeline":
        """A pipeline that shares this one's models, but fuses and associates as `config` says."""
        other, changed = copy(self), load_config(config)
        other.config = self.config.model_copy(update={"fusion": changed.fusion, "associator": changed.associator})
        return other

    def tracker(self, fps: float) -> Tracker:
        return Tracker(fps, self.config, embedder=self.embedder)

    def stream(self, fps: float = 30.0) -> "Stream":
        """A new stream, with ids of its own, to feed from your own loop."""
        return Stream(self.detection.for_source(), self.tracker(fps))

    def track(
        self, source: str | Path, fps: float | None = None, frames: int | None = None, prompt: Any = None
    ) -> Iterator[FrameResult]:
        """Tracks a video or a folder of frames. `fps` is for a source that has no rate; `frames` stops it early.

        With a `prompt`, it follows just the objects that the prompt marks.
        """
        opened = open_source(source, None if fps is None else check_fps(fps))
        wanted = islice(opened, frames)
        if prompt is not None:
            return (result for _, result in self.follow(wanted, opened.fps, prompt))
        return (result for _, result in self.results(wanted, opened.fps, opened.name))

    def follow(self, frames: Iterable[Frame], fps: float, prompt: Any) -> Iterator[tuple[Frame, FrameResult]]:
        from mots.following import follow

        return follow(frames, fps, prompt, self.config, self.embedder)

    def results(
        self, frames: Iterable[Frame], fps: float, name: str | None = None, detector: StreamDetector | None = None
    ) -> Iterator[tuple[Frame, FrameResult]]:
        """Each frame with its tracked objects. `name` and `detector` are as for `detect`."""
        if clip_detector := self.detection.clip_detector:
            from mots.clips import track_clips

            yield from track_clips(clip_detector, frames, self.config, self.runtime.stopwatch)
            return
        tracker = self.tracker(fps)
        for frame, found in self.detect(frames, name, detector):
            yield frame, tracker.step(found, frame)

    def detect(
        self, frames: Iterable[Frame], name: str | None = None, detector: StreamDetector | None = None
    ) -> Iterator[tuple[Frame, list[Detections]]]:
        """Each frame with every detector's objects, before fusion. It reads ahead, in batches.

        `name` is the source's, under which saved detections are looked up. `detector` stands in for
        `self.detection.for_source(name)`.
        """
        detect = detector or self.detection.for_source(name)
        size = self.config.batch_frames or self.runtime.batch_frames
        with closing(read_ahead(batches(frames, size), depth=2)) as ready:
            while True:
                with self.runtime.stopwatch.stage("read"):
                    batch = next(ready, None)
                if batch is None:
                    return
                yield from zip(batch, detect(batch), strict=True)


class Stream:
    def __init__(self, detection: StreamDetector, tracker: Tracker) -> None:
        self._detection, self._tracker = detection, tracker

    def update(self, image: np.ndarray, time_seconds: float | None = None) -> FrameResult:
        """Tracks the next RGB frame. Give `time_seconds` when frames do not arrive at a steady rate."""
        frame = self._tracker.next_frame(image, time_seconds)
        return self._tracker.step(self._detection([frame])[0], frame)
