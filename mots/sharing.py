"""Runs several videos' jobs side by side, and joins their calls of the models into one batch.

Each job has a thread, and stops at each such call. The models run in the caller's thread once all have stopped, so
what a batch holds never depends on timing.
"""

import threading
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from queue import SimpleQueue
from typing import Any


@dataclass(frozen=True)
class _Call:
    model: Callable[..., Any]
    rank: int
    columns: tuple[list[Any], ...]


@dataclass(frozen=True)
class _Result:
    value: Any = None
    error: BaseException | None = None

    @classmethod
    def of(cls, work: Callable[..., Any], *arguments: Any, caught: type[BaseException] = Exception) -> _Result:
        try:
            return cls(work(*arguments))
        except caught as error:
            return cls(error=error)

    def get(self) -> Any:
        if self.error:
            raise self.error
        return self.value


class _Lane(threading.Thread):
    def __init__(self, position: int, work: Callable[[], Any], width: int) -> None:
        super().__init__(name="mots-video")
        self.position, self._work, self.width = position, work, width
        self.events: SimpleQueue[_Call | _Result] = SimpleQueue()
        self.replies: SimpleQueue[_Result] = SimpleQueue()
        self.is_stopping = False

    def run(self) -> None:
        self.events.put(_Result.of(self._work, caught=BaseException))


def _lane() -> _Lane | None:
    return thread if isinstance(thread := threading.current_thread(), _Lane) else None


def video_count() -> int:
    """How many jobs, the calling one included, may share a batch."""
    return lane.width if (lane := _lane()) else 1


def heed_stop() -> None:
    """For a job to call often. Only the main thread hears Ctrl-C, and this passes it on."""
    if (lane := _lane()) and lane.is_stopping:
        raise KeyboardInterrupt


def shareable[T](model: Callable[..., T], rank: int) -> Callable[..., T]:
    """`model` is stateless, and takes and returns lists with an item for each image. `rank` is its turn in a batch."""

    def call(*columns: list[Any]) -> T:
        if not (lane := _lane()):
            return model(*columns)
        heed_stop()
        lane.events.put(_Call(model, rank, columns))
        return lane.replies.get().get()

    return call


def in_lockstep[T](works: Sequence[Callable[[], T]], width: int) -> Generator[tuple[int, T]]:
    """Does `width` at a time, and yields each one's position and result as it ends. Closing it stops them all."""
    waiting = (_Lane(position, work, width) for position, work in enumerate(works))
    calls: dict[_Lane, _Call | None] = {}
    try:
        while True:
            for lane in islice(waiting, width - len(calls)):
                calls[lane] = None
                lane.start()
            if busy := next((lane for lane, call in calls.items() if call is None), None):
                if isinstance(event := busy.events.get(), _Call):
                    calls[busy] = event
                else:
                    del calls[busy]
                    yield busy.position, event.get()
                continue
            if not calls:
                return
            # The last model first: a job that skipped it waits for the others, and they all begin a batch together.
            rank = max(call.rank for call in calls.values() if call)
            served = {lane: call for lane, call in calls.items() if call and call.rank == rank}
            for lane, reply in zip(served, _answers(list(served.values())), strict=True):
                calls[lane] = None
                lane.replies.put(reply)
    finally:
        for lane in calls:
            lane.is_stopping = True
            lane.replies.put(_Result(error=KeyboardInterrupt()))
        for lane in filter(_Lane.is_alive, calls):
            lane.join()


def _answers(calls: list[_Call]) -> list[_Result]:
    if len(calls) > 1:
        joined = [list(chain(*parts)) for parts in zip(*(call.columns for call in calls), strict=True)]
        with suppress(Exception):
            if isinstance(found := calls[0].model(*joined), list | tuple) and len(found) == len(joined[0]):
                items = iter(found)
                return [_Result(list(islice(items, len(call.columns[0])))) for call in calls]
    # After a failure each is tried alone, so that one bad video does not end the others.
    return [_Result.of(call.model, *call.columns) for call in calls]
