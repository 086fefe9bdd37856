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
from mots.masks import areas_of
from mots.settings import NonNegative, Settings, Share
from mots.structures import Detections
from mots.trust import Trust
from mots.voting import agreeing_groups, vote_on_pixels

_FRAGMENT_AREA_SHARE = 0.7
_FRAGMENT_LEAD_LOG_ODDS = 1.0


class FusionSettings(Settings):
    measure: Literal["iom", "iou"] = "iom"
    threshold: Share = 0.6
    """Of two masks of like classes that overlap by more than this, one is dropped."""
    other_class_iou: Share = 0.8
    """Unlike classes may nest (a rider and a bicycle, a person and a tie), and are one object only above this IoU."""
    min_confidence: Share = 0.05
    """Weaker detections are dropped. Those from here to about 0.5 can only continue a track."""
    consensus: bool = True
    """With several detectors, an object gains confidence from each that sees it. One that a single detector sees
    loses confidence if that detector's lone detections tend to flicker."""
    vote: bool = True
    """With several detectors, masks that agree vote on the object's pixels."""
    vote_sharpness: NonNegative = 2.0
    """A mask's weight is its odds to this power. At 0 all count alike, which suits passes of one model."""


class Fusion:
    """One stream's fusion. Its state is what it has learned of each detector: its score scale, and its reliability."""

    def __init__(self, settings: FusionSettings) -> None:
        self._settings = settings
        self._calibrators: defaultdict[int, Calibrator] = defaultdict(Calibrator)
        self._trust = Trust()

    def __call__(self, found: Sequence[Detections]) -> Detections:
        """The surviving detections, most confident first, in an order that does not depend on the input's."""
        calibrated = [
            part if part.confidences is not None else part.replace(confidences=self._calibrators[index](part.scores))
            for index, part in enumerate(found)
        ]
        if len(calibrated) > 1 and (self._settings.consensus or self._settings.vote):
            # Each detector first settles its own duplicates, so that it has one voice for each object.
            calibrated = [_merge([self._survivors(part) for part in calibrated], self._settings, self._trust)]
        # Always the last step, so that fusing the result again changes nothing, and it can be saved and tracked later.
        return self._survivors(Detections.concatenate(calibrated))

    def _survivors(self, found: Detections) -> Detections:
        if len(found) == 0:
            return found.replace(confidences=np.zeros(0))
        assert found.confidences is not None
        usable = (areas_of(found.crops) > 0) & (found.confidences >= self._settings.min_confidence)
        order = _ranking(found)
        ranked = found[order[usable[order]]]
        return ranked[suppress(ranked, self._settings)]


def _ranking(found: Detections) -> np.ndarray:
    assert found.confidences is not None
    tie_breakers = (np.array(found.class_names), *found.boxes_xyxy.T, -areas_of(found.crops), -found.scores)
    return np.lexsort((*tie_breakers, -found.confidences))


def _merge(parts: Sequence[Detections], settings: FusionSettings, trust: Trust) -> Detections:
    """One detection for each group that agrees, with the class and score of the group's most confident."""
    pooled = Detections.concatenate(parts)
    if len(pooled) == 0:
        return pooled
    order = _ranking(pooled)
    ranked, origins = pooled[order], np.repeat(range(len(parts)), [len(part) for part in parts])[order]
    assert ranked.confidences is not None
    groups = agreeing_groups(ranked, origins)
    merged = ranked[[group[0] for group in groups]]
    if settings.consensus:
        # The chance that not all are wrong. A detector's silence does not count against an object: it may not know
        # the class, and a weak one would veto just the small objects that a strong one is there to find.
        merged = merged.replace(confidences=np.array([1 - np.prod(1 - ranked.confidences[g]) for g in groups]))
        factors = trust(merged, [origins[group].tolist() for group in groups])
        merged = merged.replace(confidences=factors * merged.confidences)
    if settings.vote:
        log_weights = settings.vote_sharpness * logit(ranked.confidences)
        votes = (([ranked.crops[i] for i in g], np.exp(log_weights[g] - log_weights[g[0]])) for g in groups)
        merged = merged.with_masks([vote_on_pixels(*vote) for vote in votes])
    return merged


def suppress(ranked: Detections, settings: FusionSettings) -> list[int]:
    """The positions of the detections that survive greedy suppression."""
    areas, alike = [mask.area for mask in ranked.crops], like_classes(ranked.class_names, ranked.class_names)
    rivals = defaultdict(list)
    for later, earlier, shared in ranked.overlapping_pairs():
        iou = shared / (areas[later] + areas[earlier] - shared)
        overlap = iou if settings.measure == "iou" else shared / min(areas[later], areas[earlier])
        if overlap > settings.threshold if alike[later, earlier] else iou > settings.other_class_iou:
            rivals[later].append(earlier)
    kept: set[int] = set()
    assert ranked.confidences is not None
    log_odds = logit(ranked.confidences)
    for position in range(len(ranked)):
        stronger = [rival for rival in rivals[position] if rival in kept]
        # A whole object outranks one fragment of itself that scores a little higher. A mask that holds two
        # stronger ones is no whole, but two objects run together.
        is_whole = len(stronger) == 1 and areas[stronger[0]] < _FRAGMENT_AREA_SHARE * areas[position]
        if is_whole and log_odds[position] > max(log_odds[stronger[0]] - _FRAGMENT_LEAD_LOG_ODDS, 0):
            kept.remove(stronger.pop())
        if not stronger:
            kept.add(position)
    return sorted(kept)
