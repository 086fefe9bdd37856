"""Arguments and options that several commands take."""

from pathlib import Path
from typing import Annotated

from typer import Option

OutputFolder = Annotated[Path, Option("--output", "-o", metavar="DIR", description="The folder for the results.")]
ConfigName = Annotated[str, Option("--config", metavar="PRESET|FILE", description="A preset's name, or a YAML file.")]
Assignments = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", description="Change a setting; `mots config` lists them.")
]
Detectors = Annotated[
    list[str] | None,
    Option(
        "--detector", metavar="SPEC", description="KIND:MODEL, file.py:name or module:name. Repeat it to fuse several."
    ),
]
Classes = Annotated[
    str | None, Option("--classes", metavar="NAMES", description="Only these classes, as in person,car.")
]
FrameLimit = Annotated[int | None, Option("--frames", ge=1, metavar="N", description="Stop after N frames.")]
Fps = Annotated[float | None, Option("--fps", metavar="R", description="The frame rate of a source that has none.")]
Device = Annotated[str | None, Option("--device", metavar="auto|cpu|cuda|mps", description="Where the models run.")]
Overwrite = Annotated[bool, Option("--overwrite", description="Replace results that already exist.")]
RayAddress = Annotated[
    str | None,
    Option("--ray", metavar="ADDRESS", description="Spread the videos over a Ray cluster: HOST:PORT, or auto."),
]
Truth = Annotated[
    Path | None,
    Option("--truth", metavar="FILE", description="Ground truth, for the scores and switches of the html report."),
]
