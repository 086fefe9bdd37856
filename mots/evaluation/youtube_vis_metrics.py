"""YouTube-VIS's AP and AR over whole tracks, from TrackEval."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from trackeval.metrics import TrackMAP

from mots.evaluation.scoring import Scores
from mots.evaluation.table import Table, refuse
from mots.evaluation.tracking_metrics import QUIET, Metrics, percent
from mots.io.tracks import Tracks
from mots.io.youtube_vis import class_of, group_tracks

MEAN_NAME = "all"
_MAX_TRACKS = 100
"""For each video and class. The official code scores no more."""


class _Track(NamedTuple):
    track_id: int
    score: float


class _GivenIous(TrackMAP):
    """Takes each predicted track as its IoUs with the true ones, which spans give far sooner than mask by mask."""

    @staticmethod
    def _compute_track_ious(dt: list[np.ndarray], gt: list[Any], **_: Any) -> np.ndarray:
        return np.array(dt).reshape(len(dt), len(gt))


def _metric(max_tracks: int) -> TrackMAP:
    return _GivenIous(QUIET | {"USE_AREA_RANGES": False, "USE_TIME_RANGES": False, "MAX_DETECTIONS": max_tracks})


def _by_class(tracks: Tracks) -> dict[str, list[_Track]]:
    found = defaultdict(list)
    for name, score, rows in group_tracks(tracks.rows):
        found[name].append(_Track(rows[0].track_id, score))
    # Among equal scores the earlier entry of the file ranks first, and ids follow that order.
    return {name: sorted(each, key=lambda track: (-track.score, track.track_id)) for name, each in found.items()}


def _track_ious(truth: Table, result: Table, true_ids: list[int], ids: list[int]) -> np.ndarray:
    """Shared pixels over the pixels of either, summed over the frames. Predicted tracks down, true ones across."""
    ious = np.zeros((len(ids), len(true_ids)))
    rows_of = result.ids == np.array(ids)[:, None]
    areas, spans = rows_of @ result.spans.areas, result.spans.of_rows(rows_of.any(axis=0))
    for column, true_id in enumerate(true_ids):
        true_spans = truth.spans.of_rows(truth.ids == true_id)  # one track at a time, because tracks may overlap
        _, rows, pixels = true_spans.meet(spans, -result.tracks.first_frame)
        shared = rows_of @ np.bincount(rows, pixels, len(result.rows))
        ious[:, column] = shared / np.maximum(areas + true_spans.areas.sum() - shared, 1)
    return ious


def _measure(truth: Table, result: Table, true_tracks: list[_Track], tracks: list[_Track]) -> dict[Any, Any]:
    true_ids, tracks = [track.track_id for track in true_tracks], tracks[:_MAX_TRACKS]
    data = {
        "iou_type": "mask",
        "gt_tracks": true_ids,
        "dt_tracks": list(_track_ious(truth, result, true_ids, [track.track_id for track in tracks])),
        # From 1, because TrackEval takes a match with id 0 for no match.
        "gt_track_ids": list(range(1, len(true_ids) + 1)),
        "dt_track_ids": list(range(1, len(tracks) + 1)),
        "gt_track_iscrowd": [track_id in truth.tracks.crowd_ids for track_id in true_ids],
        "dt_track_scores": [track.score for track in tracks],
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
    true_table, table = (Table(each).checked(sizes, disjoint=False) for each in (truth, result))
    refuse(table.range_faults(result.first_frame, truth.frame_count))
    true_tracks, tracks = _by_class(truth), _by_class(result)
    names = {class_of(category): category for category in categories}
    notes = []
    if tracks and names.keys().isdisjoint(tracks):
        notes.append(f"{result.origin} has only classes that the benchmark lacks: {', '.join(sorted(tracks))}.")
    tallies = {
        category: _measure(true_table, table, true_tracks.get(name, []), tracks.get(name, []))
        for name, category in names.items()
        if name in true_tracks or name in tracks
    }
    return Scores(tallies, _summarise, notes)
