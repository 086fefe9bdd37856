"""Does a command's jobs in this process, in turn or side by side, and shows their progress."""

from collections.abc import Callable, Collection, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mots.running.outcomes import Outcome, Summary
    from mots.timing import Stopwatch

type Ends = Generator[tuple[str, Collection[Path], Outcome]]
"""Each job's name, targets and outcome."""


@dataclass(frozen=True)
class Job:
    name: str
    frame_count: int | None
    targets: Collection[Path]
    work: Callable[[Callable[[], None]], Summary]
    """Does the job, calling its argument after each frame."""


class Interrupted(KeyboardInterrupt):
    def __init__(self, begun: Sequence[Job]) -> None:
        self.targets = [path for job in begun for path in job.targets]


def in_turn(planned: Sequence[Job], stopwatch: Stopwatch) -> Ends:
    from mots.cli import report
    from mots.running.outcomes import attempt

    for job in planned:
        try:
            with report.progress(job.name, job.frame_count) as advance:
                outcome = attempt(partial(job.work, advance), stopwatch)
        except KeyboardInterrupt:
            raise Interrupted([job]) from None
        yield job.name, job.targets, outcome


def side_by_side(planned: Sequence[Job], stopwatch: Stopwatch, width: int) -> Ends:
    """The jobs share their time, so there is one bar and one speed for them all."""
    from mots import sharing
    from mots.cli import report
    from mots.running.outcomes import Outcome, attempt
    from mots.timing import Stopwatch

    counts, frames_done, running = [job.frame_count for job in planned], [0] * len(planned), {}
    total = sum(filter(None, counts)) if all(counts) else None
    start, advances = perf_counter(), [lambda: None]

    def work(position: int) -> Outcome:
        def on_frame() -> None:
            sharing.heed_stop()
            frames_done[position] += 1
            advances[0]()

        running[position] = planned[position]
        return Outcome(attempt(partial(planned[position].work, on_frame), Stopwatch()).result)

    stopwatch.seconds.clear()
    try:
        with closing(sharing.in_lockstep([partial(work, i) for i in range(len(planned))], width)) as ends:
            for _ in planned:
                # The bar is down while a summary is printed, which would otherwise be diverted to the terminal.
                with report.progress(f"{len(planned)} videos", total, sum(frames_done)) as advances[0]:
                    position, outcome = next(ends)
                job = running.pop(position)
                yield job.name, job.targets, outcome
    except KeyboardInterrupt:
        raise Interrupted(list(running.values())) from None
    if sum(frames_done):
        print(f"Together, {width} at a time:")
        report.print_speed(sum(frames_done), perf_counter() - start, {"load": stopwatch.seconds["load"]})
