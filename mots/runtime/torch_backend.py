"""Networks on a GPU, in half precision where the device has it."""

import numpy as np
import torch

from mots.runtime import DeviceArray, Network
from mots.runtime.blueprint import Blueprint


class TorchBackend:
    def __init__(self, device: str, precision: str) -> None:
        self._device = torch.device(device)
        # fp16 keeps three more bits than bf16 and every GPU has it; autocast leaves softmax and norms in fp32.
        self._half = precision == "auto" and device != "cpu"

    def load(self, blueprint: Blueprint) -> Network:
        module = blueprint.build().to(self._device)
        half = self._half and not blueprint.full_precision

        def run(*inputs: DeviceArray) -> tuple[DeviceArray, ...]:
            with torch.inference_mode(), torch.autocast(self._device.type, torch.float16, enabled=half):
                return tuple(module(*map(self._upload, inputs)))

        return run

    def _upload(self, array: DeviceArray) -> torch.Tensor:
        if not isinstance(array, np.ndarray):
            return array
        tensor = torch.from_numpy(np.ascontiguousarray(array))
        if self._device.type == "cuda":
            return tensor.pin_memory().to(self._device, non_blocking=True)
        return tensor.to(self._device)
