"""Where a run's time went."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from threading import get_ident
from time import perf_counter


class Stopwatch:
    """Adds up wall time by stage. Time in a nested stage counts for that stage alone.

    Stages in different threads overlap, so together they may exceed the run's time.
    """

    def __init__(self) -> None:
        self.seconds: defaultdict[str, float] = defaultdict(float)
        self._open: dict[int, list[str]] = {}

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        nested = self._open.setdefault(get_ident(), [])
        nested.append(name)
        start = perf_counter()
        try:
            yield
        finally:
            elapsed = perf_counter() - start
            self.seconds[nested.pop()] += elapsed
            if nested:
                self.seconds[nested[-1]] -= elapsed
            else:
                del self._open[get_ident()]
