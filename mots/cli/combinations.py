"""Refuses options that make no sense together, or for the sources given. `used` holds their names."""

from collections.abc import Container, Sequence, Set
from pathlib import Path
from typing import TYPE_CHECKING

from mots.errors import MotsError

if TYPE_CHECKING:
    from mots.io.sources import Source

_CLASHES = {
    ("--detections", "--detector"): "--detections replaces the detector. "
    "To fuse the two, name the file as --detector saved:FILE.",
    ("--prompt", "--detections"): "--prompt follows what it marks, and uses no detections. Leave out one of the two.",
    ("--prompt", "--detector"): "--prompt follows what it marks, and uses no detector. Leave out one of the two.",
    ("--show", "--ray"): "--show cannot show what other machines track. Leave out one of the two.",
}
_NEED_AN_END = ("--refine", "--detections", "--truth", "mots detect", "mots render", "mots refine")


def _first(used: Set[str], *names: str) -> str | None:
    return next((name for name in names if name in used), None)


def check_options(used: Set[str], has_source: bool) -> None:
    for pair, message in _CLASHES.items():
        if used >= set(pair):
            raise MotsError(message)
    if not has_source and (name := _first(used, "--prompt", "--show")):
        raise MotsError(f"{name} needs the frames. Give the SOURCE too.")
    if not has_source and "--detections" not in used:
        raise MotsError("Nothing to track. Give a video or a folder of frames, as in: mots run video.mp4")


def check_truth(truth: Path | None, format_names: Container[str]) -> None:
    if truth and "html" not in format_names:
        raise MotsError("--truth adds scores to the html report, but none is written. Ask for one, or use `mots eval`.")


def check_sources(used: Set[str], sources: Sequence[Source], given_count: int) -> None:
    """`given_count` includes the sources that did not open."""
    if given_count > 1 and (name := _first(used, "--detections", "--prompt", "--truth")):
        raise MotsError(f"{name} is for one sequence, but several sources were given. Run them one at a time.")
    for source in sources:
        if source.is_live and (name := _first(used, *_NEED_AN_END)):
            raise MotsError(f"{name} needs a whole video, but {source.path} is live. Record it first.")
        if source.is_live and given_count > 1:
            raise MotsError(f"{source.path} is live and never ends, so it needs a command of its own.")
        if not isinstance(source.path, Path) and (name := _first(used, "--resume", "--ray")):
            raise MotsError(f"{name} works on files and folders only, not on {source.path}. Leave it out.")
