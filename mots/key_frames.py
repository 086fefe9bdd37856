"""Chooses the frames that the detectors see. Masks are carried through the others by optical flow.

The choice rests on the images alone, never on results. So key frames can be detected in batches, and the choice is
the same on every device and in a resumed run.
"""

import math
from dataclasses import replace

import cv2
import numpy as np

from mots.flow import dense_flow, grey
from mots.resizing import resize
from mots.settings import NonNegative, Positive, Settings, Share
from mots.structures import Frame

_THUMBNAIL_PX = 96
_CELL_PX = 4
_UNEXPLAINED_GREY_LEVELS = 24
_MOVING_QUANTILE = 0.9
_CAUTIOUS_FPS = 10  # frames of unknown rate may be far apart
_CLOCK_SLACK_SECONDS = 0.002  # containers round times to the millisecond
_GRID = np.dstack(np.meshgrid(*[np.arange(_THUMBNAIL_PX, dtype=np.float32)] * 2))


class KeyFrameSettings(Settings):
    max_seconds: NonNegative | None = None
    """The longest time from one key frame to the next. With 0, every frame is one.
    Default: 0.1 for the default detector, and 0 for any other."""
    max_motion: Positive = 0.012
    """The next comes sooner once a tenth of the picture has moved by this share of the frame's sides."""
    max_unexplained: Share = 0.015
    """It also comes once motion fails to explain this share of the picture: a large newcomer, a cut, a flash."""
    still_seconds: NonNegative = 1.0
    """For this long, an object in whose box nothing changes keeps its mask, and is not segmented again."""


class KeyFrames:
    """One stream's choice."""

    def __init__(self, settings: KeyFrameSettings, max_seconds: float) -> None:
        self._settings, self._max_seconds = settings, max_seconds
        self._flow = dense_flow()
        self._key_seconds = self._last_seconds = -math.inf
        self._key_shape: tuple[int, ...] = ()
        self._key_thumbnail = np.zeros(0, np.uint8)

    def marked(self, frame: Frame) -> Frame:
        """The stream's next frame, with `is_key` set."""
        now, image = frame.time_seconds if frame.is_timed else frame.index / _CAUTIOUS_FPS, frame.pixels
        thumbnail = cv2.blur(resize(grey(image, 16 * _THUMBNAIL_PX**2), (_THUMBNAIL_PX, _THUMBNAIL_PX)), (2, 2))
        next_seconds = now + (now - self._last_seconds if self._key_shape else 0)
        self._last_seconds = now
        is_due = next_seconds - self._key_seconds > self._max_seconds + _CLOCK_SLACK_SECONDS
        if not is_due and image.shape == self._key_shape and not self._has_changed(thumbnail):
            return replace(frame, is_key=False)
        self._key_seconds, self._key_shape, self._key_thumbnail = now, image.shape, thumbnail
        return frame

    def _has_changed(self, thumbnail: np.ndarray) -> bool:
        flow = self._flow.calc(thumbnail, self._key_thumbnail, None)
        motion = np.quantile(np.hypot(flow[::2, ::2, 0], flow[::2, ::2, 1]), _MOVING_QUANTILE) / _THUMBNAIL_PX
        expected = cv2.remap(self._key_thumbnail, flow + _GRID, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
        cells = (_THUMBNAIL_PX // _CELL_PX,) * 2
        errors = cv2.resize(cv2.absdiff(expected, thumbnail), cells, interpolation=cv2.INTER_AREA)
        unexplained = np.mean(errors > _UNEXPLAINED_GREY_LEVELS)
        return bool(motion > self._settings.max_motion or unexplained > self._settings.max_unexplained)
