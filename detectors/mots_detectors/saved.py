"""Saved detections as a detector, so that models that live in different environments can be fused."""

from collections.abc import Callable, Sequence
from pathlib import Path

from mots.errors import MotsError
from mots.io.formats import existing, read_detections
from mots.structures import Detections, Frame


class SavedDetections:
    """What `mots detect` wrote, or RobMOTS text: a file for one source, or a folder with a file for each."""

    example = "saved:detections"

    def __init__(self, model: str) -> None:
        self._path = existing(Path(model).expanduser())
        self._source_name: str | None = None

    def for_source(self, name: str | None) -> Callable[[Sequence[Frame]], list[Detections]]:
        stored = ((frame.index, found) for frame, found in read_detections(self._file_of(name)))
        upcoming = next(stored, None)

        def look_up(frame: Frame) -> Detections:
            nonlocal upcoming
            while upcoming and upcoming[0] < frame.index:
                upcoming = next(stored, None)
            return upcoming[1] if upcoming and upcoming[0] == frame.index else Detections()

        return lambda frames: [look_up(frame) for frame in frames]

    def _file_of(self, name: str | None) -> Path:
        if self._path.is_file():
            self._source_name = self._source_name or name
            if name not in (None, self._source_name):
                raise MotsError(
                    f"{self._path} holds the detections of one source, and was used for '{self._source_name}'. "
                    f"To track '{name}' too, name a folder that has a file for each source."
                )
            return self._path
        if name is None:
            raise MotsError(f"This stream has no name to look up in the folder {self._path}. Name one file in it.")
        for suffix in (".jsonl", ".txt"):
            if (path := self._path / f"{name}{suffix}").is_file():
                return path
        raise MotsError(f"{self._path} has no {name}.jsonl. Make it with: mots detect SOURCE -o {self._path}")
