"""The one exception that users are meant to see."""

from collections.abc import Iterable
from difflib import get_close_matches


class MotsError(ValueError):
    """Bad input or a missing resource. The message is one line: the cause, then what to do."""


def unknown(kind: str, name: str, choices: Iterable[str]) -> MotsError:
    """An error for a name that is not among `choices`, suggesting the nearest one."""
    known = sorted(choices)
    close = get_close_matches(name.lower(), known, n=1, cutoff=0.7)
    advice = f"Did you mean '{close[0]}'?" if close else f"Choose from: {', '.join(known)}."
    return MotsError(f"Unknown {kind} '{name}'. {advice}")


def first_line(error: BaseException) -> str:
    """Another library's error, cut down to fit inside one of our messages."""
    return next(iter(str(error).strip().splitlines()), type(error).__name__)
