"""`mots detectors`: lists the detectors, and tries one on a frame."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from mots.cli import options

_SPECS_HELP = "Detectors to check, named as for --detector. Without any, all are listed."


def detectors(
    specs: Annotated[list[str] | None, Argument(metavar="SPEC...", help=_SPECS_HELP, show_default=False)] = None,
    source: Annotated[
        Path | None, Option("--source", metavar="SOURCE", help="Check on this video's first frame, not the sample.")
    ] = None,
    named: options.Detectors = None,
    assignments: options.Assignments = None,
    device: options.Device = None,
) -> None:
    """List the detectors and how to install them, or check your own on a sample frame."""
    if specs or named:
        _check([*(specs or ()), *(named or ())], source, assignments or [], device)
    else:
        _list()


def _list() -> None:
    from mots import plugins
    from mots.errors import MotsError

    for name in sorted(plugins.registered("detector").names, key=lambda name: (name != "default", name)):
        try:
            detector, _ = plugins.find("detector", name)
        except MotsError as error:
            print(f"{name:<13}broken: {error}")
            continue
        command = plugins.missing_install(detector)
        print(f"{name:<13}{f'not installed. Run: {command}' if command else 'ready'}")
        summary = (detector.__doc__ or "").partition("\n")[0]
        for line in (summary, f"--detector {getattr(detector, 'example', name)}"):
            if line and not line.endswith(":"):
                print(f"{'':<13}{line}")
    print("\nYour own: --detector file.py:name or package.module:name. Check it with: mots detectors file.py:name")


def _check(specs: list[str], source: Path | None, assignments: list[str], device: str | None) -> None:
    from collections import Counter
    from importlib.resources import files

    import numpy as np
    from PIL import Image

    from mots.config import load_config
    from mots.io.sources import open_source
    from mots.pipeline import Pipeline
    from mots.structures import Frame

    if source:
        opened = open_source(source, None)
        name, image = opened.name, next(iter(opened)).pixels
    else:
        with (files("mots") / "cli" / "sample.jpg").open("rb") as file:
            name, image = None, np.array(Image.open(file))
    for member in Pipeline(config=load_config(None, assignments, detectors=specs, device=device)).detection.members:
        # Two frames, because code that returns one result whatever it is given would pass on one.
        found, _ = member.for_source(name)([Frame(0, 0.0, image), Frame(1, 1.0, image.copy())])
        print(f"{member.name} works. In a {image.shape[1]}x{image.shape[0]} frame it found {len(found)} objects.")
        if not len(found):
            print("  With nothing found, its masks went unchecked. Try --source with a video of your own.")
            continue
        print(f"  classes  {', '.join(f'{count} {kind}' for kind, count in Counter(found.class_names).most_common())}")
        print(f"  scores   {found.scores.min():.2f} to {found.scores.max():.2f}")
        print(f"  masks    {'from the segmenter, as it gives boxes alone' if found.boxes_only else 'its own'}")
