"""`mots run`, `mots detect` and `mots render`."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from mots.cli import options
from mots.errors import MotsError

if TYPE_CHECKING:
    from mots.io.formats import Format
    from mots.io.sources import Source
    from mots.jobs import Summary
    from mots.timing import Stopwatch

_SOURCES_HELP = "Videos, folders of frames, folders of videos, or globs."
_FORMATS_HELP = (
    "What to write: jsonl and video unless told; also html, csv, cvat, mots, kitti-mots, mots-png, davis, mot, "
    "youtube-vis."
)
_RESULTS = Path("results")


@dataclass(frozen=True)
class Job:
    name: str
    frame_count: int | None
    targets: Collection[Path]
    work: Callable[[Callable[[], None]], "Summary"]
    """Does the job, calling its argument after each frame."""


def run(
    patterns: Annotated[list[str] | None, Argument(metavar="SOURCE...", help=_SOURCES_HELP, show_default=False)] = None,
    output: options.OutputFolder = _RESULTS,
    base: options.ConfigName = "default",
    assignments: options.Assignments = None,
    detectors: options.Detectors = None,
    classes: options.Classes = None,
    format_names: Annotated[
        list[str] | None,
        Option("--format", metavar="F,...", help=_FORMATS_HELP),
    ] = None,
    limit: options.FrameLimit = None,
    fps: options.Fps = None,
    device: options.Device = None,
    saved: Annotated[
        list[Path] | None,
        Option("--detections", metavar="FILE", help="Track saved detections, with or without SOURCE. Repeat to fuse."),
    ] = None,
    prompts: Annotated[
        list[str] | None,
        Option("--prompt", metavar="FIRST.png", help="Follow only what this marks: a mask, a box or points."),
    ] = None,
    refine: Annotated[bool, Option("--refine", help="Then improve the tracks offline, with the whole video.")] = False,
    truth: options.Truth = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Track every object, and write its masks and an overlay video."""
    from mots import jobs
    from mots.config import load_config
    from mots.io.formats import existing
    from mots.io.sources import DEFAULT_FPS
    from mots.io.writer import SequenceInfo
    from mots.pipeline import Pipeline

    if not patterns and not saved:
        raise MotsError("Nothing to track. Give a video or a folder of frames, as in: mots run video.mp4")
    if saved and detectors:
        raise MotsError("--detections replaces the detector. To fuse the two, name the file as --detector saved:FILE.")
    formats = _chosen_formats(format_names, has_source=bool(patterns))
    fallback_fps = next((form.fps for form in formats.values() if form.fps), DEFAULT_FPS)
    sources, failures = _open_sources(patterns or [], fps, fallback_fps)
    if saved and len(sources) + len(failures) > 1:
        raise MotsError("--detections holds one sequence, but several sources were given. Run them one at a time.")
    if truth and len(sources) + len(failures) > 1:
        raise MotsError("--truth holds one sequence, but several sources were given. Run them one at a time.")
    truth = truth and existing(truth)
    config = load_config(base, assignments or (), detectors=detectors, classes=classes, device=device)
    pipeline = Pipeline(config=config, classes=_classes_for(formats, config.classes))

    def job(name: str, source: "Source | None") -> Job:
        sequence = SequenceInfo(name, source.fps if source else fps or fallback_fps, truth=truth)
        if saved:
            results = jobs.track_saved(pipeline, saved, source, sequence.fps, limit)
        elif prompts:
            assert source
            results = pipeline.follow(islice(source, limit), source.fps, prompts)
        else:
            assert source
            results = jobs.track_source(pipeline, source, limit)
        if refine:
            from mots.refine.run import refined

            tracked = (result for _, result in results)
            results = refined(tracked, source, pipeline.config.refine, pipeline.embedder, limit=limit)
        targets = {output / f"{name}{form.suffix}": form for form in formats.values()}
        work = partial(jobs.write_results, results, sequence, targets, pipeline.runtime.stopwatch)
        return Job(name, _length(source, limit), targets, work)

    planned = [job(saved[0].stem, None)] if saved and not patterns else [job(source.name, source) for source in sources]
    inputs = [source.path for source in sources] + (saved or []) + ([truth] if truth else [])
    execute(planned, inputs, overwrite, pipeline.runtime.stopwatch, failures)


