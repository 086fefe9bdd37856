"""What a benchmark's server would refuse, or score wrongly, in one sequence's result."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mots.evaluation.benchmarks import Benchmark
from mots.evaluation.datasets import Sequence
from mots.evaluation.table import Table
from mots.io.davis import MAX_PROPOSALS
from mots.io.tracks import IGNORE, Tracks
from mots.masks import Size

CSV_FIELD_LIMIT = 131_072
_STRICT_MOTS_LINE = re.compile(rb"(?:-?\d+ ){5}[^\s\"]+ ?\r?\n?")
_STRICT_BOX_LINE = re.compile(rb"[-+.\deE]+(?:(?:, ?| )[-+.\deE]+)+,?\r?\n?")


@dataclass(frozen=True)
class Expected:
    """What is known of one sequence, from the benchmark or from its download."""

    benchmark: Benchmark
    frame_count: int | None
    sizes: Collection[Size]
    frame_names: Collection[str] = ()

    @classmethod
    def of(cls, benchmark: Benchmark, sequence: Sequence) -> Expected:
        if sequence.video:
            stems = [Path(name).stem for name in sequence.video.file_names]
            return cls(benchmark, len(stems), [sequence.video.image_size], stems)
        if not sequence.source:
            return cls(benchmark, sequence.official_length, benchmark.sizes(sequence.name))
        names = [file.stem for file in getattr(sequence.source, "files", ())]
        size = next(iter(sequence.source)).pixels.shape[:2]
        return cls(benchmark, max(len(names), sequence.official_length or 0) or None, [size], names)


def content_faults(tracks: Tracks, expected: Expected) -> Iterator[str]:
    """`tracks.first_frame` must be the number that the first frame is supposed to have."""
    table, format = Table(tracks), expected.benchmark.format
    yield from table.faults(expected.sizes, disjoint=format not in ("youtube-vis", "mot"))
    yield from table.range_faults(tracks.first_frame, expected.frame_count)
    if not tracks.boxes_only:
        for index in np.flatnonzero((table.spans.areas == 0) & ~table.spans.corrupt):
            advice = "Write null in its place." if format == "youtube-vis" else "Leave it out."
            yield f"{tracks.place(tracks.rows[index])}: empty mask, which counts as a false positive. {advice}"
    for row in tracks.rows:
        if row.class_name == IGNORE:
            yield f"{tracks.place(row)}: wrong class: ignore regions and void belong to ground truth. Leave it out."
        elif tracks.format == format == "mots" and row.class_name != "person":
            yield f"{tracks.place(row)}: wrong class 1 (car): this benchmark has only pedestrians, which are class 2."


def davis_faults(tracks: Tracks, expected: Expected) -> Iterator[str]:
    first_rows = {row.track_id: row for row in reversed(tracks.rows) if row.class_name != IGNORE}
    for track_id in sorted(track_id for track_id in first_rows if track_id > MAX_PROPOSALS):
        yield f"{tracks.place(first_rows[track_id])}: the highest index allowed is {MAX_PROPOSALS}."
    # Without the download, all that is known is that DAVIS numbers its frames from 00000 without gaps.
    names = expected.frame_names or [f"{index:05d}" for index in range(len(tracks.frame_names))]
    for name in sorted(set(names) - set(tracks.frame_names)):
        yield f"{tracks.origin}: missing frame {name}.png. Write one PNG for every frame, named as the frame."


def line_faults(path: Path, boxes: bool) -> Iterator[str]:
    """Lines that we can read and the official readers cannot. The same cause is named once, with its first line."""
    causes: dict[str, list[int]] = {}
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            if not (_STRICT_BOX_LINE if boxes else _STRICT_MOTS_LINE).fullmatch(line):
                causes.setdefault(_cause(line, boxes), []).append(number)
    for cause, numbers in causes.items():
        others = f" (and {len(numbers) - 1} more)" if len(numbers) > 1 else ""
        yield f"{path}, line {numbers[0]}{others}: {cause}, which the official reader refuses. Run `mots convert`."


def _cause(line: bytes, boxes: bool) -> str:
    if not line.strip():
        return "a blank line"
    if line.startswith(b"\xef\xbb\xbf"):
        return "a byte order mark"
    if b"\t" in line:
        return "tabs between the fields"
    return "not numbers between commas" if boxes else "not six plain fields between single spaces"


def long_string_notes(tracks: Tracks) -> Iterator[str]:
    for row in tracks.rows if tracks.numbers_frames_freely else ():
        if len(row.counts) > CSV_FIELD_LIMIT:
            yield (
                f"{tracks.place(row)}: the mask string has {len(row.counts)} characters, and an unpatched TrackEval "
                f"fails above {CSV_FIELD_LIMIT}. Remove the mask's specks."
            )
