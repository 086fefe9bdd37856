"""Arrays on the chosen device: NumPy's on a CPU and torch's on a GPU.

The two libraries agree on operators, on indexing and on most functions' names. Code that keeps to those, and takes
its functions from `library_of`, is written once for both.
"""

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

type DeviceArray = Any
"""A NumPy array on the CPU, a torch tensor on a GPU."""


def library_of(array: DeviceArray) -> Any:
    return np if isinstance(array, np.ndarray) else sys.modules["torch"]


def to_numpy(array: DeviceArray) -> np.ndarray:
    """Waits for the device. NumPy has no bf16, so floating-point tensors come back as fp32."""
    if isinstance(array, np.ndarray):
        return array
    array = array.detach().float() if array.is_floating_point() else array
    if not array.is_cuda:
        return array.cpu().numpy()
    pinned = array.to("cpu", non_blocking=True)
    library_of(array).cuda.current_stream(array.device).synchronize()
    return pinned.numpy()


class Arrays:
    """The CPU's. `TorchArrays` is a GPU's."""

    on_gpu = False

    def upload(self, array: DeviceArray) -> DeviceArray:
        """Does not wait for the device."""
        return to_numpy(array)

    def floats(self, array: DeviceArray) -> DeviceArray:
        """Uploaded, as fp32."""
        return to_numpy(array).astype(np.float32, copy=False)

    def express(self) -> AbstractContextManager[Any]:
        """Work in this block does not queue behind the detectors'. What it leaves on the device is for such blocks."""
        return nullcontext()

    def exclusive(self) -> AbstractContextManager[Any]:
        """For the detectors' work: it keeps other threads off a device that can take only one."""
        return nullcontext()

    def in_parts[T](self, count: int, run: Callable[[slice], T]) -> list[T]:
        """Calls `run` with consecutive parts of `count` frames: all at once, if the device has the memory."""
        return [run(slice(0, count))]
