"""Reads the weights in a checkpoint without running any code that it holds."""

import hashlib
import pickle
import sys
from collections.abc import Collection, Mapping
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import urlsplit

import safetensors.torch
import torch
from torch._weights_only_unpickler import get_globals_in_pkl

from mots.errors import MotsError, first_line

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


class _Inert:
    """Stands in for whatever else a training run saved beside the weights, such as its logs and schedules."""

    def __init__(self, *arguments: Any) -> None: ...

    def __setstate__(self, state: Any) -> None: ...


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
    with torch.serialization.safe_globals([(_Inert, name) for name in _foreign_names(path)]):
        return torch.load(path, map_location="cpu", weights_only=True)


def _foreign_names(path: Path) -> Collection[str]:
    """The classes and functions that a `torch.save` file names. Any that torch allows keep their meaning."""
    with path.open("rb") as file:
        if file.peek(2).startswith(b"PK"):
            return torch.serialization.get_unsafe_globals_in_checkpoint(path)
        # The old format, in which MMDetection publishes its models: three pickles as a header, and then the content.
        return {name for _ in range(4) for name in get_globals_in_pkl(file)}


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


def state_of(checkpoint: Mapping[str, Any]) -> Any:
    """The weights by name, from under the key that the training tool chose."""
    return next((checkpoint[key] for key in ("state_dict", "model") if key in checkpoint), checkpoint)


def load_weights(model: torch.nn.Module, checkpoint: Mapping[str, Any], location: str) -> None:
    """Fills `model`, or says why the checkpoint is not for it."""
    state = state_of(checkpoint)
    if not isinstance(state, dict):
        raise MotsError(f"{location} holds a pickled model, which could run code. Save its state_dict instead.")
    torch.nn.modules.utils.consume_prefix_in_state_dict_if_present(state, "module.")
    shapes = {name: value.shape for name, value in model.state_dict().items()}
    check_filled([name for name, value in state.items() if shapes.get(name, value.shape) != value.shape], location)
    check_filled(model.load_state_dict(state, strict=False).missing_keys, location)


def check_filled(unfilled: Collection[str], location: str) -> None:
    """The frameworks only warn of a layer left random, and then detect nothing or nonsense."""
    if unfilled:
        raise MotsError(
            f"{location} does not fit the model: {len(unfilled)} weights are missing or of another shape, "
            f"such as {min(unfilled)}. Set `weights` to a checkpoint that was trained with this model's config."
        )
