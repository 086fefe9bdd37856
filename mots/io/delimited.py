"""Rows of numbers in a text file, as programs, spreadsheets and people write them."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import Path

from mots.errors import MotsError
from mots.io.tracks import MAX_PROBLEMS, Row
from mots.limits import MAX_FRAME_INDEX

_MAX_NUMBER = 2**53
_PLAIN_NUMBERS = "Write numbers with a decimal point and no thousands separator."
_SEPARATOR = re.compile(r'["\s]*+[^\s,;|"]*+["\s]*+([,;|]?)')
# A spreadsheet's #DIV/0! or #N/A is a broken row, not a comment.
_NO_DATA = re.compile(r'\s*(?:#(?![A-Z/0]+[!?]|N/A)|```)|[\s,;|"\x1a]*$')
_MAX_TITLE_LINES = 20


def lines(path: Path, max_fields: int | None = None) -> Iterator[tuple[int, list[str]]]:
    """Each line's number and fields, without blank rows, comments, and titles above the data.

    A semicolon can be a separator and a character of a mask string, so `max_fields` says where to stop splitting.
    """
    titles: list[int] | None = []
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for number, line in enumerate(file, 1):
            if not line[0].isdigit() and _NO_DATA.match(line):
                continue
            if titles is not None and _is_title(line):
                titles.append(number)
                if len(titles) > _MAX_TITLE_LINES:
                    break
                continue
            titles = None
            if '"' in line and any("," in quoted for quoted in line.split('"')[1::2]):
                raise MotsError(f"{path}, line {number}: a quoted value holds a comma. {_PLAIN_NUMBERS}")
            yield number, _split(line.replace('"', ""), max_fields)
    if titles:
        raise MotsError(
            f"{path}, line {titles[0]}: not a row of numbers, and none follows. "
            "Give MOTS or MOTChallenge text, saved as UTF-8."
        )


def _is_title(line: str) -> bool:
    """A row with one bad value must not pass for a title, nor "2024 results" for a row."""
    numeric = [is_number(word) for word in re.findall(r'[^\s,;|"]+', line[:200])[:6]]
    return sum(numeric) < 4 and not all(numeric[:2])


def _split(line: str, max_fields: int | None) -> list[str]:
    start = _SEPARATOR.match(line)
    if not start or not (separator := start[1]):
        return line.split()
    fields = line.rstrip(",| \t\n").split(separator, max_fields - 1 if max_fields and separator == ";" else -1)
    return [field.strip() for field in (fields[:-1] if fields[-1] == "" else fields)]


def is_number(text: str) -> bool:
    try:
        real(text, "")
    except MotsError:
        return False
    return True


def real(text: str, name: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = float("nan")
    if not abs(value) <= _MAX_NUMBER:
        raise MotsError(f"The {name} must be a number, got {text[:30]!r}. {_PLAIN_NUMBERS}")
    return value


@lru_cache(maxsize=4096)  # the same few ids, classes and sizes fill line after line
def whole(text: str, name: str) -> int:
    if text.isdecimal() and len(text) < 16:
        return int(text)
    if not (value := real(text, name)).is_integer():
        raise MotsError(f"The {name} must be a whole number without separators, got {text[:30]!r}.")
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
