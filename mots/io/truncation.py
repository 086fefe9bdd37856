"""Tells a file that was cut short from the sizes in its own structure.

FFmpeg takes a cut between two packets for the end, and a stated duration or frame count is too often wrong to go by.
"""

from pathlib import Path
from typing import BinaryIO


def is_cut_short(path: Path, format_name: str) -> bool:
    """False also where it cannot be told, as for MPEG-TS."""
    stated_end = {"mov": _mp4_end, "matroska": _matroska_end, "avi": _avi_end}.get(format_name.partition(",")[0])
    with path.open("rb") as file:
        return stated_end is not None and stated_end(file) > path.stat().st_size


def _mp4_end(file: BinaryIO) -> int:
    """Where the last box with pictures ends. What some phones append after it is no box at all."""
    start = end = 0
    while len(head := file.read(16)) >= 8:
        size = int.from_bytes(head[:4])
        size = int.from_bytes(head[8:]) if size == 1 else size
        if not 8 <= size < 2**48:
            break
        start += size
        end = start if head[4:8] in (b"mdat", b"moof") else end
        file.seek(start)
    return end


def _matroska_end(file: BinaryIO) -> int:
    end = 0
    for _element in ("header", "segment"):
        file.seek(end + 4)
        head = file.read(8).ljust(8, b"\0")
        length = 9 - head[0].bit_length()  # the leading zeros of a size tell its length
        unknown = (1 << 7 * length) - 1  # as a recorder writes it, which cannot go back to fill it in
        if length > 8 or (size := int.from_bytes(head[:length]) & unknown) == unknown:
            return 0
        end += 4 + length + size
    return end


def _avi_end(file: BinaryIO) -> int:
    end = 0
    while (head := file.read(8)).startswith(b"RIFF"):  # one for each gigabyte
        if (size := int.from_bytes(head[4:], "little")) == 0xFFFFFFFF:
            return 0
        end = file.seek(end + 8 + size)
    return end
