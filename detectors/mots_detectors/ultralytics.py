"""Ultralytics models. That library is AGPL-3.0, so it is an optional extra."""

import os
from importlib import import_module
from pathlib import Path
from typing import Any
from unittest.mock import patch

import cv2
import numpy as np

from mots.errors import MotsError
from mots.masks import Size
from mots.runtime import Runtime
from mots.settings import Share
from mots.structures import Detections
from mots_detectors.adapter import Adapter, InputPixels


class UltralyticsDetector(Adapter):
    """A YOLO segmenter or box detector, in any format that ultralytics reads (AGPL-3.0).

    Options:
    trust_checkpoint: lets a .pt file run whatever code it holds. Needed only for a model with layers of its own.
    """

    example = "ultralytics:yolo11n-seg.pt"
    requires = ("ultralytics", "pip install 'ultralytics>=8.4.190'")
    confident_score = 0.25  # also the library's own default threshold

    def __init__(
        self,
        runtime: Runtime,
        model: str,
        min_score: Share = 0.1,
        input_pixels: InputPixels = None,
        trust_checkpoint: bool = False,
    ) -> None:
        if model.endswith((".yaml", ".yml")):
            raise MotsError(f"{model} describes a network but holds no weights. Give a trained model.")
        if model.endswith(".torchscript"):
            raise MotsError(f"torch no longer reads TorchScript. Give the .pt file that {model} was exported from.")
        import torch  # first, or ultralytics would limit it to one thread

        library, threads = _import_quietly(), torch.get_num_threads()
        if not hasattr(library.nn.tasks, "SAFE_LOAD"):
            raise MotsError(f"This ultralytics is too old to load a checkpoint safely. Run: {self.requires[1]}")
        self._input_pixels, self._arrays = input_pixels, runtime.arrays
        self._options: dict[str, Any] = {"conf": min_score, "device": runtime.device, "verbose": False, "save": False}
        with patch.object(library.nn.tasks, "SAFE_LOAD", not trust_checkpoint):
            self._model = _open(library, model)
            if self._model.task not in ("segment", "detect", "pose"):
                raise MotsError(f"{model} is a model for '{self._model.task}'. Choose a segmenter or a box detector.")
            if self._model.task == "segment":
                from mots_detectors.ultralytics_masks import LogitsPredictor

                self._options["predictor"] = LogitsPredictor
            self._model.predict(np.zeros((64, 64, 3), np.uint8), **self._options)  # an exported model loads only now
        torch.set_num_threads(threads)
        self.class_names = [name for _, name in sorted(self._model.names.items())]
        backend = self._model.predictor.model
        self._runs_in_torch = backend.format == "pt"
        self._resizable = self._runs_in_torch or getattr(backend, "dynamic", False)
        self._square: Size = tuple(self._model.predictor.imgsz)
        if input_pixels and not self._resizable:
            raise MotsError(f"{model} was exported for one input size. Leave out input_pixels, or export it again.")

    def _detect(self, images: list[np.ndarray], input_size: Size | None) -> list[Detections]:
        import torch

        from mots_detectors.ultralytics_masks import masks_of

        options = self._options | {"imgsz": input_size or self._own_size(images[0].shape[:2])}
        threads = torch.get_num_threads()
        # Around another runtime, torch has only small jobs, and between them its threads spin on the cores.
        torch.set_num_threads(threads if self._runs_in_torch else 1)
        try:
            results = self._model.predict([cv2.cvtColor(image, cv2.COLOR_RGB2BGR) for image in images], **options)
            masks = masks_of(self._arrays, results) if self._model.task == "segment" else [None] * len(results)
        finally:
            torch.set_num_threads(threads)
        return [
            self._detections(own, r.boxes.xyxy, r.boxes.conf, r.boxes.cls.int()).replace(
                shared_px=getattr(own, "shared_px", None)
            )
            for r, own in zip(results, masks, strict=True)
        ]

    def _own_size(self, image_size: Size) -> Size:
        """The model's square, stretched for a frame wider than 2:1, which would otherwise shrink to a thin strip."""
        stretch = min(max(max(image_size) / min(image_size) / 2, 1), 2) if self._resizable else 1
        if stretch == 1:
            return self._square
        long_px = 32 * round(max(self._square) * stretch / 32)
        return long_px, long_px


def _import_quietly() -> Any:
    """Without its analytics, its probe of the network, or its installing packages on the fly."""
    os.environ["YOLO_OFFLINE"] = "1"  # a model that the user names is still downloaded
    os.environ.setdefault("YOLO_AUTOINSTALL", "0")
    os.environ.setdefault("YOLO_VERBOSE", "0")
    import_module("mots.runtime.openvino_backend")  # turns OpenVINO's own statistics off, before ultralytics imports it
    import_module("ultralytics.utils.events").events.enabled = False  # in case the user's code imported it earlier
    import_module("ultralytics.nn.tasks")
    return import_module("ultralytics")


def _open(library: Any, model: str) -> Any:
    if "://" not in model:
        # The library would look for any missing file among its releases online.
        published, path = import_module("ultralytics.utils.downloads").GITHUB_ASSETS_NAMES, Path(model).expanduser()
        if not path.exists() and model not in published and f"{model}.pt" not in published:
            raise MotsError(f"The model {model} does not exist, and is not one of ultralytics' own. Check the path.")
        model = str(path)
    try:
        return library.YOLO(model)
    except TypeError as error:
        if "outside the supported" not in str(error):
            raise
        raise MotsError(
            f"{model} cannot be read safely: it holds more than a standard YOLO model, and could run code. "
            "If you trust it, add --set detectors.0.trust_checkpoint=true."
        ) from error
