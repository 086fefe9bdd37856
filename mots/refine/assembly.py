"""Turns the refined tracks back into frames of masks."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count

import numpy as np

from mots.refine.dropping import is_flicker
from mots.refine.filling import Fill, filled_mask, fills_of
from mots.refine.mending import Mend, mended_mask, mends_of
from mots.refine.settings import FillingSettings
from mots.refine.store import Store
from mots.refine.survey import Survey
from mots.structures import FrameResult, TrackedObject

_DROPPED = -1


def assemble(
    store: Store, survey: Survey, tracks: Sequence[np.ndarray], settings: FillingSettings
) -> Iterator[FrameResult]:
    """Every frame in turn, decoding only its own masks."""
    times = survey.times_seconds
    tracks = [rows for rows in tracks if not is_flicker(rows, store, survey, settings)]
    ids, classes = _ids(store, tracks), [store.class_of(rows) for rows in tracks]
    track_of = np.full(len(store.frames), _DROPPED)
    fills: defaultdict[int, list[Fill]] = defaultdict(list)
    mends: dict[int, Mend] = {}
    for track, rows in enumerate(tracks):
        track_of[rows] = track
        mends.update((mend.row, mend) for mend in mends_of(rows, store, times, settings))
        for fill in fills_of(rows, store, survey, settings):
            fills[fill.frame_index].append(fill)
    size, sizes = None, survey.sizes or store.sizes
    for index, seconds in enumerate(times.tolist()):
        size = sizes.get(index, size)
        masks = {row: store.mask(row) for row in store.rows_in(index) if track_of[row] != _DROPPED}
        for row in sorted(mends.keys() & masks.keys()):
            masks[row] = mended_mask(mends.pop(row), store, [mask for other, mask in masks.items() if other != row])
        # What reaches lower in the frame is nearer, and so has the first claim on free pixels.
        for fill in sorted(fills.pop(index, []), key=lambda fill: -fill.box_xyxy[3]):
            mask = filled_mask(fill, store, list(masks.values()), settings)
            if mask and mask.image_size == size:
                masks[fill.row] = mask
        objects = []
        for row, mask in masks.items():
            track, propagated = track_of[row], bool(store.propagated[row] or store.frames[row] != index)
            objects.append(TrackedObject(ids[track], classes[track], float(store.scores[row]), mask, propagated))
        yield FrameResult(index, seconds, size, sorted(objects, key=lambda tracked: tracked.track_id))


def _ids(store: Store, tracks: Sequence[np.ndarray]) -> list[int]:
    """Each given id goes to the track that holds most of its masks, so that an untouched track keeps its id."""
    claims = [
        (-int(held), track, int(given))
        for track, rows in enumerate(tracks)
        for given, held in zip(*np.unique(store.track_ids[rows], return_counts=True), strict=True)
    ]
    ids: dict[int, int] = {}
    used = set()
    for _, track, given in sorted(claims):
        if track not in ids and given not in used:
            ids[track] = given
            used.add(given)
    fresh = count(max(store.tracks, default=0) + 1)
    return [ids[track] if track in ids else next(fresh) for track in range(len(tracks))]
