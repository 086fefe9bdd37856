"""Trackers on the same frozen detections: HOTA, with identity switches in brackets.

    python benchmarks/association.py DATA                  # the default associator
    python benchmarks/association.py DATA --peers          # beside the peers, each tuned
    python benchmarks/association.py DATA --associators    # beside the other selectable associators
    python benchmarks/association.py DATA --ablation       # with one part changed at a time

A peer gets IoM NMS, disjoint masks, the frames and DINOv2 embeddings, and one tracker per class. Its score threshold,
memory and matching threshold are tuned on the very sequences that it is scored on, which favours it.
"""

import argparse
from collections import defaultdict
from dataclasses import replace
from functools import cache
from pathlib import Path
from statistics import mean
from time import process_time

import numpy as np

import mots
from mots.config import load_config
from mots.evaluation import pool
from mots.fusion import Fusion, FusionSettings
from mots.io.formats import read_detections
from mots.masks import make_disjoint
from peers import PEERS, PeerFrame
from sequences import KITTI_VAL, WITH_IMAGES, metrics_of, print_table

SCORE_THRESHOLDS = (0.9, 0.8, 0.95)
ASSOCIATORS = ("motion", "remots", "masktrack", "trackrcnn")
ABLATIONS = {
    "no motion (Kalman)": ["cues.motion=0", "overlap.level=0"],
    "no re-ID": ["cues.reid=0"],
    "no Siamese similarity or search": ["cues.siamese=0"],
    "no Siamese search": ["propagation.max_seconds=0"],
    "no mask overlap": ["cues.overlap=0"],
    "no camera compensation": ["motion.camera=false"],
    "no pass for weak detections": ["matching.weak_cost=1000"],
    "no leaps": ["matching.leap_sizes=0"],
    "lost tracks matched directly, for good": ["identity.dormant_seconds=1000"],
    "births from fragments": ["life.max_fragment_share=1"],
    "fixed appearance levels": ["appearance.adapt_levels=false"],
    "no adaptive head": ["appearance.adapt_head=false"],
    "with occlusion augmentation (off by default)": ["appearance.augment=true"],
    "occluded views enter the memory": ["appearance.max_occlusion=1"],
    "every cue on every pair": ["matching.clear_margin=1000"],
}


class Loaded:
    """A sequence in memory, so that no contender's time includes reading it."""

    def __init__(self, sequence, data):
        self.sequence, self.truth, path = sequence, sequence.truth(data), sequence.detections(data)
        by_frame = {frame.index: detections for frame, detections in read_detections(path)}
        source = sequence.source(data)
        self.images = [frame.image for frame in source] if source else [None] * (max(by_frame) + 1)
        self.detections = [by_frame.get(index, mots.Detections()) for index in range(len(self.images))]
        self.embeddings = np.load(path.with_suffix(".npz"))["embeddings"].astype(np.float32) if source else None

    @cache  # noqa: B019
    def for_peers(self, threshold):
        ends, frames = np.cumsum([len(found) for found in self.detections]), []
        for found, end in zip(self.detections, ends, strict=True):
            vectors = None if self.embeddings is None else self.embeddings[end - len(found) : end]
            found = found.replace(embeddings=vectors, confidences=found.scores)
            kept = Fusion(FusionSettings())([found[found.scores >= threshold]])
            kept = kept.with_masks(make_disjoint(kept.crops))
            frames.append(kept[[mask.area > 0 for mask in kept.crops]])
        return frames


def run_ours(pipeline, loaded):
    tracker = pipeline.tracker(loaded.sequence.fps)
    return [tracker.update(found, image) for found, image in zip(loaded.detections, loaded.images, strict=True)]


def run_shaken(pipeline, loaded):
    """As if filmed by hand: each frame lands at a random place, up to 4% of its width away, on a larger canvas."""
    tracker, random, results = pipeline.tracker(loaded.sequence.fps), np.random.default_rng(0), []
    height, width = loaded.images[0].shape[:2]
    slack = width // 25
    for found, image in zip(loaded.detections, loaded.images, strict=True):
        x, y = random.integers(0, slack, 2).tolist()
        canvas = np.pad(image, ((y, slack - y), (x, slack - x), (0, 0)))
        moved = [mots.Mask.from_crop(m.bitmap, m.left + x, m.top + y, canvas.shape[:2]) for m in found.crops]
        result = tracker.update(found.with_masks(moved), canvas)
        back = [mots.Mask.from_crop(m.bitmap, m.left - x, m.top - y, (height, width)) for m in result.crops]
        objects = [replace(tracked, mask=mask) for tracked, mask in zip(result.objects, back, strict=True) if mask.area]
        results.append(replace(result, image_size=(height, width), objects=objects))
    return results


