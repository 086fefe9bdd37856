"""Follows a mask into frames where the tracker has none, by matching the colours inside it."""

from typing import NamedTuple

import cv2
import numpy as np

from mots.masks import Mask, Size
from mots.resizing import resize, size_with_area

_WORKING_PIXELS = 960 * 540
_TEMPLATE_PIXELS = 30 * 30
_REACH_PX = 9  # in the template, so about a third of the object's size
_ZOOMS = (1.0, 1 / 1.06, 1.06)
_MISMATCH = 90  # the summed difference in R, G and B beyond which a pixel is simply wrong
# A hidden pixel costs more than a right one and less than a wrong one, so that a match neither flees an occluder
# nor hides behind it.
_HIDDEN = np.uint8(_MISMATCH // 2)
_OFFSETS_XY = np.stack(np.meshgrid(*[np.arange(-_REACH_PX, _REACH_PX + 1)] * 2), axis=-1).reshape(-1, 2)
_OFFSET_COSTS = 0.03 * (_OFFSETS_XY**2).sum(axis=1)
_ZOOM_COST = 0.03
_SUM_OF_COLOURS = np.array([[1.0, 1.0, 1.0, 0.0]])


class Sighting(NamedTuple):
    frame_index: int
    box_xyxy: np.ndarray
    similarity: float
    """The correlation of the colours that nothing hides. A blank wall has none."""
    visible_share: float


class Plate:
    """A small copy of a frame, cheap to keep for a second. Its fourth channel is 0 where an object already is."""

    def __init__(self, frame_index: int, time_seconds: float, image: np.ndarray, taken: list[Mask]) -> None:
        self.frame_index, self.time_seconds = frame_index, time_seconds
        self.image_size: Size = image.shape[:2]
        size = size_with_area(self.image_size, min(_WORKING_PIXELS, image.shape[0] * image.shape[1]))
        free = np.full(self.image_size, 255, np.uint8)
        for mask in taken:
            free[mask.window][mask.bitmap] = 0
        self._pixels = cv2.cvtColor(resize(image, size), cv2.COLOR_RGB2RGBA)
        self._pixels[..., 3] = cv2.resize(free, size[::-1], interpolation=cv2.INTER_NEAREST)

    def patch(self, centre_xy: np.ndarray, sides_xy: np.ndarray, size: Size, margin_px: int = 0) -> np.ndarray:
        """The box resized to `size`, with a margin around it. What lies outside the frame counts as taken."""
        scale = np.divide(self._pixels.shape[:2], self.image_size)[::-1]
        # Sampled twice as finely and then averaged, since warping alone would skip pixels.
        count = 2 * (np.array(size[::-1]) + 2 * margin_px)
        step = sides_xy * scale / size[::-1] / 2
        transform = np.column_stack([np.diag(step), centre_xy * scale - step * (count - 1) / 2 - 0.5])
        fine = cv2.warpAffine(self._pixels, transform, count.tolist(), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
        return cv2.resize(fine, (count // 2).tolist(), interpolation=cv2.INTER_AREA)


class Search:
    """One mask on its way through plates. Its template is never updated, so it cannot drift onto the background."""

    def __init__(self, plate: Plate, mask: Mask, velocity_xy: np.ndarray) -> None:
        box = np.array(mask.box_xyxy, float)
        self._centre, self._sides = (box[:2] + box[2:]) / 2, box[2:] - box[:2]
        self._velocity, self._growth, self._seconds = velocity_xy, 0.0, plate.time_seconds
        self._size = size_with_area(mask.bitmap.shape, _TEMPLATE_PIXELS)
        inside = cv2.resize(mask.bitmap.astype(np.float32), self._size[::-1], interpolation=cv2.INTER_AREA)
        self._rows, self._columns = np.nonzero(inside >= inside.max() / 2)
        self._template = plate.patch(self._centre, self._sides, self._size)[self._rows, self._columns]

    def step(self, plate: Plate) -> Sighting:
        """Moves on to the best match in `plate`, however poor."""
        elapsed, self._seconds = plate.time_seconds - self._seconds, plate.time_seconds
        centre, sides = self._centre + self._velocity * elapsed, self._sides * np.exp(self._growth * elapsed)
        width = self._size[1] + 2 * _REACH_PX
        places = ((_OFFSETS_XY + _REACH_PX) @ (1, width))[:, None] + self._rows * width + self._columns
        templates, trials = np.tile(self._template, (len(places), 1, 1)), []
        for zoom in _ZOOMS:
            pixels = plate.patch(centre, sides * zoom, self._size, _REACH_PX).reshape(-1, 4).take(places, axis=0)
            errors = cv2.transform(cv2.absdiff(pixels, templates), _SUM_OF_COLOURS).reshape(places.shape)
            costs = np.where(pixels[..., 3] > 127, np.minimum(errors, _MISMATCH), _HIDDEN).mean(axis=1)
            costs = costs * (1 + _ZOOM_COST * (zoom != 1)) + _OFFSET_COSTS
            best = costs.argmin()
            trials.append((costs[best], zoom, _OFFSETS_XY[best], pixels[best]))
        _, zoom, offset, found = min(trials, key=lambda trial: trial[0])
        self._sides = sides * zoom
        shift = offset * self._sides / self._size[::-1]
        self._centre = centre + shift
        self._velocity = self._velocity + 0.6 * shift / elapsed
        self._growth += 0.3 * np.log(zoom) / elapsed
        is_free = found[:, 3] > 127
        similarity = _correlation(found[is_free, :3], self._template[is_free, :3]) if is_free.any() else 0.0
        box = np.concatenate([self._centre - self._sides / 2, self._centre + self._sides / 2])
        return Sighting(plate.frame_index, box, similarity, float(is_free.mean()))


def _correlation(a: np.ndarray, b: np.ndarray) -> float:
    a, b = a - a.mean(axis=0), b - b.mean(axis=0)
    return float((a * b).sum() / np.sqrt((a * a).sum() * (b * b).sum() + 1))
