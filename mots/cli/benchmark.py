"""`mots eval`, `mots submit` and `mots check`."""

import gc
import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from mots.cli import options
from mots.cli.scores import print_faults, print_notes, print_scores
from mots.errors import MotsError

if TYPE_CHECKING:
    from mots.config import Config
    from mots.evaluation.check import Verdict
    from mots.evaluation.datasets import Dataset
    from mots.io.collection import Stored

_NAMES = "mots20, kitti-mots, davis, youtube-vis, mots-challenge, mot15 or mot17"
_FAULTS_OF_A_KIND = 20
BenchmarkName = Annotated[
    str | None, Option("--benchmark", metavar="NAME", description=f"Where the files do not tell: {_NAMES}.")
]
FirstFrame = Annotated[
    int | None, Option("--first-frame", ge=0, le=1, metavar="0|1", description="What the results call the first frame.")
]
Split = Annotated[
    str | None, Option("--split", metavar="NAME", description="test, val or train. Default: what is there.")
]


def evaluate(
    truth: Annotated[
        Path, Argument(metavar="TRUTH", description="Ground truth: a file, a folder, or a data set's root.")
    ],
    result: Annotated[Path, Argument(metavar="RESULT", description="Tracks in any format: a file, a folder or a zip.")],
    as_json: Annotated[bool, Option("--json", description="Print JSON, with the classes as its keys.")] = False,
    per_sequence: Annotated[bool, Option("--per-sequence", description="Add each sequence's own scores.")] = False,
    events: Annotated[bool, Option("--events", description="List each switch, miss and false positive.")] = False,
    benchmark: BenchmarkName = None,
    first_frame: FirstFrame = None,
    semi_supervised: Annotated[
        bool, Option("--semi-supervised", description="DAVIS with given first frames: ids must equal the truth's.")
    ] = False,
) -> None:
    """Score results by the benchmark's own rules."""
    # Scoring makes many small objects and no cycles, so collecting would only rescan SciPy's modules, over and over.
    with _collector_paused():
        from mots.evaluation import evaluate

        report = evaluate(truth, result, benchmark, first_frame, semi_supervised)
        classes = report.to_dict(per_sequence, events)
    print_notes(report.notes)
    if as_json:
        print(json.dumps(classes, indent=2))
    else:
        print_scores(classes, list(report.sequences))


@contextmanager
def _collector_paused() -> Iterator[None]:
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def check(
    path: Annotated[Path, Argument(metavar="X.zip", description="The archive, or the folder that you would zip.")],
    benchmark: BenchmarkName = None,
    split: Split = None,
    root: Annotated[
        Path | None,
        Option("--root", metavar="DIR", description="The data set, for exact sizes, lengths and video ids."),
    ] = None,
    show_all: Annotated[
        bool, Option("--all", description=f"List more than {_FAULTS_OF_A_KIND} faults of a kind.")
    ] = False,
) -> None:
    """Name everything in a submission that the benchmark's server would refuse."""
    from mots.evaluation.benchmarks import get_benchmark
    from mots.evaluation.check import check

    verdict = check(path, get_benchmark(benchmark) if benchmark else None, split, root)
    _conclude(verdict, None if show_all else _FAULTS_OF_A_KIND, f"{path} is not a valid {_title(verdict)} submission")
    print(f"{path} is a valid {_title(verdict)} submission: {_size(verdict)}.")


