"""`mots run`, `mots detect` and `mots render`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from mots.cli import options
from mots.cli.combinations import check_options, check_sources, check_truth
from mots.cli.execution import execute, execute_tasks, expected_frames
from mots.cli.scheduling import Job
from mots.errors import MotsError

if TYPE_CHECKING:
    from mots.io.formats import Format
    from mots.io.sources import Source

_SOURCES_HELP = "Videos, folders of frames, folders of videos, globs, a camera's index, or an RTSP or HTTP URL."
_FORMATS_HELP = (
    "What to write: jsonl and video unless told; also html, csv, cvat, mots, kitti-mots, mots-png, davis, mot, "
    "youtube-vis."
)
_RESULTS = Path("results")


def run(
    patterns: Annotated[
        list[str] | None, Argument(metavar="SOURCE", description=_SOURCES_HELP, show_default=False)
    ] = None,
    output: options.OutputFolder = _RESULTS,
    base: options.ConfigName = "default",
    assignments: options.Assignments = None,
    detectors: options.Detectors = None,
    classes: options.Classes = None,
    format_names: Annotated[
        list[str] | None,
        Option("--format", metavar="F,...", description=_FORMATS_HELP),
    ] = None,
    limit: options.FrameLimit = None,
    fps: options.Fps = None,
    device: options.Device = None,
    saved: Annotated[
        list[Path] | None,
        Option(
            "--detections",
            metavar="FILE",
            description="Track saved detections, with or without SOURCE. Repeat to fuse.",
        ),
    ] = None,
    prompts: Annotated[
        list[str] | None,
        Option("--prompt", metavar="FIRST.png", description="Follow only what this marks: a mask, a box or points."),
    ] = None,
    refine: Annotated[
        bool, Option("--refine", description="Then improve the tracks offline, with the whole video.")
    ] = False,
    truth: options.Truth = None,
    resume: Annotated[
        bool, Option("--resume", description="Continue a broken-off run, and skip what is finished.")
    ] = False,
    show: Annotated[bool, Option("--show", description="Show the overlay in a window. Press q to stop.")] = False,
    ray_address: options.RayAddress = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Track every object, and write its masks and an overlay video."""
    from mots.config import load_config
    from mots.io.formats import existing
    from mots.io.sources import DEFAULT_FPS
    from mots.io.window import check_screen
    from mots.io.writer import SequenceInfo
    from mots.running.tasks import Recipe, plan

    given = {"--detector": detectors, "--detections": saved, "--prompt": prompts, "--refine": refine, "--truth": truth}
    given |= {"--resume": resume, "--show": show, "--ray": ray_address is not None}
    used = {name for name, value in given.items() if value}
    check_options(used, has_source=bool(patterns))
    formats = chosen_formats(format_names, has_source=bool(patterns))
    config = load_config(base, assignments or (), detectors=detectors, classes=classes, device=device)
    config = load_config(config, classes=classes_for(formats, config.classes))
    recipe = Recipe(limit, tuple(map(existing, saved or ())), tuple(prompts or ()), refine, truth and existing(truth))
    if show:
        check_screen()
    fallback_fps = next((form.fps for form in formats.values() if form.fps), DEFAULT_FPS)
    sources, failures = _open_sources(patterns or [], fps, fallback_fps)
    check_sources(used, sources, len(sources) + len(failures))
    check_truth(truth, formats)
    planned = partial(
        plan, recipe=recipe, folder=output, format_names=formats, settings_fingerprint=recipe.fingerprint(config)
    )
    tasks = [planned(SequenceInfo.of(source, recipe.truth), source) for source in sources]
    if not patterns:
        tasks = [planned(SequenceInfo(recipe.saved[0].stem, fps or fallback_fps, truth=recipe.truth), None)]
    execute_tasks(
        tasks,
        config,
        [*(source.path for source in sources), *recipe.saved, *recipe.prompts, *filter(None, [recipe.truth])],
        failures,
        overwrite=overwrite,
        resume=resume or ("--ray" in used and not overwrite),
        ray_address=ray_address,
        show=show,
        how_to_continue="Continue with --resume.",
    )


def detect(
    patterns: Annotated[
        list[str], Argument(metavar="SOURCE", description="Videos, folders of frames or of videos, globs.")
    ],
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
    check_sources({"mots detect"}, sources, len(sources) + len(failures))
    pipeline = Pipeline(
        config=load_config(base, assignments or (), detectors=detectors, classes=classes, device=device)
    )
    planned = []
    for source in sources:
        path = output / f"{source.name}.jsonl"
        work = partial(jobs.save_detections, pipeline, source, path, limit)
        planned.append(Job(source.name, expected_frames(source, limit), [path], work))
    inputs, width = [source.path for source in sources], pipeline.side_by_side(len(sources))
    execute(planned, inputs, overwrite, pipeline.runtime.stopwatch, failures, width)


def render(
    place: Annotated[str, Argument(metavar="SOURCE", description="The video or folder of frames.")],
    result: Annotated[
        Path, Argument(metavar="RESULT", description="Its tracks, from any tracker, or its ground truth.")
    ],
    output: Annotated[
        Path, Option("--output", "-o", metavar="X.mp4|X.html", description="The video or report to write.")
    ],
    format_name: Annotated[
        str | None, Option("--format", metavar="F", description="The format of RESULT, where the file does not tell.")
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
    check_truth(truth, [drawn_as])
    truth = truth and existing(truth)
    source, stopwatch = open_source(place, None if fps is None else check_fps(fps)), Stopwatch()
    check_sources({"mots render"}, [source], 1)
    results = jobs.replay(source, read_tracks(result, format_name, source.fps), result, limit)
    sequence, targets = SequenceInfo.of(source, truth), {output: get_format(drawn_as)}
    work = partial(jobs.write_results, results, sequence, targets, stopwatch)
    inputs = [source.path, result, *filter(None, [truth])]
    execute([Job(source.name, expected_frames(source, limit), targets, work)], inputs, overwrite, stopwatch)


def chosen_formats(names: list[str] | None, has_source: bool) -> dict[str, Format]:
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


def classes_for(formats: dict[str, Format], chosen: list[str] | None) -> list[str] | None:
    from mots.classes import canonical

    for name, form in formats.items():
        chosen = chosen or (list(form.default_classes) if form.default_classes else None)
        for kind in chosen or ():
            if form.possible_classes and canonical(kind) not in form.possible_classes:
                holds = " and ".join(form.possible_classes)
                raise MotsError(f"The format '{name}' has no class '{kind}', only {holds}. Use jsonl for others.")
    return chosen


def _open_sources(patterns: list[str], fps: float | None, fallback_fps: float) -> tuple[list[Source], list[MotsError]]:
    from mots.io.many import open_sources
    from mots.tracker import check_fps

    return open_sources(patterns, None if fps is None else check_fps(fps), fallback_fps)
