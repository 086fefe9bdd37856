"""Rows of numbers in a text file, as programs, spreadsheets and people write them."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

from mots.errors import MotsError
from mots.io.tracks import MAX_PROBLEMS, Row
from mots.limits import MAX_FRAME_INDEX

MAX_TRACK_ID = 2**53
_FIRST_FIELD = re.compile(r'["\s]*[-+]?\d[-+.\deE]*+["\s]*+([,;|]?)')
_NO_DATA = re.compile(r'\s*#|[\s,;|"\x1a]*$')
_MAX_TITLE_LINES = 20


def lines(path: Path, max_fields: int | None = None) -> Iterator[tuple[int, list[str]]]:
    """Each line's number and fields, without blank rows, comments, and titles above the data.

    A semicolon can be a separator and a character of a mask string, so `max_fields` says where to stop splitting.
    """
    titles: list[tuple[int, list[str]]] | None = []
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for number, line in enumerate(file, 1):
            start = _FIRST_FIELD.match(line)
            if not start and _NO_DATA.match(line):
                continue
            fields = _split(line, start[1] if start else "", max_fields)
            if titles is not None and len(titles) < _MAX_TITLE_LINES and not (start and _opens_data(fields)):
                titles.append((number, fields))
                continue
            if titles and len(titles) == _MAX_TITLE_LINES:
                break
            titles = None
            yield number, fields
    if titles:
        raise MotsError(
            f"{path}, line {titles[0][0]}: not a row of numbers, and none follows. "
            "Give MOTS or MOTChallenge text, saved as UTF-8."
        )


def _opens_data(fields: list[str]) -> bool:
    """A title can start with a number too, as in "2024 results"."""
    return len(fields) > 1 and is_number(fields[1])


def _split(line: str, separator: str, max_fields: int | None) -> list[str]:
    line = line.replace('"', "")
    if not separator:
        return line.split()
    fields = [
        field.strip() for field in line.split(separator, max_fields - 1 if max_fields and separator == ";" else -1)
    ]
    while not fields[-1]:
        fields.pop()
    return fields


def is_number(text: str) -> bool:
    try:
        real(text, "")
    except MotsError:
        return False
    return True


def real(text: str, name: str) -> float:
    try:
        value = float(text.replace(",", "."))  # a comma that survived the splitting is a decimal one
    except ValueError:
        value = float("nan")
    if not abs(value) <= MAX_TRACK_ID:
        raise MotsError(f"The {name} must be a number, got '{text[:30]}'.")
    return value


def whole(text: str, name: str) -> int:
    if text.isdecimal() and len(text) < 16:
        return int(text)
    # A comma would be a thousands separator here, and 1,000 must not pass for 1.
    if "," in text or not (value := real(text, name)).is_integer():
        raise MotsError(f"The {name} must be a whole number without separators, got '{text[:30]}'.")
    return int(value)


def frame_number(text: str) -> int:
    if not 0 <= (number := whole(text, "frame")) <= MAX_FRAME_INDEX:
        raise MotsError(f"Frame {number} is outside the limit of 0 to {MAX_FRAME_INDEX}.")
    return number


def read_rows(
    path: Path, convert: Callable[[list[str]], Row], max_fields: int | None = None
) -> tuple[list[Row], list[str]]:
    """The rows that `convert` accepts, and a message for each line that it refuses."""
    rows, problems = [], []
    for number, fields in lines(path, max_fields):
        try:
            rows.append(convert(fields))
        except MotsError as error:
            problems.append(f"{path}, line {number}: {error}")
            if len(problems) == MAX_PROBLEMS:
                problems.append(f"{path}: stopped reading after {MAX_PROBLEMS} faulty lines.")
                break
    return rows, problems
