"""The command line. Commands import what they need when they run, so that `--help` answers at once."""

import io
import os
import signal
import sys
import warnings
from functools import partial
from typing import Annotated

import typer

from mots.cli import benchmark, convert, detectors, inspect, refine, track, tune
from mots.cli.help import Command, Group
from mots.errors import MotsError
from mots.running.interrupts import STOP_SIGNALS

app = typer.Typer(
    cls=Group,
    description="Multi-object tracking and segmentation: every object's mask, with a stable identity.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
command = partial(app.command, cls=Command)
command()(track.run)
command()(track.detect)
command()(track.render)
command()(refine.refine)
command("eval")(benchmark.evaluate)
command()(benchmark.submit)
command()(benchmark.check)
command()(convert.convert)
command()(tune.tune)
command()(inspect.config)
command()(detectors.detectors)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(f"mots {version('mots')}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, description="Show the version and exit."),
    ] = False,
) -> None: ...


def main() -> None:
    # A request to stop unwinds like Ctrl-C, so that open files are closed properly.
    for number in STOP_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a log shows each line at once, and no file's name ends the run
        sys.stdout.reconfigure(line_buffering=True, errors="backslashreplace")
    warnings.filterwarnings("ignore", "Image size .* exceeds limit")  # Pillow's, about an image that we then refuse
    # The hub's client would otherwise describe this machine's software in each download request.
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    # OpenCV's threads spin between its many small calls, on cores that the networks need.
    if (os.cpu_count() or 1) <= 4:
        os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
    try:
        app(prog_name="mots")
    except (MotsError, OSError) as error:
        from mots.cli.report import print_error

        print_error(error)
        sys.exit(1)
