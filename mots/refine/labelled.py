"""Turns the user's labelled tracks into a lesson, to be mixed with what the video itself teaches."""

from collections.abc import Iterator
from contextlib import closing
from itertools import groupby, islice
from operator import attrgetter

import numpy as np

from mots.appearance.embedder import Embedder
from mots.errors import MotsError
from mots.io.formats import existing, load
from mots.io.mot_boxes import DISTRACTOR, UNSCORED
from mots.io.sources import open_source
from mots.io.tracks import IGNORE, Row, Tracks
from mots.masks import Mask, Size
from mots.refine.head import Lesson
from mots.refine.settings import FillingSettings, LabelledVideo, RefineSettings, TrainingSettings
from mots.refine.store import Store
from mots.refine.survey import survey
from mots.refine.training import between_tracklets
from mots.runtime.threads import one_blas_thread
from mots.streaming import read_ahead
from mots.structures import FrameResult, TrackedObject


@one_blas_thread()
def lesson_of(video: LabelledVideo, training: TrainingSettings, embedder: Embedder) -> Lesson:
    source, truth = (
        open_source(existing(video.source), video.fps),
        load(existing(video.tracks), is_truth=True).complete(),
    )
    store = Store(_results(truth, next(iter(source)).pixels.shape[:2], source.fps))
    settings = RefineSettings(
        training=training.model_copy(update={"within_frames": False}), filling=FillingSettings(carry_seconds=0)
    )
    with closing(read_ahead(islice(source, store.frame_count), depth=2)) as frames:
        try:
            looks = survey(store, frames, source.fps, settings, embedder).looks
        except MotsError as error:
            raise MotsError(f"The labelled tracks {video.tracks}: {error}") from None
    if not (lesson := looks and between_tracklets(looks, list(store.tracks.values()))):
        raise MotsError(f"{video.tracks} teaches nothing: it needs two objects that are seen together for a second.")
    return lesson


def _results(truth: Tracks, size: Size, fps: float) -> Iterator[FrameResult]:
    wanted = (row for row in truth.rows if row.class_name not in (IGNORE, DISTRACTOR, UNSCORED))
    for number, rows in groupby(wanted, attrgetter("frame")):
        masks = [(row, _ellipse(row, size) if truth.boxes_only else truth.mask(row)) for row in rows]
        # What reaches lower in the frame is nearer, and so keeps the pixels where boxes overlap.
        objects = [TrackedObject(row.track_id, row.class_name, mask.box_xyxy[3], mask) for row, mask in masks]
        yield FrameResult(number - truth.first_frame, (number - truth.first_frame) / fps, size, objects)


def _ellipse(row: Row, size: Size) -> Mask:
    """The stand-in for a mask inside a box, whose corners are mostly background."""
    left, top, right, bottom = row.box_xyxy or (0, 0, 0, 0)
    ys, xs = np.ogrid[
        max(round(top), 0) : min(round(bottom), size[0]), max(round(left), 0) : min(round(right), size[1])
    ]
    if not (xs.size and ys.size):
        return Mask.empty(size)
    across, down = (2 * xs + 1 - left - right) / (right - left), (2 * ys + 1 - top - bottom) / (bottom - top)
    return Mask.from_crop(across**2 + down**2 <= 1, xs[0, 0], ys[0, 0], size)
