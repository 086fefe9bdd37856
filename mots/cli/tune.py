"""`mots tune`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from mots.cli import options


def tune(
    truth: Annotated[
        Path, Argument(metavar="TRUTH", description="Ground truth: a file, a folder, or a data set's root.")
    ],
    detections: Annotated[
        Path, Argument(metavar="DETECTIONS", description="Saved detections: a file, or a folder with one per sequence.")
    ],
    output: Annotated[Path, Option("--output", "-o", metavar="X.yaml", description="The config to write.")] = Path(
        "tuned.yaml"
    ),
    patterns: Annotated[
        list[str] | None,
        Option("--source", metavar="SOURCE", description="The sequences' frames, to tune appearance too."),
    ] = None,
    held_out_names: Annotated[
        str, Option("--hold-out", metavar="NAMES", description="Sequences kept for the final score. Default: a third.")
    ] = "",
    trials: Annotated[int, Option("--trials", ge=1, metavar="N", description="How many settings to try.")] = 100,
    seed: Annotated[int, Option("--seed", ge=0, le=2**32 - 1, metavar="N", description="Of the search.")] = 0,
    base: options.ConfigName = "default",
    assignments: options.Assignments = None,
    classes: options.Classes = None,
    fps: options.Fps = None,
    device: options.Device = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Fit the tracker's settings to your labelled sequences, and score them on a held-out part."""
    import yaml

    from mots import tuning
    from mots.cli import report
    from mots.config import load_config
    from mots.io.outputs import check_targets, staged
    from mots.io.sources import DEFAULT_FPS, expand_source, open_source
    from mots.pipeline import Pipeline
    from mots.tracker import check_fps

    check_targets([output], [truth, detections], overwrite)
    config = load_config(base, assignments or (), classes=classes, device=device)
    rate = DEFAULT_FPS if fps is None else check_fps(fps)
    sources = [open_source(path, fps) for pattern in patterns or () for path in expand_source(pattern)]
    names = [name.strip() for name in held_out_names.split(",") if name.strip()]
    tuned_on, held_out = tuning.split(tuning.find_labelled(truth, detections, sources, rate), names)
    pipeline = Pipeline(config=config)
    held_before = tuning.mean_hota(pipeline, held_out)  # first, so that a bad file shows before the long search
    with report.progress("trials", trials) as advance:
        best, before, after = tuning.tune(config, tuned_on, trials, seed, advance)
    held_after = tuning.mean_hota(pipeline.with_tracking(best), held_out)
    with staged(output) as partial:
        partial.write_text(yaml.safe_dump(best.model_dump(exclude_defaults=True), sort_keys=False), "utf-8")
    print("HOTA      before  after")
    print(f"tuned on  {before:6.1f}  {after:5.1f}  {', '.join(sequence.name for sequence in tuned_on)}")
    print(f"held out  {held_before:6.1f}  {held_after:5.1f}  {', '.join(sequence.name for sequence in held_out)}")
    if held_after < held_before:
        print("The tuned settings are worse on the held-out part: keep your present ones, or label more.")
    print(f"wrote  {output}; use it with --config {output}")
