"""Drops whole tracks that are likely to be false: flickers, and fixtures such as a poster or a bollard."""

from collections.abc import Iterator, Sequence

import numpy as np

from mots.masks import box_areas, box_intersections
from mots.refine.settings import FillingSettings
from mots.refine.store import Store
from mots.refine.survey import Survey

_STUMBLE_SECONDS = 0.2  # a detector that misses a frame here and there does not make an object blink
_BLINKING_SHARE = 0.5
_BLINKING_SIZES = 2.0  # blinks that line up along a longer way are glimpses of something real

_STILL_SIZES = 0.5
_FIXTURE_SECONDS = 3.0  # over a shorter time, a slow walker seems to stand too
_MOVING_SHARE = 0.5
_LOW_SCORE_QUANTILE = 0.25
_MAX_COVERED_SHARE = 0.3
_MIN_LOSSES = 3
_LOST_SHARE = 0.2


def believable(
    tracks: Sequence[np.ndarray], store: Store, survey: Survey, settings: FillingSettings
) -> list[np.ndarray]:
    kept = [rows for rows in tracks if not _is_flicker(rows, store, survey, settings)]
    fixtures = set(_fixtures(kept, store, survey)) if settings.drop_fixtures else set()
    return [rows for track, rows in enumerate(kept) if track not in fixtures]


def _is_flicker(rows: np.ndarray, store: Store, survey: Survey, settings: FillingSettings) -> bool:
    """Whether a track is seen only for an instant, or only in blinks at one place."""
    frames = store.frames[rows]
    starts, stops = survey.times_seconds[frames], survey.times_seconds[frames] + survey.durations_seconds[frames]
    # A result may hold only key frames, so an object counts as missing only where others are not.
    is_missed = np.diff(store.busy_frames.searchsorted(frames)) > 1
    gaps = (starts[1:] - stops[:-1])[is_missed]
    gaps, span_seconds = gaps[gaps > _STUMBLE_SECONDS + 1e-6], stops[-1] - starts[0]
    seen_seconds = span_seconds - gaps.sum()
    most_seconds = min(_BLINKING_SHARE * span_seconds, settings.blink_seconds * (len(gaps) + 1))
    if len(gaps) > 1 and seen_seconds < most_seconds and _travel_sizes(store.boxes_xyxy[rows]) < _BLINKING_SIZES:
        return True
    # A track that touches the video's start or end may be the stump of a long one.
    is_cut_off = frames[0] == 0 or frames[-1] == len(survey.times_seconds) - 1
    return not is_cut_off and seen_seconds < settings.flicker_seconds


def _fixtures(tracks: Sequence[np.ndarray], store: Store, survey: Survey) -> Iterator[int]:
    """Those that stand still among others that move, score low beside them, and are often lost in plain view.

    No one of these signs is enough: people do stand, and far ones score low.
    """
    classes = np.array([store.class_of(rows) for rows in tracks])
    is_still = np.array([_travel_sizes(store.boxes_xyxy[rows]) < _STILL_SIZES for rows in tracks], bool)
    lengths = np.array([len(rows) for rows in tracks])
    for name in np.unique(classes[is_still]):
        moving, still = (np.flatnonzero((classes == name) & chosen) for chosen in (~is_still, is_still))
        # Where standing is usual, as it is for parked cars, it is no sign of anything.
        if lengths[moving].sum() <= _MOVING_SHARE * lengths[classes == name].sum():
            continue
        low_score = np.quantile(np.concatenate([store.scores[tracks[i]] for i in moving.tolist()]), _LOW_SCORE_QUANTILE)
        for track in still.tolist():
            rows = tracks[track]
            is_lasting = np.ptp(survey.times_seconds[store.frames[rows]]) >= _FIXTURE_SECONDS
            if is_lasting and np.median(store.scores[rows]) < low_score and _is_lost_in_plain_view(rows, store):
                yield track


def _travel_sizes(boxes_xyxy: np.ndarray) -> float:
    low, high = np.quantile((boxes_xyxy[:, :2] + boxes_xyxy[:, 2:]) / 2, [0.05, 0.95], axis=0)
    return float(np.hypot(*(high - low)) / np.sqrt(np.median(box_areas(boxes_xyxy))))


def _is_lost_in_plain_view(rows: np.ndarray, store: Store) -> bool:
    """One long loss does not count, since something that is not tracked may have hidden the object."""
    frames, box = store.frames[rows], np.median(store.boxes_xyxy[rows], axis=0)[None]
    between = slice(rows[0], rows[-1])
    shown, places = np.unique(store.frames[between], return_inverse=True)
    covered = np.bincount(places, box_intersections(box, store.boxes_xyxy[between])[0]) / box_areas(box)
    lost = np.setdiff1d(shown[covered < _MAX_COVERED_SHARE], frames)
    losses = np.unique(frames.searchsorted(lost))
    return len(losses) >= _MIN_LOSSES and len(lost) >= _LOST_SHARE * (len(lost) + len(frames))
