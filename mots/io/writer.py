"""What every result writer has in common."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from mots.io.sources import Source
from mots.structures import Frame, FrameResult


@dataclass(frozen=True)
class SequenceInfo:
    name: str
    fps: float
    video_id: int = 1
    """The sequence's number in a YouTube-VIS annotation file."""
    categories: Mapping[int, str] | None = None
    """That file's classes by id. Default: those of the 2019 edition."""
    truth: Path | None = None
    """Ground truth, for a format that shows scores."""
    sound: Path | None = None
    """The video file whose sound the overlay carries."""
    is_live: bool = False
    """It has no end, so each result is whole as far as it goes, and is read while it is written."""

    @classmethod
    def of(cls, source: Source, truth: Path | None = None) -> SequenceInfo:
        sound = source.path if isinstance(source.path, Path) and source.path.is_file() else None
        return cls(source.name, source.fps, truth=truth, sound=sound, is_live=source.is_live)


class Writer(Protocol):
    """Built as `Writer(path, sequence)`, then given every frame in order, the empty ones too."""

    def write(self, result: FrameResult, frame: Frame) -> None: ...

    def close(self) -> None: ...


class TextWriter:
    def __init__(self, path: Path) -> None:
        self.file = path.open("w", encoding="utf-8", newline="\n")

    def flush(self) -> None:
        self.file.flush()

    def close(self) -> None:
        self.file.close()
