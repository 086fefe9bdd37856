"""Shares out the cores that the networks leave."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import Lock
from typing import Any

import cv2
from threadpoolctl import ThreadpoolController

_MAX_WORKERS = 4  # more would only wait for the interpreter's lock
_lock, _restore, _users = Lock(), ExitStack(), 0


@cache
def _pool(process_id: int) -> ThreadPoolExecutor:
    """One for each process, since a fork has its parent's pool without the threads."""
    return ThreadPoolExecutor(min(cv2.getNumberOfCPUs(), _MAX_WORKERS), thread_name_prefix="mots-cores")


def map_on_cores[T](function: Callable[..., T], *columns: Iterable[Any]) -> Iterator[T]:
    """`map`, for a function that spends its time in OpenCV."""
    return _pool(os.getpid()).map(function, *columns)


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Its threads spin while they wait for each other, which on busy cores makes small products far slower.

    The limit holds for the whole process, so the last thread to leave lifts it.
    """
    global _users
    with _lock:
        if _users == 0:
            _restore.enter_context(_controller().limit(limits=1, user_api="blas"))
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if _users == 0:
                _restore.close()
