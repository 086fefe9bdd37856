"""Instance-sequence matching: joins each clip's sequences to those of the clip before, by the frames they share."""

from collections import defaultdict
from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from mots.calibration import to_confidences
from mots.classes import equal_classes, like_classes
from mots.clips.sequences import InstanceSequences, Tube
from mots.fusion import FusionSettings, suppress
from mots.masks import iou, make_disjoint
from mots.structures import Detections, TrackedObject

_MIN_IOU = 0.25  # low, because one clip may see an object in only half of the shared frames
_OTHER_CLASS_WEIGHT = 0.75


@dataclass
class _Identity:
    track_id: int | None = None
    """Given when the object is first shown, so that ids have no holes."""
    class_votes: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))

    @property
    def class_name(self) -> str:
        return max(self.class_votes, key=self.class_votes.__getitem__)


@dataclass(frozen=True)
class _Instance:
    identity: _Identity
    tube: Tube
    score: float


class Joiner:
    """One stream's identities. It remembers the latest clip and nothing else."""

    def __init__(self, settings: FusionSettings, confident_score: float, classes: Container[str] | None) -> None:
        self._settings, self._confident_score, self._classes = settings, confident_score, classes
        self._ids = count(1)
        self._instances: list[_Instance] = []
        """Most confident first."""

    def join(self, found: InstanceSequences, shared_frames: int) -> None:
        """Takes the next clip, whose first `shared_frames` frames ended the one before."""
        rows = self._distinct(found)
        tubes, names = [found.tubes[row] for row in rows], [found.class_names[row] for row in rows]
        continued = self._match(tubes, names, shared_frames) if shared_frames else {}
        self._instances = []
        for position, score in enumerate(found.scores[rows].tolist()):
            # As with single frames, a doubtful sequence can continue a track but not start one.
            if position in continued or score >= self._confident_score:
                identity = continued.get(position) or _Identity()
                identity.class_votes[names[position]] += score
                self._instances.append(_Instance(identity, tubes[position], score))

    def objects_at(self, position: int) -> list[TrackedObject]:
        """The objects in one frame of the latest clip. The more confident keeps a pixel that two claim."""
        present = [(instance, mask) for instance in self._instances if (mask := instance.tube.masks[position])]
        objects = []
        for (instance, _), mask in zip(present, make_disjoint([mask for _, mask in present]), strict=True):
            if mask.area:
                identity = instance.identity
                identity.track_id = identity.track_id or next(self._ids)
                objects.append(TrackedObject(identity.track_id, identity.class_name, instance.score, mask))
        return sorted(objects, key=lambda tracked: tracked.track_id)

    def _distinct(self, found: InstanceSequences) -> list[int]:
        """The rows worth keeping, most confident first, in an order that does not depend on the detector's."""
        confidences, tubes, names = to_confidences(found.scores, self._confident_score), found.tubes, found.class_names
        usable = [
            row
            for row in np.flatnonzero(confidences >= self._settings.min_confidence).tolist()
            if tubes[row].area and (self._classes is None or names[row] in self._classes)
        ]
        rows = sorted(usable, key=lambda row: (-found.scores[row], -tubes[row].area, tubes[row].box_xyxy, names[row]))
        ranked = Detections().replace(
            crops=[tubes[row] for row in rows],
            class_names=[names[row] for row in rows],
            scores=found.scores[rows],
            confidences=confidences[rows],
        )
        return [rows[position] for position in suppress(ranked, self._settings)]

    def _match(self, tubes: Sequence[Tube], names: Sequence[str], shared_frames: int) -> dict[int, _Identity]:
        """The identity that each new sequence continues, by its position."""
        earlier: list[Any] = [Tube(instance.tube.masks[-shared_frames:]) for instance in self._instances]
        later: list[Any] = [Tube(tube.masks[:shared_frames]) for tube in tubes]
        known = [instance.identity.class_name for instance in self._instances]
        overlaps = iou(earlier, later)
        allowed = overlaps > np.where(like_classes(known, names), _MIN_IOU, self._settings.other_class_iou)
        gains = allowed * overlaps * np.where(equal_classes(known, names), 1, _OTHER_CLASS_WEIGHT)
        pairs = zip(*linear_sum_assignment(gains, maximize=True), strict=True)
        return {int(new): self._instances[old].identity for old, new in pairs if gains[old, new] > 0}
