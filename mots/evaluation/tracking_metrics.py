"""HOTA, the CLEAR metrics and IDF1, from TrackEval; and the events behind them, from motmetrics."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from trackeval.metrics import CLEAR, HOTA, Identity

from mots.evaluation.comparison import MATCH_IOU, Comparison
from mots.evaluation.packing import packed

type Metrics = dict[str, float]

QUIET = {"PRINT_CONFIG": False}
_HOTA, _CLEAR, _IDENTITY = HOTA(), CLEAR(dict(QUIET)), Identity(dict(QUIET))
_MASK_NAMES = {"sMOTSA": "sMOTA", "MOTSA": "MOTA", "MOTSP": "MOTP"}
_BOX_NAMES = {"MOTA": "MOTA", "MOTP": "MOTP"}
_COUNT_NAMES = {"IDSW": "IDSW", "TP": "CLR_TP", "FP": "CLR_FP", "FN": "CLR_FN", "MT": "MT", "ML": "ML", "Frag": "Frag"}
_EVENT_NAMES = {"SWITCH": "switch", "MISS": "miss", "FP": "false positive"}


def percent(fraction: Any) -> float:
    return round(100 * float(np.mean(fraction)), 3)


def _sequence_data(comparison: Comparison) -> dict[str, Any]:
    return {
        "num_timesteps": len(comparison.frames),
        "gt_ids": comparison.truth_tracks,
        "tracker_ids": comparison.result_tracks,
        "similarity_scores": comparison.ious,
        "num_gt_ids": len(comparison.truth_ids),
        "num_tracker_ids": len(comparison.result_ids),
        "num_gt_dets": sum(map(len, comparison.truth_tracks)),
        "num_tracker_dets": sum(map(len, comparison.result_tracks)),
    }


class Tally:
    """One class of one sequence. Its TrackEval fields are computed once, however often it is pooled."""

    def __init__(self, comparison: Comparison) -> None:
        self.comparison = comparison
        self.hota: dict[str, Any] | None = None
        """Known only once this sequence has been summarised alone."""

    @cached_property
    def counts(self) -> dict[str, Any]:
        data = _sequence_data(self.comparison)
        return _CLEAR.eval_sequence(data) | _IDENTITY.eval_sequence(data)


def summarise(tallies: list[Tally], boxes: bool) -> Metrics:
    groups = packed(tally.comparison for tally in tallies if tally.hota is None)
    hotas = [tally.hota for tally in tallies if tally.hota] + [_HOTA.eval_sequence(_sequence_data(g)) for g in groups]
    if len(tallies) == 1:
        tallies[0].hota = hotas[0]
    counts = {i: tally.counts for i, tally in enumerate(tallies)}
    pooled = _HOTA.combine_sequences(dict(enumerate(hotas)))
    pooled |= _CLEAR.combine_sequences(counts) | _IDENTITY.combine_sequences(counts)
    names = {name: name for name in ("HOTA", "DetA", "AssA", "LocA")} | (_BOX_NAMES if boxes else _MASK_NAMES)
    rates = {name: percent(pooled[field]) for name, field in (names | {"IDF1": "IDF1"}).items()}
    return rates | {name: int(pooled[field]) for name, field in _COUNT_NAMES.items()}


def events(comparison: Comparison) -> Iterator[dict[str, Any]]:
    """Each switch, miss and false positive, in frame order."""
    from motmetrics import MOTAccumulator  # it brings pandas, which takes longer to import than scoring takes

    accumulator = MOTAccumulator()
    steps = zip(comparison.frames, comparison.truth_tracks, comparison.result_tracks, comparison.ious, strict=True)
    for frame, truth_tracks, result_tracks, ious in steps:
        accumulator.update(truth_tracks, result_tracks, np.where(ious >= MATCH_IOU, 1 - ious, np.nan), frameid=frame)
    last_match: dict[int | None, int | None] = {}
    for (frame, _), kind, truth_track, result_track, _ in accumulator.mot_events.itertuples():
        true_id = None if np.isnan(truth_track) else int(comparison.truth_ids[int(truth_track)])
        result_id = None if np.isnan(result_track) else int(comparison.result_ids[int(result_track)])
        if kind in _EVENT_NAMES:
            previous_id = last_match[true_id] if kind == "SWITCH" else None
            event = {"frame": int(frame), "event": _EVENT_NAMES[kind]}
            yield event | {"true_id": true_id, "id": result_id, "previous_id": previous_id}
        if kind in ("MATCH", "SWITCH"):
            last_match[true_id] = result_id
