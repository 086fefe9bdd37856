"""Tells the tracks that are too fleeting to be real."""

import numpy as np

from mots.masks import box_areas
from mots.refine.settings import FillingSettings
from mots.refine.store import Store
from mots.refine.survey import Survey

_STUMBLE_SECONDS = 0.2  # a detector that misses a frame here and there does not make an object blink
_BLINKING_SHARE = 0.5
_BLINKING_SIZES = 2.0  # blinks that line up along a longer way are glimpses of something real


def is_flicker(rows: np.ndarray, store: Store, survey: Survey, settings: FillingSettings) -> bool:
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


def _travel_sizes(boxes_xyxy: np.ndarray) -> float:
    low, high = np.quantile((boxes_xyxy[:, :2] + boxes_xyxy[:, 2:]) / 2, [0.05, 0.95], axis=0)
    return float(np.hypot(*(high - low)) / np.sqrt(np.median(box_areas(boxes_xyxy))))
