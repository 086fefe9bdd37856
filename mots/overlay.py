"""Draws tracked objects on their frame: tinted masks, outlines, short trails and labels."""

import colorsys
from collections import deque

import cv2
import numpy as np

from mots.errors import MotsError
from mots.structures import FrameResult, TrackedObject

_TRAIL_SECONDS = 1.0
_TINT = 0.4
_GOLDEN_RATIO = 0.61803398875  # as a step in hue, it keeps any run of consecutive ids far apart
_FONT = cv2.FONT_HERSHEY_SIMPLEX

type Colour = tuple[int, ...]


def colour_of(track_id: int) -> Colour:
    """A track's RGB colour, the same in every frame and every run."""
    rgb = colorsys.hsv_to_rgb(track_id * _GOLDEN_RATIO % 1, (0.85, 0.6, 1.0)[track_id % 3], 1.0)
    return tuple(round(255 * channel) for channel in rgb)


class Overlay:
    """Draws one stream's results, in order. It remembers where objects were, for the trails."""

    def __init__(self) -> None:
        self._trails: dict[int, deque[tuple[float, int, int]]] = {}

    def draw(self, image: np.ndarray, result: FrameResult) -> np.ndarray:
        """A copy of the RGB `image` with `result` drawn on it."""
        if result.objects and result.image_size and result.image_size != image.shape[:2]:
            raise MotsError(
                f"Frame {result.frame_index} is {image.shape[1]}x{image.shape[0]} but its masks are "
                f"{result.image_size[1]}x{result.image_size[0]}. Give the source that the result was made from."
            )
        canvas = image.copy()
        line_px = max(1, round(max(image.shape) / 900))
        self._update_trails(result)
        visible = [tracked for tracked in result.objects if tracked.mask.area]
        for tracked in visible:
            _draw_mask(canvas, tracked, line_px)
        for tracked in visible:
            points = np.array([point[1:] for point in self._trails[tracked.track_id]], np.int32)
            cv2.polylines(canvas, [points], False, colour_of(tracked.track_id), line_px, cv2.LINE_AA)
        for tracked in visible:
            _draw_label(canvas, tracked)
        return canvas

    def _update_trails(self, result: FrameResult) -> None:
        for tracked in result.objects:
            left, _, right, bottom = tracked.mask.box_xyxy
            trail = self._trails.setdefault(tracked.track_id, deque(maxlen=256))
            trail.append((result.time_seconds, (left + right) // 2, bottom))
        for track_id, trail in list(self._trails.items()):
            while trail and trail[0][0] < result.time_seconds - _TRAIL_SECONDS:
                trail.popleft()
            if not trail:
                del self._trails[track_id]


def _draw_mask(canvas: np.ndarray, tracked: TrackedObject, line_px: int) -> None:
    mask, colour = tracked.mask, colour_of(tracked.track_id)
    bitmap, region = mask.bitmap.view(np.uint8), canvas[mask.window]
    tint = np.column_stack([np.eye(3) * (1 - _TINT), np.array(colour) * _TINT])
    cv2.copyTo(cv2.transform(region, tint), bitmap, region)
    contours, _ = cv2.findContours(bitmap, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE, offset=(mask.left, mask.top))
    cv2.drawContours(canvas, contours, -1, colour, line_px, cv2.LINE_AA)


def _draw_label(canvas: np.ndarray, tracked: TrackedObject) -> None:
    text = f"{tracked.class_name} {tracked.track_id}"
    scale = max(0.4, max(canvas.shape) / 3000)
    (width, height), descent = cv2.getTextSize(text, _FONT, scale, 1)
    left, top, right, _ = tracked.mask.box_xyxy
    x = max(min((left + right - width) // 2, canvas.shape[1] - width - 2), 2)
    y = max(top - descent - 3, height + 1)
    cv2.rectangle(
        canvas, (x - 2, y - height - 1), (x + width + 1, y + descent), colour_of(tracked.track_id), cv2.FILLED
    )
    red, green, blue = colour_of(tracked.track_id)
    ink = (0, 0, 0) if 0.3 * red + 0.59 * green + 0.11 * blue > 130 else (255, 255, 255)
    cv2.putText(canvas, text, (x, y), _FONT, scale, ink, 1, cv2.LINE_AA)
