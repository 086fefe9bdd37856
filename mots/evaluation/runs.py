"""Keeps each finished sequence of a submission, under a name that says what made it."""

import hashlib
import importlib.util
import json
from collections.abc import Iterator
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

from mots.config import Config
from mots.io.sources import Source


def _digest(description: Any) -> str:
    return hashlib.sha256(json.dumps(description, sort_keys=True, default=str).encode()).hexdigest()[:12]


def _stamp(path: Path) -> tuple[str, int, int]:
    status = path.stat()
    return str(path.resolve()), status.st_size, status.st_mtime_ns


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


def _files_named(setting: str) -> Iterator[Path]:
    """The code or weights behind `path`, `kind:path`, `file.py:name` or `module:name`."""
    origin = setting.rpartition(":")[0]
    for text in (setting, setting.partition(":")[2], origin):
        with suppress(OSError, RuntimeError):  # most settings are not paths at all
            if (path := Path(text).expanduser()).is_file():
                yield path
    with suppress(ImportError, ValueError):
        if origin and (spec := importlib.util.find_spec(origin)) and spec.has_location and spec.origin:
            yield Path(spec.origin)


class Runs:
    """Results made with other settings, plug-in files or frames have other names, so they are never taken for these."""

    def __init__(self, folder: Path, config: Config) -> None:
        settings = config.model_dump()
        files = [_stamp(path) for setting in _strings(settings) for path in _files_named(setting)]
        self.folder = folder / _digest([version("mots"), settings, files])

    def path(self, source: Source) -> Path:
        frames = [_stamp(file) for file in getattr(source, "files", [source.path])]
        return self.folder / _digest([source.fps, frames]) / f"{source.name}.jsonl"
