"""Goes on with half the batch when a GPU runs out of memory."""

import sys
from collections.abc import Callable

from mots.errors import MotsError


class Halving:
    """Remembers what fitted, so that later batches do not fail first."""

    def __init__(self) -> None:
        self._most = sys.maxsize

    def __call__[T](self, count: int, run: Callable[[slice], T]) -> list[T]:
        """Calls `run` with consecutive parts of `count` items: all of them at once, if that fits."""
        results: list[T] = []
        done = 0
        while done < count or not results:
            size = min(self._most, count - done)
            try:
                results.append(run(slice(done, done + size)))
                done += size
            except RuntimeError as error:
                # By name, since it may come from a child process. MPS has no type of error for this.
                if type(error).__name__ != "OutOfMemoryError" and "MPS backend out of memory" not in str(error):
                    raise
                if size <= 1:
                    raise MotsError(
                        "The GPU has no memory left for one frame. Free some, or use --device cpu."
                    ) from None
                self._most = size // 2
        return results
