"""Which features re-identify best.

    python benchmarks/backbones.py DATA

Twice a second, the default detector's objects are labelled from the ground truth. Each is then compared with every
identity's mean features of 1 to 3 seconds before. The adaptive head is fitted on each sequence's first third.
"Recall" is the share of true pairs that are more similar than 98% of the false ones.
"""

import argparse
from collections import defaultdict
from itertools import islice, pairwise
from pathlib import Path
from time import process_time

import numpy as np

import mots
from mots.appearance.adaptation import Head, compare_parts
from mots.appearance.embedder import PART_COUNT, AppearanceSettings, Embedder, Parts, unit
from mots.fusion import Fusion
from mots.io.tracks import IGNORE
from mots.masks import box_iou
from mots.resizing import resize, size_with_area
from mots.runtime.blueprint import Blueprint
from mots_associators.assignment import assign
from mots_associators.settings import AppearanceCueSettings
from sequences import WITH_IMAGES, print_table

MAX_SAMPLES = 50
MODELS = {
    "ResNet-18 with colour (the default)": {},
    "ResNet-18": {"colour": False},
    "ResNet-50 with colour": {"model": "timm/resnet50.a1_in1k"},
    "DINOv2-small with colour": {"model": "facebook/dinov2-small"},
    "DINOv2-small": {"model": "facebook/dinov2-small", "colour": False},
}


def extractors(runtime):
    sam = runtime.network(
        Blueprint("mots_detectors.sam2_network:Encoder", "facebook/sam2.1-hiera-tiny", per_frame=True)
    )

    def sam_cells(image, found):
        height, width = size_with_area(image.shape[:2], 590_000, 32)
        cells = sam(resize(image, (height, width))[None])[0][0]
        for mask in found.crops:
            y, x = np.nonzero(mask.bitmap)
            index = (y + mask.top) * height // image.shape[0] // 16 * (width // 16)
            index += (x + mask.left) * width // image.shape[1] // 16
            weights = np.zeros((PART_COUNT, len(cells)), np.float32)
            np.add.at(weights, (y * PART_COUNT // len(mask.bitmap), index), 1)
            yield Parts(unit(weights @ cells), np.minimum(weights.sum(axis=1) * PART_COUNT / mask.bitmap.size / 0.3, 1))

    def embedded(embedder):
        return lambda image, found: [view.parts for view in embedder.views(image, found.crops)]

    return {name: embedded(Embedder(AppearanceSettings(**options), runtime)) for name, options in MODELS.items()} | {
        "SAM 2's own features": sam_cells,
        "DETR's queries": lambda image, found: [Parts(unit(query[None]), np.ones(1)) for query in found.embeddings],
    }


def labelled_frames(pipeline, sequence, data):
    tracks, truth = sequence.truth(data).tracks, defaultdict(list)
    for row in tracks.rows:
        if row.class_name != IGNORE:
            truth[row.frame - tracks.first_frame].append((row.track_id, row.box_xyxy or tracks.mask(row).box_xyxy))
    step, fusion = round(sequence.fps / 2), Fusion(pipeline.config.fusion)
    samples = islice(sequence.source(data), 0, step * MAX_SAMPLES, step)
    for frame, raw in pipeline.detect(samples, detector=pipeline.detection.for_source()):
        found, known = fusion(raw), truth[frame.index]
        found = found[found.confidences >= 0.5]
        pairs = assign(box_iou(found.boxes_xyxy, np.array([box for _, box in known]).reshape(-1, 4)) - 0.5)
        yield frame, found[[i for i, _ in pairs]], [known[j][0] for _, j in pairs]


def retrieval(samples):
    """Rank-1 accuracy and recall, from (time, identity, parts)."""
    head, by_identity = Head(AppearanceCueSettings().shrinkage), defaultdict(list)
    for seconds, identity, parts in samples:
        by_identity[identity].append((seconds, parts))
    for identity, views in by_identity.items():
        early = [parts for seconds, parts in views if seconds < samples[-1][0] / 3]
        for pair in pairwise(early):
            head.observe_same(*pair)
            head.observe_identity(identity, pair[1].features)
    head.refit()
    firsts, same, different = [], [], []
    for now, identity, parts in samples:
        earlier = {i: [p for seconds, p in views if 1 <= now - seconds <= 3] for i, views in by_identity.items()}
        stacks = {i: Parts.stack(views) for i, views in earlier.items() if views}
        if identity in stacks and len(stacks) > 1:
            memory = Parts.stack([Parts(s.features.mean(axis=0), s.visibility.mean(axis=0)) for s in stacks.values()])
            similarity = compare_parts(head(Parts.stack([parts])), head(memory))[0][0]
            is_same = np.array(list(stacks)) == identity
            firsts.append(is_same[similarity.argmax()])
            same += similarity[is_same].tolist()
            different += similarity[~is_same].tolist()
    return np.mean(firsts), np.mean(np.array(same) > np.quantile(different, 0.98))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    pipeline = mots.Pipeline([{"name": "default", "embeddings": True}], classes=["car", "person"], device="cpu")
    ways, figures, costs = extractors(pipeline.runtime), defaultdict(list), defaultdict(list)
    for sequence in WITH_IMAGES:
        samples = defaultdict(list)
        for frame, found, identities in labelled_frames(pipeline, sequence, data):
            for name, extract in ways.items():
                start = process_time()
                samples[name] += zip(
                    [frame.time_seconds] * len(found), identities, extract(frame.image, found), strict=True
                )
                costs[name].append((process_time() - start) / max(len(found), 1))
        for name in ways:
            figures[name].append(retrieval(samples[name]))
    rows = [
        [name, *(f"{100 * rate:.1f}" for rate in np.mean(figures[name], axis=0)), cost]
        for name in ways
        for cost in [f"{1000 * np.median(costs[name]):.1f}" if name in MODELS else "computed anyway"]
    ]
    print_table(["Features", "Rank 1", "Recall", "ms an object"], rows)


if __name__ == "__main__":
    main()
