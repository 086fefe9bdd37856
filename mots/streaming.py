"""Bounded read-ahead, so that decoding overlaps inference without the video piling up in memory."""

from collections import deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")


def read_ahead(items: Iterable[T], depth: int) -> Generator[T, None, None]:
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


def batches(items: Iterable[T], size: int) -> Iterator[list[T]]:
    """Lists of up to `size` items. If `items` fails, what it gave before that is still yielded."""
    batch: list[T] = []
    try:
        for item in items:
            batch.append(item)
            if len(batch) == size:
                yield batch
                batch = []
    except Exception:
        if batch:
            yield batch
        raise
    if batch:
        yield batch
