"""Reads the weights in a checkpoint without running any code that it holds."""

import hashlib
import pickle
import sys
from collections.abc import Collection, Mapping
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import urlsplit

import numpy as np
import safetensors.torch
import torch

from mots.errors import MotsError, first_line
from mots.runtime.arrays import to_numpy
from mots_detectors.child.model import fill
from mots_detectors.old_checkpoints import Inert, read_old_format

_PLAIN_DATA = {
    "collections.OrderedDict",
    "_codecs.encode",
    "numpy.ndarray",
    "numpy.dtype",
    *(
        f"numpy.{core}.{name}"
        for core in ("core", "_core")
        for name in ("multiarray._reconstruct", "multiarray.scalar", "numeric._frombuffer")
    ),
}


class _ArrayUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if f"{module}.{name}" not in _PLAIN_DATA:
            raise pickle.UnpicklingError(f"it would call {module}.{name}")
        return super().find_class(module.replace("numpy.core.", "numpy._core."), name)


def read_checkpoint(location: str) -> dict[str, Any]:
    """The dictionary in a .safetensors file, a `torch.save` file or a .pkl of NumPy arrays, given its path or URL."""
    path = _download(location) if location.startswith(("https://", "http://")) else Path(location).expanduser()
    if not path.is_file():
        raise MotsError(f"The checkpoint {path} does not exist. Check the path.")
    try:
        checkpoint = _read(path)
    except Exception as error:
        # torch's own message advises turning its protection off.
        cause = "it holds more than plain data" if "weights_only" in str(error) else first_line(error)
        raise MotsError(
            f"{path} cannot be read safely as weights: {cause}. If it is whole and you trust it, "
            "load it yourself and save only its state_dict."
        ) from error
    if not isinstance(checkpoint, dict):
        raise MotsError(f"{path} holds a pickled object, which could run code. Save the model's state_dict instead.")
    return checkpoint


def _read(path: Path) -> Any:
    if path.suffix == ".safetensors":
        return safetensors.torch.load_file(path)
    if path.suffix == ".pkl":
        with path.open("rb") as file:
            return _ArrayUnpickler(file, encoding="latin1").load()
    with path.open("rb") as file:
        if not file.peek(2).startswith(b"PK"):
            return read_old_format(file)
    foreign = torch.serialization.get_unsafe_globals_in_checkpoint(path)
    with torch.serialization.safe_globals([(Inert, name) for name in foreign]):
        return torch.load(path, map_location="cpu", weights_only=True)


def _download(url: str) -> Path:
    name = f"{hashlib.sha256(url.encode()).hexdigest()[:8]}-{PurePosixPath(urlsplit(url).path).name}"
    path = Path(torch.hub.get_dir(), "checkpoints", name)
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            torch.hub.download_url_to_file(url, str(path), progress=sys.stderr.isatty())
        except OSError as error:
            advice = "Check the network connection, or download it yourself and set `weights` to its path."
            raise MotsError(f"Cannot download {url} ({first_line(error)}). {advice}") from error
    return path


def state_of(checkpoint: Mapping[str, Any], location: str) -> dict[str, Any]:
    """The weights by name, from under the key that the training tool chose."""
    state = next((checkpoint[key] for key in ("state_dict", "model") if key in checkpoint), checkpoint)
    if not isinstance(state, dict):
        raise MotsError(f"{location} holds a pickled model, which could run code. Save its state_dict instead.")
    torch.nn.modules.utils.consume_prefix_in_state_dict_if_present(state, "module.")
    return state


def arrays_of(checkpoint: Mapping[str, Any], location: str) -> tuple[dict[str, np.ndarray], dict[str, int]]:
    """The weights and the layers' versions, as `child.model.state_dict` takes them."""
    state = state_of(checkpoint, location)
    arrays = {name: to_numpy(value) for name, value in state.items() if isinstance(value, torch.Tensor | np.ndarray)}
    layers = getattr(state, "_metadata", {})
    return arrays, {name: layer["version"] for name, layer in layers.items() if "version" in layer}


def load_weights(model: torch.nn.Module, checkpoint: Mapping[str, Any], location: str) -> None:
    """Fills `model`, or says why the checkpoint is not for it."""
    check_filled(fill(model, state_of(checkpoint, location)), location)


def check_filled(unfilled: Collection[str], location: str) -> None:
    """The frameworks only warn of a layer left random, and then detect nothing or nonsense."""
    if unfilled:
        raise MotsError(
            f"{location} does not fit the model: {len(unfilled)} weights are missing or of another shape, "
            f"such as {min(unfilled)}. Set `weights` to a checkpoint that was trained with this model's config."
        )
