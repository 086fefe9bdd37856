"""A call that a library has deprecated fails the tests, in whichever way the library says so."""

import ast
import inspect
import subprocess
import sys
import warnings

import pytest
import typer

from scenes import ROOT


@pytest.mark.parametrize("category", [DeprecationWarning, PendingDeprecationWarning, FutureWarning])
def test_a_warning_is_an_error_here_and_in_the_processes_that_tests_start(category):
    with pytest.raises(category):
        warnings.warn("old", category, stacklevel=1)
    code = f"import mots.cli, warnings; warnings.warn('old', {category.__name__})"
    assert (
        f"{category.__name__}: old"
        in (done := subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)).stderr
    )
    assert done.returncode == 1


def test_a_plain_warning_that_speaks_of_deprecation_is_an_error():
    with pytest.raises(UserWarning):
        warnings.warn("A note.\n`old` is Deprecated.", stacklevel=1)


def test_a_deprecation_that_transformers_only_logs_is_noticed(logged_deprecations):
    from transformers.utils import logging

    logging.get_logger("transformers.models").warning("`old` is deprecated")
    assert logged_deprecations.pop() == "transformers.models: `old` is deprecated"


@pytest.mark.parametrize("function", [typer.Option, typer.Argument])
def test_no_parameter_of_a_command_is_declared_with_a_deprecated_keyword(function):
    """Typer marks these for type checkers alone, and mypy does not look inside `Annotated`."""
    marks = {
        name: getattr(p.annotation, "__metadata__", ()) for name, p in inspect.signature(function).parameters.items()
    }
    deprecated = {name for name, own in marks.items() if any(isinstance(mark, warnings.deprecated) for mark in own)}
    nodes = (node for path in ROOT.glob("mots/cli/*.py") for node in ast.walk(ast.parse(path.read_text())))
    calls = [
        node for node in nodes if isinstance(node, ast.Call) and ast.unparse(node.func).endswith(function.__name__)
    ]
    assert calls and not deprecated & {keyword.arg for call in calls for keyword in call.keywords}
