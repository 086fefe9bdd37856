"""When each track is in view, and what it looks like, in pieces that are handed on as soon as the track leaves."""

from base64 import b64encode
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np

from mots.masks import Mask
from mots.overlay import colour_of
from mots.structures import Frame, FrameResult, TrackedObject

MAX_THUMBNAILS = 20_000
_THUMBNAIL_PX = 80
_VEIL = 0.55
"""How far a thumbnail's background fades to light grey, against which dark clothes still show."""
_BETTER_VIEW_FACTOR = 1.2  # spares cutting a thumbnail in every frame of an object that comes nearer
_PATIENCE_SECONDS = 5.0
_MAX_SPANS = 200


def rounded(seconds: float) -> float:
    return round(seconds, 4)


@dataclass
class _Piece:
    """A stretch of one track. The page joins the pieces that share an id."""

    spans_seconds: list[list[float]] = field(default_factory=list)
    classes: Counter[str] = field(default_factory=Counter)
    view_quality: float = -1.0
    thumbnail: np.ndarray | None = None


class Timeline:
    """Its memory holds only the tracks of the last few seconds."""

    def __init__(self, fps: float) -> None:
        self.thumbnails_left = MAX_THUMBNAILS
        self.end_seconds = 0.0
        self._frame_seconds = 1 / fps
        self._pieces: dict[int, _Piece] = {}
        self._in_view: set[int] = set()

    def add(self, result: FrameResult, frame: Frame) -> list[dict[str, Any]]:
        """Takes the next frame, and returns the pieces that it finishes."""
        now, self.end_seconds = rounded(frame.time_seconds), rounded(frame.time_seconds + self._frame_seconds)
        for track_id in self._in_view:  # only now is it known how long the frame before was shown
            self._pieces[track_id].spans_seconds[-1][1] = now
        finished = [
            self._finish(track_id)
            for track_id, piece in list(self._pieces.items())
            if now - piece.spans_seconds[-1][1] > _PATIENCE_SECONDS or len(piece.spans_seconds) > _MAX_SPANS
        ]
        visible = [tracked for tracked in result.objects if tracked.mask.area]
        for tracked in visible:
            self._extend(tracked, now, frame.pixels)
        self._in_view = {tracked.track_id for tracked in visible}
        return finished

    def rest(self) -> list[dict[str, Any]]:
        return [self._finish(track_id) for track_id in list(self._pieces)]

    def _extend(self, tracked: TrackedObject, now_seconds: float, image: np.ndarray) -> None:
        piece = self._pieces.get(tracked.track_id) or self._pieces.setdefault(tracked.track_id, _Piece())
        if not piece.spans_seconds or piece.spans_seconds[-1][1] != now_seconds:
            piece.spans_seconds.append([now_seconds, now_seconds])
        piece.spans_seconds[-1][1] = self.end_seconds
        piece.classes[tracked.class_name] += 1
        quality = 0 if tracked.propagated else tracked.mask.area * max(tracked.score, 0)
        fits = tracked.mask.image_size == image.shape[:2]
        if self.thumbnails_left and fits and quality > _BETTER_VIEW_FACTOR * piece.view_quality:
            piece.view_quality, piece.thumbnail = quality, _thumbnail(image, tracked.mask)

    def _finish(self, track_id: int) -> dict[str, Any]:
        piece, thumbnail = self._pieces.pop(track_id), None
        if piece.thumbnail is not None and self.thumbnails_left:
            self.thumbnails_left -= 1
            _, jpeg = cv2.imencode(".jpg", piece.thumbnail[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 80])
            thumbnail = b64encode(jpeg).decode()
        return {
            "id": str(track_id),
            "colour": colour_of(track_id),
            "classes": list(piece.classes.items()),
            "spans": piece.spans_seconds,
            "quality": round(piece.view_quality),
            "thumbnail": thumbnail,
        }


def _thumbnail(image: np.ndarray, mask: Mask) -> np.ndarray:
    """A square around the object, with all else faded."""
    left, top, right, bottom = mask.box_xyxy
    side = round(1.15 * max(right - left, bottom - top))
    x, y = (
        max(min((near + far - side) // 2, extent - side), 0)
        for near, far, extent in ((left, right, image.shape[1]), (top, bottom, image.shape[0]))
    )
    crop = cv2.convertScaleAbs(image[y : y + side, x : x + side], alpha=1 - _VEIL, beta=220 * _VEIL)
    cv2.copyTo(image[mask.window], mask.bitmap.view(np.uint8), crop[top - y : bottom - y, left - x : right - x])
    size = [max(round(_THUMBNAIL_PX * extent / side), 1) for extent in crop.shape[1::-1]]
    return cv2.resize(crop, size, interpolation=cv2.INTER_AREA)
