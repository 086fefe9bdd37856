"""Where frames come from: a video, a folder of images, a camera or a stream."""

import glob
import re
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Protocol

import numpy as np
from PIL import Image, ImageOps

from mots.errors import MotsError, first_line
from mots.io import seqinfo
from mots.io.addresses import is_url, masked, parse_address
from mots.io.feeds import CameraFeed, NetworkFeed
from mots.io.live import LiveSource
from mots.io.recording import VideoSource
from mots.limits import check_frame_size
from mots.structures import Frame

DEFAULT_FPS = 30.0
IMAGE_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm"})
VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".ts", ".mts", ".m2ts", ".wmv", ".flv", ".ogv"}
    | {".3gp", ".mxf", ".asf", ".vob", ".y4m", ".h264", ".h265", ".hevc", ".mjpeg"}
)


class Source(Protocol):
    name: str
    """What the result files are called."""
    path: Path | str
    """A `Path` for a file or a folder. For a camera or a URL it is text to show, without any password."""
    fps: float
    frame_count: int | None
    """For the progress bar only: containers can be wrong about it."""
    is_live: bool
    """It has no end, and drops the frames that are not taken in time."""

    def __iter__(self) -> Iterator[Frame]: ...


class FolderSource:
    """Images in natural order (2.png before 10.png). A MOTChallenge `seqinfo.ini` supplies the rate."""

    is_live = False

    def __init__(
        self, path: Path, fps: float | None = None, fallback_fps: float = DEFAULT_FPS, files: Iterable[Path] = ()
    ) -> None:
        self.path: Path | str = path
        self.files = natural_order(files) or files_in(path, IMAGE_SUFFIXES)
        if not self.files:
            raise MotsError(f"{path} holds no images or videos. Give the folder that directly contains them.")
        sequence = sequence_folder(path)
        self.name = sequence.name
        known_fps = fps or seqinfo.declared(sequence, "frameRate")
        self.fps, self._is_timed = known_fps or fallback_fps, known_fps is not None
        self.frame_count: int | None = len(self.files)

    def __iter__(self) -> Iterator[Frame]:
        for index, file in enumerate(self.files):
            yield Frame(index, index / self.fps, read_image(file), file.stem, self._is_timed)


def sequence_folder(path: Path) -> Path:
    """The folder that gives its name to the frames in `path`."""
    folder = path.resolve() if path.name in ("", "..") else path.absolute()
    return folder.parent if folder.name == "img1" else folder


def read_image(path: Path) -> np.ndarray:
    try:
        with Image.open(path) as image:
            check_frame_size(image.height, image.width, path)
            ImageOps.exif_transpose(image, in_place=True)
            if image.mode.startswith("I"):  # Pillow would clip 16-bit grey to white
                return np.repeat((np.asarray(image) >> 8).astype(np.uint8)[..., None], 3, axis=2)
            plain = image.convert("RGBA") if "transparency" in image.info else image  # or Pillow warns
            return np.array(plain if plain.mode == "RGB" else plain.convert("RGB"))
    except MotsError:
        raise
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise MotsError(f"{path} is not a readable image ({first_line(error)}). Replace or remove it.") from None


def natural_order(paths: Iterable[Path]) -> list[Path]:
    def key(path: Path) -> tuple[list[int | str], Path]:
        parts = re.split(r"(\d+)", str(path).lower())
        return [int(part) if i % 2 else part for i, part in enumerate(parts)], path

    return sorted(paths, key=key)


def files_in(folder: Path, suffixes: frozenset[str]) -> list[Path]:
    visible = (path for path in folder.iterdir() if not path.name.startswith("."))
    return natural_order(path for path in visible if path.suffix.lower() in suffixes and path.is_file())


def _camera_index(text: str) -> int | None:
    """A folder called 0, or KITTI's 0017 given from the wrong place, is no camera."""
    device = re.fullmatch(r"/dev/video([0-9]{1,3})", text)
    if not device and (not re.fullmatch(r"0|[1-9][0-9]?", text) or Path(text).exists()):
        return None
    return int(device[1] if device else text)


def open_source(place: str | Path | int, fps: float | None = None, fallback_fps: float = DEFAULT_FPS) -> Source:
    """Opens a video, a folder of frames, a camera by its index, or a URL. `fps` is for a source that has no clock."""
    if not isinstance(place, Path):
        place = str(place)
        if is_url(place):
            address = parse_address(place)
            if (feed := NetworkFeed(address)).has_end:
                feed.close()
                return VideoSource(address, fps, fallback_fps)
            return LiveSource(address.name, address.shown, feed, partial(NetworkFeed, address), fps, fallback_fps)
        if (index := _camera_index(place)) is not None:
            connect = partial(CameraFeed, index)
            return LiveSource(f"camera{index}", f"camera {index}", connect(), connect, fps, fallback_fps)
    path = Path(place).expanduser()
    if path.is_dir():
        return FolderSource(path / "img1" if (path / "img1").is_dir() else path, fps, fallback_fps)
    if not path.is_file():
        problem = "is a pipe or a device" if path.exists() else "does not exist"
        raise MotsError(f"{masked(path)} {problem}. Give a video file or a folder of frames.")
    return VideoSource(path, fps, fallback_fps)


def expand_source(pattern: str) -> list[Path | str]:
    """The files and folders that one command-line argument stands for. A URL or a camera stays text."""
    if is_url(pattern) or _camera_index(pattern) is not None:
        return [pattern]
    path = Path(pattern).expanduser()
    if path.is_dir():
        videos, images = files_in(path, VIDEO_SUFFIXES), files_in(path, IMAGE_SUFFIXES)
        # Thumbnails lie beside videos, and a preview beside frames: the majority tells which this is.
        return [*videos] if videos and len(videos) >= len(images) else [path]
    if path.exists():
        return [path]
    matches = natural_order(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207
    images = [match for match in matches if match.suffix.lower() in IMAGE_SUFFIXES]
    whole = [match for match in matches if match.is_dir() or match.suffix.lower() in VIDEO_SUFFIXES]
    return [*(max(whole, images, key=len) or matches or [path])]
