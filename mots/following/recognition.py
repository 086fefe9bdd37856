"""What one prompted object looks like, so that it can be told from others after it was lost.

One mask is too little to know an object by, so the gallery starts with altered copies of it (Lucid Data Dreaming,
Khoreva et al. 2017). Later views are added from confident frames only (OnAVOS, Voigtlaender and Leibe 2017).
"""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from mots.appearance.adaptation import compare_parts
from mots.appearance.embedder import Embedder, Parts
from mots.masks import Mask

_RECENT_VIEWS = 32
_RIVAL_VIEWS = 32
_TILT_DEGREES = 12
# Cosines of the default appearance model on KITTI MOTS and MOTS20, after a gap: 95% of an object's own views reach the
# first, and about 1% of other objects of its class reach the second.
_PLAUSIBLE_SIMILARITY = 0.78
_CONVINCING_SIMILARITY = 0.87
_CONVINCING_LEAD = 0.03


@dataclass(frozen=True, eq=False)
class Likeness:
    """A view's cosine to the nearest view of the object, and to the nearest of its rivals."""

    view: Parts
    own: float
    rival: float

    @property
    def is_plausible(self) -> bool:
        return self.own >= max(_PLAUSIBLE_SIMILARITY, self.rival)

    @property
    def is_convincing(self) -> bool:
        return self.own >= max(_CONVINCING_SIMILARITY, self.rival + _CONVINCING_LEAD)

    @property
    def is_rival(self) -> bool:
        return self.rival >= max(_CONVINCING_SIMILARITY, self.own + _CONVINCING_LEAD)


class Gallery:
    def __init__(self, embedder: Embedder, image: np.ndarray, mask: Mask) -> None:
        self._embedder = embedder
        self._seeds = [self._describe(image, mask), embedder.views(image, [mask], half_hidden=True)[0].parts]
        self._seeds += [self._describe(copy, inside) for copy, inside in _altered(image, mask)]
        self._recent: deque[Parts] = deque(maxlen=_RECENT_VIEWS)
        self._rivals: deque[Parts] = deque(maxlen=_RIVAL_VIEWS)

    def likeness(self, image: np.ndarray, mask: Mask) -> Likeness:
        view = self._describe(image, mask)
        return Likeness(view, _nearest(view, [*self._seeds, *self._recent]), _nearest(view, self._rivals))

    def add(self, image: np.ndarray, mask: Mask) -> None:
        """Keeps a view, unless it looks more like a rival: a follower that has drifted can still be confident."""
        likeness = self.likeness(image, mask)
        if likeness.own >= likeness.rival:
            self._recent.append(likeness.view)

    def add_rivals(self, image: np.ndarray, masks: Sequence[Mask]) -> None:
        """Things that were seen beside the object, and so are not it."""
        self._rivals.extend(view.parts for view in self._embedder.views(image, masks[:_RIVAL_VIEWS]))

    def _describe(self, image: np.ndarray, mask: Mask) -> Parts:
        return self._embedder.views(image, [mask])[0].parts


def _nearest(view: Parts, known: Sequence[Parts]) -> float:
    return float(compare_parts(Parts.stack([view]), Parts.stack(known))[0].max()) if known else -1.0


def _altered(image: np.ndarray, mask: Mask) -> Iterator[tuple[np.ndarray, Mask]]:
    """The object mirrored, tilted, in other light, from afar, and in front of something else."""
    crop, inside = image[mask.window], mask.bitmap
    height, width = inside.shape
    own = Mask.from_dense(inside)
    yield np.ascontiguousarray(crop[:, ::-1]), Mask.from_dense(inside[:, ::-1])
    for gain in (0.7, 1.3):
        yield cv2.convertScaleAbs(crop, alpha=gain), own
    yield cv2.GaussianBlur(crop, (0, 0), max(height, width) / 80), own
    yield np.where(inside[..., None], crop, cv2.resize(image, (width, height))), own
    for degrees in (-_TILT_DEGREES, _TILT_DEGREES):
        turn = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), degrees, 1)
        tilted = Mask.from_dense(cv2.warpAffine(inside.view(np.uint8), turn, (width, height)))
        if tilted.area:
            yield cv2.warpAffine(crop, turn, (width, height), borderMode=cv2.BORDER_REFLECT), tilted
