"""What the detectors returned, frame by frame, so that a run can be repeated without them.

All that follows detection is deterministic, so replaying this restores any associator's state, a plug-in's too.
The file is JSON Lines: a header, then one line for each frame that was detected, with unrounded numbers.
"""

import json
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from threading import RLock
from typing import Any, BinaryIO

import numpy as np

from mots import rle
from mots.detection import SourceDetection, StreamDetector
from mots.errors import MotsError
from mots.structures import Detections, Frame


def read_header(path: Path) -> dict[str, Any] | None:
    """None where there is no journal, or it broke off within its first line."""
    with suppress(FileNotFoundError, NotADirectoryError, ValueError), path.open("rb") as file:
        if (line := file.readline()).endswith(b"\n") and isinstance(header := json.loads(line), dict):
            return header
    return None


def _line(record: dict[str, Any]) -> bytes:
    return json.dumps(record, separators=(",", ":")).encode() + b"\n"


def _columns(detections: Detections) -> dict[str, Any]:
    numbers = {name: getattr(detections, name) for name in ("scores", "confidences", "embeddings", "prompts_xyxy")}
    listed = {name: column.tolist() for name, column in numbers.items() if column is not None}
    return {"masks": [rle.to_coco(mask) for mask in detections.crops], "class_names": detections.class_names, **listed}


def _detections(prompts_xyxy: Any = None, **columns: Any) -> Detections:
    return Detections(**columns).replace(prompts_xyxy=prompts_xyxy and np.array(prompts_xyxy))


class Journal:
    """With `replay`, it goes on from the file that is there. Otherwise that is left alone until `begin`."""

    def __init__(self, path: Path, header: dict[str, Any], replay: bool) -> None:
        self._path, self._is_replaying = path, replay
        self._file: BinaryIO | None = None
        self._guard = RLock()  # the detector's thread may still be at work when the run is closed
        self._is_closed = False
        self._unwritten = b"" if replay else _line(header)
        self.replayed_frames = 0
        if replay:
            self._open().readline()

    def _open(self) -> BinaryIO:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        file = self._path.open("a+b")
        if not _lock(file):
            file.close()
            raise MotsError(f"Another run is writing {self._path}. Wait for it, or choose another place with -o.")
        file.seek(0)
        self._file = file
        return file

    def begin(self) -> None:
        """Call it at the first result, so that a run that cannot start leaves nothing, and destroys nothing."""
        with self._guard:
            if self._file is None and not self._is_closed:
                self._open().truncate(0)
                self._append(b"")

    def _append(self, lines: bytes) -> None:
        with self._guard:
            self._unwritten += lines
            if self._file and not self._is_closed:
                lines, self._unwritten = self._unwritten, b""
                try:
                    self._file.write(lines)
                    self._file.flush()
                except OSError as error:
                    raise OSError(error.errno, error.strerror, str(self._path)) from error

    def around(self, detect: SourceDetection) -> StreamDetector:
        def journaled(frames: Sequence[Frame]) -> list[list[Detections]]:
            kept = [found for frame in frames if (found := self._replayed(frame)) is not None]
            if len(kept) == len(frames):
                for frame, found in zip(frames, kept, strict=True):
                    detect.segmentation.recall(frame, found)
                return kept
            # The whole batch, as in an unbroken run: on a GPU, a frame's numbers depend on the size of its batch.
            fresh = detect(frames)[len(kept) :]
            records = zip(frames[len(kept) :], fresh, strict=True)
            self._append(b"".join(_line({"frame": f.index, "found": list(map(_columns, d))}) for f, d in records))
            return kept + fresh

        return journaled

    def _replayed(self, frame: Frame) -> list[Detections] | None:
        """None from the first line on that is torn, or is not this frame's."""
        with self._guard:
            if self._is_closed or not self._is_replaying or self._file is None:
                return None
            start, line = self._file.tell(), self._file.readline()
            with suppress(ValueError, TypeError, KeyError):
                if line.endswith(b"\n") and (record := json.loads(line))["frame"] == frame.index:
                    found = [_detections(**columns) for columns in record["found"]]
                    self.replayed_frames = frame.index + 1
                    return found
            self._file.truncate(self._file.seek(start))
            self._is_replaying = False
            return None

    def close(self) -> None:
        with self._guard:
            self._is_closed = True
            if self._file:
                with suppress(OSError):  # what a full disk refused has been reported already
                    self._file.close()


def _lock(file: BinaryIO) -> bool:
    """False if another process has it. The lock ends with its process, so a killed run leaves none behind."""
    if sys.platform != "win32":
        import fcntl

        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:  # some network file systems have no locks at all
            return not isinstance(error, BlockingIOError)
    return True
