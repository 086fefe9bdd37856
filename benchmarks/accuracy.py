"""The whole pipeline, from frames to tracks, beside ultralytics: HOTA / sMOTSA, with identity switches in brackets.

    python benchmarks/accuracy.py DATA [--only default fast yolo ultralytics] [--sequences 0017 ...] [--set KEY=VALUE]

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


def ours(preset, arguments, changes=(), **settings):
    return mots.Pipeline.from_config(
        preset, [*arguments.set, *changes], classes=["car", "person"], device=arguments.device, **settings
    )


def default(sequence, arguments):
    """With and without key frames. The second run looks up what the first detected."""
    every, source, seen = ours("default", arguments, ["key_frames.max_seconds=0"]), sequence.source(arguments.data), {}
    detect = every.detection.for_source()

    def remembering(frames):
        if any(frame.index not in seen for frame in frames):
            seen.update(zip((frame.index for frame in frames), detect(frames), strict=True))
        return [seen[frame.index] for frame in frames]

    for name, pipeline in (("`default`, every frame", every), ("`default`", ours("default", arguments))):
        yield name, (result for _, result in pipeline.results(source, source.fps, detector=remembering))


def fast(sequence, arguments):
    yield "`fast`", ours("fast", arguments).track(arguments.data / sequence.source_path, sequence.fps)


def yolo(sequence, arguments):
    pipeline = ours("default", arguments, detectors=[f"ultralytics:{arguments.data / rivals.YOLO}"])
    yield "mots with YOLO11n-seg", pipeline.track(arguments.data / sequence.source_path, sequence.fps)


def ultralytics(sequence, arguments):
    by_threshold = zip(*rivals.ultralytics(sequence.source(arguments.data), arguments.data, THRESHOLDS), strict=True)
    for threshold, lines in zip(THRESHOLDS, by_threshold, strict=True):
        with TemporaryDirectory() as folder:
            (path := Path(folder, "tracks.jsonl")).write_text("".join(lines))
            yield f"ultralytics YOLO11n-seg + ByteTrack, score {threshold}", mots.read_tracks(path)


CONTENDERS = {contender.__name__: contender for contender in (default, fast, yolo, ultralytics)}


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
