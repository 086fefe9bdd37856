"""The command line. Commands import what they need when they run, so that `--help` answers at once."""

import os
import signal
import sys

import typer

from mots.cli import benchmark, convert, detectors, inspect, refine, track, tune
from mots.errors import MotsError

app = typer.Typer(
    help="Multi-object tracking and segmentation: every object's mask, with a stable identity.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(track.run)
app.command()(track.detect)
app.command()(track.render)
app.command()(refine.refine)
app.command("eval")(benchmark.evaluate)
app.command()(benchmark.submit)
app.command()(benchmark.check)
app.command()(convert.convert)
app.command()(tune.tune)
app.command()(inspect.config)
app.command()(detectors.detectors)


def main() -> None:
    # A request to stop unwinds like Ctrl-C, so that open files are closed properly.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # The hub's client would otherwise describe this machine's software in each download request.
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    try:
        app(prog_name="mots")
    except (MotsError, OSError) as error:
        from mots.cli.report import print_error

        print_error(error)
        sys.exit(1)
