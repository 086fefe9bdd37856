"""The one pass over the video. It notes all that the later steps need of the images, so that they need none."""

from collections import defaultdict, deque
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from mots.appearance.embedder import Embedder
from mots.errors import MotsError
from mots.masks import Size
from mots.refine.looks import Looks
from mots.refine.motion import course
from mots.refine.search import Plate, Search, Sighting
from mots.refine.settings import FillingSettings, RefineSettings
from mots.refine.store import Store
from mots.structures import Frame

_STEP_SECONDS = 0.07  # frames closer together show nothing new: at 30 fps, every third is looked at
_COURSE_ROWS = 64
_FASTEST_FPS = 1000

Trail = list[Sighting]
"""Where a mask was found again, frame after frame, away from the one that it came from."""


@dataclass(frozen=True)
class Survey:
    times_seconds: np.ndarray
    """Of every frame."""
    looks: Looks | None = None
    trails: dict[int, list[Trail]] = field(default_factory=dict)
    """By the row whose mask was followed."""
    sizes: dict[int, Size] = field(default_factory=dict)
    """The size of the images, by the frame from which it holds."""
    names: dict[int, str] = field(default_factory=dict)
    """Of the frames that are files."""


def blind_survey(store: Store) -> Survey:
    """Without the video, there is only the result's own clock."""
    indices, seconds = list(store.stated_seconds), list(store.stated_seconds.values())
    if indices and indices[0] > 0:
        indices, seconds = [0, *indices], [min(0, seconds[0] - indices[0] / _FASTEST_FPS), *seconds]
    if (np.diff(seconds) <= 0).any():
        raise MotsError("The result's times do not rise from frame to frame. Give its source, which has a clock.")
    return Survey(np.interp(np.arange(store.frame_count), indices, seconds) if indices else np.zeros(0))


def survey(store: Store, frames: Iterable[Frame], fps: float, settings: RefineSettings, embedder: Embedder) -> Survey:
    training = settings.training
    expected_count = len(store.frames) / max(fps * training.sample_seconds, 1)
    looks = Looks(store, embedder, expected_count, training.within_frames)
    carrier, times = _Carrier(store, fps, settings.filling), []
    looked_seconds = sampled_seconds = -np.inf
    before: dict[int, int] = {}
    sizes: dict[int, Size] = {}
    names: dict[int, str] = {}
    for frame in frames:
        times.append(now := frame.time_seconds)
        if frame.name:
            names[frame.index] = frame.name
        if frame.pixels.shape[:2] != next(reversed(sizes.values()), None):
            sizes[frame.index] = frame.pixels.shape[:2]
        rows = store.rows_in(frame.index)
        if rows and (size := store.sizes[frame.index]) != frame.pixels.shape[:2]:
            height, width = frame.pixels.shape[:2]
            raise MotsError(
                f"Frame {frame.index} is {width}x{height}, but its masks are {size[1]}x{size[0]}. "
                "Give the source that they were made from."
            )
        if now - looked_seconds < _STEP_SECONDS:
            continue
        looked_seconds, masks = now, {row: store.mask(row) for row in rows}
        present = dict(zip(store.track_ids[rows].tolist(), rows, strict=True))
        is_due = now - sampled_seconds >= training.sample_seconds - _STEP_SECONDS / 2
        sampled_seconds = now if is_due else sampled_seconds
        looks.add(frame.pixels, masks, [row for track_id, row in present.items() if is_due or track_id not in before])
        if settings.filling.carry_seconds:
            with embedder.runtime.stopwatch.stage("carry"):
                carrier.update(Plate(frame.index, now, frame.pixels, list(masks.values())), before, present)
        before = present
    if (store.frames >= len(times)).any():
        raise MotsError(f"The tracks go on past the source's {len(times)} frames. Give the source they were made from.")
    return Survey(np.array(times), looks if len(looks.rows) else None, dict(carrier.trails), sizes, names)


class _Carrier:
    """Follows the masks of tracks that end onwards, and those of tracks that begin back through the last plates."""

    def __init__(self, store: Store, fps: float, settings: FillingSettings) -> None:
        self._store, self._settings = store, settings
        self._times_seconds = np.arange(store.frame_count) / fps  # the true times of later frames are not known yet
        self._plates: deque[Plate] = deque()
        self._running: list[tuple[int, Plate, Search, Trail]] = []
        self.trails: defaultdict[int, list[Trail]] = defaultdict(list)

    def update(self, plate: Plate, before: dict[int, int], present: dict[int, int]) -> None:
        """`before` and `present` hold each id's row in the last plate and in this one."""
        self._running += [self._start(row, self._plates[-1], -1) for key, row in before.items() if key not in present]
        self._running = [running for running in self._running if self._extend(*running, plate)]
        for row in (row for key, row in present.items() if key not in before and self._plates):
            running = self._start(row, plate, 1)
            all(self._extend(*running, earlier) for earlier in reversed(self._plates))
        self._plates.append(plate)
        while plate.time_seconds - self._plates[0].time_seconds > self._settings.carry_seconds:
            self._plates.popleft()

    def _start(self, row: int, plate: Plate, towards_track: int) -> tuple[int, Plate, Search, Trail]:
        store = self._store
        track = store.tracks[int(store.track_ids[row])]
        rows = track[track.searchsorted(row) :: towards_track][:_COURSE_ROWS]
        velocity = course(store, self._times_seconds, rows).velocity_xy
        return row, plate, Search(plate, store.mask(row), velocity), []

    def _extend(self, row: int, origin: Plate, search: Search, trail: Trail, plate: Plate) -> bool:
        store, s = self._store, self._settings
        if (
            abs(plate.time_seconds - origin.time_seconds) > s.carry_seconds + 1e-6
            or plate.image_size != origin.image_size
            or store.track_ids[row] in store.track_ids[store.rows_in(plate.frame_index)]
        ):
            return False
        sighting = search.step(plate)
        if sighting.similarity < s.min_similarity or sighting.visible_share < s.min_visible_share:
            return False
        if not trail:
            self.trails[row].append(trail)
        trail.append(sighting)
        return True
