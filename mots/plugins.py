"""Finds a plug-in by name and builds it. Built-in ones come through the same entry points as a user's."""

import hashlib
import importlib
import importlib.util
import inspect
import sys
from collections.abc import Callable, Mapping
from functools import cache
from importlib.metadata import EntryPoints, entry_points
from pathlib import Path
from types import ModuleType
from typing import Any

from pydantic import ConfigDict, create_model

from mots.errors import MotsError, first_line, unknown
from mots.settings import validate


@cache
def registered(kind: str) -> EntryPoints:
    return entry_points(group=f"mots.{kind}s")


def find(kind: str, spec: str) -> tuple[Any, str | None]:
    """Resolves `name`, `name:model`, `file.py:attribute` or `package.module:attribute` to an object and its model."""
    name, _, model = spec.partition(":")
    origin, _, attribute = spec.rpartition(":")
    try:
        if name in registered(kind).names:
            return registered(kind)[name].load(), model or None
        if spec.endswith(".py"):
            raise MotsError(f"Say which name in {spec} is the {kind}, as in {spec}:my_{kind}.")
        if not origin:
            raise unknown(kind, spec, registered(kind).names)
        module = _import_file(Path(origin).expanduser().resolve()) if origin.endswith(".py") else _import(kind, origin)
    except MotsError:
        raise
    except Exception as error:
        raise MotsError(f"The {kind} '{spec}' failed to import: {type(error).__name__}: {first_line(error)}") from error
    if not hasattr(module, attribute):
        own = [name for name, value in vars(module).items() if callable(value) and not name.startswith("_")]
        raise unknown(f"name in {origin}:", attribute, own)
    return getattr(module, attribute), None


def _import(kind: str, name: str) -> ModuleType:
    if importlib.util.find_spec(name.partition(".")[0]) is None:
        if (file := Path(*name.split(".")).with_suffix(".py")).is_file():
            raise MotsError(
                f"The module '{name}' is not installed. Name its file, as in {file}:NAME, or set PYTHONPATH."
            )
        raise unknown(f"{kind} or module", name, registered(kind).names)
    return importlib.import_module(name)


@cache
def _import_file(path: Path) -> ModuleType:
    if not path.is_file():
        raise MotsError(f"{path} does not exist. Check the path.")
    name = f"mots_plugin_{hashlib.sha256(bytes(path)).hexdigest()[:12]}"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec and spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    sys.path.append(str(path.parent))  # so that it can import its neighbours, as it would when run as a script
    spec.loader.exec_module(module)
    return module


def missing_install(plugin: Any) -> str | None:
    """The install command, if the plug-in declares `requires = (module, command)` and that module is absent."""
    module, command = getattr(plugin, "requires", (None, None))
    return command if module and importlib.util.find_spec(module) is None else None


def build(factory: Callable[..., Any], options: Mapping[str, Any], prefix: str, **offered: Any) -> Any:
    """Calls `factory` with the user's `options`, checked against its signature, and whatever `offered` it names."""
    parameters = inspect.signature(factory, eval_str=True).parameters
    taken = {name: value for name, value in offered.items() if name in parameters and name not in options}
    fields: dict[str, Any] = {
        name: (
            Any if parameter.annotation is parameter.empty else parameter.annotation,
            ... if parameter.default is parameter.empty else parameter.default,
        )
        for name, parameter in parameters.items()
        if name not in taken and parameter.kind not in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL)
    }
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    config = ConfigDict(extra="allow" if takes_any else "forbid", arbitrary_types_allowed=True, protected_namespaces=())
    checked = validate(create_model("Options", __config__=config, **fields), options, prefix)
    return factory(**taken, **dict(checked))
