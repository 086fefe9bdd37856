"""Does a command's jobs, here or on a cluster. One that fails does not stop the rest, but the exit is then non-zero."""

import errno
from collections.abc import Iterable, Sequence
from contextlib import closing
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from typer import Exit

from mots.cli.scheduling import Ends, Interrupted, Job, in_turn, side_by_side
from mots.errors import MotsError
from mots.io.outputs import check_targets, partial_path

if TYPE_CHECKING:
    from mots.config import Config
    from mots.io.sources import Source
    from mots.running.tasks import Task
    from mots.timing import Stopwatch


def expected_frames(source: Source | None, limit: int | None) -> int | None:
    return min(filter(None, (source.frame_count if source else None, limit)), default=None)


def execute(
    planned: Sequence[Job],
    inputs: Iterable[Path | str],
    overwrite: bool,
    stopwatch: Stopwatch,
    failures: Sequence[MotsError] = (),
    width: int = 1,
) -> None:
    """Runs the jobs, `width` at a time. `failures` are those of the sources that did not even open."""
    check_targets([path for job in planned for path in job.targets], inputs, overwrite)
    _conclude(_here(planned, stopwatch, width), len(planned), failures)


def execute_tasks(
    tasks: Sequence[Task],
    config: Config,
    inputs: Sequence[Path | str],
    failures: Sequence[MotsError] = (),
    *,
    overwrite: bool,
    resume: bool,
    ray_address: str | None,
    show: bool = False,
    how_to_continue: str,
) -> None:
    """Tracks what is not finished yet, if all of it can be done without destroying anything."""
    from mots.pipeline import Pipeline
    from mots.running.tasks import perform

    has_checkpoints = all(task.checkpoint for task in tasks)
    check_targets([path for task in tasks for path in task.formats], inputs, overwrite or has_checkpoints)
    for task in tasks:
        if task.checkpoint and not overwrite:
            task.checkpoint.check(resume)
    check_targets([task.histograms for task in tasks if task.histograms], inputs, overwrite or resume)
    left = []
    for task in tasks:
        if resume and task.checkpoint and task.checkpoint.is_finished():
            print(f"{task.sequence.name}: already tracked with these settings")
        else:
            left.append(task)
    advice = f" {how_to_continue}" if has_checkpoints else ""
    if ray_address is not None and left:
        ends = _on_cluster(ray_address, left, config, resume, advice)
    else:
        pipeline, planned = Pipeline(config=config), []
        for task in left:
            work = partial(perform, task, pipeline, resume=resume, show=show)
            planned.append(Job(task.sequence.name, expected_frames(task.source, task.recipe.limit), task.formats, work))
        detects = not show and not any(task.recipe.saved or task.recipe.prompts for task in left)
        ends = _here(planned, pipeline.runtime.stopwatch, pipeline.side_by_side(len(left)) if detects else 1, advice)
    _conclude(ends, len(tasks), failures, advice)


def _here(planned: Sequence[Job], stopwatch: Stopwatch, width: int, advice: str = "") -> Ends:
    try:
        yield from side_by_side(planned, stopwatch, width) if width > 1 else in_turn(planned, stopwatch)
    except Interrupted as interruption:
        _interrupted(_kept(interruption.targets) + advice)


def _on_cluster(address: str, tasks: Sequence[Task], config: Config, resume: bool, advice: str) -> Ends:
    if find_spec("ray") is None:
        raise MotsError("--ray needs Ray, which is not installed. Run: pip install ray")
    from mots.running.cluster import track_on_cluster

    try:
        with closing(track_on_cluster(address, tasks, config, resume)) as outcomes:
            for task, outcome in outcomes:
                yield task.sequence.name, task.formats, outcome
    except KeyboardInterrupt:
        _interrupted(advice)


def _interrupted(note: str) -> NoReturn:
    from mots.cli import report

    report.print_error(MotsError(f"Interrupted.{note}"))
    raise Exit(130) from None


def _kept(targets: Iterable[Path]) -> str:
    kept = [str(path) for path in map(partial_path, targets) if path.exists()]
    return f" The frames up to there are in {', '.join(kept)}." if kept else ""


def _conclude(ends: Ends, job_count: int, failures: Sequence[MotsError], advice: str = "") -> None:
    from mots.cli import report
    from mots.running.outcomes import SetupError, Summary

    total, faults = job_count + len(failures), [str(failure) for failure in failures]
    for failure in failures:
        report.print_error(failure)
    with closing(ends):
        for name, targets, outcome in ends:
            if isinstance(result := outcome.result, SetupError):
                raise result
            if isinstance(result, Summary):
                report.print_summary(name, result, outcome.seconds, outcome.stage_seconds, targets)
                continue
            message = report.message_of(result)
            faults.append(f"{name}: {message}" if total > 1 and not message.startswith(f"{name}: ") else message)
            is_full = isinstance(result, OSError) and result.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
            # A full disk may have left the files unclosed, but can be put right. A damaged video would only fail again.
            report.print_error(result, advice if is_full else _kept(targets), faults[-1])
    if total > 1:
        report.print_totals(total, faults)
    if faults:
        raise Exit(1)
