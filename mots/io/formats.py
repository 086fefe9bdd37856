"""The result formats by name, and readers that tell a file's format themselves."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from mots.errors import MotsError, unknown
from mots.io import jsonl, mots_text
from mots.io.sources import DEFAULT_FPS
from mots.io.video import VideoWriter
from mots.io.writer import SequenceInfo, Writer
from mots.structures import Detections, Frame, FrameResult


@dataclass(frozen=True)
class Format:
    suffix: str
    """Empty for a format that is a folder."""
    open_writer: Callable[[Path, SequenceInfo], Writer]
    default_classes: tuple[str, ...] | None = None
    """The benchmark's classes, tracked when the user names none."""
    possible_classes: tuple[str, ...] | None = None
    """All that the format can hold, where that is limited."""
    fps: float | None = None
    """The benchmark's rate, for a source that has none."""
    needs_images: bool = False


FORMATS = {
    "jsonl": Format(".jsonl", jsonl.JsonlWriter),
    "video": Format(".mp4", VideoWriter, needs_images=True),
    "mots": Format(".txt", partial(mots_text.MotsTextWriter, first_frame=1), ("person",), ("car", "person")),
    "kitti-mots": Format(
        ".txt", partial(mots_text.MotsTextWriter, first_frame=0), ("car", "person"), ("car", "person"), fps=10
    ),
}


def get_format(name: str) -> Format:
    if name.lower() not in FORMATS:
        raise unknown("format", name, FORMATS)
    return FORMATS[name.lower()]


def _existing(path: str | Path) -> Path:
    if not Path(path).exists():
        raise MotsError(f"{path} does not exist. Check the path.")
    return Path(path)


def read_tracks(path: str | Path, format: str | None = None, fps: float = DEFAULT_FPS) -> Iterator[FrameResult]:
    """A result's frames in order, indexed from 0. Frames without objects may be left out."""
    path = _existing(path)
    if path.suffix.lower() == ".jsonl":
        return jsonl.read_tracks(path)
    return mots_text.read_tracks(path, 0 if format == "kitti-mots" else 1, fps)


def read_detections(path: str | Path, fps: float = DEFAULT_FPS) -> Iterator[tuple[Frame, Detections]]:
    """Saved detections in frame order, from JSON Lines or RobMOTS text. Frames without any may be left out."""
    path = _existing(path)
    return jsonl.read_detections(path) if path.suffix.lower() == ".jsonl" else mots_text.read_detections(path, fps)
