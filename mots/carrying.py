"""What stands in for the detectors between key frames."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mots.flow import Carrier
from mots.masks import areas_of
from mots.structures import Detections, TrackedObject


class CarriedObjects:
    """A key frame's detections, and the objects that were reported without one."""

    def __init__(self, image: np.ndarray, detections: Detections, reported: Sequence[TrackedObject]) -> None:
        assert detections.confidences is not None
        used, detected = {tracked.mask for tracked in reported}, set(detections.crops)
        # A weak detection that continued no track can start none, so it is not worth carrying.
        wanted = (detections.confidences >= 0.5) | np.array([mask in used for mask in detections.crops], bool)
        self._detections = detections.replace(key_rows=np.arange(len(detections)))[wanted]
        self._undetected = [tracked for tracked in reported if tracked.mask.area and tracked.mask not in detected]
        self._carrier = Carrier(image, [*self._detections.crops, *(tracked.mask for tracked in self._undetected)])

    def at(self, image: np.ndarray) -> tuple[Detections, list[TrackedObject]]:
        """Both, moved to the next frame."""
        masks, count = self._carrier.carry(image), len(self._detections)
        others = zip(self._undetected, masks[count:], strict=True)
        return (
            self._detections.with_masks(masks[:count])[areas_of(masks[:count]) > 0],
            [replace(tracked, mask=mask, propagated=True) for tracked, mask in others],
        )
