"""A whole sequence's masks as sorted stretches of pixels, so that a few array operations compare them all."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from mots.io.tracks import Row
from mots.limits import MAX_FRAME_PIXELS
from mots.rle import MAX_CHARACTERS_PER_RUN

_BATCH_CHARACTERS = 1 << 16  # keeps the working arrays in the processor's cache


def ranges(starts: np.ndarray, counts: np.ndarray, step: int = 1) -> np.ndarray:
    """`counts[i]` numbers from `starts[i]` on, for every i, end to end."""
    offsets = step * (counts.cumsum() - counts)
    return np.repeat(starts - offsets, counts) + np.arange(0, step * counts.sum(), step)


@dataclass(frozen=True)
class Spans:
    """A position is a pixel's place down the columns, plus MAX_FRAME_PIXELS for each frame before its own."""

    starts: np.ndarray
    ends: np.ndarray
    owners: np.ndarray
    """The row that each span belongs to."""
    corrupt: np.ndarray
    """For each row, whether its string is invalid. Such a row has no spans."""

    @classmethod
    def of(cls, rows: Sequence[Row]) -> Spans:
        if not rows:
            nothing = np.zeros(0, np.int64)
            return cls(nothing, nothing, nothing, np.zeros(0, bool))
        strings = [row.counts.encode(errors="backslashreplace") or b" " for row in rows]
        pixels = np.array([_pixel_count(*row.image_size) for row in rows])
        origins = np.array([row.frame for row in rows]) * MAX_FRAME_PIXELS
        batch_of = np.cumsum(list(map(len, strings))) // _BATCH_CHARACTERS
        cuts = [0, *(np.flatnonzero(np.diff(batch_of)) + 1).tolist(), len(rows)]
        batches = [_parse(strings[a:b], pixels[a:b], origins[a:b]) for a, b in pairwise(cuts)]
        starts, ends, counts, corrupt = map(np.concatenate, zip(*batches, strict=True))
        order = starts.argsort(kind="stable")
        if not (filled := ends > starts).all():
            order = order[filled[order]]
        return cls(starts[order], ends[order], np.repeat(np.arange(len(rows)), counts)[order], corrupt)

    @cached_property
    def areas(self) -> np.ndarray:
        return np.bincount(self.owners, self.ends - self.starts, len(self.corrupt))

    def of_rows(self, chosen: np.ndarray) -> Spans:
        kept = chosen[self.owners]
        return Spans(self.starts[kept], self.ends[kept], self.owners[kept], self.corrupt)

    def overlaps(self) -> list[tuple[int, int]]:
        """Pairs of rows that share a pixel. Every row that shares one is in at least one pair."""
        if (self.starts[1:] >= self.ends[:-1]).all():
            return []
        reach = np.maximum.accumulate(self.ends)
        later = np.flatnonzero(self.starts[1:] < reach[:-1]) + 1
        earlier = reach.searchsorted(reach[later - 1])
        pairs = np.sort([self.owners[earlier], self.owners[later]], axis=0)
        return [divmod(key, len(self.corrupt)) for key in np.unique(pairs[0] * len(self.corrupt) + pairs[1]).tolist()]

    def meet(self, other: Spans, frames_later: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For every two spans that meet once `other` is moved: this row, the other's row, and the pixels shared.

        The spans on this side must not overlap each other.
        """
        starts, ends = other.starts + frames_later * MAX_FRAME_PIXELS, other.ends + frames_later * MAX_FRAME_PIXELS
        first = self.ends.searchsorted(starts, "right")
        counts = self.starts.searchsorted(ends) - first
        mine, theirs = ranges(first, counts), np.repeat(np.arange(len(starts)), counts)
        shared = np.minimum(self.ends[mine], ends[theirs]) - np.maximum(self.starts[mine], starts[theirs])
        return self.owners[mine], other.owners[theirs], shared


def _pixel_count(height: int, width: int) -> int:
    """-1, which no string can cover, for a size outside the limit."""
    return height * width if height > 0 and 0 < height * width <= MAX_FRAME_PIXELS else -1


def _parse(strings: list[bytes], pixels: np.ndarray, origins: np.ndarray) -> tuple[np.ndarray, ...]:
    """`rle.parse` for many strings at once, because NumPy's cost per call would dwarf the work on a single one."""
    codes = np.frombuffer(b"".join(strings), np.uint8) - np.uint8(48)
    last = np.cumsum(list(map(len, strings))) - 1
    corrupt = codes[last] >= 32
    corrupt[last.searchsorted(np.flatnonzero(codes > 63))] = True
    codes[last] &= 31  # a string that is cut short must not run on into the next
    tails = np.flatnonzero(codes < 32)
    runs = ((codes[tails] << 3).view(np.int8) >> 3).astype(np.int64)
    longer = np.flatnonzero(codes[tails - 1] >= 32)
    for place in range(1, MAX_CHARACTERS_PER_RUN):
        runs[longer] = runs[longer] << 5 | codes[tails[longer] - place] & 31
        longer = longer[codes[tails[longer] - place - 1] >= 32]
    corrupt[last.searchsorted(tails[longer])] = True

    stops = tails.searchsorted(last) + 1
    run_counts = np.diff(stops, prepend=0)
    firsts = stops - run_counts
    # A string's first three runs are absolute; each later one is a difference from the run two places before.
    absolute = ranges(firsts, np.minimum(run_counts, 3))
    for parity in (0, 1):
        chain, restarts = runs[parity::2], absolute[absolute % 2 == parity] // 2
        if len(chain):
            chain[restarts[1:]] -= np.add.reduceat(chain, restarts)[:-1]
            chain.cumsum(out=chain)
    corrupt[stops.searchsorted(np.flatnonzero(runs.view(np.uint64) > MAX_FRAME_PIXELS), "right")] = True
    edges = runs.cumsum()
    before = edges[firsts] - runs[firsts]
    corrupt |= edges[stops - 1] - before != pixels

    counts = np.where(corrupt, 0, run_counts // 2)
    filled = ranges(firsts + 1, counts, step=2)
    ends = edges[filled] + np.repeat(origins - before, counts)
    return ends - runs[filled], ends, counts, corrupt
