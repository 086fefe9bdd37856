"""Times `mots eval` beside TrackEval's own runner, on the same files and cores.

    python benchmarks/evaluation_speed.py kitti-mots KITTI_MOTS/instances_txt RESULTS --cores 1
    python benchmarks/evaluation_speed.py davis DAVIS/Annotations_unsupervised/480p RESULTS

Every run is a fresh process. "Scoring" starts once the libraries are imported; "command" is the whole process.
"""

import argparse
import json
import os
import subprocess
import sys
from contextlib import redirect_stdout
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

CONTENDERS = {
    "mots": "mots eval --json",
    "mots-sequences": "mots eval --json --per-sequence",
    "trackeval": "TrackEval as it comes",
    "trackeval-bare": "TrackEval without plots or files, on all cores",
}


def run_mots(arguments: argparse.Namespace) -> tuple[float, float]:
    from io import StringIO

    import mots.evaluation  # noqa: F401
    from mots.cli import app

    options = ["--json", *["--per-sequence"] * (arguments.contender == "mots-sequences")]
    start = perf_counter()
    with redirect_stdout(StringIO()) as output:
        app(["eval", str(arguments.truth), str(arguments.results), *options], standalone_mode=False)
    seconds, scores = perf_counter() - start, json.loads(output.getvalue())
    return seconds, scores["general"]["J&F"] if arguments.benchmark == "davis" else scores["car"]["HOTA"]


def run_trackeval(arguments: argparse.Namespace) -> tuple[float, float]:
    import trackeval

    results, options = arguments.results.resolve(), {"LOG_ON_ERROR": None}
    if arguments.contender == "trackeval-bare":
        options |= dict.fromkeys(["PLOT_CURVES", "OUTPUT_SUMMARY", "OUTPUT_DETAILED", "TIME_PROGRESS"], False)
        options |= {"USE_PARALLEL": arguments.cores > 1, "NUM_PARALLEL_CORES": arguments.cores}
    with TemporaryDirectory() as folder, redirect_stdout(sys.stderr):
        config = {"GT_FOLDER": str(arguments.truth), "TRACKERS_FOLDER": str(results.parent), "OUTPUT_FOLDER": folder}
        config |= {"TRACKERS_TO_EVAL": [results.name], "TRACKER_SUB_FOLDER": "", "SEQ_INFO": arguments.lengths}
        start = perf_counter()
        if arguments.benchmark == "davis":
            dataset, metrics = trackeval.datasets.DAVIS(config), [trackeval.metrics.JAndF()]
        else:
            dataset = trackeval.datasets.KittiMOTS(config | {"GT_LOC_FORMAT": "{gt_folder}/{seq}.txt"})
            metrics = [trackeval.metrics.HOTA(), trackeval.metrics.CLEAR(), trackeval.metrics.Identity()]
        scores = trackeval.Evaluator(options).evaluate([dataset], metrics)[0]
        seconds, pooled = perf_counter() - start, scores[dataset.get_name()][results.name]["COMBINED_SEQ"]
    score = (
        pooled["general"]["JAndF"]["J&F"] if arguments.benchmark == "davis" else pooled["car"]["HOTA"]["HOTA"].mean()
    )
    return seconds, 100 * score


def compare(arguments: argparse.Namespace) -> None:
    from mots.evaluation.benchmarks import BENCHMARKS

    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: arguments.cores])
    benchmark = BENCHMARKS[arguments.benchmark]
    lengths = {path.stem: benchmark.training_length(path.stem) for path in sorted(arguments.results.iterdir())}
    runs = {name: [] for name in CONTENDERS}
    for _ in range(arguments.repeats):
        for name in CONTENDERS:
            command = [sys.executable, *sys.argv, "--contender", name, "--lengths", json.dumps(lengths)]
            start = perf_counter()
            output = subprocess.run(command, capture_output=True, check=True, text=True).stdout
            runs[name].append((perf_counter() - start, *json.loads(output)))
    print(f"{'median of ' + str(arguments.repeats):48} {'scoring':>8} {'command':>8} {'score':>8}")
    for name, title in CONTENDERS.items():
        command_seconds, scoring_seconds, score = map(median, zip(*runs[name], strict=True))
        print(f"{title:48} {scoring_seconds:7.2f}s {command_seconds:7.2f}s {score:8.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("benchmark", choices=["kitti-mots", "davis"])
    parser.add_argument("truth", type=Path, help="the folder with a text file or a PNG folder per sequence")
    parser.add_argument("results", type=Path)
    parser.add_argument("--cores", type=int, default=os.cpu_count())
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--contender", choices=CONTENDERS, help=argparse.SUPPRESS)
    parser.add_argument("--lengths", type=json.loads, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.contender:
        print(json.dumps((run_mots if arguments.contender.startswith("mots") else run_trackeval)(arguments)))
    else:
        compare(arguments)


if __name__ == "__main__":
    main()
