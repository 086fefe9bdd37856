"""What a cue gets to see: the tracks, and one frame's detections."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from mots.appearance.embedder import Embedder, View
from mots.calibration import logit
from mots.masks import box_areas, box_intersections
from mots.structures import Detections, Frame
from mots_associators.kalman import Filters, to_centre_size
from mots_associators.recent_views import RecentViews
from mots_associators.track import Matches, Track


@dataclass(eq=False)
class Scene:
    frame: Frame
    detections: Detections
    tracks: list[Track]
    filters: Filters
    """Row i is the prediction for track i in this frame."""
    embedder: Embedder
    recent_views: RecentViews
    _views: dict[int, View] = field(default_factory=dict)

    @cached_property
    def measured(self) -> np.ndarray:
        """The detections' centres and sizes."""
        return to_centre_size(self.detections.boxes_xyxy)

    @cached_property
    def log_odds(self) -> np.ndarray:
        """That each detection is a real object."""
        assert self.detections.confidences is not None
        return logit(self.detections.confidences)

    @cached_property
    def gaps_seconds(self) -> np.ndarray:
        """How long ago each track was last detected."""
        return self.frame.time_seconds - np.array([track.seen_seconds for track in self.tracks])

    @cached_property
    def is_lost(self) -> np.ndarray:
        return np.array([track.misses > 0 for track in self.tracks], bool)

    @cached_property
    def is_confirmed(self) -> np.ndarray:
        return np.array([track.track_id > 0 for track in self.tracks], bool)

    @cached_property
    def is_young(self) -> np.ndarray:
        return np.array([track.is_young for track in self.tracks], bool)

    @cached_property
    def is_lent(self) -> np.ndarray:
        """Whether a young track goes by each track's id."""
        lenders = {track.lender for track in self.tracks}
        return np.array([track in lenders for track in self.tracks], bool)

    @cached_property
    def occlusion(self) -> np.ndarray:
        """The largest share of each detection's box that the box of a nearer, confident one covers."""
        boxes = self.detections.boxes_xyxy
        in_front = (boxes[:, 3] > boxes[:, 3, None]) & (self.log_odds >= 0)
        return (box_intersections(boxes, boxes) * in_front).max(axis=1, initial=0) / box_areas(boxes)

    def views(self, columns: Iterable[int]) -> list[View]:
        """The appearance of these detections. Each is embedded at most once, and only if a cue asks."""
        columns = list(columns)
        missing = [column for column in dict.fromkeys(columns) if column not in self._views]
        masks = [self.detections.crops[column] for column in missing]
        made = self.recent_views(self.frame, masks)
        self._views.update(zip(missing, made, strict=True))
        return [self._views[column] for column in columns]

    def remembering(self, key: str, pairs: np.ndarray) -> tuple[list[int], list[int]]:
        """The rows and columns of those `pairs` whose track has something under `key` in its memory."""
        rows, columns = np.nonzero(pairs & np.array([key in track.memory for track in self.tracks])[:, None])
        return rows.tolist(), columns.tolist()

    def due(self, matches: Matches, key: str, interval_seconds: float) -> Matches:
        """The matches whose memory under `key` is missing, or is old and can be renewed from a confident detection."""
        oldest_seconds = self.frame.time_seconds - interval_seconds + 1e-6
        return [
            (track, column)
            for track, column in matches
            if key not in track.memory or (track.memory[key].seconds <= oldest_seconds and self.log_odds[column] >= 0)
        ]