def detect(
    patterns: Annotated[list[str], Argument(metavar="SOURCE...", help=_SOURCES_HELP)],
    output: options.OutputFolder = Path("detections"),
    base: options.ConfigName = "default",
    assignments: options.Assignments = None,
    detectors: options.Detectors = None,
    classes: options.Classes = None,
    limit: options.FrameLimit = None,
    fps: options.Fps = None,
    device: options.Device = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Save the fused detections, to track later with `mots run --detections`."""
    from mots import jobs
    from mots.config import load_config
    from mots.io.sources import DEFAULT_FPS
    from mots.pipeline import Pipeline

    sources, failures = _open_sources(patterns, fps, DEFAULT_FPS)
    pipeline = Pipeline(
        config=load_config(base, assignments or (), detectors=detectors, classes=classes, device=device)
    )
    planned = []
    for source in sources:
        path = output / f"{source.name}.jsonl"
        work = partial(jobs.save_detections, pipeline, source, path, limit)
        planned.append(Job(source.name, _length(source, limit), [path], work))
    execute(planned, [source.path for source in sources], overwrite, pipeline.runtime.stopwatch, failures)


def render(
    source_path: Annotated[Path, Argument(metavar="SOURCE", help="The video or folder of frames.")],
    result: Annotated[Path, Argument(metavar="RESULT", help="Its tracks, from any tracker, or its ground truth.")],
    output: Annotated[Path, Option("--output", "-o", metavar="X.mp4|X.html", help="The video or report to write.")],
    format_name: Annotated[
        str | None, Option("--format", metavar="F", help="The format of RESULT, where the file does not tell.")
    ] = None,
    limit: options.FrameLimit = None,
    fps: options.Fps = None,
    truth: options.Truth = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Draw a result over its video, or make a report of it."""
    from mots import jobs
    from mots.io.formats import existing, get_format, read_tracks
    from mots.io.sources import open_source
    from mots.io.writer import SequenceInfo
    from mots.timing import Stopwatch
    from mots.tracker import check_fps

    if not (drawn_as := {".mp4": "video", ".html": "html"}.get(output.suffix.lower())):
        raise MotsError(f"-o needs a name that ends in .mp4, for a video, or in .html, for a report, not {output}.")
    truth = truth and existing(truth)
    source, stopwatch = open_source(source_path, None if fps is None else check_fps(fps)), Stopwatch()
    results = jobs.replay(source, read_tracks(result, format_name, source.fps), result, limit)
    sequence, targets = SequenceInfo(source.name, source.fps, truth=truth), {output: get_format(drawn_as)}
    work = partial(jobs.write_results, results, sequence, targets, stopwatch)
    inputs = [source.path, result, *filter(None, [truth])]
    execute([Job(source.name, _length(source, limit), targets, work)], inputs, overwrite, stopwatch)


def _chosen_formats(names: list[str] | None, has_source: bool) -> dict[str, "Format"]:
    from mots.io.formats import get_format

    listed = [name.strip().lower() for group in names or () for name in group.split(",") if name.strip()]
    formats = {name: get_format(name) for name in listed or (["jsonl", "video"] if has_source else ["jsonl"])}
    by_suffix: dict[str, str] = {}
    for name, form in formats.items():
        if form.needs_images and not has_source:
            raise MotsError(f"The format '{name}' needs the frames. Give the SOURCE too.")
        if (other := by_suffix.setdefault(form.suffix, name)) != name:
            raise MotsError(f"The formats '{other}' and '{name}' would write to the same name. Choose one.")
    return formats


def _classes_for(formats: dict[str, "Format"], chosen: list[str] | None) -> list[str] | None:
    from mots.classes import canonical

    for name, form in formats.items():
        chosen = chosen or (list(form.default_classes) if form.default_classes else None)
        for kind in chosen or ():
            if form.possible_classes and canonical(kind) not in form.possible_classes:
                holds = " and ".join(form.possible_classes)
                raise MotsError(f"The format '{name}' has no class '{kind}', only {holds}. Use jsonl for others.")
    return chosen


def _open_sources(
    patterns: list[str], fps: float | None, fallback_fps: float
) -> tuple[list["Source"], list[MotsError]]:
    """The sources that open, and why the others do not."""
    from mots.io.sources import expand_source, open_source
    from mots.tracker import check_fps

    if fps is not None:
        check_fps(fps)
    sources, failures = [], []
    for path in dict.fromkeys(path for pattern in patterns for path in expand_source(pattern)):
        try:
            sources.append(open_source(path, fps, fallback_fps))
        except MotsError as error:
            failures.append(error)
    return sources, failures


def _length(source: "Source | None", limit: int | None) -> int | None:
    return min(filter(None, (source.frame_count if source else None, limit)), default=None)


def execute(
    planned: Sequence[Job],
    inputs: list[Path],
    overwrite: bool,
    stopwatch: "Stopwatch",
    failures: Sequence[MotsError] = (),
) -> None:
    """Runs the jobs in turn. One that fails does not stop the rest, but the command then exits non-zero."""
    from mots.cli import report
    from mots.io.outputs import check_targets, partial_path

    check_targets([path for job in planned for path in job.targets], inputs, overwrite)
    failed = bool(failures)
    for failure in failures:
        report.print_error(failure)
    for job in planned:
        stopwatch.seconds.clear()
        start = perf_counter()
        try:
            with report.progress(job.name, job.frame_count) as advance:
                summary = job.work(advance)
        except (MotsError, KeyboardInterrupt) as error:
            kept = [str(path) for path in map(partial_path, job.targets) if path.exists()]
            note = f" The frames up to there are in {' and '.join(kept)}." if kept else ""
            if isinstance(error, KeyboardInterrupt):
                report.print_error(MotsError(f"Interrupted.{note}"))
                raise Exit(130) from None
            report.print_error(error, note)
            failed = True
        else:
            report.print_summary(job.name, summary, perf_counter() - start, dict(stopwatch.seconds), job.targets)
    if failed:
        raise Exit(1)
