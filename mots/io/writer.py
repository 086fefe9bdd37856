"""What every result writer has in common."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from mots.structures import Frame, FrameResult


@dataclass(frozen=True)
class SequenceInfo:
    name: str
    fps: float


class Writer(Protocol):
    """Built as `Writer(path, sequence)`, then given every frame in order, the empty ones too."""

    def write(self, result: FrameResult, frame: Frame) -> None: ...

    def close(self) -> None: ...


class TextWriter:
    def __init__(self, path: Path) -> None:
        self.file = path.open("w", encoding="utf-8", newline="\n")

    def close(self) -> None:
        self.file.close()
