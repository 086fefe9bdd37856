"""Turns a torch module into an OpenVINO model that takes inputs of any size, by way of `torch.export`."""

import logging
from typing import Any

import torch
from torch.export import Dim

from mots.errors import MotsError, first_line
from mots.runtime.blueprint import Blueprint
from mots.runtime.inputs import Varying
from mots.runtime.openvino_backend import ov


def converted(blueprint: Blueprint) -> Any:
    module, root = blueprint.build(), logging.getLogger()
    level, handlers = root.level, root.handlers.copy()
    try:
        return ov.convert_model(_exported(module))
    except Exception as error:
        cause = str(error).partition("Summary:")[2].strip().lstrip("- ").partition("\n")[0] or first_line(error)
        raise MotsError(f"{blueprint.title} cannot be converted for the CPU: {cause}") from error
    finally:
        # When OpenVINO fails, it leaves the root logger set to drop every warning in the program.
        root.setLevel(level)
        root.handlers = handlers


def _exported(module: Any) -> torch.export.ExportedProgram:
    inputs = module.inputs()
    return torch.export.export(
        module,
        tuple(given.example() for given in inputs),
        dynamic_shapes=[[_dimension(axis) for axis in given.axes] for given in inputs],
        # Or torch would refuse each relation between sizes that it cannot prove, such as that padding adds cells.
        prefer_deferred_runtime_asserts_over_guards=True,
    )


def _dimension(axis: int | Varying) -> Any:
    if not isinstance(axis, Varying):
        return Dim.STATIC
    return Dim.DYNAMIC if axis.multiple_of == 1 else axis.multiple_of * Dim(f"like_{axis.example}")
