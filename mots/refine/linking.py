"""Decides which masks are one object: train within frames, split, train between tracklets, split again, and merge."""

from collections.abc import Sequence

import numpy as np

from mots.refine import splitting, training
from mots.refine.head import Head, Lesson
from mots.refine.histograms import Histograms, measure
from mots.refine.joints import Appearance
from mots.refine.looks import Looks
from mots.refine.merging import merge
from mots.refine.settings import RefineSettings
from mots.refine.store import Store
from mots.refine.survey import Survey
from mots.runtime.threads import one_blas_thread

_FRAME_LESSON_WEIGHT = 0.3  # beside real changes of look, made-up ones teach less


@one_blas_thread()
def link(
    store: Store, survey: Survey, settings: RefineSettings, labelled: Sequence[Lesson] = ()
) -> tuple[list[np.ndarray], dict[str, Histograms]]:
    """The tracks, as rows in frame order, and the histograms of each stage of training under its title."""
    tracklets, looks = splitting.at_gaps(store, survey.times_seconds), survey.looks
    appearance, histograms = None, {}
    if looks:
        heads = _train(looks, tracklets, settings, labelled)
        histograms = {title: measure(looks, head, tracklets) for title, head in heads.items()}
        head, last = list(heads.values())[-1], list(histograms.values())[-1]
        # A video that never shows two objects at once cannot say how alike two objects are.
        if len(last.within_frames) or settings.linking.threshold is not None:
            threshold = _threshold(last, settings)
            tracklets = _split(tracklets, looks, head, threshold) if settings.linking.split else tracklets
            appearance = Appearance.of(tracklets, survey.times_seconds, looks, head, threshold)
    return merge(store, survey.times_seconds, tracklets, appearance, settings.linking), histograms


def _train(
    looks: Looks, tracklets: list[np.ndarray], settings: RefineSettings, labelled: Sequence[Lesson]
) -> dict[str, Head]:
    s, head = settings.training, training.untrained_head(looks)
    heads, known = {"Before training": head}, [Lesson.mixed(labelled)] if labelled else []
    if first := training.within_frames(looks) if s.within_frames else None:
        head = heads["Trained within frames"] = head.taught(Lesson.mixed([first, *known]), s.shrinkage)
    if s.between_tracklets:
        # A tracklet that changed identity would teach that two objects are one, so it is cut first.
        pure = _split(tracklets, looks, head, _threshold(measure(looks, head, tracklets), settings))
        if second := training.between_tracklets(looks, pure):
            own = Lesson.mixed([first, second], [_FRAME_LESSON_WEIGHT, 1]) if first else second
            heads["Trained between tracklets"] = head.taught(Lesson.mixed([own, *known]), s.shrinkage)
    if known and len(heads) == 1:
        heads["Trained on labelled tracks"] = head.taught(known[0], s.shrinkage)
    return heads


def _threshold(histograms: Histograms, settings: RefineSettings) -> float:
    return histograms.threshold if settings.linking.threshold is None else 1 - settings.linking.threshold


def _split(tracklets: list[np.ndarray], looks: Looks, head: Head, threshold: float) -> list[np.ndarray]:
    return [part for rows in tracklets for part in splitting.at_changes(rows, looks, head, threshold)]
