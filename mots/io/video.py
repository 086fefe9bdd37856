"""The overlay video: H.264 in MP4, in the form that every browser plays."""

from fractions import Fraction
from pathlib import Path

import av
import cv2
from av.video.reformatter import ColorRange, Colorspace

from mots.io.writer import SequenceInfo
from mots.overlay import Overlay
from mots.structures import Frame, FrameResult

_TIME_BASE = Fraction(1, 90_000)
_BT709 = 1  # H.273's code, for the matrix, the primaries and the transfer curve alike


class VideoWriter:
    def __init__(self, path: Path, sequence: SequenceInfo) -> None:
        self._overlay = Overlay()
        self._container = av.open(str(path.absolute()), "w", format="mp4", options={"movflags": "+faststart"})
        self._stream = self._container.add_stream(
            "libx264",
            rate=Fraction(sequence.fps).limit_denominator(1001),
            options={"preset": "superfast", "crf": "23"},
        )
        self._stream.pix_fmt = "yuv420p"
        codec = self._stream.codec_context
        codec.time_base = _TIME_BASE
        codec.colorspace = codec.color_primaries = codec.color_trc = _BT709
        self._last_pts = -1

    def write(self, result: FrameResult, frame: Frame) -> None:
        image = self._overlay.draw(frame.pixels, result)
        height, width = image.shape[:2]
        if height % 2 or width % 2:  # 4:2:0 needs even sides; padding keeps every pixel where it was
            image = cv2.copyMakeBorder(image, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
        if self._last_pts < 0:
            self._stream.height, self._stream.width = image.shape[:2]
        picture = av.VideoFrame.from_numpy_buffer(image, format="rgb24").reformat(
            self._stream.width,
            self._stream.height,
            "yuv420p",
            dst_colorspace=Colorspace.ITU709,
            dst_color_range=ColorRange.MPEG,
        )
        picture.pts = self._last_pts = max(round(frame.time_seconds / _TIME_BASE), self._last_pts + 1)
        picture.time_base = _TIME_BASE
        self._container.mux(self._stream.encode(picture))

    def close(self) -> None:
        with self._container:
            if self._last_pts >= 0:
                self._container.mux(self._stream.encode(None))
