"""Where frames come from: a video file or a folder of images."""

import configparser
import glob
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol

import av
import numpy as np
from PIL import Image, ImageOps

from mots.errors import MotsError, first_line
from mots.limits import check_frame_size
from mots.structures import Frame

DEFAULT_FPS = 30.0
IMAGE_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm"})
VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".ts", ".mts", ".wmv", ".flv", ".ogv", ".3gp"}
)
# FFmpeg renders any .txt file as a video of a terminal.
_TEXT_FORMATS = frozenset({"tty", "bin", "xbin", "adf", "idf"})
# Before version 19, the last for Python 3.11 being 18, PyAV fails on a tag that is not UTF-8 unless told not to.
_LENIENT_TAGS: dict[str, Any] = {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}


class Source(Protocol):
    name: str
    """What the result files are called."""
    path: Path
    fps: float
    frame_count: int | None
    """For the progress bar only: containers can be wrong about it."""

    def __iter__(self) -> Iterator[Frame]: ...


class VideoSource:
    """A video file, as a player shows it: turned upright, with square pixels, on its own clock."""

    def __init__(self, path: Path, fps: float | None = None) -> None:
        self.name, self.path = path.stem, path
        with self._open() as container:
            stream = container.streams.video[0]
            if stream.width and stream.height:
                check_frame_size(stream.height, stream.width)
            # A bare stream such as .h264 has no clock, and FFmpeg then makes up a rate.
            self._has_clock = av.format.Flags.no_timestamps not in av.format.Flags(container.format.flags)
            own_fps = float(stream.guessed_rate or stream.average_rate or 0)
            self.fps = (own_fps if self._has_clock else fps) or fps or own_fps or DEFAULT_FPS
            seconds = (container.duration or 0) / av.time_base
            self.frame_count: int | None = stream.frames or round(seconds * self.fps) or None

    def _open(self) -> av.container.InputContainer:
        advice = "Give a video file or a folder of frames."
        try:
            # The whitelist keeps a playlist that poses as a video from reaching the network.
            container = av.open(str(self.path.absolute()), options={"protocol_whitelist": "file"}, **_LENIENT_TAGS)
        except av.FFmpegError as error:
            raise MotsError(f"{self.path} is not a readable video ({error.strerror}). {advice}") from None
        if not container.streams.video or container.format.name in _TEXT_FORMATS:
            container.close()
            raise MotsError(f"{self.path} is not a video: it holds no pictures. {advice}")
        return container

    def __iter__(self) -> Iterator[Frame]:
        count, start_seconds, seconds = 0, None, -1 / self.fps
        with self._open() as container:
            stream = container.streams.video[0]
            stream.thread_type = "AUTO"
            pixel_aspect = float(stream.sample_aspect_ratio or 1)
            try:
                for picture in _pictures(container):
                    stamp = picture.time if self._has_clock else None
                    if start_seconds is None:
                        start_seconds = stamp
                    if stamp is not None and start_seconds is not None and stamp - start_seconds > seconds:
                        seconds = stamp - start_seconds
                    else:
                        seconds += 1 / self.fps
                    yield Frame(count, seconds, _upright_rgb(picture, pixel_aspect))
                    count += 1
            except (av.FFmpegError, EOFError) as error:
                cause = getattr(error, "strerror", None) or error
                raise MotsError(f"{self.path} is damaged at frame {count} ({cause}). Repair or replace it.") from None
        if count == 0:
            raise MotsError(f"{self.path} holds no frames. Give a video file or a folder of frames.")


def _pictures(container: av.container.InputContainer) -> Iterator[av.VideoFrame]:
    stream = container.streams.video[0]
    for packet in container.demux(stream):
        if packet.is_corrupt:
            # A threaded decoder swallows the error of a cut-off packet, and the video would pass for whole.
            yield from stream.decode(None)
            raise EOFError("its data is cut short")
        yield from stream.decode(packet)


def _upright_rgb(picture: av.VideoFrame, pixel_aspect: float) -> np.ndarray:
    width = round(picture.width * pixel_aspect)
    check_frame_size(picture.height, width)
    image = picture.to_ndarray(format="rgb24", width=width, height=picture.height)
    return np.ascontiguousarray(np.rot90(image, round(picture.rotation / 90)))


class FolderSource:
    """Images in natural order (2.png before 10.png). A MOTChallenge `seqinfo.ini` supplies the rate."""

    def __init__(self, path: Path, fps: float | None = None, fallback_fps: float = DEFAULT_FPS) -> None:
        self.path = path
        self.files = files_in(path, IMAGE_SUFFIXES)
        if not self.files:
            raise MotsError(f"{path} holds no images or videos. Give the folder that directly contains them.")
        folder = path.resolve() if path.name in ("", "..") else path.absolute()
        sequence = folder.parent if folder.name == "img1" else folder
        self.name = sequence.name
        self.fps = fps or _declared_fps(sequence / "seqinfo.ini") or fallback_fps
        self.frame_count: int | None = len(self.files)

    def __iter__(self) -> Iterator[Frame]:
        for index, file in enumerate(self.files):
            yield Frame(index, index / self.fps, read_image(file), file.stem)


def _declared_fps(seqinfo: Path) -> float | None:
    parser = configparser.ConfigParser()
    with suppress(configparser.Error, ValueError):
        parser.read(seqinfo, encoding="utf-8-sig")
        return fps if 0 < (fps := parser.getfloat("Sequence", "frameRate")) < np.inf else None
    return None


def read_image(path: Path) -> np.ndarray:
    try:
        with Image.open(path) as image:
            check_frame_size(image.height, image.width)
            ImageOps.exif_transpose(image, in_place=True)
            if image.mode.startswith("I"):  # Pillow would clip 16-bit grey to white
                return np.repeat((np.asarray(image) >> 8).astype(np.uint8)[..., None], 3, axis=2)
            return np.array(image if image.mode == "RGB" else image.convert("RGB"))
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise MotsError(f"{path} is not a readable image ({first_line(error)}). Replace or remove it.") from None


def natural_order(paths: Iterable[Path]) -> list[Path]:
    def key(path: Path) -> tuple[list[int | str], Path]:
        parts = re.split(r"(\d+)", str(path).lower())
        return [int(part) if i % 2 else part for i, part in enumerate(parts)], path

    return sorted(paths, key=key)


def files_in(folder: Path, suffixes: frozenset[str]) -> list[Path]:
    visible = (path for path in folder.iterdir() if not path.name.startswith("."))
    return natural_order(path for path in visible if path.suffix.lower() in suffixes and path.is_file())


def open_source(path: str | Path, fps: float | None = None, fallback_fps: float = DEFAULT_FPS) -> Source:
    """Opens one video or one folder of frames. `fps` is the rate of a source that has no clock."""
    path = Path(path).expanduser()
    if not path.exists():
        raise MotsError(f"{path} does not exist. Give a video file or a folder of frames.")
    if not path.is_dir():
        return VideoSource(path, fps)
    return FolderSource(path / "img1" if (path / "img1").is_dir() else path, fps, fallback_fps)


def expand_source(pattern: str) -> list[Path]:
    """The videos and folders of frames that one command-line argument stands for."""
    path = Path(pattern).expanduser()
    if path.is_dir():
        videos, images = files_in(path, VIDEO_SUFFIXES), files_in(path, IMAGE_SUFFIXES)
        # Thumbnails lie beside videos, and a preview beside frames: the majority tells which this is.
        return videos if videos and len(videos) >= len(images) else [path]
    if path.exists():
        return [path]
    return natural_order(map(Path, glob.glob(str(path), recursive=True))) or [path]  # noqa: PTH207
