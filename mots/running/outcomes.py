"""How one sequence's work ended, in a form that can come back from another machine."""

from collections.abc import Callable
from dataclasses import dataclass, field
from time import perf_counter

from mots.errors import MotsError, first_line
from mots.timing import Stopwatch


class SetupError(MotsError):
    """The fault is not in the sequence, so there is no use in going on to the next."""


@dataclass
class Summary:
    frame_count: int = 0
    mask_count: int = 0
    class_of_track: dict[int, str] = field(default_factory=dict)
    notes: dict[str, str] = field(default_factory=dict)
    """Further lines for the reader, by their labels."""


@dataclass(frozen=True)
class Outcome:
    result: Summary | MotsError | OSError
    seconds: float = 0.0
    stage_seconds: dict[str, float] = field(default_factory=dict)


def attempt(work: Callable[[], Summary], stopwatch: Stopwatch) -> Outcome:
    """Whatever one sequence raises, short of an interruption, must not stop the others."""
    stopwatch.seconds.clear()
    start = perf_counter()
    try:
        return Outcome(work(), perf_counter() - start, dict(stopwatch.seconds))
    except (MotsError, OSError) as error:
        return Outcome(error)
    except Exception as error:
        unexpected = MotsError(f"{type(error).__name__}: {first_line(error)} (MOTS_DEBUG=1 shows where).")
        unexpected.__cause__ = error
        return Outcome(unexpected)
