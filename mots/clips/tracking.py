"""Cuts a stream into overlapping clips, and gives each frame the masks of the clip in which it is most central."""

from collections.abc import Iterable, Iterator
from typing import Any

from mots.classes import select_classes
from mots.clips.detector import ClipDetector
from mots.clips.joining import Joiner
from mots.config import Config
from mots.structures import Frame, FrameResult
from mots.timing import Stopwatch


def track_clips(
    clip_detector: Any, frames: Iterable[Frame], config: Config, stopwatch: Stopwatch
) -> Iterator[tuple[Frame, FrameResult]]:
    """Every frame with its tracked objects, at most one clip after it was read."""
    detector = ClipDetector(clip_detector, config.detectors[0])
    classes = select_classes(config.classes, detector.class_names) if config.classes else None
    joiner = Joiner(config.fusion, detector.confident_score, classes)
    for clip, shared_frames, due in _clips(frames, detector.clip_frames, detector.overlap_frames, stopwatch):
        if shared_frames is not None:
            with stopwatch.stage("detect"):
                found = detector([frame.pixels for frame in clip])
            with stopwatch.stage("associate"):
                joiner.join(found, shared_frames)
        for position in due:
            frame = clip[position]
            with stopwatch.stage("associate"):
                objects = joiner.objects_at(position)
            yield frame, FrameResult(frame.index, frame.time_seconds, frame.pixels.shape[:2], objects)


def _clips(
    frames: Iterable[Frame], clip_frames: int, overlap_frames: int, stopwatch: Stopwatch
) -> Iterator[tuple[list[Frame], int | None, range]]:
    """Each clip, how many frames it shares with the one before, and the positions whose results are due from it.

    A clip that turns out to be the last comes a second time, with None, for its remaining positions.
    """
    middle = (overlap_frames + 1) // 2  # of the shared frames, the earlier clip answers for this many
    held_from = clip_frames - overlap_frames + middle
    previous: list[Frame] = []
    for fresh, is_last in _steps(frames, clip_frames, clip_frames - overlap_frames, stopwatch):
        if fresh:
            shared = previous[-overlap_frames:]
            previous = shared + fresh
            yield previous, len(shared), range(middle if shared else 0, len(previous) if is_last else held_from)
        elif previous:
            yield previous, None, range(held_from, clip_frames)
        if is_last:
            previous = []


def _steps(
    frames: Iterable[Frame], first_count: int, later_count: int, stopwatch: Stopwatch
) -> Iterator[tuple[list[Frame], bool]]:
    """The new frames of each clip, and whether a run ends with them.

    A run ends with the stream, where the stream fails, and where the frames change size: a model takes one size.
    """
    iterator, wanted, shape = iter(frames), first_count, None
    fresh: list[Frame] = []
    while True:
        try:
            with stopwatch.stage("read"):
                frame = next(iterator, None)
        except Exception:
            yield fresh, True
            raise
        if frame is None or frame.pixels.shape != shape:
            yield fresh, True
            if frame is None:
                return
            fresh, wanted, shape = [], first_count, frame.pixels.shape
        fresh.append(frame)
        if len(fresh) == wanted:
            yield fresh, False
            fresh, wanted = [], later_count
