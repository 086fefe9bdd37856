"""What a person sees of a run: its progress, its summary and its errors."""

import os
import sys
import traceback
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

if TYPE_CHECKING:
    from mots.running.outcomes import Summary


def message_of(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    return str(error)


def print_error(error: Exception, note: str = "", message: str | None = None) -> None:
    if os.environ.get("MOTS_DEBUG"):
        traceback.print_exception(error)
    print(f"Error: {message or message_of(error)}{note}", file=sys.stderr)


@contextmanager
def progress(name: str, total: int | None, done: int = 0) -> Iterator[Callable[[], None]]:
    """A bar on the terminal, if there is one. Yields the function that advances it by a frame."""
    console = Console(stderr=True)
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
    )
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        opening = name if done else f"{name}: preparing the models (slow only the first time)"
        task = bar.add_task(opening, total=total, completed=done)
        yield lambda: bar.update(task, advance=1, description=name)


def print_summary(
    name: str, summary: Summary, seconds: float, stage_seconds: dict[str, float], paths: Iterable[Path]
) -> None:
    classes = Counter(summary.class_of_track.values()).most_common()
    found = f"{summary.mask_count} masks"
    if classes:
        found += f" in {len(summary.class_of_track)} tracks ({', '.join(f'{count} {kind}' for kind, count in classes)})"
    print(f"{name}: {summary.frame_count} frames, {found}")
    if summary.frame_count and seconds:
        print_speed(summary.frame_count, seconds, stage_seconds)
    for label, note in summary.notes.items():
        print(f"  {label}  {note}")
    for path in paths:
        print(f"  wrote  {path}")


def print_speed(frame_count: int, seconds: float, stage_seconds: dict[str, float]) -> None:
    load_seconds = min(stage_seconds.pop("load", 0.0), 0.99 * seconds)  # stages overlap, so theirs may be longer
    loading = f", after {load_seconds:.1f} s of loading models" if load_seconds >= 0.05 else ""
    print(f"  speed  {frame_count / (seconds - load_seconds):.1f} frames/s{loading}")
    if stages := [f"{stage} {1000 * spent / frame_count:.1f}" for stage, spent in stage_seconds.items()]:
        print(f"  ms per frame  {', '.join(stages)}")


def print_totals(total: int, faults: Sequence[str]) -> None:
    print(f"{total - len(faults)} of {total} sources done" + (f", {len(faults)} failed:" if faults else "."))
    for fault in faults:
        print(f"  {fault}")
