"""The adapter for a framework that runs in a child process, and so in an environment of its own."""

from pathlib import Path
from threading import Lock
from typing import Any, ClassVar

import numpy as np

from mots.errors import MotsError, first_line, unknown
from mots.masks import Mask, Size
from mots.runtime import Runtime, choose_device
from mots.settings import Positive, Share
from mots.structures import Detections
from mots_detectors.adapter import Adapter, InputPixels
from mots_detectors.child_process import ChildError, ChildProcess, find_python


class FrameworkAdapter(Adapter):
    """The child builds the network and runs it. Checkpoints are read here, safely, and it is sent their arrays.

    Options:
    python: the environment that has the framework, as its folder or its interpreter. Default: our own.
    weights: a checkpoint's path or URL. Default: the zoo's, or the one that the config names.
    class_names: for a model trained on classes that neither the framework nor its files name.
    timeout_seconds: the process is taken to hang if one frame, or one step of loading, takes longer.
    """

    title: ClassVar[str]
    requires: ClassVar[tuple[str, str]]
    child_module: ClassVar[str]
    suggested: ClassVar[str]
    """How the zoo's names begin that are offered in place of an unknown one."""

    def __init__(
        self,
        runtime: Runtime,
        model: str,
        python: str | None = None,
        weights: str | None = None,
        class_names: list[str] | None = None,
        min_score: Share = 0.1,
        input_pixels: InputPixels = None,
        timeout_seconds: Positive = 120,
    ) -> None:
        self._python, self._timeout_seconds, self._lock = find_python(python), timeout_seconds, Lock()
        self._model, self._weights, self._given_names = model, weights, class_names
        self._wanted_device, self._min_score, self._input_pixels = runtime.wanted_device, min_score, input_pixels
        self._start()

    def _start(self) -> None:
        self._child = ChildProcess(self._python, self.child_module)
        try:
            self._load()
        except BaseException:
            self._child.stop()
            raise

    def _load(self) -> None:
        try:
            config, location = self._find_config()
        except ChildError as error:
            if type(error).__name__ not in ("ModuleNotFoundError", "ImportError"):
                raise
            cause = f"{self._python} cannot import {self.title} ({first_line(error)})"
            raise MotsError(f"{cause}. Run: {self.requires[1]}") from error
        built = self._call("build", config=config, min_score=self._min_score)
        device = choose_device(self._wanted_device, built["devices"], f"in {self._python}")
        if not (location := location or built["weights"]):
            raise MotsError(f"{self._model} names no checkpoint. Give one, as in --set detectors.0.weights=model.pth.")
        from mots_detectors.checkpoints import arrays_of, check_filled, read_checkpoint

        checkpoint = read_checkpoint(self._location(location))
        weights, versions = arrays_of(checkpoint, location)
        options = self._loading_options(checkpoint)
        check_filled(self._call("load", weights=weights, versions=versions, device=device, **options), location)
        self.class_names = self._class_names(built, checkpoint)

    def _find_config(self) -> tuple[str, str | None]:
        """The config's file, and the weights that the user gave or the zoo has."""
        zoo = self._call("zoo")
        if (path := Path(self._model).expanduser()).is_file():
            return str(path), self._weights
        if (name := self._model.removesuffix(".yaml").removesuffix(".py")) not in zoo:
            offered = [name for name in zoo if name.startswith(self.suggested)]
            raise unknown(f"{self.title} config file or zoo name", self._model, offered)
        return zoo[name], self._weights or self._call("zoo_weights", name=name)

    def _call(self, method: str, **arguments: Any) -> Any:
        return self._child.call(method, self._timeout_seconds * len(arguments.get("images", [None])), **arguments)

    def _detect(self, images: list[np.ndarray], input_size: Size | None) -> list[Detections]:
        with self._lock:
            if not self._child.is_alive:  # a frame that killed it has failed one video, and must not fail the rest
                self._start()
            found = self._call("detect", images=images, input_size=input_size)
        return [self._of_frame(images[0].shape[:2], **columns) for columns in found]

    def _of_frame(self, image_size: Size, crops: Any, boxes_xyxy: Any, scores: Any, labels: Any) -> Detections:
        if (highest := labels.max(initial=0)) >= len(self.class_names):
            raise MotsError(f"It found class {highest}, but only {len(self.class_names)} have names. Set class_names.")
        masks = None if crops is None else [Mask.from_crop(bits, x, y, image_size) for bits, x, y in crops]
        return self._detections(masks, boxes_xyxy, scores, labels)

    def _location(self, weights: str) -> str:
        return weights

    def _loading_options(self, checkpoint: dict[str, Any]) -> dict[str, Any]:
        return {}

    def _class_names(self, built: dict[str, Any], checkpoint: dict[str, Any]) -> list[str]:
        raise NotImplementedError
