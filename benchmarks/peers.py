"""Other trackers, behind one call: `track(frames, fps, options)` yields each frame's (detection index, id) pairs.

They are not dependencies of mots (two are AGPL). Install them beside it:

    pip install boxmot==25.0.0 ultralytics==8.4.190 trackers==2.6.1
"""

import logging
import os
import sys
from dataclasses import dataclass
from functools import partial

import numpy as np

# No usage statistics, and no installing of packages at run time.
os.environ.update(YOLO_OFFLINE="1", YOLO_AUTOINSTALL="0", YOLO_VERBOSE="0")
sys.modules.setdefault("openvino_telemetry", None)


@dataclass(frozen=True)
class PeerFrame:
    boxes_xyxy: np.ndarray
    scores: np.ndarray
    embeddings: np.ndarray | None
    image_bgr: np.ndarray | None


def _boxmot(name, frames, fps, options):
    import torch
    from boxmot import create_tracker
    from boxmot.structures import Boxes, Detections
    from boxmot.trackers.config import load_tracker_config
    from boxmot.trackers.specs import TrackerSpec

    logging.disable(logging.WARNING)
    has_images, defaults = frames[0].image_bgr is not None, load_tracker_config(name, None, {})
    wanted = {"frame_rate": round(fps), "use_embeddings": has_images}
    wanted |= {} if has_images else {"use_cmc": False, "cmc_off": True}
    options = {key: value for key, value in wanted.items() if key in defaults} | options
    tracker = create_tracker(TrackerSpec(name, backend="python", options=tuple(sorted(options.items()))))
    needs, blank = tracker.requirements, np.zeros((375, 1242, 3), np.uint8)
    for index, frame in enumerate(frames):
        detections = Detections(
            Boxes(torch.tensor(frame.boxes_xyxy, dtype=torch.float32)),
            torch.tensor(frame.scores, dtype=torch.float32),
            torch.zeros(len(frame.scores), dtype=torch.int64),
            sample_id=str(index),
            embeddings=torch.from_numpy(frame.embeddings) if needs.embeddings else None,
        )
        tracks = tracker.update(detections, (frame.image_bgr if has_images else blank) if needs.frame else None)
        yield zip(tracks.detection_indices.tolist(), tracks.track_ids.tolist(), strict=True)


def _ultralytics(name, frames, fps, options):
    from ultralytics.engine.results import Boxes
    from ultralytics.trackers.track import TRACKER_MAP
    from ultralytics.utils import ROOT, YAML, IterableSimpleNamespace

    has_images = frames[0].image_bgr is not None
    settings = YAML.load(ROOT / "cfg" / "trackers" / f"{name}.yaml") | {"with_reid": has_images, "model": "auto"}
    settings |= {} if has_images else {"gmc_method": "none"}
    tracker = TRACKER_MAP[name](args=IterableSimpleNamespace(**settings | options))
    for frame in frames:
        table = np.column_stack([frame.boxes_xyxy, frame.scores, np.zeros(len(frame.scores))]).astype(np.float32)
        size = frame.image_bgr.shape[:2] if has_images else (375, 1242)
        yield [
            (int(r[-1]), int(r[4])) for r in tracker.update(Boxes(table, size), frame.image_bgr, feats=frame.embeddings)
        ]


def _trackers(class_name, frames, fps, options):
    import supervision
    import trackers

    follows_camera = class_name == "BoTSORTTracker" and frames[0].image_bgr is not None
    options = options | ({"enable_cmc": follows_camera} if class_name == "BoTSORTTracker" else {})
    tracker = getattr(trackers, class_name)(frame_rate=fps, **options)
    for frame in frames:
        count = len(frame.scores)
        given = supervision.Detections(
            frame.boxes_xyxy.astype(np.float32), confidence=frame.scores, data={"index": np.arange(count)}
        )
        tracked = tracker.update(given, frame=frame.image_bgr) if follows_camera else tracker.update(given)
        yield zip(tracked.data["index"].tolist(), tracked.tracker_id.tolist(), strict=True) if len(tracked) else ()


def _tries(**values):
    return [{key: value} for key, choices in values.items() for value in choices]


# Each peer, with the changes to its defaults that are tried: its memory, and its matching threshold.
PEERS = {
    "boxmot BoT-SORT": (partial(_boxmot, "botsort"), _tries(track_buffer=[120], match_thresh=[0.7])),
    "boxmot ByteTrack": (partial(_boxmot, "bytetrack"), _tries(track_buffer=[120], match_thresh=[0.8, 0.95])),
    "boxmot Deep OC-SORT": (partial(_boxmot, "deepocsort"), _tries(max_age=[90], iou_threshold=[0.15])),
    "boxmot OccluBoost": (partial(_boxmot, "occluboost"), _tries(max_age=[60], iou_threshold=[0.15])),
    "ultralytics TrackTrack": (partial(_ultralytics, "tracktrack"), _tries(track_buffer=[90], match_thresh=[0.8])),
    "trackers ByteTrack": (
        partial(_trackers, "ByteTrackTracker"),
        _tries(lost_track_buffer=[90], minimum_iou_threshold=[0.03, 0.2], minimum_consecutive_frames=[1]),
    ),
    "trackers BoT-SORT": (
        partial(_trackers, "BoTSORTTracker"),
        _tries(lost_track_buffer=[90], minimum_iou_threshold_first_assoc=[0.1]),
    ),
    "trackers C-BIoU": (
        partial(_trackers, "CBIoUTracker"),
        _tries(lost_track_buffer=[90], minimum_iou_threshold_first_assoc=[0.1], minimum_consecutive_frames=[1]),
    ),
}
