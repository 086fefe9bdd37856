"""YouTube-VIS's AP and AR over whole tracks, from TrackEval."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from trackeval.metrics import TrackMAP

from mots import rle
from mots.evaluation.scoring import Scores
from mots.evaluation.table import Table, refuse
from mots.evaluation.tracking_metrics import QUIET, Metrics, percent
from mots.io.tracks import Tracks
from mots.io.youtube_vis import class_of, group_tracks

MEAN_NAME = "all"
_MAX_TRACKS = 100
"""For each video and class. The official code scores no more."""


class _Track(NamedTuple):
    score: float
    masks: dict[int, dict[str, Any]]
    is_crowd: bool


def _metric(max_tracks: int) -> TrackMAP:
    return TrackMAP(QUIET | {"USE_AREA_RANGES": False, "USE_TIME_RANGES": False, "MAX_DETECTIONS": max_tracks})


def _by_class(tracks: Tracks) -> dict[str, list[_Track]]:
    found = defaultdict(list)
    # Among equal scores the earlier entry of the file ranks first, and ids follow that order.
    for name, score, rows in group_tracks(sorted(tracks.rows, key=lambda row: row.track_id)):
        masks = {row.frame - tracks.first_frame: rle.for_pycocotools(row.counts, row.image_size) for row in rows}
        found[name].append(_Track(score, masks, rows[0].track_id in tracks.crowd_ids))
    return found


def _measure(truth: list[_Track], result: list[_Track]) -> dict[Any, Any]:
    result = sorted(result, key=lambda track: -track.score)[:_MAX_TRACKS]
    data = {
        "iou_type": "mask",
        "gt_tracks": [track.masks for track in truth],
        "dt_tracks": [track.masks for track in result],
        # From 1, because TrackEval takes a match with id 0 for no match.
        "gt_track_ids": list(range(1, len(truth) + 1)),
        "dt_track_ids": list(range(1, len(result) + 1)),
        "gt_track_iscrowd": [track.is_crowd for track in truth],
        "dt_track_scores": [track.score for track in result],
    }
    return _metric(_MAX_TRACKS).eval_sequence(data)


def _summarise(tallies: list[dict[Any, Any]]) -> Metrics:
    """Empty for a class without ground truth, whose precision is not defined."""
    pooled = {limit: _metric(limit).combine_sequences(dict(enumerate(tallies))) for limit in (1, 10, _MAX_TRACKS)}
    if (precision := pooled[_MAX_TRACKS]["AP_all"])[0] < 0:
        return {}
    recalls = {f"AR{limit}": percent(fields["AR_all"]) for limit, fields in pooled.items()}
    return {"AP": percent(precision), "AP50": percent(precision[0]), "AP75": percent(precision[5]), **recalls}


def with_mean(classes: Mapping[str, Metrics]) -> dict[str, Metrics]:
    """The benchmark's headline is the mean over the classes."""
    names = next(iter(classes.values()), ())
    mean = {name: round(float(np.mean([metrics[name] for metrics in classes.values()])), 3) for name in names}
    return {**classes, MEAN_NAME: mean} if mean else {}


def score(truth: Tracks, result: Tracks, categories: Iterable[str]) -> Scores:
    sizes = [truth.image_size] if truth.image_size else []
    Table(truth).checked(sizes, disjoint=False)
    refuse(Table(result).checked(sizes, disjoint=False).range_faults(result.first_frame, truth.frame_count))
    true_tracks, tracks = _by_class(truth), _by_class(result)
    names = {class_of(category): category for category in categories}
    notes = []
    if tracks and names.keys().isdisjoint(tracks):
        notes.append(f"{result.origin} has only classes that the benchmark lacks: {', '.join(sorted(tracks))}.")
    present = [name for name in names if name in true_tracks or name in tracks]
    return Scores({names[name]: _measure(true_tracks[name], tracks[name]) for name in present}, _summarise, notes)
