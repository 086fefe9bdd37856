"""The offline step, from any tracker's results to better ones."""

from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from itertools import islice
from pathlib import Path

from mots.appearance.embedder import Embedder
from mots.errors import MotsError
from mots.io.outputs import staged
from mots.io.sources import Source
from mots.refine.assembly import assemble
from mots.refine.histograms import draw
from mots.refine.labelled import lesson_of
from mots.refine.linking import link
from mots.refine.settings import RefineSettings
from mots.refine.store import Store
from mots.refine.survey import blind_survey, survey
from mots.streaming import read_ahead
from mots.structures import Frame, FrameResult


def refined(
    tracked: Iterable[FrameResult],
    source: Source | None,
    settings: RefineSettings,
    embedder: Embedder,
    limit: int | None = None,
    histograms: Path | None = None,
    with_images: bool = True,
    on_frame: Callable[[], None] = lambda: None,
) -> Generator[tuple[Frame, FrameResult]]:
    """Every frame with its refined objects. All of `tracked` is read before the first comes out.

    Args:
        tracked: in frame order. Frames without objects may be left out.
        source: the video. Without it there is only motion to go by.
        limit: the number of frames to refine.
        histograms: the PNG in which to draw the similarities before and after training.
        with_images: whether the frames carry their images, for which the source is read a second time.
        on_frame: called for each frame of the first reading.
    """
    stopwatch = embedder.runtime.stopwatch
    if settings.training.labelled and source is None:
        raise MotsError("Labelled tracks train the appearance model, which needs the frames. Give the SOURCE too.")
    # First, so that a mistake in these files does not wait for the end of a long run.
    lessons = [lesson_of(video, settings.training, embedder) for video in settings.training.labelled]
    store = Store(tracked, limit)
    with stopwatch.stage("refine"):
        if source is None:
            seen = blind_survey(store)
        else:
            with closing(read_ahead(islice(source, limit), depth=2)) as frames:
                seen = survey(store, frames, source.fps, settings, embedder, on_frame)
        tracks, panels = link(store, seen, settings, lessons)
    if histograms:
        with staged(histograms) as partial:
            draw(panels, partial)
    results = assemble(store, seen, tracks, settings.filling)
    if source is None or not with_images:
        for result in results:
            yield Frame(result.frame_index, result.time_seconds, name=seen.names.get(result.frame_index)), result
        return
    with closing(read_ahead(islice(source, limit), depth=2)) as frames:
        yield from zip(frames, results, strict=False)
