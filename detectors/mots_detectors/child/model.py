"""What the frameworks' models share: taking weights from the parent, and handing detections back."""

import warnings
from collections import OrderedDict
from typing import Any

import numpy as np
import torch


def ignore_own_deprecations(*packages: str) -> None:
    """A framework's use of what torch has deprecated is nothing that its user can mend. Other warnings are shown."""
    inside = rf"({'|'.join(packages)})(\.|$)"
    for category in (DeprecationWarning, FutureWarning):
        warnings.filterwarnings("ignore", category=category, module=inside)
    # torch reports these two as its own, whoever called it.
    warnings.filterwarnings("ignore", r"torch\.meshgrid|`torch\.jit\.\w+` is deprecated")


def present_devices() -> list[str]:
    """The best first."""
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    return [name for name, found in present.items() if found]


def state_dict(weights: dict[str, np.ndarray], versions: dict[str, int]) -> Any:
    """`versions` are the layers' own, by which they tell whether to rename the weights of an older release."""
    state: Any = OrderedDict((name, torch.from_numpy(array)) for name, array in weights.items())
    state._metadata = {name: {"version": version} for name, version in versions.items()}
    return state


def fill(network: torch.nn.Module, state: dict[str, Any]) -> list[str]:
    """Loads the weights, or returns the names of those that are missing or of another shape."""
    shapes = {name: value.shape for name, value in network.state_dict().items()}
    misshapen = [name for name, value in state.items() if shapes.get(name, value.shape) != value.shape]
    return misshapen or network.load_state_dict(state, strict=False).missing_keys


def detections(masks: Any, boxes_xyxy: Any, scores: Any, labels: Any) -> dict[str, Any]:
    """One frame's tensors for the wire. Each mask is cut to its box, as its bitmap, left and top."""
    columns = {"boxes_xyxy": boxes_xyxy.float(), "scores": scores.float(), "labels": labels}
    crops = None if masks is None else [_cropped(mask) for mask in masks.cpu().numpy()]
    return {name: column.cpu().numpy() for name, column in columns.items()} | {"crops": crops}


def _cropped(mask: np.ndarray) -> tuple[np.ndarray, int, int]:
    top, bottom = _span(mask.any(axis=1))
    left, right = _span(mask[top:bottom].any(axis=0))
    return mask[top:bottom, left:right], left, top


def _span(flags: np.ndarray) -> tuple[int, int]:
    places = np.flatnonzero(flags).tolist()
    return (places[0], places[-1] + 1) if places else (0, 0)
