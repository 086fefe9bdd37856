"""Turns a network over whole frames into int8, calibrated on a picture that ships with the package."""

import logging
from importlib.resources import files
from typing import Any

import numpy as np
import rich
from PIL import Image

from mots.resizing import resize


def quantized(model: Any, layers: str | None, shape: tuple[int, ...]) -> Any:
    """`model` in int8 for inputs of `shape`. `layers` is "convolutions" or "transformer"."""
    import nncf

    model.reshape({0: list(shape)})
    nncf.set_log_level(logging.WARNING)
    options: dict[str, Any] = {"model_type": nncf.ModelType.TRANSFORMER} if layers == "transformer" else {}
    # Correcting biases for one picture would fit the network to that picture.
    options["advanced_parameters"] = nncf.AdvancedQuantizationParameters(disable_bias_correction=True)
    samples = _samples(shape)
    with rich.get_console().capture():  # its progress bars
        return nncf.quantize(model, nncf.Dataset(samples), subset_size=len(samples), **options)


def _samples(shape: tuple[int, ...]) -> list[np.ndarray]:
    """The picture as it is, and with finer detail and harder contrast, to find how large activations can get."""
    with (files("mots") / "cli" / "sample.jpg").open("rb") as file:
        picture = np.array(Image.open(file))
    harsh = np.tile((1.6 * picture[:, ::-1] - 70).clip(0, 255).astype(np.uint8), (2, 3, 1))
    return [resize(image, (shape[1], shape[2]))[None] for image in (picture, harsh)]
