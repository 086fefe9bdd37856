"""Networks on a GPU, in half precision where the device has it."""

import torch

from mots.runtime import Network
from mots.runtime.arrays import DeviceArray
from mots.runtime.blueprint import Blueprint
from mots.runtime.cuda_graphs import Forward, Graphed
from mots.runtime.halving import Halving
from mots.runtime.torch_arrays import TorchArrays


class TorchBackend:
    def __init__(self, device: str, precision: str, cuda_graphs: bool = False) -> None:
        self._device, self._upload = torch.device(device), TorchArrays(device).upload
        # fp16 keeps three more bits than bf16 and every GPU has it; autocast leaves softmax and norms in fp32.
        self._half = precision != "fp32" and device != "cpu"
        self._graphs = cuda_graphs and device == "cuda"
        if device == "cuda":
            # On the newest GPUs torch prefers cuDNN's attention, which compiles a plan for each new shape. The mask
            # decoder's shape changes with the number of boxes. The switch is the process's: none exists for a thread.
            torch.backends.cuda.enable_cudnn_sdp(False)

    def load(self, blueprint: Blueprint) -> Network:
        module = blueprint.build().to(self._device)
        half = self._half and not blueprint.full_precision

        def forward(*inputs: torch.Tensor) -> tuple[torch.Tensor, ...]:
            # A graph would go on reading autocast's cached weights after they are freed.
            with torch.autocast(self._device.type, torch.float16, enabled=half, cache_enabled=False):
                return tuple(module(*inputs))

        network: Forward = Graphed(forward) if self._graphs and blueprint.per_frame else forward
        halving = Halving()

        def run(*inputs: DeviceArray) -> tuple[DeviceArray, ...]:
            count = len(inputs[0])

            def run_part(part: slice) -> tuple[torch.Tensor, ...]:
                return network(*(self._upload(array if part == slice(0, count) else array[part]) for array in inputs))

            with torch.inference_mode():
                parts = halving(count, run_part)
                return parts[0] if len(parts) == 1 else tuple(map(torch.cat, zip(*parts, strict=True)))

        return run
