"""`mots refine`."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from mots.cli import options
from mots.cli.combinations import check_sources
from mots.cli.execution import execute, expected_frames
from mots.cli.scheduling import Job
from mots.cli.track import chosen_formats, classes_for
from mots.errors import MotsError

if TYPE_CHECKING:
    from mots.running.outcomes import Summary

_PASSES = 2  # one to look at the video, and one to write


def refine(
    place: Annotated[str, Argument(metavar="SOURCE", description="The video or folder of frames.")],
    result: Annotated[Path, Argument(metavar="RESULT", description="Its masks and ids, from any tracker.")],
    output: options.OutputFolder = Path("refined"),
    base: options.ConfigName = "default",
    assignments: options.Assignments = None,
    classes: options.Classes = None,
    format_names: Annotated[
        list[str] | None,
        Option(
            "--format", metavar="F,...", description="What to write, as for `mots run`: jsonl and video unless told."
        ),
    ] = None,
    result_format: Annotated[
        str | None,
        Option("--from", metavar="mots|kitti-mots", description="Whether RESULT counts frames from 1 or from 0."),
    ] = None,
    limit: options.FrameLimit = None,
    fps: options.Fps = None,
    device: options.Device = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Improve any tracker's result offline, with the whole video."""
    from mots import jobs
    from mots.appearance.embedder import Embedder
    from mots.classes import COCO_CLASSES, select_classes
    from mots.config import load_config
    from mots.io.formats import existing, read_tracks
    from mots.io.sources import DEFAULT_FPS, open_source
    from mots.io.writer import SequenceInfo
    from mots.refine.run import refined
    from mots.runtime import Runtime
    from mots.tracker import check_fps

    formats, result = chosen_formats(format_names, has_source=True), existing(result)
    config = load_config(base, assignments or (), classes=classes, device=device)
    fallback_fps = _fps_of(result, result_format) or next((f.fps for f in formats.values() if f.fps), DEFAULT_FPS)
    source = open_source(place, None if fps is None else check_fps(fps), fallback_fps)
    check_sources({"mots refine"}, [source], given_count=1)
    tracked = read_tracks(result, result_format, source.fps)
    if names := classes_for(formats, config.classes):
        present = {name for each in read_tracks(result, result_format) for name in each.class_names}
        wanted = select_classes(names, present.union(COCO_CLASSES))
        if present and present.isdisjoint(wanted):
            raise MotsError(f"{result} has only {', '.join(sorted(present))}. Choose among those with --classes.")
        tracked = (replace(each, objects=[o for o in each.objects if o.class_name in wanted]) for each in tracked)
    runtime = Runtime(config.device, config.precision)
    targets = {output / f"{source.name}{form.suffix}": form for form in formats.values()}
    histograms = output / f"{source.name}.histograms.png"

    def work(advance: Callable[[], None]) -> Summary:
        results = refined(
            tracked,
            source,
            config.refine,
            Embedder(config.appearance, runtime),
            limit,
            histograms=histograms,
            with_images=any(form.needs_images for form in formats.values()),
            on_frame=advance,
        )
        return jobs.write_results(results, SequenceInfo.of(source), targets, runtime.stopwatch, advance)

    frame_count = expected_frames(source, limit)
    job = Job(source.name, frame_count and _PASSES * frame_count, [*targets, histograms], work)
    labelled = [path for video in config.refine.training.labelled for path in (video.source, video.tracks)]
    execute([job], [source.path, result, *labelled], overwrite, runtime.stopwatch)


def _fps_of(result: Path, format_name: str | None) -> float | None:
    """The rate that a result tells by its times or its benchmark, for a folder of frames that has none."""
    from mots.io.formats import format_of, get_format, load, read_tracks

    if format_of(result) != "jsonl":
        return get_format(load(result, format_name).format).fps
    timed = (each for each in read_tracks(result) if each.frame_index and each.time_seconds > 0)
    return next((round(each.frame_index / each.time_seconds, 2) for each in timed), None)
