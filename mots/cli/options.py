"""Arguments and options that several commands take."""

from pathlib import Path
from typing import Annotated

from typer import Option

OutputFolder = Annotated[Path, Option("--output", "-o", metavar="DIR", help="The folder for the results.")]
ConfigName = Annotated[str, Option("--config", metavar="PRESET|FILE", help="A preset's name, or a YAML file.")]
Assignments = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting; `mots config` lists them.")
]
Detectors = Annotated[
    list[str] | None,
    Option("--detector", metavar="SPEC", help="KIND:MODEL, file.py:name or module:name. Repeat it to fuse several."),
]
Classes = Annotated[str | None, Option("--classes", metavar="NAMES", help="Only these classes, as in person,car.")]
FrameLimit = Annotated[int | None, Option("--frames", min=1, metavar="N", help="Stop after N frames.")]
Fps = Annotated[float | None, Option("--fps", metavar="R", help="The frame rate of a source that has none.")]
Device = Annotated[str | None, Option("--device", metavar="auto|cpu|cuda|mps", help="Where the models run.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace results that already exist.")]
RayAddress = Annotated[
    str | None, Option("--ray", metavar="ADDRESS", help="Spread the videos over a Ray cluster: HOST:PORT, or auto.")
]
Truth = Annotated[
    Path | None, Option("--truth", metavar="FILE", help="Ground truth, for the scores and switches of the html report.")
]