def submit(
    name: Annotated[str, Argument(metavar="BENCHMARK", description=f"{_NAMES}.")],
    root: Annotated[Path, Argument(metavar="ROOT", description="The data set, as it was downloaded.")],
    output: Annotated[Path, Option("--output", "-o", metavar="X.zip", description="The archive to write.")],
    split: Split = None,
    results_path: Annotated[
        Path | None,
        Option("--results", metavar="DIR", description="Package these results, in any format; track nothing."),
    ] = None,
    first_frame: FirstFrame = None,
    base: options.ConfigName = "default",
    assignments: options.Assignments = None,
    detectors: options.Detectors = None,
    classes: options.Classes = None,
    device: options.Device = None,
    ray_address: options.RayAddress = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Track a benchmark's sequences and write its archive. Run it again to continue after an interruption."""
    from mots.config import load_config
    from mots.evaluation.benchmarks import get_benchmark
    from mots.evaluation.datasets import find_dataset
    from mots.evaluation.submission import package, require_whole, tracked_classes
    from mots.io.collection import find_sequences
    from mots.io.outputs import check_targets

    if output.suffix.lower() != ".zip":
        raise MotsError(f"A submission is a zip archive, so -o needs a name that ends in .zip, not {output}.")
    if results_path and (detectors or assignments or classes or ray_address or base != "default"):
        raise MotsError("--results replaces tracking. Leave out either it or the settings for tracking.")
    dataset = find_dataset(get_benchmark(name), root, split, may_be_empty=bool(results_path))
    check_targets([output], [root, *filter(None, [results_path])], overwrite)
    if results_path:
        found = find_sequences(results_path, catalog=dataset.catalog)
        results = {
            s.name: stored for s in dataset.sequences if (stored := found.find(s.name) or found.find(s.video_name))
        }
        shortfall = require_whole(dataset, [s for s in dataset.sequences if s.name in results], "results")
    else:
        shortfall = require_whole(dataset, [sequence for sequence in dataset.sequences if sequence.source], "frames")
        config = load_config(base, assignments or (), detectors=detectors, classes=classes, device=device)
        config = load_config(config, classes=config.classes or tracked_classes(dataset))
        print_notes(filter(None, [shortfall]))
        results = _track(dataset, config, output.with_suffix(".runs"), ray_address)
    submission = package(dataset, results, output, first_frame)
    verdict, report = submission.verdict, submission.report
    _conclude(verdict, _FAULTS_OF_A_KIND, f"{output} was not written")
    if report.sequences:
        print_scores(report.to_dict(per_sequence=dataset.catalog is None), list(report.sequences))
    if shortfall:
        print(f"Wrote {output} with {_size(verdict)}. It is incomplete, and not a valid submission. {shortfall}")
    else:
        print(f"Wrote {output}, a valid {_title(verdict)} submission: {_size(verdict)}.")


def _track(dataset: Dataset, config: Config, folder: Path, ray_address: str | None) -> dict[str, Stored]:
    from mots.cli.execution import execute_tasks
    from mots.io.collection import Stored
    from mots.io.formats import load
    from mots.io.writer import SequenceInfo
    from mots.running.fingerprints import of_source
    from mots.running.tasks import Recipe, plan

    results, tasks, settings = {}, {}, Recipe().fingerprint(config)
    for sequence in dataset.sequences:
        if source := sequence.source:
            # What was made with other settings or frames lies elsewhere, so it is neither used nor overwritten.
            place = folder / settings / of_source(source, source.fps)
            task = plan(SequenceInfo.of(source), source, Recipe(), place, ["jsonl"], settings)
            (path,) = task.formats
            results[sequence.name], tasks[path] = Stored(path, partial(load, path)), task
    advice = "Run it again to continue."
    execute_tasks(
        list(tasks.values()), config, [], overwrite=True, resume=True, ray_address=ray_address, how_to_continue=advice
    )
    return results


def _title(verdict: Verdict) -> str:
    return " ".join(filter(None, [verdict.benchmark.name, verdict.split]))


def _size(verdict: Verdict) -> str:
    return f"{_counted(verdict.sequence_count, 'sequence')}, {_counted(verdict.object_count, 'object')}"


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def _conclude(verdict: Verdict, most: int | None, failure: str) -> None:
    print_notes(verdict.notes)
    if verdict.faults:
        print_faults(verdict.faults, most)
        raise MotsError(f"{failure}: {_counted(len(verdict.faults), 'fault')} to correct, listed above.")
