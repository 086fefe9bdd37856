"""Real detectors alone and fused, with IoM against IoU suppression, on the sequences that have true masks.

    python benchmarks/ensembles.py DATA CACHE [--detect default|accurate|yolo] [--sequences 0017 ...]

Each detector's raw output is kept in the folder CACHE, and made only if it is missing; delete it after changing a
detector. `--detect` makes one part of it and stops. YOLO needs the `ultralytics` extra.
"""

import argparse
from contextlib import ExitStack, closing
from pathlib import Path

import mots
from mots.config import load_config
from mots.io.jsonl import DetectionsWriter
from mots.io.outputs import staged
from mots.jobs import track_saved
from rivals import YOLO
from sequences import WITH_IMAGES, metrics_of, print_table

SEQUENCES = {sequence.name: sequence for sequence in WITH_IMAGES[:3]}

SUPPRESSION_ALONE = {"consensus": False, "vote": False}
ROWS = [  # a title, the parts of the cache, and the preset and the changes with which they are fused
    ("YOLO11n-seg", ["yolo"], "default", {}),
    ("YOLO11n-seg, IoU", ["yolo"], "default", {"measure": "iou"}),
    ("`default`", ["default"], "default", {}),
    ("`default`, IoU", ["default"], "default", {"measure": "iou"}),
    ("`default` + YOLO", ["default", "yolo"], "default", {}),
    ("`default` + YOLO, IoU", ["default", "yolo"], "default", {"measure": "iou"}),
    ("`default` + YOLO, suppression alone", ["default", "yolo"], "default", SUPPRESSION_ALONE),
    ("`accurate`", ["accurate"], "accurate", {}),
    ("`accurate`, IoU", ["accurate"], "accurate", {"measure": "iou"}),
    ("`accurate`, suppression alone", ["accurate"], "accurate", SUPPRESSION_ALONE),
]


def raw_detections(arguments, part, sequence):
    """The file of each detector in `part`."""
    config = {"detectors": [f"ultralytics:{arguments.data / YOLO}"]} if part == "yolo" else part
    pipeline = mots.Pipeline(config=config, classes=["car", "person"], key_frames={"max_seconds": 0})
    paths = [arguments.cache / f"{part}-{n}" / f"{sequence.name}.jsonl" for n in range(len(pipeline.config.detectors))]
    if not all(path.exists() for path in paths):
        with ExitStack() as stack:
            partials = [stack.enter_context(staged(path)) for path in paths]
            writers = [stack.enter_context(closing(DetectionsWriter(path))) for path in partials]
            for frame, found in pipeline.detect(sequence.source(arguments.data)):
                for writer, detections in zip(writers, found, strict=True):
                    writer.write(detections, frame)
    return paths


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("cache", type=Path)
    parser.add_argument("--detect", choices=["default", "accurate", "yolo"])
    parser.add_argument("--sequences", nargs="+", choices=SEQUENCES, default=list(SEQUENCES))
    arguments = parser.parse_args()
    sequences = [SEQUENCES[name] for name in arguments.sequences]
    if arguments.detect:
        for sequence in sequences:
            raw_detections(arguments, arguments.detect, sequence)
        return

    shared, rows = mots.Pipeline(), []
    truths = [sequence.truth(arguments.data) for sequence in sequences]
    for title, parts, preset, changes in ROWS:
        pipeline, scores = shared.with_tracking(load_config(preset, fusion=changes)), []
        for sequence, truth in zip(sequences, truths, strict=True):
            paths = [path for part in parts for path in raw_detections(arguments, part, sequence)]
            tracked = track_saved(pipeline, paths, sequence.source(arguments.data), sequence.fps)
            scores.append(metrics_of(sequence, truth.score(result for _, result in tracked)))
        means = (sum(metrics[key] for metrics in scores) / len(scores) for key in ("HOTA", "DetA", "sMOTSA"))
        rows.append([title, *(f"{m['HOTA']:.1f} ({m['IDSW']})" for m in scores), *(f"{mean:.1f}" for mean in means)])
    print_table(["HOTA (switches)", *arguments.sequences, "Mean HOTA", "Mean DetA", "Mean sMOTSA"], rows)


if __name__ == "__main__":
    main()
