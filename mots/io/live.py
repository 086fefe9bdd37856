"""A source that does not wait: it gives its newest frame, at its true time, and reconnects when it is lost."""

import logging
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from itertools import count
from pathlib import Path
from queue import Empty, Queue
from threading import Event, Thread
from time import monotonic

from mots.errors import MotsError
from mots.io.feeds import Feed, Shot
from mots.structures import Frame

FIRST_WAIT_SECONDS = 0.5
LONGEST_WAIT_SECONDS = 30.0
_MAX_CREDIBLE_FPS = 240  # a higher declared rate is the tick of the sender's clock
_STEADY_SECONDS = 10.0  # a connection that lasts this long starts the back-off anew
_CLOCK_JUMP_SECONDS = 10.0
_SMALLEST_STEP_SECONDS = 0.001
_log = logging.getLogger("mots")

type Newest = Queue[tuple[float, Shot] | Exception]


class Clock:
    """Seconds since the first frame: by the sender's stamps, or by arrival where those are absent or start anew."""

    def __init__(self) -> None:
        self._seconds = 0.0
        self._stamp: float | None = None
        self._origin: float | None = None
        """When time 0 would have arrived, going by the promptest frame: the last before a loss may come very late."""

    def reconnect(self) -> None:
        self._stamp = None

    def time_of(self, stamp_seconds: float | None, arrival_seconds: float) -> float:
        if self._origin is None:
            self._origin = arrival_seconds
        else:
            step = waited = arrival_seconds - self._origin - self._seconds
            if stamp_seconds is not None and self._stamp is not None:
                stated = stamp_seconds - self._stamp
                step = stated if 0 < stated < waited + _CLOCK_JUMP_SECONDS else waited
            self._seconds += max(step, _SMALLEST_STEP_SECONDS)
        self._stamp, self._origin = stamp_seconds, min(self._origin, arrival_seconds - self._seconds)
        return self._seconds


class LiveSource:
    """Frames are numbered as they are taken, so a dropped one shows as a longer step in time.

    `feed` is a first connection, which proves the address; `connect` makes each later one.
    """

    is_live = True
    frame_count: int | None = None

    def __init__(
        self, name: str, shown: str, feed: Feed, connect: Callable[[], Feed], fps: float | None, fallback_fps: float
    ) -> None:
        self.name, self.fps = name, feed.fps if 0 < feed.fps <= _MAX_CREDIBLE_FPS else fps or fallback_fps
        self.path: Path | str = shown
        self.dropped_frames = self.reconnections = 0
        self.while_waiting: Callable[[], None] = lambda: None
        """Called now and then while no frame comes, so that a window stays responsive."""
        self._unused, self._connect = [feed], connect

    def __iter__(self) -> Iterator[Frame]:
        newest: Newest = Queue()
        stop = Event()
        # A daemon, since a read from a silent connection cannot be cut short, and must not hold up the exit.
        receiver = Thread(target=self._receive, args=(newest, stop), name="mots-live", daemon=True)
        receiver.start()
        try:
            for index in count():
                seconds, shot = self._take(newest)
                if index == 0:  # the very first frame may have been dropped, and the overlay starts at 0
                    first_seconds = seconds
                yield Frame(index, seconds - first_seconds, shot.rgb())
        finally:
            stop.set()
            receiver.join(timeout=1)

    def _take(self, newest: Newest) -> tuple[float, Shot]:
        while True:
            with suppress(Empty):
                if isinstance(item := newest.get(timeout=0.1), Exception):
                    raise item
                return item
            self.while_waiting()

    def _receive(self, newest: Newest, stop: Event) -> None:
        clock, wait_seconds, is_lost = Clock(), FIRST_WAIT_SECONDS, False
        while not stop.is_set():
            try:
                feed = self._unused.pop() if self._unused else self._connect()
            except MotsError as error:
                news = str(error)
            else:
                if is_lost:
                    self.reconnections += 1
                    _log.warning("Reconnected to %s.", self.path)
                start_seconds = monotonic()
                try:
                    with closing(feed):
                        self._pass_on(feed, clock, newest, stop)
                    news = f"Lost {self.path}."
                except ConnectionError as error:
                    news = f"Lost {self.path} ({error})."
                except Exception as error:
                    newest.put(error)
                    return
                if monotonic() - start_seconds > _STEADY_SECONDS:
                    wait_seconds = FIRST_WAIT_SECONDS
            if not stop.is_set():
                _log.warning("%s Trying again in %g s.", news, wait_seconds)
                stop.wait(wait_seconds)
                wait_seconds, is_lost = min(2 * wait_seconds, LONGEST_WAIT_SECONDS), True

    def _pass_on(self, feed: Feed, clock: Clock, newest: Newest, stop: Event) -> None:
        clock.reconnect()
        origin_seconds = None
        for shot in feed:
            seconds = clock.time_of(shot.stamp_seconds, monotonic())
            if feed.comes_in_bursts:
                # After a stall the pace starts anew, or every later burst would be late and dropped.
                origin_seconds = max(monotonic() - seconds, origin_seconds or -seconds)
                stop.wait(origin_seconds + seconds - monotonic())
            if stop.is_set():
                return
            with suppress(Empty):
                newest.get_nowait()
                self.dropped_frames += 1
            newest.put((seconds, shot))
