"""Rearranges frames so that TrackEval's HOTA gives the same figures in a fraction of the time.

Its time goes by the number of frames, hardly by their size, and it does not depend on their order. Frames that share
no track, from one sequence or several, can therefore pass as one frame whose IoU matrix is block-diagonal.
"""

from collections.abc import Iterable, Iterator
from functools import reduce
from operator import or_

import numpy as np

from mots.evaluation.comparison import Comparison

_MAX_TRACK_PAIRS = 100_000  # HOTA keeps twenty arrays this large, so sequences are only joined up to here
type Block = tuple[list[int], list[int], np.ndarray]


def packed(comparisons: Iterable[Comparison]) -> Iterator[Comparison]:
    """Comparisons with the same pooled HOTA. Their frames and ids no longer mean anything."""
    group: list[Comparison] = []
    for comparison in comparisons:
        truth_count = sum(len(each.truth_ids) for each in (*group, comparison))
        if group and truth_count * sum(len(each.result_ids) for each in (*group, comparison)) > _MAX_TRACK_PAIRS:
            yield _pack(group)
            group = []
        group.append(comparison)
    if group:
        yield _pack(group)


def _has_ties(ious: np.ndarray) -> bool:
    overlaps = ious[ious > 0].tolist() if ious.size > 1 else []
    return len(set(overlaps)) < len(overlaps)


def _pack(group: list[Comparison]) -> Comparison:
    shared: dict[int, list[Block]] = {}
    alone: list[list[Block]] = []
    truth_count = result_count = 0
    for each in group:
        # Bit i of a track's entry says that the track is in shared frame i already.
        truth_slots, result_slots = [0] * len(each.truth_ids), [0] * len(each.result_ids)
        for truth_tracks, result_tracks, ious in zip(each.truth_tracks, each.result_tracks, each.ious, strict=True):
            down, across = truth_tracks.tolist(), result_tracks.tolist()
            block = ([i + truth_count for i in down], [i + result_count for i in across], ious)
            if _has_ties(ious):  # which of two equal matches wins depends on the rest of the matrix
                alone.append([block])
                continue
            taken = reduce(or_, [truth_slots[i] for i in down] + [result_slots[i] for i in across])
            first_free = ~taken & (taken + 1)
            for i in down:
                truth_slots[i] |= first_free
            for i in across:
                result_slots[i] |= first_free
            shared.setdefault(first_free.bit_length(), []).append(block)
        truth_count, result_count = truth_count + len(each.truth_ids), result_count + len(each.result_ids)
    joined = Comparison([], [], [], [], np.arange(truth_count), np.arange(result_count))
    for number, blocks in enumerate([*shared.values(), *alone]):
        joined.frames.append(number)
        joined.truth_tracks.append(np.array([i for down, _, _ in blocks for i in down], int))
        joined.result_tracks.append(np.array([i for _, across, _ in blocks for i in across], int))
        joined.ious.append(np.zeros((len(joined.truth_tracks[-1]), len(joined.result_tracks[-1]))))
        top = left = 0
        for down, across, ious in blocks:
            joined.ious[-1][top : top + len(down), left : left + len(across)] = ious
            top, left = top + len(down), left + len(across)
    return joined
