"""Starts a model in another Python, calls it, and sees to it that the process neither hangs nor lingers."""

import math
import os
import shutil
import signal
import subprocess
import sys
import weakref
from concurrent.futures import Future, wait
from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import Any

from mots.errors import MotsError
from mots_detectors import child
from mots_detectors.child import wire

# The package is loaded by its path. With its folder on `sys.path`, our libraries would hide the environment's own.
_START = """
import importlib.util, sys
if sys.version_info < (3, 10):
    sys.exit("The framework's environment needs Python 3.10 or later.")
sys.path[:] = filter(None, sys.path)
spec = importlib.util.spec_from_file_location("mots_child", sys.argv[1])
sys.modules[spec.name] = importlib.util.module_from_spec(spec)
importlib.import_module("mots_child.serving").serve(sys.argv[2])
"""
_TICK_SECONDS = 0.2


class ChildError(RuntimeError):
    """What a model raised. Each is of a subclass with the name that it had in the child."""


def find_python(name: str | None) -> str:
    """An interpreter, given its path, its environment's folder or its name on the PATH. Ours, for None."""
    if name is None:
        return sys.executable
    place = Path(name).expanduser()
    inside = [place / folder / "python" for folder in ("bin", "Scripts", "")] if place.is_dir() else []
    if not (found := next(filter(None, map(shutil.which, [*map(str, inside), str(place), name])), None)):
        raise MotsError(
            f"There is no Python at {name}. Set `python` to an environment's folder, or to its interpreter."
        )
    return str(Path(found).absolute())  # not resolved: a virtual environment's interpreter is a link out of it


class ChildProcess:
    """Serves a module's class `Model`, to one thread at a time. A name such as ".mmdet" lies in the package `child`."""

    def __init__(self, python: str, module_name: str) -> None:
        self._python = python
        command = [python, "-c", _START, child.__file__, module_name]
        # In a group of its own it does not hear the terminal's Ctrl-C, and can be ended with all that it started.
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, process_group=0)
        self.stop = weakref.finalize(self, _kill, self._process)
        """Also called when this object is dropped, and at exit. If we are killed, the child ends by itself."""

    @property
    def is_alive(self) -> bool:
        return self.stop.alive

    def call(self, method: str, timeout_seconds: float, **arguments: Any) -> Any:
        try:
            reply = self._reply_to({"method": method, "arguments": arguments}, timeout_seconds)
        except BaseException:  # after Ctrl-C too, the next reply would be the one to this call
            self.stop()
            raise
        if "error" in reply:
            error = type(reply["error"], (ChildError,), {})(reply["message"])
            error.add_note(f"In {self._python}:\n{reply['traceback']}")
            raise error
        return reply["value"]

    def _reply_to(self, request: dict[str, Any], timeout_seconds: float) -> dict[str, Any]:
        reply: Future[dict[str, Any]] = Future()
        Thread(target=_exchange, args=(self._process, request, reply), name="mots-child", daemon=True).start()
        # Counted in ticks, so that time for which this process was suspended is not held against the child.
        for _ in range(math.ceil(timeout_seconds / _TICK_SECONDS)):
            if wait([reply], _TICK_SECONDS).done and not isinstance(reply.exception(), EOFError | OSError):
                return reply.result()
            with suppress(subprocess.TimeoutExpired):
                status = self._process.wait(_TICK_SECONDS if reply.done() else 0)
                raise MotsError(f"Its process, {self._python}, {_ending(status)}.")
        raise MotsError(
            f"Its process, {self._python}, gave no answer for {timeout_seconds:g} s and was stopped. "
            "If the model is only slow, raise the detector's `timeout_seconds`."
        )


def _exchange(process: Any, request: dict[str, Any], reply: Future[dict[str, Any]]) -> None:
    """In a thread, since writing to a child that hangs blocks just as reading from it does."""
    try:
        wire.send(process.stdin, request)
        reply.set_result(wire.receive(process.stdout))
    except Exception as error:
        reply.set_exception(error)


def _ending(status: int) -> str:
    if status >= 0:
        return f"exited with status {status}"
    cause = ", as happens when memory runs out" if -status == signal.SIGKILL else ""
    return f"died ({signal.strsignal(-status)}){cause}"


def _kill(process: Any) -> None:
    if os.name == "posix":
        with suppress(ProcessLookupError, PermissionError):  # the latter is macOS's word for a group that has ended
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.wait()
    for pipe in (process.stdin, process.stdout):
        pipe.raw.close()  # closing its buffer would wait for a thread that may still be reading or writing
