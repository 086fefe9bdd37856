"""Arrays on a GPU."""

from contextlib import AbstractContextManager
from typing import Any

import numpy as np
import torch

from mots.runtime.arrays import Arrays, DeviceArray


class TorchArrays(Arrays):
    on_gpu = True

    def __init__(self, device: str) -> None:
        self._device = torch.device(device)
        self._express = torch.cuda.Stream(priority=-1) if device == "cuda" else None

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
        return torch.cuda.stream(self._express) if self._express else super().express()
