"""The overlay video: H.264 in MP4, in the form that every browser plays, with the source's timing and sound."""

from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, Colorspace

from mots.errors import MotsError
from mots.io.sound import Sound
from mots.io.writer import SequenceInfo
from mots.overlay import Overlay
from mots.resizing import resize
from mots.structures import Frame, FrameResult

_BT709 = 1  # H.273's code, for the matrix, the primaries and the transfer curve alike
_MAX_SIDE_PIXELS = 16384  # x264's
_RECORDING = {"movflags": "+faststart", "video_track_timescale": "90000"}
# Fragments can be played while the file grows, and after a crash. With this clock, a frame may last for weeks.
_LIVE = {
    "movflags": "+empty_moov+default_base_moof",
    "frag_duration": "1000000",
    "flush_packets": "1",
    "video_track_timescale": "1000",
}


class VideoWriter:
    def __init__(self, path: Path, sequence: SequenceInfo) -> None:
        self._path, self._overlay = path, Overlay()
        options = _LIVE if sequence.is_live else _RECORDING
        self._container = av.open(str(path.absolute()), "w", format="mp4", options=options)
        self._stream = self._container.add_stream(
            "libx264",
            rate=Fraction(sequence.fps).limit_denominator(1001),
            options={"preset": "superfast", "crf": "23"} | ({"tune": "zerolatency"} if sequence.is_live else {}),
        )
        codec = self._codec = self._stream.codec_context
        codec.pix_fmt = "yuv420p"
        self._time_base = codec.time_base = Fraction(1, int(options["video_track_timescale"]))
        codec.colorspace = codec.color_primaries = codec.color_trc = _BT709
        self._last_pts, self._frame_seconds = -1, 1 / sequence.fps
        self._sound = Sound(sequence.sound, self._container) if sequence.sound else None

    def write(self, result: FrameResult, frame: Frame) -> None:
        image = self._overlay.draw(frame.pixels, result)
        height, width = image.shape[:2]
        if height % 2 or width % 2:  # 4:2:0 needs even sides; padding keeps every pixel where it was
            image = cv2.copyMakeBorder(image, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
        if self._last_pts < 0:
            if max(height, width) > _MAX_SIDE_PIXELS:
                raise MotsError(f"A video's sides are limited to {_MAX_SIDE_PIXELS} pixels. Use --format jsonl.")
            self._codec.height, self._codec.width = image.shape[:2]
        image = _letterboxed(image, self._codec.height, self._codec.width)
        picture = av.VideoFrame.from_numpy_buffer(image, format="rgb24").reformat(
            format="yuv420p", dst_colorspace=Colorspace.ITU709, dst_color_range=ColorRange.MPEG
        )
        picture.pts = self._last_pts = max(round(frame.time_seconds / self._time_base), self._last_pts + 1)
        picture.time_base = self._time_base
        with self._explained():
            self._container.mux(self._stream.encode(picture))
            if self._sound:
                self._sound.write_until(frame.time_seconds + self._frame_seconds)

    def close(self) -> None:
        with self._explained(), self._container:
            if self._sound:
                self._sound.close()
            if self._last_pts >= 0:
                self._container.mux(self._stream.encode(None))

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except av.FFmpegError as error:
            raise OSError(error.errno, error.strerror, str(self._path)) from error


def _letterboxed(image: np.ndarray, height: int, width: int) -> np.ndarray:
    """A video has one size, so a frame of another is fitted into it, as a player fits it into its window."""
    if image.shape[:2] == (height, width):
        return image
    scale = min(height / image.shape[0], width / image.shape[1])
    fitted = resize(image, (max(round(image.shape[0] * scale), 1), max(round(image.shape[1] * scale), 1)))
    down, across = height - fitted.shape[0], width - fitted.shape[1]
    return np.pad(fitted, ((down // 2, down - down // 2), (across // 2, across - across // 2), (0, 0)))