def run_peer(track, threshold, options, loaded):
    objects, ids = defaultdict(list), {}
    for name in ("car", "person"):
        if loaded.embeddings is not None and (name == "car") != (loaded.sequence.scored_class == "car"):
            continue
        chosen = [found.of_classes({name}) for found in loaded.for_peers(threshold)]
        frames = [peer_frame(found, image) for found, image in zip(chosen, loaded.images, strict=True)]
        for index, (found, pairs) in enumerate(zip(chosen, track(frames, loaded.sequence.fps, options), strict=True)):
            for row, peer_id in pairs:
                if row >= 0 and peer_id >= 0:
                    track_id = ids.setdefault((name, peer_id), len(ids) + 1)
                    objects[index].append(mots.TrackedObject(track_id, name, 1.0, found.crops[row]))
    return [mots.FrameResult(index, 0, None, found) for index, found in sorted(objects.items())]


def peer_frame(found, image):
    if image is None:
        return PeerFrame(found.boxes_xyxy, found.scores, None, None)
    vectors = found.embeddings if len(found) else np.zeros((0, 384), np.float32)
    return PeerFrame(
        found.boxes_xyxy, found.scores, vectors / np.linalg.norm(vectors, axis=1)[:, None], image[..., ::-1]
    )


def measure(run, group):
    """The figure to tune by, and the row's cells."""
    start = process_time()
    results = [run(loaded) for loaded in group]
    milliseconds = 1000 * (process_time() - start) / sum(len(loaded.images) for loaded in group)
    scores = {loaded.sequence: loaded.truth.score(result) for loaded, result in zip(group, results, strict=True)}
    held_out = [sequence for sequence in scores if sequence.held_out]
    if group[0].embeddings is None:
        pooled = [pool(scores[sequence] for sequence in part) for part in (scores, held_out)]
        columns = [metrics[name] for metrics in pooled for name in ("car", "pedestrian")]
        figure = mean(metrics["HOTA"] for metrics in columns[:2])
    else:
        each = {sequence: metrics_of(sequence, scored) for sequence, scored in scores.items()}
        means = [
            {"HOTA": mean(each[s]["HOTA"] for s in part), "IDSW": sum(each[s]["IDSW"] for s in part)}
            for part in (scores, held_out)
        ]
        columns, figure = [*each.values(), *means], means[0]["HOTA"]
    return figure, [*(f"{metrics['HOTA']:.1f} ({metrics['IDSW']})" for metrics in columns), f"{milliseconds:.1f}"]


def tuned_peer(name, group):
    """Tries one change at a time, and keeps each that helps."""
    track, changes = PEERS[name]
    thresholds = SCORE_THRESHOLDS[:1] if group[0].embeddings is None else SCORE_THRESHOLDS

    def trial(threshold, options):
        return *measure(lambda loaded: run_peer(track, threshold, options, loaded), group), threshold, options

    best = max((trial(threshold, {}) for threshold in thresholds), key=lambda tried: tried[0])
    for change in changes:
        best = max(best, trial(best[2], best[3] | change), key=lambda tried: tried[0])
    _, cells, threshold, options = best
    shown = [f"score {threshold}"] * (len(thresholds) > 1) + [f"`{key}` {value}" for key, value in options.items()]
    return [", ".join([name, *shown]), *cells]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--peers", nargs="*", choices=PEERS, metavar="NAME", help="all, unless some are named")
    parser.add_argument("--associators", action="store_true")
    parser.add_argument("--ablation", action="store_true")
    parser.add_argument("--only", choices=["images", "masks"])
    arguments = parser.parse_args()
    variants = {"mots": []}
    variants |= {f"mots `{name}`": [f"name={name}"] for name in ASSOCIATORS if arguments.associators}
    variants |= ABLATIONS if arguments.ablation else {}
    base = mots.Pipeline()
    headers = {
        "images": [*(sequence.name for sequence in WITH_IMAGES), "Mean", "Held out"],
        "masks": ["Cars", "Pedestrians", "Cars, held out", "Pedestrians, held out"],
    }
    for kind, sequences in (("images", WITH_IMAGES), ("masks", KITTI_VAL)):
        if arguments.only not in (None, kind):
            continue
        group, rows = [Loaded(sequence, arguments.data) for sequence in sequences], []
        run_ours(base, min(group, key=lambda loaded: len(loaded.images)))  # loads the appearance model
        for name, changes in variants.items():
            if kind == "images" or not any(f"name={other}" in changes for other in ASSOCIATORS):
                pipeline = base.with_tracking(load_config(None, [f"associator.{change}" for change in changes]))
                rows.append([name, *measure(lambda loaded, p=pipeline: run_ours(p, loaded), group)[1]])
        for camera in ("true", "false") if arguments.ablation and kind == "images" else ():
            pipeline = base.with_tracking(load_config(None, [f"associator.motion.camera={camera}"]))
            name = "shaken frames" + ", no camera compensation" * (camera == "false")
            rows.append([name, *measure(lambda loaded, p=pipeline: run_shaken(p, loaded), group)[1]])
        if arguments.peers is not None:
            rows += [tuned_peer(name, group) for name in arguments.peers or PEERS]
        print_table(["", *headers[kind], "CPU ms a frame"], rows)


if __name__ == "__main__":
    main()
