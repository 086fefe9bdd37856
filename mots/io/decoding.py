"""Opens a video or a stream with FFmpeg, and turns its pictures into what a player shows."""

import ssl
from pathlib import Path

import av
import numpy as np

from mots.errors import MotsError
from mots.io.addresses import Address
from mots.limits import check_frame_size

NETWORK_TIMEOUT_SECONDS = 10.0
# FFmpeg renders any .txt file as a video of a terminal.
_TEXT_FORMATS = frozenset({"tty", "bin", "xbin", "adf", "idf"})


def open_video(place: Path | Address) -> av.container.InputContainer:
    """A container that has pictures. FFmpeg's errors name the URL, password and all, so only their cause is kept."""
    advice = "Give a video file or a folder of frames."
    try:
        container = _open_file(place) if isinstance(place, Path) else _connect(place)
    except av.FFmpegError as error:
        if isinstance(place, Path):
            raise MotsError(f"{place} is not a readable video ({error.strerror}). {advice}") from None
        cause = cause_of(error)
        is_secure = place.shown.startswith(("https:", "rtsps:"))
        certificate = " Its certificate must be trusted, or be named in SSL_CERT_FILE." * is_secure
        raise MotsError(f"Cannot read {place} ({cause}). Check the address and the login.{certificate}") from None
    if container.format.name in _TEXT_FORMATS or not _moving_pictures(container):
        container.close()
        raise MotsError(f"{place} is not a video: it holds no pictures. {advice}")
    if (codec := video_stream(container).codec_context) is None:
        container.close()
        raise MotsError(f"{place} has a video codec that FFmpeg cannot decode. Convert it to H.264.")
    if codec.width and codec.height:
        check_frame_size(codec.height, codec.width, place)
    return container


def _open_file(path: Path) -> av.container.InputContainer:
    # The whitelist keeps a playlist that poses as a video from reaching the network.
    return av.open(str(path.absolute()), options={"protocol_whitelist": "file"})


def _connect(address: Address) -> av.container.InputContainer:
    av.logging.set_level(None)  # PyAV's default, but other libraries change it, and FFmpeg logs whole URLs
    options = {
        "protocol_whitelist": "http,https,httpproxy,tcp,tls,rtp,udp,crypto",
        "rtsp_flags": "prefer_tcp",  # UDP loses packets, and does not pass most firewalls
        "allowed_media_types": "video",
        "analyzeduration": "1000000",
        "tls_verify": "1",
    }
    if trusted := ssl.get_default_verify_paths().cafile:  # the wheel's FFmpeg looks where it was built
        options["ca_file"] = trusted
    return av.open(address.url, options=options, timeout=NETWORK_TIMEOUT_SECONDS)


def cause_of(error: av.FFmpegError) -> str:
    if isinstance(error, av.error.ExitError):
        return f"no answer within {NETWORK_TIMEOUT_SECONDS:.0f} s"
    return error.strerror or type(error).__name__


def _moving_pictures(container: av.container.InputContainer) -> list[av.VideoStream]:
    return [s for s in container.streams.video if not s.disposition & av.stream.Disposition.attached_pic]


def video_stream(container: av.container.InputContainer) -> av.VideoStream:
    """The first that is not cover art."""
    return _moving_pictures(container)[0]


def has_clock(container: av.container.InputContainer) -> bool:
    """A bare stream such as .h264 or Motion JPEG has none, and FFmpeg then makes up a rate."""
    flags = av.format.Flags(container.format.flags)
    return av.format.Flags.no_timestamps not in flags and container.format.name not in ("mpjpeg", "jpeg_pipe")


def declared_fps(stream: av.VideoStream) -> float:
    """0 where there is none."""
    return float(stream.guessed_rate or stream.average_rate or 0)


class Display:
    """Turns one stream's pictures into RGB arrays: upright, with square pixels."""

    def __init__(self, stream: av.VideoStream, place: Path | Address) -> None:
        self._place, self._codec = place, stream.codec_context
        self._coded_aspect = self._codec.sample_aspect_ratio
        self._pixel_aspect = float(stream.sample_aspect_ratio or 1)
        self._matrices: dict[int, np.ndarray] = {}

    def rgb(self, picture: av.VideoFrame) -> np.ndarray:
        # The container's word counts until the codec changes its own. The decoder may be at a later size already.
        aspect = self._codec.sample_aspect_ratio
        if aspect != self._coded_aspect and (self._codec.width, self._codec.height) == (picture.width, picture.height):
            self._coded_aspect, self._pixel_aspect = aspect, float(aspect or 1)
        width = round(picture.width * self._pixel_aspect)
        check_frame_size(picture.height, width, self._place)
        image = picture.to_ndarray(format="rgb24", width=width, height=picture.height)
        (x_from_x, y_from_x), (x_from_y, y_from_y) = self._matrix(picture).tolist()
        if abs(y_from_x) > abs(x_from_x):
            image, x_from_x, y_from_y = image.swapaxes(0, 1), x_from_y, y_from_x
        return np.ascontiguousarray(image[:: -1 if y_from_y < 0 else 1, :: -1 if x_from_x < 0 else 1])

    def _matrix(self, picture: av.VideoFrame) -> np.ndarray:
        """The angle alone would take a mirrored video for one that is upside down."""
        if picture.rotation not in self._matrices:  # reading side data keeps a picture alive until the next collection
            tag = picture.side_data.get("DISPLAYMATRIX")
            matrix = np.frombuffer(bytes(tag), np.int32).reshape(3, 3) if tag else np.eye(2)
            self._matrices[picture.rotation] = matrix[:2, :2]
        return self._matrices[picture.rotation]
