"""The whole job: frames in, tracked masks out."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from copy import copy
from dataclasses import replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from mots import sharing
from mots.appearance.embedder import Embedder
from mots.config import ConfigLike, load_config
from mots.detection import DetectionStage, Detector, SourceDetection, StreamDetector
from mots.errors import MotsError
from mots.io.sources import DEFAULT_FPS, Source, open_source
from mots.key_frames import KeyFrames
from mots.runtime import Runtime
from mots.streaming import batches, map_behind, read_ahead
from mots.structures import Detections, Frame, FrameResult
from mots.tracker import Tracker, check_fps

_DEFAULT_KEY_SECONDS = 0.1
_FRAMES_BEHIND = 8
_GPU_VIDEOS = 4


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
        self.runtime = Runtime(self.config.device, self.config.precision, self.config.cuda_graphs)
        self.embedder = Embedder(self.config.appearance, self.runtime)

    @classmethod
    def from_config(cls, config: ConfigLike, assignments: Iterable[str] = (), **settings: Any) -> Pipeline:
        """A pipeline from a preset or a file, with changes as `--set` takes them: `["fusion.threshold=0.5"]`."""
        pipeline = cls(settings.pop("detectors", None), config, **settings)
        changed = cls(None, load_config(pipeline.config, assignments))
        if [d.name for d in changed.config.detectors] == [d.name for d in pipeline.config.detectors]:
            changed._given = pipeline._given
        return changed

    @cached_property
    def detection(self) -> DetectionStage:
        return DetectionStage(self.config, self.runtime, self._given)

    def with_tracking(self, config: ConfigLike) -> Pipeline:
        """A pipeline that shares this one's models, but fuses and associates as `config` says."""
        other, changed = copy(self), load_config(config)
        other.config = self.config.model_copy(update={"fusion": changed.fusion, "associator": changed.associator})
        return other

    def tracker(self, fps: float) -> Tracker:
        return Tracker(fps, self.config, embedder=self.embedder)

    @property
    def _has_default_detector(self) -> bool:
        return not any(self._given) and [d.name for d in self.config.detectors] == ["default"]

    def side_by_side(self, video_count: int) -> int:
        """How many of some videos are to share their batches, through `sharing.in_lockstep`."""
        if video_count <= 1:
            return 1
        # Plug-ins may keep state, and so must not meet several videos at once unasked.
        associator = self.config.associator
        is_ours = self._has_default_detector and associator.name == "default" and "cues" not in associator.options
        wanted = self.config.batch_videos or (_GPU_VIDEOS if is_ours and self.runtime.device == "cuda" else 1)
        if wanted == 1 or self.detection.clip_detector:
            return 1
        self.tracker(DEFAULT_FPS)  # with the line above, this loads the plug-ins, or each video's thread would
        return min(wanted, video_count, self.config.batch_frames or wanted)

    def source_detection(self, name: str | None = None) -> SourceDetection:
        """The detection stage for one stream. With key frames turned off, every object is segmented in every frame."""
        return self.detection.for_source(name, self.config.key_frames.still_seconds if self._key_seconds else 0)

    @property
    def _key_seconds(self) -> float:
        """The longest time between key frames. 0 if every frame is one."""
        chosen = self.config.key_frames.max_seconds
        return _DEFAULT_KEY_SECONDS * self._has_default_detector if chosen is None else chosen

    def _key_frames(self) -> KeyFrames | None:
        return KeyFrames(self.config.key_frames, self._key_seconds) if self._key_seconds else None

    def stream(self, fps: float | None = None) -> Stream:
        """A new stream, with ids of its own, to feed from your own loop. Without `fps`, 30 is assumed."""
        tracker = self.tracker(DEFAULT_FPS if fps is None else fps)
        return Stream(self.source_detection(), tracker, self._key_frames(), is_timed=fps is not None)

    def track(
        self, source: str | Path, fps: float | None = None, frames: int | None = None, prompt: Any = None
    ) -> Iterator[FrameResult]:
        """Tracks a video, a folder of frames, a camera or a URL. `fps` is for a source that has no rate.

        `frames` stops it early. With a `prompt`, it follows just the objects that the prompt marks.
        """
        opened = open_source(source, None if fps is None else check_fps(fps))
        if prompt is not None:
            return (result for _, result in self.follow(islice(opened, frames), opened.fps, prompt))
        return (result for _, result in self.results_of(opened, frames))

    def results_of(self, source: Source, limit: int | None = None) -> Iterator[tuple[Frame, FrameResult]]:
        frames = islice(source, limit)
        if not source.is_live or self.detection.clip_detector:
            return self.results(frames, source.fps, source.name)
        stream = self.stream(source.fps)  # reading ahead would make each frame stale before its turn
        return ((frame, stream.update(frame.pixels, frame.time_seconds)) for frame in frames)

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
        tracker, key_frames = self.tracker(fps), self._key_frames()

        def step(detected: tuple[Frame, list[Detections]]) -> tuple[Frame, FrameResult]:
            frame, found = detected
            return frame, tracker.step(found, frame, carries=key_frames is not None)

        # Detectors stay in the caller's thread, since settings such as torch's `no_grad` hold for one thread only.
        with closing(self.detect(map(key_frames.marked, frames) if key_frames else frames, name, detector)) as detected:
            yield from map_behind(step, detected, _FRAMES_BEHIND)

    def detect(
        self, frames: Iterable[Frame], name: str | None = None, detector: StreamDetector | None = None
    ) -> Generator[tuple[Frame, list[Detections]]]:
        """Each frame with every detector's objects, before fusion, or with none if it is no key frame.

        It reads ahead, in batches. `name` is the source's, under which saved detections are looked up.
        `detector` stands in for `self.source_detection(name)`.
        """
        detect = detector or self.source_detection(name)
        videos = sharing.video_count()
        size = max((self.config.batch_frames or self.runtime.batch_frames * min(videos, 2)) // videos, 1)
        with closing(read_ahead(batches(frames, size, lambda frame: frame.is_key), depth=2)) as ready:
            while True:
                with self.runtime.stopwatch.stage("read"):
                    batch = next(ready, None)
                if batch is None:
                    return
                keys = [frame for frame in batch if frame.is_key]
                found = iter(detect(keys) if keys else ())
                yield from ((frame, next(found) if frame.is_key else []) for frame in batch)


class Stream:
    def __init__(
        self, detection: StreamDetector, tracker: Tracker, key_frames: KeyFrames | None, is_timed: bool
    ) -> None:
        self._detection, self._tracker, self._key_frames, self._is_timed = detection, tracker, key_frames, is_timed

    def update(self, image: np.ndarray, time_seconds: float | None = None) -> FrameResult:
        """Tracks the next RGB frame. Give `time_seconds` when frames do not arrive at a steady rate."""
        frame = self._tracker.next_frame(image, time_seconds)
        frame = replace(frame, is_timed=self._is_timed or time_seconds is not None)
        if self._key_frames:
            frame = self._key_frames.marked(frame)
        found = self._detection([frame])[0] if frame.is_key else []
        return self._tracker.step(found, frame, carries=self._key_frames is not None)
