"""Short digests that change whenever what goes into a result does."""

import hashlib
import importlib.util
import json
from collections.abc import Iterator
from contextlib import suppress
from importlib import resources
from pathlib import Path
from typing import Any

import yaml

from mots.config import Config
from mots.io.sources import Source
from mots.settings import merged


def _digest(description: Any) -> str:
    return hashlib.sha256(json.dumps(description, sort_keys=True, default=str).encode()).hexdigest()[:12]


def _stamp(file: Path) -> tuple[str, int, int]:
    """Size and time stand in for the content, which would take too long to read."""
    status = file.stat()
    return file.name, status.st_size, status.st_mtime_ns


def of_content(path: Path) -> str:
    """Of a file, or of the files in a folder."""
    files = sorted(filter(Path.is_file, path.glob("[!.]*"))) if path.is_dir() else [path]
    return _digest([_stamp(file) for file in files])


def of_source(source: Source | None, fps: float) -> str:
    if source is None:
        return _digest(fps)
    path = Path(source.path)
    return _digest([fps, path.resolve(), [_stamp(file) for file in getattr(source, "files", [path])]])


def of_settings(config: Config, recipe: dict[str, Any]) -> str:
    """Of what the user chose, and the files that it names. A new setting or a new default does not change it."""
    base = yaml.safe_load((resources.files("mots.running") / "fingerprint_base.yaml").read_bytes())
    chosen = _differences(config.model_dump(exclude={"batch_videos"}), Config().model_dump())
    settings = [merged(base["settings"], chosen), recipe]
    return _digest([base["salt"], settings, [(path.resolve(), of_content(path)) for path in _paths_in(settings)]])


def _differences(values: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    return {
        key: _differences(value, defaults[key]) if isinstance(defaults.get(key), dict) else value
        for key, value in values.items()
        if key not in defaults or value != defaults[key]
    }


def _paths_in(value: Any) -> Iterator[Path]:
    if isinstance(value, Path):
        yield value
    elif isinstance(value, str):
        yield from _paths_named(value)
    elif isinstance(value, dict | list | tuple):
        for item in [value[key] for key in sorted(value, key=str)] if isinstance(value, dict) else value:
            yield from _paths_in(item)


def _paths_named(setting: str) -> Iterator[Path]:
    """The code or weights behind `path`, `kind:path`, `kind:folder`, `file.py:name` or `module:name`."""
    origin, model = setting.rpartition(":")[0], setting.partition(":")[2]
    is_script = origin.endswith(".py")
    for text in filter(None, (origin,) if is_script else (setting, model, origin)):
        with suppress(OSError, RuntimeError, ValueError):  # most settings are not paths at all
            if (path := Path(text).expanduser()).is_file() or (text == model and path.is_dir()):
                yield path
    with suppress(Exception):  # this imports the packages above the module, whose errors the loader reports
        if origin and not is_script and (spec := importlib.util.find_spec(origin)) and spec.has_location:
            yield Path(str(spec.origin))
