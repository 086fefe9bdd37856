"""Runs networks on the chosen device. A network is written once, as a torch module.

On a GPU that module runs in torch. On a CPU it is converted once to OpenVINO and cached, after which a run
imports neither torch nor transformers.
"""

import platform
import sys
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from threading import RLock
from typing import Protocol

from mots.errors import MotsError
from mots.runtime.arrays import Arrays, DeviceArray
from mots.runtime.blueprint import Blueprint
from mots.timing import Stopwatch

type Network = Callable[..., tuple[DeviceArray, ...]]
_GPU_BATCH_FRAMES = 8
_INT8_MACHINES = ("x86_64", "AMD64")  # on Arm, OpenVINO only simulates int8, and runs in fp16 by itself
_LOADING = RLock()  # loading a model changes global state in transformers and torch


class Backend(Protocol):
    def load(self, blueprint: Blueprint) -> Network: ...


class Runtime:
    """A device and a precision. Nothing is imported or loaded until a network is first called."""

    def __init__(self, device: str = "auto", precision: str = "auto", cuda_graphs: bool = False) -> None:
        self._wanted_precision, self._cuda_graphs = precision, cuda_graphs
        self.stopwatch = Stopwatch()
        self.wanted_device = device

    @cached_property
    def device(self) -> str:
        wanted = self.wanted_device
        # Asking torch costs seconds of start-up, so it is asked only where a GPU driver may exist.
        if wanted == "cpu" or (wanted == "auto" and sys.platform == "linux" and not _has_gpu_driver()):
            return "cpu"
        import torch

        present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
        return choose_device(wanted, [name for name, found in present.items() if found], "on this machine")

    @property
    def precision(self) -> str:
        """int8 means auto where it would gain nothing."""
        wanted = self._wanted_precision
        return (
            "auto"
            if wanted == "int8" and (self.device != "cpu" or platform.machine() not in _INT8_MACHINES)
            else wanted
        )

    @property
    def batch_frames(self) -> int:
        return 1 if self.device == "cpu" else _GPU_BATCH_FRAMES

    @cached_property
    def arrays(self) -> Arrays:
        if self.device == "cpu":
            return Arrays()
        from mots.runtime.torch_arrays import TorchArrays

        return TorchArrays(self.device)

    @cached_property
    def backend(self) -> Backend:
        if self.device == "cpu":
            from mots.runtime.openvino_backend import OpenVinoBackend

            return OpenVinoBackend(self.precision, self.stopwatch)
        from mots.runtime.torch_backend import TorchBackend

        return TorchBackend(self.device, self.precision, self._cuda_graphs)

    def network(self, blueprint: Blueprint) -> Network:
        loaded: list[Network] = []

        def run(*inputs: DeviceArray) -> tuple[DeviceArray, ...]:
            if not loaded:
                with _LOADING, self.stopwatch.stage("load"):
                    if not loaded:
                        loaded.append(self.backend.load(blueprint))
            return loaded[0](*inputs)

        return run


def choose_device(wanted: str, present: Sequence[str], where: str) -> str:
    """`present` has the best first."""
    if wanted not in ("auto", *present):
        raise MotsError(f"The device '{wanted}' is not available to torch {where}. Use --device auto.")
    return present[0] if wanted == "auto" else wanted


def _has_gpu_driver() -> bool:
    """Whether the device file of NVIDIA's driver, of AMD's or of a GPU under WSL exists."""
    return any(Path("/dev", name).exists() for name in ("nvidiactl", "nvmap", "kfd", "dxg"))
