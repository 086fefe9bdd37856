"""Spares embedding an object again in every frame of a fast video, in which it has hardly changed."""

from collections.abc import Sequence

import numpy as np

from mots.appearance.embedder import Embedder, View
from mots.masks import Mask, iou
from mots.structures import Frame

_SAME_IOU = 0.7


class RecentViews:
    def __init__(self, embedder: Embedder, max_seconds: float) -> None:
        self._embedder, self._max_seconds = embedder, max_seconds
        self._kept: list[tuple[float, Mask, View]] = []

    def __call__(self, frame: Frame, masks: Sequence[Mask]) -> list[View]:
        now = frame.time_seconds
        self._kept = [entry for entry in self._kept if now - entry[0] <= self._max_seconds]
        earlier = [entry for entry in self._kept if entry[0] < now] if frame.is_timed else []
        views: dict[int, View] = {}
        if earlier and masks:
            overlaps = iou(masks, [mask for _, mask, _ in earlier])
            views = {
                i: earlier[overlaps[i].argmax()][2] for i in np.flatnonzero(overlaps.max(axis=1) > _SAME_IOU).tolist()
            }
        missing = [i for i in range(len(masks)) if i not in views]
        views.update(zip(missing, self._embedder.views(frame.pixels, [masks[i] for i in missing]), strict=True))
        self._kept += [(now, masks[i], views[i]) for i in missing]
        return [views[i] for i in range(len(masks))]
