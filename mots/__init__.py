"""Multi-object tracking and segmentation: every object's mask, with a stable identity."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mots.clips.sequences import InstanceSequences
    from mots.config import Config
    from mots.errors import MotsError
    from mots.following.prompts import Prompt
    from mots.io.formats import read_tracks
    from mots.masks import Mask
    from mots.overlay import Overlay
    from mots.pipeline import Pipeline, Stream
    from mots.structures import Detections, Frame, FrameResult, TrackedObject
    from mots.supervision import from_supervision, to_supervision
    from mots.tracker import Tracker

__all__ = [
    "Config",
    "Detections",
    "Frame",
    "FrameResult",
    "InstanceSequences",
    "Mask",
    "MotsError",
    "Overlay",
    "Pipeline",
    "Prompt",
    "Stream",
    "TrackedObject",
    "Tracker",
    "from_supervision",
    "read_tracks",
    "to_supervision",
]

# Names load on first use, so that `mots --help` does not wait for NumPy and OpenCV.
_MODULES = {
    "Config": "config",
    "Detections": "structures",
    "Frame": "structures",
    "FrameResult": "structures",
    "InstanceSequences": "clips.sequences",
    "Mask": "masks",
    "MotsError": "errors",
    "Overlay": "overlay",
    "Pipeline": "pipeline",
    "Prompt": "following.prompts",
    "Stream": "pipeline",
    "TrackedObject": "structures",
    "Tracker": "tracker",
    "from_supervision": "supervision",
    "read_tracks": "io.formats",
    "to_supervision": "supervision",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'mots' has no attribute '{name}'")
    return getattr(import_module(f"mots.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
