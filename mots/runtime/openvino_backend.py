"""Networks on a CPU: converted once, cached on disk, and run by OpenVINO in the processor's fastest precision."""

import os
import sys
import tempfile
import threading
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from platformdirs import user_cache_path

from mots.runtime import Network
from mots.runtime.blueprint import Blueprint
from mots.runtime.quantizing import quantized
from mots.timing import Stopwatch

# Importing OpenVINO sends usage statistics unless this module is missing, in which case it uses a silent stub.
sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]

import openvino as ov  # noqa: E402

_SHAPES_KEPT = 3


def cache_folder() -> Path:
    return Path(os.environ.get("MOTS_CACHE") or user_cache_path("mots"))


class OpenVinoBackend:
    def __init__(self, precision: str, stopwatch: Stopwatch) -> None:
        self._core = ov.Core()
        self._stopwatch = stopwatch
        self._precision = precision

    def load(self, blueprint: Blueprint) -> Network:
        folder = cache_folder() / f"{blueprint.name}-{blueprint.fingerprint()}"
        if not folder.exists():
            _announce(f"Converting {blueprint.title} for this processor")
            from mots.runtime.converting import converted

            _store(converted(blueprint), folder)
        # Pinned threads would fight the decoder's, and any second process's, for the same cores.
        options: dict[str, Any] = {"PERFORMANCE_HINT": "LATENCY", "ENABLE_CPU_PINNING": False}
        # With its fused kernels, the same input gives one of several outputs, depending on the timing of its threads.
        options["SNIPPETS_MODE"] = "DISABLE"
        if self._precision == "fp32" or blueprint.full_precision:
            options["INFERENCE_PRECISION_HINT"] = "f32"
        lock = threading.Lock()

        @lru_cache(_SHAPES_KEPT)
        def compiled(shapes: tuple[tuple[int, ...], ...] | None) -> Any:
            with self._stopwatch.stage("load"):
                if shapes and self._precision == "int8" and blueprint.int8_layers:
                    model = self._quantized(blueprint, folder, shapes[0])
                else:
                    model = self._core.read_model(folder / "model.xml")
                    if shapes:
                        model.reshape({index: list(shape) for index, shape in enumerate(shapes)})
                return self._core.compile_model(model, "CPU", options).create_infer_request()

        def infer(inputs: list[np.ndarray]) -> tuple[np.ndarray, ...]:
            request = compiled(tuple(array.shape for array in inputs) if blueprint.per_frame else None)
            return request.infer(inputs, share_inputs=True).to_tuple()

        def run(*inputs: np.ndarray) -> tuple[np.ndarray, ...]:
            with lock:
                if not blueprint.per_frame or len(inputs[0]) == 1:
                    return infer(list(inputs))
                # A batch of frames is no faster on a CPU, and singly a frame's result cannot depend on its batch.
                singles = [infer([array[i : i + 1] for array in inputs]) for i in range(len(inputs[0]))]
                return tuple(map(np.concatenate, zip(*singles, strict=True)))

        return run

    def _quantized(self, blueprint: Blueprint, parent: Path, shape: tuple[int, ...]) -> Any:
        folder = parent / f"int8-{blueprint.int8_layers}-{'x'.join(map(str, shape))}"
        if not folder.exists():
            _announce(f"Quantising {blueprint.title} for inputs of {shape[2]}x{shape[1]}")
            _store(quantized(self._core.read_model(parent / "model.xml"), blueprint.int8_layers, shape), folder)
        return self._core.read_model(folder / "model.xml")


def _announce(step: str) -> None:
    """Where the hub's downloads show their progress. A run would otherwise seem to hang."""
    print(f"{step} (first use only)...", file=sys.stderr)


def _store(model: Any, folder: Path) -> None:
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        ov.save_model(model, Path(scratch, "network", "model.xml"), compress_to_fp16=False)
        try:
            Path(scratch, "network").rename(folder)
        except OSError:
            if not folder.exists():  # else another process got there first, with the same network
                raise
