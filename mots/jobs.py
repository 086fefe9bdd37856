"""What the commands do to one sequence: track it, save its detections, or draw its result, and write the files."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from itertools import chain, islice
from pathlib import Path

from mots.classes import COCO_CLASSES, select_classes
from mots.errors import MotsError
from mots.fusion import Fusion
from mots.io.formats import Format, read_detections
from mots.io.jsonl import DetectionsWriter
from mots.io.outputs import cleared, staged
from mots.io.sources import Source
from mots.io.writer import SequenceInfo, TextWriter
from mots.pipeline import Pipeline
from mots.running.interrupts import HeldInterrupts
from mots.running.outcomes import Summary
from mots.streaming import map_behind, read_ahead
from mots.structures import Detections, Frame, FrameResult
from mots.timing import Stopwatch

type Results = Iterator[tuple[Frame, FrameResult]]


def track_saved(
    pipeline: Pipeline, saved: Path | Sequence[Path], source: Source | None, fps: float, limit: int | None = None
) -> Results:
    """Tracks saved detections: with their source's images if it is given, or else by masks and motion alone.

    Several files are fused, each as one detector.
    """
    paths = [saved] if isinstance(saved, Path) else saved
    tracker = pipeline.tracker(fps)
    classes = _saved_classes(pipeline.config.classes, paths)
    stored = _side_by_side([read_detections(path, fps) for path in paths])
    if source is None:
        pairs = _with_gaps_filled(stored, fps)
    else:
        indexed = ((frame.index, found) for frame, found in stored)
        pairs = read_ahead(_paired(source, indexed, " or ".join(map(str, paths)), limit), depth=2)
    for frame, found in islice(pairs, limit):
        yield frame, tracker.step([part.of_classes(classes) for part in found or [Detections()] * len(paths)], frame)


def _saved_classes(wanted: list[str] | None, paths: Sequence[Path]) -> frozenset[str] | None:
    if not wanted:
        return None
    try:
        return select_classes(wanted, COCO_CLASSES)
    except MotsError:  # only then are the files worth a second reading
        own = {name for path in paths for _, found in read_detections(path) for name in found.class_names}
        return select_classes(wanted, own.union(COCO_CLASSES))


def _side_by_side(files: Sequence[Iterator[tuple[Frame, Detections]]]) -> Iterator[tuple[Frame, list[Detections]]]:
    """Each frame that any file holds, with every file's detections for it."""
    upcoming = [next(file, None) for file in files]
    while any(upcoming):
        frame = min((entry[0] for entry in upcoming if entry), key=lambda frame: frame.index)
        due = {n: entry[1] for n, entry in enumerate(upcoming) if entry and entry[0].index == frame.index}
        yield frame, [due[n] if n in due else Detections() for n in range(len(files))]
        for n in due:
            upcoming[n] = next(files[n], None)


def _with_gaps_filled[T](saved: Iterable[tuple[Frame, T]], fps: float) -> Iterator[tuple[Frame, T | None]]:
    last = None
    for frame, found in saved:
        last = last or Frame(-1, frame.time_seconds - (frame.index + 1) / fps)
        step_seconds = (frame.time_seconds - last.time_seconds) / (frame.index - last.index)
        for skipped in range(1, frame.index - last.index):
            yield Frame(last.index + skipped, round(last.time_seconds + skipped * step_seconds, 9)), None
        yield frame, found
        last = frame


def _paired[T](
    source: Source, stored: Iterator[tuple[int, T]], path: Path | str, limit: int | None
) -> Iterator[tuple[Frame, T | None]]:
    """Each frame of `source` with what `path` holds for it, if anything."""
    upcoming, count = next(stored, None), 0
    for frame in islice(source, limit):
        count += 1
        if upcoming and upcoming[0] == frame.index:
            yield frame, upcoming[1]
            upcoming = next(stored, None)
        else:
            yield frame, None
    if upcoming and count != limit:
        raise MotsError(f"{path} goes on past the {count} frames of {source.path}. Give the source it was made from.")


def replay(source: Source, results: Iterable[FrameResult], path: Path, limit: int | None = None) -> Results:
    """A stored result beside its source's frames, on the source's clock."""
    stored = ((result.frame_index, result) for result in results)
    for frame, result in read_ahead(_paired(source, stored, path, limit), depth=2):
        size = (result and result.image_size) or frame.pixels.shape[:2]
        yield frame, FrameResult(frame.index, frame.time_seconds, size, result.objects if result else ())


def write_results(
    results: Results,
    sequence: SequenceInfo,
    targets: Mapping[Path, Format],
    stopwatch: Stopwatch,
    on_frame: Callable[[], None] = lambda: None,
) -> Summary:
    """Writes every target. If this is interrupted, what was done stays behind as valid `.partial` files.

    A live sequence is written under its real names from the start, and an interruption is its normal end.
    """
    summary = Summary()
    # Nothing is created until there is a first result, so that a run that cannot start leaves nothing behind.
    results = _started(results)
    normal_ends = [KeyboardInterrupt] if sequence.is_live else []
    with suppress(*normal_ends), HeldInterrupts() as interrupts, ExitStack() as stack:
        paths = [cleared(path) if sequence.is_live else stack.enter_context(staged(path)) for path in targets]
        writers = [
            stack.enter_context(closing(form.open_writer(path, sequence)))
            for path, form in zip(paths, targets.values(), strict=True)
        ]

        def write(tracked: tuple[Frame, FrameResult]) -> None:
            frame, result = tracked
            with stopwatch.stage("write"):
                for writer in writers:
                    writer.write(result, frame)
                    if isinstance(writer, TextWriter):
                        writer.flush()
            summary.frame_count += 1
            summary.mask_count += len(result)
            summary.class_of_track.update((tracked.track_id, tracked.class_name) for tracked in result.objects)

        # After Ctrl-C too, every frame that was tracked is written.
        written = map_behind(write, interrupts.between(results), depth=4, failures=BaseException)
        for _ in stack.enter_context(closing(written)):
            on_frame()
    return summary


def save_detections(
    pipeline: Pipeline, source: Source, path: Path, limit: int | None, on_frame: Callable[[], None] = lambda: None
) -> Summary:
    summary, fusion, stopwatch = Summary(), Fusion(pipeline.config.fusion), pipeline.runtime.stopwatch
    detected = _started(pipeline.detect(islice(source, limit), source.name))
    with staged(path) as partial, closing(DetectionsWriter(partial)) as writer:
        for frame, found in detected:
            with stopwatch.stage("fuse"):
                detections = fusion(found)
            with stopwatch.stage("write"):
                writer.write(detections, frame)
            summary.frame_count += 1
            summary.mask_count += len(detections)
            on_frame()
    return summary


def _started[T](items: Iterator[T]) -> Iterator[T]:
    return chain(list(islice(items, 1)), items)
