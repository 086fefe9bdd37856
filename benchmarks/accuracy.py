"""The whole pipeline, from frames to tracks, beside ultralytics: HOTA / sMOTSA, with identity switches in brackets.

    python benchmarks/accuracy.py DATA [--only every default fast ...] [--sequences 0017 ...] [--set KEY=VALUE]

ultralytics needs to be installed. Its score threshold is tuned on the very sequences that it is scored on.
"""

import argparse
from collections import defaultdict
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

import mots
import rivals
from sequences import WITH_IMAGES, metrics_of, print_table

THRESHOLDS = (0.15, 0.25, 0.4)


def tracked(name, preset, changes=(), with_yolo=False):
    def contender(sequence, arguments):
        detectors = [f"ultralytics:{arguments.data / rivals.YOLO}"] if with_yolo else None
        settings = {"classes": ["car", "person"], "device": arguments.device, "detectors": detectors}
        pipeline = mots.Pipeline.from_config(preset, [*arguments.set, *changes], **settings)
        yield name, pipeline.track(arguments.data / sequence.source_path, sequence.fps)

    return contender


def ultralytics(sequence, arguments):
    by_threshold = zip(*rivals.ultralytics(sequence.source(arguments.data), arguments.data, THRESHOLDS), strict=True)
    for threshold, lines in zip(THRESHOLDS, by_threshold, strict=True):
        with TemporaryDirectory() as folder:
            (path := Path(folder, "tracks.jsonl")).write_text("".join(lines))
            yield f"ultralytics YOLO11n-seg + ByteTrack, score {threshold}", mots.read_tracks(path)


CONTENDERS = {
    "every": tracked("`default`, every frame", "default", ["key_frames.max_seconds=0"]),
    "default": tracked("`default`", "default"),
    "fast": tracked("`fast`", "fast"),
    "yolo": tracked("mots with YOLO11n-seg", "default", with_yolo=True),
    "fast-yolo": tracked("`fast` with YOLO11n-seg", "fast", with_yolo=True),
    "ultralytics": ultralytics,
}


def cell(metrics):
    masks = f" / {metrics['sMOTSA']:.1f}" if "sMOTSA" in metrics else ""
    return f"{metrics['HOTA']:.1f}{masks} ({metrics['IDSW']})"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    names = [sequence.name for sequence in WITH_IMAGES]
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=CONTENDERS, default=list(CONTENDERS))
    parser.add_argument("--sequences", nargs="+", choices=names, default=names)
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--device", default="cpu")
    arguments = parser.parse_args()
    sequences, scores = [s for s in WITH_IMAGES if s.name in arguments.sequences], defaultdict(list)
    for contender in arguments.only:
        for sequence in sequences:
            for name, results in CONTENDERS[contender](sequence, arguments):
                scores[name].append(metrics_of(sequence, sequence.truth(arguments.data).score(results)))
    rows = [[name, *map(cell, each), f"{mean(m['HOTA'] for m in each):.1f}"] for name, each in scores.items()]
    print_table(["", *(sequence.name for sequence in sequences), "Mean HOTA"], rows)


if __name__ == "__main__":
    main()
