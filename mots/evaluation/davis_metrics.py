"""DAVIS's J and F, from TrackEval."""

import math
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from trackeval.metrics import JAndF

from mots import rle
from mots.errors import MotsError
from mots.evaluation.scoring import Scores
from mots.evaluation.table import Table, refuse
from mots.evaluation.tracking_metrics import Metrics, percent
from mots.io.davis import MAX_PROPOSALS
from mots.io.tracks import IGNORE, Tracks
from mots.masks import Mask

CLASS_NAME = "general"  # DAVIS has no classes, and this is what TrackEval calls its objects
MAX_TRACKS = 254  # all that the format holds, and pycocotools fails on longer lists
_FIELDS = ("J&F", "J-Mean", "J-Recall", "F-Mean", "F-Recall")
type FrameMasks = dict[int, dict[str, Any]]
"""Run-length masks by id."""


class _CroppedJAndF(JAndF):
    """Hands TrackEval only the window around the two masks: nothing outside it affects F."""

    @staticmethod
    def _compute_f(gt_data: list, tracker_data: list, tracker_data_id: int, gt_id: int, bound_th: float) -> np.ndarray:
        tolerance_px = math.ceil(bound_th * math.hypot(*gt_data[0][gt_id]["size"]))
        pairs = [_cropped(t[gt_id], r[tracker_data_id]) for t, r in zip(gt_data, tracker_data, strict=True)]
        return JAndF._compute_f([pair[:1] for pair in pairs], [pair[1:] for pair in pairs], 0, 0, tolerance_px)


def _cropped(*encoded: dict[str, Any]) -> list[dict[str, Any]]:
    masks = [rle.from_coco(each) for each in encoded]
    boxes = np.array([mask.box_xyxy for mask in masks if mask.area] or [(0, 0, 1, 1)])
    # A boundary lies up to a pixel outside its mask, and the image's last row and column are treated specially.
    left, top = np.maximum(boxes[:, :2].min(axis=0) - 2, 0).tolist()
    right, bottom = np.minimum(boxes[:, 2:].max(axis=0) + 2, masks[0].image_size[::-1]).tolist()
    size = (bottom - top, right - left)
    return [rle.to_coco(Mask(m.bitmap, m.left - left, m.top - top, size, m.area)) for m in masks]


def _frames(tracks: Tracks, count: int) -> tuple[list[FrameMasks], dict[int, Mask]]:
    """The objects of each frame, and the void region of those that have one."""
    frames: list[FrameMasks] = [{} for _ in range(count)]
    voids = {}
    for row in tracks.rows:
        if row.class_name == IGNORE:
            voids[row.frame - tracks.first_frame] = tracks.mask(row)
        else:
            frames[row.frame - tracks.first_frame][row.track_id] = rle.for_pycocotools(row.counts, row.image_size)
    return frames, voids


def _measure(truth: Sequence[FrameMasks], result: Sequence[FrameMasks], nothing: dict[str, Any]) -> dict[str, Any]:
    data: dict[str, Any] = {"num_timesteps": len(truth)}
    for side, frames in (("gt", truth), ("tracker", result)):
        ids = sorted({track_id for frame in frames for track_id in frame})
        data[f"num_{side}_ids"] = len(ids)
        data[f"{side}_ids"] = [range(len(ids))] * len(frames)
        data[f"{side}_dets"] = [[frame.get(track_id, nothing) for track_id in ids] for frame in frames]
    with warnings.catch_warnings():
        # In a sequence of a few frames, from the decay, which is not reported.
        warnings.filterwarnings("ignore", "Mean of empty slice", RuntimeWarning)
        return _CroppedJAndF().eval_sequence(data)


def _summarise(tallies: list[list[dict[str, Any]]]) -> Metrics:
    pooled = JAndF().combine_sequences(dict(enumerate(part for tally in tallies for part in tally)))
    return {name: percent(pooled[name]) for name in _FIELDS} | {"Objects": int(pooled["num_gt_tracks"])}


def score(truth: Tracks, result: Tracks, semi_supervised: bool = False) -> Scores:
    assert truth.frame_count and truth.image_size
    Table(truth).checked()
    table = Table(result).checked([truth.image_size])
    if result.format == "davis" and result.frame_count != truth.frame_count:
        odd = sorted(set(truth.frame_names) ^ set(result.frame_names))[0]
        raise MotsError(
            f"{result.origin} has {result.frame_count} PNGs for {truth.frame_count} annotated frames; only one side "
            f"has {odd}.png. Write one for every frame, the empty ones too."
        )
    refuse(table.range_faults(result.first_frame, truth.frame_count))
    (true_frames, voids), (frames, _) = _frames(truth, truth.frame_count), _frames(result, truth.frame_count)
    true_ids, ids = ({track_id for frame in side for track_id in frame} for side in (true_frames, frames))
    if not true_ids:
        raise MotsError(f"{truth.origin} has only background and void (255). DAVIS 2017 numbers its objects from 1.")
    if len(ids) > MAX_TRACKS:
        raise MotsError(f"{result.origin} has {len(ids)} tracks, over the limit of {MAX_TRACKS}. Keep the best ones.")
    notes = [] if ids or not result.rows else [f"{result.origin} has only the index 255, which is void, not an object."]
    if result.frame_count is not None and result.frame_count < truth.frame_count:
        notes.append(f"{result.origin} covers {result.frame_count} of the {truth.frame_count} annotated frames.")
    nothing = rle.to_coco(Mask.empty(truth.image_size))
    if semi_supervised:
        if truth.frame_count < 3:
            raise MotsError(f"{truth.origin} has under 3 frames, and the first and the last are not scored.")
        sides = (true_frames[1:-1], frames[1:-1])
        objects = ([[{i: frame.get(i, nothing)} for frame in side] for side in sides] for i in sorted(true_ids))
        return Scores({CLASS_NAME: [_measure(true, found, nothing) for true, found in objects]}, _summarise, notes)
    if len(ids) > MAX_PROPOSALS:
        notes.append(
            f"{result.origin} has {len(ids)} tracks. All were scored, but the benchmark takes {MAX_PROPOSALS}."
        )
    for index, void in voids.items():
        frames[index] = {i: rle.to_coco(rle.from_coco(mask).without([void])) for i, mask in frames[index].items()}
    return Scores({CLASS_NAME: [_measure(true_frames, frames, nothing)]}, _summarise, notes)
