"""`mots detectors`: lists the detectors, and tries one on a frame."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice, repeat, takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from mots.cli import options

if TYPE_CHECKING:
    import numpy as np

    from mots.clips import ClipDetector, InstanceSequences
    from mots.structures import Detections

_SPECS_HELP = "Detectors to check, named as for --detector. Without any, all are listed."


def detectors(
    specs: Annotated[list[str] | None, Argument(metavar="SPEC", description=_SPECS_HELP, show_default=False)] = None,
    source: Annotated[
        Path | None,
        Option("--source", metavar="SOURCE", description="Check on the start of this video, not the sample."),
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
    from mots.config import load_config
    from mots.io.sources import open_source
    from mots.pipeline import Pipeline
    from mots.structures import Frame

    opened = open_source(source, None) if source else None
    images = (frame.pixels for frame in opened) if opened else _sample_images()
    image = next(images)
    size = f"{image.shape[1]}x{image.shape[0]}"
    pipeline = Pipeline(config=load_config(None, assignments, detectors=specs, device=device))
    if pipeline.detection.clip_detector:
        from mots.clips import ClipDetector

        _check_clips(ClipDetector(pipeline.detection.clip_detector, pipeline.config.detectors[0]), image, images, size)
        return
    for member in pipeline.detection.members:
        # Two frames, because code that returns one result whatever it is given would pass on one.
        detect = member.for_source(opened.name if opened else None)
        found, _ = detect([Frame(0, 0.0, image), Frame(1, 1.0, image.copy())])
        _describe(found, f"{member.name} works. In a {size} frame")
        if len(found):
            print(f"  masks    {'from the segmenter, as it gives boxes alone' if found.boxes_only else 'its own'}")


def _check_clips(detector: ClipDetector, first: np.ndarray, later: Iterator[np.ndarray], size: str) -> None:
    clip = [first, *takewhile(lambda image: image.shape == first.shape, islice(later, detector.clip_frames - 1))]
    found = detector(clip)
    detector(clip[:1])  # a video's last clip can be short, and a failure there would come at the very end of a run
    _describe(found, f"{detector.name} works. In a clip of {len(clip)} {size} frames")
    print(f"  clips    of {detector.clip_frames} frames, sharing {detector.overlap_frames} with the next")


def _sample_images() -> Iterator[np.ndarray]:
    from importlib.resources import files

    import numpy as np
    from PIL import Image

    with (files("mots") / "cli" / "sample.jpg").open("rb") as file:
        return map(np.copy, repeat(np.array(Image.open(file))))


def _describe(found: Detections | InstanceSequences, opening: str) -> None:
    print(f"{opening} it found {len(found)} objects.")
    if not len(found):
        print("  With nothing found, its masks went unchecked. Try --source with a video of your own.")
        return
    print(f"  classes  {', '.join(f'{count} {kind}' for kind, count in Counter(found.class_names).most_common())}")
    print(f"  scores   {found.scores.min():.2f} to {found.scores.max():.2f}")
