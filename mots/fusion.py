"""From one or several detectors' raw output to one mask per object.

Why intersection over minimum (IoM): a fragment inside a whole object, such as a torso inside a person, has a low IoU
with it and so survives ordinary suppression. Its IoM is 1. And because masks are compared and not boxes, a child in
front of an adult shares few pixels with them and is kept.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Literal

import numpy as np

from mots.calibration import Calibrator, logit
from mots.classes import like_classes
from mots.masks import areas_of, intersections
from mots.settings import Settings, Share
from mots.structures import Detections

_FRAGMENT_AREA_SHARE = 0.7
_FRAGMENT_LEAD_LOG_ODDS = 1.0


class FusionSettings(Settings):
    measure: Literal["iom", "iou"] = "iom"
    threshold: Share = 0.6
    """Of two masks of like classes that overlap by more than this, one is dropped."""
    other_class_iou: Share = 0.8
    """Unlike classes may nest (a rider and a bicycle, a person and a tie), and are one object only above this IoU."""
    min_confidence: Share = 0.05
    """Weaker detections are dropped. Those from here to 0.5 can only continue a track."""
    consensus: bool = True
    """With several detectors, an object gains confidence if others see it too, and loses some if they do not."""
    vote: bool = True
    """With several detectors, masks that agree vote on the object's pixels."""


class Fusion:
    """One stream's fusion. It has state only to learn the score scales of detectors that do not declare theirs."""

    def __init__(self, settings: FusionSettings) -> None:
        self._settings = settings
        self._calibrators: defaultdict[int, Calibrator] = defaultdict(Calibrator)

    def __call__(self, found: Sequence[Detections]) -> Detections:
        """The surviving detections, most confident first, in an order that does not depend on the input's."""
        calibrated = [
            part if part.confidences is not None else part.replace(confidences=self._calibrators[index](part.scores))
            for index, part in enumerate(found)
        ]
        pooled = Detections.concatenate(calibrated)
        if len(pooled) == 0:
            return pooled.replace(confidences=np.zeros(0))
        assert pooled.confidences is not None
        areas = areas_of(pooled.crops)
        order = np.lexsort((pooled.class_names, *pooled.boxes_xyxy.T, -areas, -pooled.scores, -pooled.confidences))
        usable = (areas > 0) & (pooled.confidences >= self._settings.min_confidence)
        ranked = pooled[order[usable[order]]]
        return ranked[suppress(ranked, self._settings)]


def suppress(ranked: Detections, settings: FusionSettings) -> list[int]:
    """The positions of the detections that survive greedy suppression."""
    shared, areas = intersections(ranked.crops, ranked.crops), areas_of(ranked.crops)
    iou = shared / (areas[:, None] + areas - shared)
    overlap = iou if settings.measure == "iou" else shared / np.minimum(areas[:, None], areas)
    alike = like_classes(ranked.class_names, ranked.class_names)
    same = np.where(alike, overlap > settings.threshold, iou > settings.other_class_iou)
    rivals = defaultdict(list)
    for later, earlier in np.argwhere(np.tril(same, -1)).tolist():
        rivals[later].append(earlier)
    kept: set[int] = set()
    assert ranked.confidences is not None
    log_odds = logit(ranked.confidences)
    for position in range(len(ranked)):
        stronger = [rival for rival in rivals[position] if rival in kept]
        # A whole object outranks one fragment of itself that scores a little higher. A mask that holds two
        # stronger ones is no whole, but two objects run together.
        if len(stronger) == 1 and areas[stronger[0]] < _FRAGMENT_AREA_SHARE * areas[position]:
            if log_odds[position] > max(log_odds[stronger[0]] - _FRAGMENT_LEAD_LOG_ODDS, 0):
                kept.remove(stronger.pop())
        if not stronger:
            kept.add(position)
    return sorted(kept)
