"""Arrays on a GPU."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cached_property
from threading import RLock
from typing import Any

import numpy as np
import torch

from mots.runtime.arrays import Arrays, DeviceArray
from mots.runtime.halving import Halving

_MPS = RLock()  # torch can crash when two threads use Apple's GPU at once


class TorchArrays(Arrays):
    on_gpu = True

    def __init__(self, device: str) -> None:
        self._device = torch.device(device)
        self._halving = Halving()

    @cached_property
    def _stream(self) -> torch.cuda.Stream:
        """Not made sooner, since it takes memory on the GPU even if the user's detector is the only model."""
        return torch.cuda.Stream(priority=-1)

    def upload(self, array: DeviceArray) -> torch.Tensor:
        if not isinstance(array, np.ndarray):
            return array.detach().to(self._device)
        tensor = torch.from_numpy(np.require(array, requirements=["C", "W"]))
        if self._device.type == "cuda":
            return tensor.pin_memory().to(self._device, non_blocking=True)
        return tensor.to(self._device)

    def floats(self, array: DeviceArray) -> torch.Tensor:
        # Before the upload, since Apple's GPUs have no fp64.
        return self.upload(array.astype(np.float32, copy=False) if isinstance(array, np.ndarray) else array.float())

    def express(self) -> AbstractContextManager[Any]:
        return torch.cuda.stream(self._stream) if self._device.type == "cuda" else self.exclusive()

    def exclusive(self) -> AbstractContextManager[Any]:
        return _MPS if self._device.type == "mps" else super().exclusive()

    def in_parts[T](self, count: int, run: Callable[[slice], T]) -> list[T]:
        return self._halving(count, run)
