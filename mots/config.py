"""The whole configuration, built from a preset or YAML file and then `KEY=VALUE` changes."""

from collections.abc import Iterable, Mapping
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import ConfigDict, Field, field_validator, model_validator

from mots.appearance.embedder import AppearanceSettings
from mots.errors import MotsError, first_line, unknown
from mots.fusion import FusionSettings
from mots.key_frames import KeyFrameSettings
from mots.refine.settings import RefineSettings
from mots.settings import Settings, merged, validate


class PluginSettings(Settings):
    """A plug-in's name. Any further keys are the plug-in's own options, checked when it is loaded."""

    model_config = ConfigDict(extra="allow")
    name: str = "default"

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"name": value} if isinstance(value, str) else value

    @property
    def options(self) -> dict[str, Any]:
        return dict(self.model_extra or {})


class DetectorSettings(PluginSettings):
    confident_score: Annotated[float, Field(gt=0, lt=1)] | None = None
    """The score at which this detector is right half the time. Default: its own claim, or else an estimate."""
    flip: bool = False
    """Shows it the mirrored frame. List a detector again with this set to fuse both passes."""
    scale: Annotated[float, Field(ge=0.1, le=4)] = 1.0
    """Shows it the frame resized by this. A detector that resizes frames itself has `input_pixels` instead."""


class SegmenterSettings(PluginSettings):
    name: str = "sam2"


class FollowerSettings(PluginSettings):
    name: str = "sam2"


class Config(Settings):
    detectors: Annotated[list[DetectorSettings], Field(min_length=1)] = Field(default=[DetectorSettings()])
    segmenter: SegmenterSettings = SegmenterSettings()
    """Gives masks to detectors that return boxes alone."""
    classes: Annotated[list[str], Field(min_length=1)] | None = None
    device: Literal["auto", "cpu", "cuda", "mps"] = "auto"
    precision: Literal["auto", "fp32", "int8"] = "auto"
    """auto is fp16 on a GPU, and bf16 on a CPU that has it. int8 is faster on an x86 CPU, and auto elsewhere."""
    cuda_graphs: bool = False
    """Replays the networks as CUDA graphs once a video has run for a while, which spares launching each kernel."""
    batch_frames: Annotated[int, Field(ge=1, le=256)] | None = None
    """Frames per call of a detector. Default: 8 on a GPU (16 if videos share them), and 1 on a CPU, where
    larger batches gain nothing."""
    batch_videos: Annotated[int, Field(ge=1, le=64)] | None = None
    """How many of a command's videos run side by side, and share those calls.
    Default: 4 on CUDA with the default detector, associator and cues, and otherwise 1."""
    key_frames: KeyFrameSettings = KeyFrameSettings()
    fusion: FusionSettings = FusionSettings()
    appearance: AppearanceSettings = AppearanceSettings()
    associator: PluginSettings = PluginSettings()
    follower: FollowerSettings = FollowerSettings()
    """Follows the objects of a prompt, in place of the detectors and the associator."""
    refine: RefineSettings = RefineSettings()

    @field_validator("classes", mode="before")
    @classmethod
    def _split_names(cls, value: Any) -> Any:
        return [name.strip() for name in value.split(",") if name.strip()] if isinstance(value, str) else value


type ConfigLike = Config | Mapping[str, Any] | str | Path | None
_PRESETS = files("mots") / "presets"


def preset_names() -> list[str]:
    return sorted(entry.name.removesuffix(".yaml") for entry in _PRESETS.iterdir())


def load_config(base: ConfigLike = None, assignments: Iterable[str] = (), **changes: Any) -> Config:
    """Starts from a preset's name, a YAML file, a mapping or a `Config`. `changes` that are None are skipped."""
    values = merged(_values_of(base), {key: value for key, value in changes.items() if value is not None})
    config = validate(Config, values)
    for assignment in assignments:
        config = validate(Config, _assigned(config.model_dump(), assignment))
    return config


def _values_of(base: ConfigLike) -> dict[str, Any]:
    if isinstance(base, Config):
        return base.model_dump()
    if base is None or isinstance(base, Mapping):
        return dict(base or {})
    path = Path(base).expanduser()
    if base in preset_names():
        text = (_PRESETS / f"{base}.yaml").read_bytes()
    elif path.is_file():
        text = path.read_bytes()
    elif path.suffix or len(path.parts) > 1:
        raise MotsError(f"The config file {path} does not exist. Check the path.")
    else:
        raise unknown("preset", str(base), preset_names())
    values = _parse_yaml(text, str(base)) or {}
    if not isinstance(values, dict):
        raise MotsError(f"{base} must hold settings as `key: value` lines. `mots config` prints an example.")
    return values


class _UniqueKeyLoader(yaml.SafeLoader):
    """Of two groups under one name, PyYAML would keep the second and drop the first without a word."""

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node, seen = super().compose_mapping_node(anchor), set()
        for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode)):
            if key.value in seen:
                raise yaml.MarkedYAMLError(problem=f"'{key.value}' is given twice", problem_mark=key.start_mark)
            seen.add(key.value)
        return node


def _parse_yaml(text: str | bytes, origin: str) -> Any:
    try:
        return yaml.load(text, _UniqueKeyLoader)
    except (yaml.YAMLError, ValueError) as error:  # the latter for what looks like a date and is none
        mark = getattr(error, "problem_mark", None)
        place = f", line {mark.line + 1}" if mark else ""
        cause = getattr(error, "problem", None) or first_line(error)
        raise MotsError(f"{origin}{place} is not valid YAML: {cause}.") from None


def _assigned(values: dict[str, Any], assignment: str) -> dict[str, Any]:
    key, equals, text = (part.strip() for part in assignment.partition("="))
    if not equals or not key:
        raise MotsError(f"Expected KEY=VALUE, such as fusion.threshold=0.5, got '{assignment}'.")
    *groups, last = key.split(".")
    node: Any = values
    for group in groups:
        node = node[_position(node, group, key)] if isinstance(node, list) else node.setdefault(group, {})
        if not isinstance(node, dict | list):
            raise MotsError(f"Unknown setting '{key}': '{group}' is a single value, with no keys under it.")
    node[_position(node, last, key) if isinstance(node, list) else last] = _parse_yaml(text, f"The value of {key}")
    return values


def _position(items: list[Any], text: str, key: str) -> int:
    if not text.isdecimal() or int(text) >= len(items):
        raise MotsError(f"Unknown setting '{key}': a list needs a position from 0 to {len(items) - 1} before '{text}'.")
    return int(text)
