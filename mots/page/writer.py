"""Writes the page as the frames arrive.

The file is its fixed part, then calls that hand the script its data: `addPiece` for each piece of a track, `addVideo`
for each chunk of the video, and `start`. No name is ever put into markup, and the script shows names only as text.
"""

import json
import logging
from base64 import b64encode
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import TYPE_CHECKING, Any

from mots.io.video import VideoWriter
from mots.io.writer import SequenceInfo
from mots.page.timeline import MAX_THUMBNAILS, Timeline, rounded
from mots.structures import Frame, FrameResult

if TYPE_CHECKING:
    from mots.page.scores import Scorer

MAX_VIDEO_BYTES = 200 * 10**6
"""A browser must read the whole page before it shows any of it."""
_CHUNK_BYTES = 3 << 18
_log = logging.getLogger(__name__)


def _fixed_part() -> str:
    def asset(name: str) -> str:
        return (files("mots.page") / name).read_text(encoding="utf-8")

    script = "\n".join(map(asset, ("data.js", "timeline.js", "scores.js", "page.js")))
    return Template(asset("page.html")).substitute(style=asset("page.css"), script=script)


class PageWriter:
    def __init__(self, path: Path, sequence: SequenceInfo) -> None:
        self._scorer: Scorer | None = None
        if sequence.truth:  # first, so that a bad one leaves no file behind
            from mots.page import scores

            self._scorer = scores.Scorer(sequence.truth, sequence.name)
        self._sequence, self._timeline = sequence, Timeline(sequence.fps)
        self._frame_count, self._image_size = 0, (0, 0)
        self._file = path.open("w", encoding="utf-8", newline="\n")
        self._file.write(_fixed_part())
        # Beside the page, because the system's temporary folder may be memory. The next run replaces a leftover.
        self._video_path = path.with_name(f".{path.name}.mp4")
        self._video = VideoWriter(self._video_path, sequence)
        self._cut_seconds: float | None = None

    def write(self, result: FrameResult, frame: Frame) -> None:
        if self._scorer:
            self._scorer.add(result)
        if self._cut_seconds is None and self._video_bytes() > MAX_VIDEO_BYTES:
            self._cut_seconds = rounded(frame.time_seconds)
        if self._cut_seconds is None:
            self._video.write(result, frame)
        for piece in self._timeline.add(result, frame):
            self._call("addPiece", piece)
        self._frame_count, self._image_size = self._frame_count + 1, frame.pixels.shape[:2]

    def close(self) -> None:
        with self._file:
            try:
                self._video.close()
                self._embed_video()
            finally:
                self._video_path.unlink(missing_ok=True)
            for piece in self._timeline.rest():
                self._call("addPiece", piece)
            summary = self._summary()
            self._call("start", summary)
        for warning in summary["warnings"]:
            _log.warning("Warning: %s: %s", self._sequence.name, warning)

    def _video_bytes(self) -> int:
        return self._video_path.stat().st_size if self._video_path.exists() else 0

    def _embed_video(self) -> None:
        if self._video_bytes():
            with self._video_path.open("rb") as video:
                while chunk := video.read(_CHUNK_BYTES):
                    self._call("addVideo", b64encode(chunk).decode())

    def _summary(self) -> dict[str, Any]:
        scores, warnings = self._scorer.summary() if self._scorer else None, []
        if self._cut_seconds is not None:
            warnings.append(
                f"The page holds the first {self._cut_seconds:.0f} s of the video, its limit being "
                f"{MAX_VIDEO_BYTES / 1e6:g} MB. The format 'video' holds it all, and the page can open that file."
            )
        if not self._timeline.thumbnails_left:
            warnings.append(f"The page holds {MAX_THUMBNAILS:,} thumbnails, so later tracks have none.")
        if scores and "failure" in scores:
            warnings.append(scores["failure"])
        return {
            "name": self._sequence.name,
            "fps": self._sequence.fps,
            "frames": self._frame_count,
            "size": self._image_size,
            "seconds": self._timeline.end_seconds,
            "cut_seconds": self._cut_seconds,
            "scores": scores,
            "warnings": warnings,
        }

    def _call(self, function: str, argument: Any) -> None:
        # Without a "<", nothing in a string can end the script or open a comment.
        text = json.dumps(argument, separators=(",", ":")).replace("<", "\\u003c")
        self._file.write(f"<script>{function}({text})</script>\n")
