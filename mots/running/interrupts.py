"""Keeps Ctrl-C from landing in the middle of a write."""

import signal
import threading
from collections.abc import Iterator

STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


class HeldInterrupts:
    """Within this block, a `KeyboardInterrupt` is put off until `between` fetches an item, or the block ends."""

    def __enter__(self) -> HeldInterrupts:
        self._is_allowed = self._is_pending = False
        is_main = threading.current_thread() is threading.main_thread()  # no other thread is ever interrupted
        self._held = [s for s in STOP_SIGNALS if is_main and signal.getsignal(s) is signal.default_int_handler]
        for number in self._held:
            signal.signal(number, self._receive)
        return self

    def __exit__(self, kind: type | None, *_: object) -> None:
        for number in self._held:
            signal.signal(number, signal.default_int_handler)
        if self._is_pending and kind is None:
            raise KeyboardInterrupt

    def _receive(self, *_: object) -> None:
        self._is_pending = True
        if self._is_allowed:
            self._is_allowed = False  # so that an impatient second one does not cut the closing of files short
            raise KeyboardInterrupt

    def between[T](self, items: Iterator[T]) -> Iterator[T]:
        while True:
            self._is_allowed = True
            try:
                if self._is_pending:
                    raise KeyboardInterrupt
                item = next(items)
            except StopIteration:
                return
            finally:
                self._is_allowed = False
            yield item
