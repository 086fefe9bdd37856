"""Stages that overlap in time, with bounded queues between them, so that a video never piles up in memory."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

_MAX_BATCH_FACTOR = 4


def read_ahead[T](items: Iterable[T], depth: int) -> Generator[T]:
    """Yields `items` in order while a thread fetches up to `depth` more. An error surfaces in its place in line."""
    iterator = iter(items)

    def fetch() -> list[T]:
        for item in iterator:
            return [item]
        return []

    pool = ThreadPoolExecutor(1, thread_name_prefix="mots-read-ahead")
    try:
        pending = deque(pool.submit(fetch) for _ in range(depth))
        while fetched := pending.popleft().result():
            pending.append(pool.submit(fetch))
            yield fetched[0]
    finally:
        pool.shutdown(cancel_futures=True)


def map_behind[T, R](
    function: Callable[[T], R], items: Iterable[T], depth: int, failures: type[BaseException] = Exception
) -> Generator[R]:
    """`map`, in order, with `function` in a thread that may fall `depth` items behind the caller's, which makes them.

    If `items` raises one of `failures`, what it gave before that is still yielded. If `function` fails, it is not
    called again.
    """
    iterator = iter(items)
    for first in iterator:  # in this thread, where Ctrl-C can stop the loading of a model
        yield function(first)
        break

    def after(previous: Future[R] | None, item: T) -> R:
        if previous:
            previous.result()
        return function(item)

    pool = ThreadPoolExecutor(1, thread_name_prefix="mots-behind")
    pending: deque[Future[R]] = deque()
    try:
        while True:
            try:
                item = next(iterator)
            except failures as ending:
                while pending:
                    yield pending.popleft().result()
                if isinstance(ending, StopIteration):
                    return
                raise
            pending.append(pool.submit(after, pending[-1] if pending else None, item))
            while pending and (len(pending) > depth or pending[0].done()):
                yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def batches[T](items: Iterable[T], size: int, counts: Callable[[T], bool] = lambda _: True) -> Iterator[list[T]]:
    """Lists with up to `size` items that count. Others go along, up to a limit, but never wait for a batch to begin.

    If `items` fails, what it gave before that is still yielded.
    """
    batch: list[T] = []
    try:
        for item in items:
            batch.append(item)
            if sum(map(counts, batch)) in (0, size) or len(batch) == _MAX_BATCH_FACTOR * size:
                yield batch
                batch = []
    except Exception:
        if batch:
            yield batch
        raise
    if batch:
        yield batch
