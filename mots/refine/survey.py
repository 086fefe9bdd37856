"""The one pass over the video. It notes all that the later steps need of the images, so that they need none."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from mots.appearance.embedder import Embedder
from mots.errors import MotsError
from mots.masks import Size
from mots.refine.looks import Looks
from mots.refine.motion import course
from mots.refine.search import Plate, Search, Sighting
from mots.refine.settings import FillingSettings, RefineSettings
from mots.refine.store import Store
from mots.runtime.threads import one_blas_thread
from mots.structures import Frame

_STEP_SECONDS = 0.07  # frames closer together show nothing new: at 30 fps, every third is looked at
_COURSE_ROWS = 64
_FASTEST_FPS = 1000


@dataclass(frozen=True)
class Survey:
    times_seconds: np.ndarray
    """Of every frame."""
    looks: Looks | None = None
    trails: dict[int, list[Sighting]] = field(default_factory=dict)
    """Where the mask of a row was found in earlier frames, from the latest to the earliest."""
    sizes: dict[int, Size] = field(default_factory=dict)
    """The size of the images, by the frame from which it holds."""
    names: dict[int, str] = field(default_factory=dict)
    """Of the frames that are files."""

    @cached_property
    def durations_seconds(self) -> np.ndarray:
        return np.gradient(self.times_seconds) if len(self.times_seconds) > 1 else np.zeros(len(self.times_seconds))


def blind_survey(store: Store) -> Survey:
    """Without the video, there is only the result's own clock."""
    indices, seconds = list(store.stated_seconds), list(store.stated_seconds.values())
    if indices and indices[0] > 0:
        indices, seconds = [0, *indices], [min(0, seconds[0] - indices[0] / _FASTEST_FPS), *seconds]
    if (np.diff(seconds) <= 0).any():
        raise MotsError("The result's times do not rise from frame to frame. Give its source, which has a clock.")
    return Survey(np.interp(np.arange(store.frame_count), indices, seconds) if indices else np.zeros(0))


@one_blas_thread()
def survey(
    store: Store,
    frames: Iterable[Frame],
    fps: float,
    settings: RefineSettings,
    embedder: Embedder,
    on_frame: Callable[[], None] = lambda: None,
) -> Survey:
    training = settings.training
    expected_count = len(store.frames) / max(fps * training.sample_seconds, 1)
    looks = Looks(store, embedder, expected_count, training.within_frames)
    carrier, times = _Carrier(store, fps, settings.filling), []
    looked_seconds = sampled_seconds = -np.inf
    earlier_ids: set[int] = set()
    sizes: dict[int, Size] = {}
    names: dict[int, str] = {}
    for frame in frames:
        times.append(now := frame.time_seconds)
        on_frame()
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
        new_rows = [row for row in rows if store.track_ids[row] not in earlier_ids]
        is_due = now - sampled_seconds >= training.sample_seconds - _STEP_SECONDS / 2
        sampled_seconds = now if is_due else sampled_seconds
        looks.add(frame.pixels, masks, list(rows) if is_due else new_rows)
        if settings.filling.carry_seconds:
            with embedder.runtime.stopwatch.stage("carry"):
                carrier.update(Plate(frame.index, now, frame.pixels, list(masks.values())), new_rows)
        earlier_ids = set(store.track_ids[rows].tolist())
    if (store.frames >= len(times)).any():
        raise MotsError(f"The tracks go on past the source's {len(times)} frames. Give the source they were made from.")
    return Survey(np.array(times), looks if len(looks.rows) else None, carrier.trails, sizes, names)


class _Carrier:
    """Follows the mask of each track that begins, or begins again, back through the last plates."""

    def __init__(self, store: Store, fps: float, settings: FillingSettings) -> None:
        self._store, self._settings = store, settings
        self._times_seconds = np.arange(store.frame_count) / fps  # the true times of later frames are not known yet
        self._plates: deque[Plate] = deque()
        self.trails: dict[int, list[Sighting]] = {}

    def update(self, plate: Plate, new_rows: list[int]) -> None:
        while self._plates and plate.time_seconds - self._plates[0].time_seconds > self._settings.carry_seconds + 1e-6:
            self._plates.popleft()
        for row in new_rows if self._plates else ():
            if trail := list(self._trail(row, plate)):
                self.trails[row] = trail
        self._plates.append(plate)

    def _trail(self, row: int, origin: Plate) -> Iterator[Sighting]:
        store, track_id = self._store, int(self._store.track_ids[row])
        onwards = store.tracks[track_id][store.tracks[track_id].searchsorted(row) :][:_COURSE_ROWS]
        search = Search(origin, store.mask(row), course(store, self._times_seconds, onwards).velocity_xy)
        for plate in reversed(self._plates):
            if plate.image_size != origin.image_size or track_id in store.track_ids[store.rows_in(plate.frame_index)]:
                return
            found = search.step(plate)
            if (
                found.similarity < self._settings.min_similarity
                or found.visible_share < self._settings.min_visible_share
            ):
                return
            yield found
