"""The tracking of one sequence: described as plain data, so that it can be sent to another machine, and carried out."""

from collections.abc import Callable, Generator, Iterable
from contextlib import ExitStack, closing
from dataclasses import asdict, dataclass
from itertools import islice
from pathlib import Path

from mots import jobs
from mots.config import Config
from mots.errors import MotsError
from mots.io.formats import get_format
from mots.io.live import LiveSource
from mots.io.sources import Source
from mots.io.window import Window
from mots.io.writer import SequenceInfo
from mots.pipeline import Pipeline
from mots.running import fingerprints
from mots.running.checkpoint import Checkpoint
from mots.running.journal import Journal
from mots.running.outcomes import SetupError, Summary
from mots.sharing import heed_stop
from mots.structures import Frame, FrameResult

type _Results = Generator[tuple[Frame, FrameResult]]


@dataclass(frozen=True)
class Recipe:
    """What decides the results, besides the source and the configuration."""

    limit: int | None = None
    saved: tuple[Path, ...] = ()
    prompts: tuple[str, ...] = ()
    refine: bool = False
    truth: Path | None = None

    def fingerprint(self, config: Config) -> str:
        return fingerprints.of_settings(config, asdict(self))


@dataclass(frozen=True)
class Task:
    sequence: SequenceInfo
    source: Source | None
    recipe: Recipe
    formats: dict[Path, str]
    """The name of each result's format."""
    checkpoint: Checkpoint | None
    """None for a camera or a URL, which cannot be known to give the same frames again."""

    @property
    def histograms(self) -> Path | None:
        """Where refinement draws its similarities."""
        path = next(iter(self.formats)).with_name(f"{self.sequence.name}.histograms.png")
        return path if self.recipe.refine and self.source else None


def plan(
    sequence: SequenceInfo,
    source: Source | None,
    recipe: Recipe,
    folder: Path,
    format_names: Iterable[str],
    settings_fingerprint: str,
) -> Task:
    formats = {folder / f"{sequence.name}{get_format(name).suffix}": name for name in format_names}
    checkpoint = None
    if source is None or isinstance(source.path, Path):
        source_fingerprint = fingerprints.of_source(source, sequence.fps)
        checkpoint = Checkpoint(folder, sequence.name, formats, source_fingerprint, settings_fingerprint)
    return Task(sequence, source, recipe, formats, checkpoint)


def perform(task: Task, pipeline: Pipeline, on_frame: Callable[[], None], resume: bool, show: bool = False) -> Summary:
    """It replaces whatever is in its way: ask `Checkpoint.check` first."""
    _load(task, pipeline)
    source = task.source
    with ExitStack() as stack:
        journal = stack.enter_context(task.checkpoint.journal(resume)) if task.checkpoint else None
        results = stack.enter_context(closing(_results(task, pipeline, journal)))
        if task.recipe.refine:  # progress is that of tracking, which takes most of the time
            tracked = _tapped(results, lambda *_, advance=on_frame: advance())
            results, on_frame = stack.enter_context(closing(_refined(tracked, task, pipeline, show))), heed_stop
        if show:
            window = stack.enter_context(closing(Window(task.sequence.name)))
            results = _tapped(results, window.show)
            if isinstance(source, LiveSource):
                source.while_waiting = window.poll
        targets = {path: get_format(name) for path, name in task.formats.items()}
        summary = jobs.write_results(results, task.sequence, targets, pipeline.runtime.stopwatch, on_frame)
    if journal and journal.replayed_frames:
        summary.notes["resumed"] = f"after {journal.replayed_frames} frames"
    if task.histograms:
        summary.notes["drew"] = str(task.histograms)
    if isinstance(source, LiveSource):
        summary.notes["live"] = f"dropped {source.dropped_frames} frames, {source.reconnections} reconnections"
    return summary


def _load(task: Task, pipeline: Pipeline) -> None:
    """Builds what every sequence needs, so that a mistake in it is told once, and not for each of a thousand."""
    try:
        if not task.recipe.prompts and (task.recipe.saved or not pipeline.detection.clip_detector):
            pipeline.tracker(task.sequence.fps)
    except MotsError as error:
        raise SetupError(str(error)) from error


def _results(task: Task, pipeline: Pipeline, journal: Journal | None) -> _Results:
    recipe, source = task.recipe, task.source
    if recipe.saved or source is None:
        results = jobs.track_saved(pipeline, recipe.saved, source, task.sequence.fps, recipe.limit)
    elif recipe.prompts:
        results = pipeline.follow(islice(source, recipe.limit), source.fps, list(recipe.prompts))
    elif journal and not pipeline.detection.clip_detector:
        detector = journal.around(pipeline.source_detection(source.name))
        results = pipeline.results(islice(source, recipe.limit), source.fps, source.name, detector=detector)
    else:
        results = pipeline.results_of(source, recipe.limit)
    if journal:
        results = _tapped(results, lambda *_: journal.begin())
    yield from results


def _refined(results: jobs.Results, task: Task, pipeline: Pipeline, show: bool) -> _Results:
    from mots.refine.run import refined

    tracked, settings = (result for _, result in results), pipeline.config.refine
    with_images = show or any(get_format(name).needs_images for name in task.formats.values())
    limit, embedder = task.recipe.limit, pipeline.embedder
    return refined(tracked, task.source, settings, embedder, limit, task.histograms, with_images, on_frame=heed_stop)


def _tapped(results: jobs.Results, see: Callable[..., None]) -> _Results:
    for frame, result in results:
        see(result, frame)
        yield frame, result
