"""One connection to a camera or a stream. `LiveSource` makes another whenever one ends."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple, Protocol

import av
import cv2
import numpy as np

from mots.errors import MotsError
from mots.io.addresses import Address
from mots.io.decoding import Display, cause_of, declared_fps, has_clock, open_video, video_stream
from mots.limits import check_frame_size


class Shot(NamedTuple):
    stamp_seconds: float | None
    """On the sender's clock, if it has one."""
    rgb: Callable[[], np.ndarray]
    """Not called for a frame that is dropped."""


class Feed(Protocol):
    fps: float
    """0 where it is not known."""
    comes_in_bursts: bool
    """Seconds of video arrive at once, and are to be played at their own pace."""

    def __iter__(self) -> Iterator[Shot]:
        """Ends, or raises `ConnectionError`, when the connection is lost."""

    def close(self) -> None: ...


class NetworkFeed:
    def __init__(self, address: Address) -> None:
        self._address, self._container = address, open_video(address)
        self._has_clock = has_clock(self._container)
        self.fps = declared_fps(video_stream(self._container)) if self._has_clock else 0
        self.comes_in_bursts = self._container.format.name in ("hls", "dash")

    @property
    def has_end(self) -> bool:
        """Whether the server offers a recording. A stream's first fragment may state a duration, but never a size."""
        if self.comes_in_bursts or self._container.format.name == "rtsp":
            return bool(self._container.duration)
        return (self._container.size or 0) > 0

    def __iter__(self) -> Iterator[Shot]:
        stream = video_stream(self._container)
        stream.codec_context.thread_type = "AUTO"
        stream.codec_context.thread_count = 2  # each further thread would add a frame of delay
        display = Display(stream, self._address)
        try:
            for packet in self._container.demux(stream):
                with suppress(av.InvalidDataError):  # a lost packet is mended by the next key frame
                    for picture in stream.decode(packet):
                        yield Shot(picture.time if self._has_clock else None, partial(display.rgb, picture))
        except av.FFmpegError as error:
            raise ConnectionError(cause_of(error)) from None

    def close(self) -> None:
        self._container.close()


class CameraFeed:
    """Through OpenCV, which numbers the cameras on every system; PyAV's wheels for Linux open none."""

    comes_in_bursts = False

    def __init__(self, index: int) -> None:
        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)  # each driver that it tries would complain
        self._index, self._capture = index, cv2.VideoCapture(index)
        if not self._capture.isOpened():
            raise MotsError(f"Cannot open camera {index}. Check that it is plugged in, allowed, and not in use.")
        self.fps = max(self._capture.get(cv2.CAP_PROP_FPS), 0)

    def __iter__(self) -> Iterator[Shot]:
        while (image := self._capture.read()[1]) is not None:
            check_frame_size(image.shape[0], image.shape[1], f"camera {self._index}")
            yield Shot(None, partial(cv2.cvtColor, image, cv2.COLOR_BGR2RGB))

    def close(self) -> None:
        self._capture.release()
