"""The child's main loop: it calls its model's methods as the parent asks, for as long as the parent lives."""

import os
import select
import signal
import traceback
from contextlib import suppress
from functools import cache
from importlib import import_module
from typing import IO

from . import wire


def serve(module_name: str) -> None:
    """`module_name` is that of a module with a class `Model`."""
    # The pipes are ours alone. What a framework prints goes where its warnings go.
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    if os.name == "posix" and os.fork() == 0:
        outgoing.close()
        _end_with_parent(incoming)
    model = cache(lambda: import_module(module_name, __package__).Model())
    with suppress(EOFError, BrokenPipeError):
        while True:
            request = wire.receive(incoming)
            try:
                wire.send(outgoing, {"value": getattr(model(), request["method"])(**request["arguments"])})
            except Exception as error:
                name, where = type(error).__name__, traceback.format_exc()
                wire.send(outgoing, {"error": name, "message": str(error), "traceback": where})


def _end_with_parent(incoming: IO[bytes]) -> None:
    """In a process of its own, since a model that is stuck in native code would keep a thread from running."""
    watch = select.poll()
    watch.register(incoming, select.POLLHUP)
    watch.poll()
    os.killpg(0, signal.SIGKILL)  # the parent gave us a process group, which also holds what the framework started
