"""Following a prompt on DAVIS: accuracy and speed beside transformers' own SAM 2 video loop.

    python benchmarks/prompts.py DATA run mask|box|point|stock|unprompted [NAME...] [--set KEY=VALUE]...
    python benchmarks/prompts.py DATA score
    python benchmarks/prompts.py DATA speed [NAME...]

`run` writes masks under `--results`, and `score` tabulates whatever is there. They are apart because on a CPU the stock
loop takes minutes for each sequence.
"""

import argparse
from itertools import islice
from pathlib import Path
from time import perf_counter

import cv2
import numpy as np
from PIL import Image
from platformdirs import user_cache_path

import mots
from mots.evaluation import davis_metrics, pool
from mots.io import davis
from mots.io.outputs import staged
from mots.io.sources import open_source
from sequences import print_table

MODEL = "facebook/sam2.1-hiera-tiny"
TITLES = {
    "mask": "mots, from a mask",
    "stock": "stock SAM 2, from a mask",
    "box": "mots, from a box",
    "point": "mots, from one point",
    "unprompted": "mots, unprompted",
}
FILLING_FRAMES = 7  # both remember the prompt and six more frames, and are faster until they have them
TIMED_FRAMES = 5


def frames_of(data, name):
    return data / "DAVIS/JPEGImages/480p" / name


def truth_of(data, name):
    return data / "DAVIS/Annotations_unsupervised/480p" / name


def first_ids(data, name):
    return np.asarray(Image.open(truth_of(data, name) / "00000.png"))


def object_ids(labels):
    return np.setdiff1d(labels, [0, davis.VOID]).tolist()


def stock_labels(images, first, device):
    """An image of ids for each frame, from the loop in the transformers documentation, in bf16 as it is there."""
    import torch
    from transformers import Sam2VideoModel, Sam2VideoProcessor

    model = Sam2VideoModel.from_pretrained(MODEL).to(device, dtype=torch.bfloat16)
    processor = Sam2VideoProcessor.from_pretrained(MODEL)
    session = processor.init_video_session(video=images, inference_device=device, dtype=torch.bfloat16)
    ids = object_ids(first)
    processor.add_inputs_to_inference_session(session, 0, list(ids), input_masks=[first == i for i in ids])
    for output in model.propagate_in_video_iterator(session, start_frame_idx=0):
        logits = processor.post_process_masks([output.pred_masks], [first.shape], binarize=False)[0][:, 0]
        best, winner = logits.float().cpu().max(dim=0)
        yield np.where(best > 0, np.array(ids)[winner.numpy()], 0).astype(np.uint8)


def prompt_of(kind, first):
    """The first frame's masks, their boxes, or a click on the innermost pixel of each."""
    if kind == "mask":
        return first
    prompts = []
    for track_id in object_ids(first):
        inside = first == track_id
        depth = cv2.distanceTransform(np.pad(inside, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
        click = np.unravel_index(depth.argmax(), depth.shape)[::-1]
        numbers = mots.Mask.from_dense(inside).box_xyxy if kind == "box" else click
        prompts.append(f"{kind}={','.join(map(str, numbers))} id={track_id}")
    return prompts


def our_labels(pipeline, source, prompt):
    """Unprompted, it keeps as many tracks as the benchmark takes, chosen as `mots submit` chooses them."""
    results = list(pipeline.track(source, prompt=prompt))
    salience = {}
    for tracked in (tracked for result in results for tracked in result.objects):
        salience[tracked.track_id] = salience.get(tracked.track_id, 0) + tracked.score * tracked.mask.area**0.5
    kept = sorted(salience, key=salience.get, reverse=True)[: davis.MAX_PROPOSALS]
    indices = {track_id: rank if prompt is None else track_id for rank, track_id in enumerate(kept, 1)}
    for result in results:
        labels = np.zeros(result.image_size, np.uint8)
        for tracked in result.objects:
            labels[tracked.mask.window][tracked.mask.bitmap] = indices.get(tracked.track_id, 0)
        yield labels


def run(arguments, pipeline):
    for name in arguments.names or names_in(arguments.data):
        source, first = frames_of(arguments.data, name), first_ids(arguments.data, name)
        frames = list(open_source(source))
        if arguments.kind == "stock":
            labels = stock_labels([frame.image for frame in frames], first, pipeline.runtime.device)
        else:
            prompt = None if arguments.kind == "unprompted" else prompt_of(arguments.kind, first)
            labels = our_labels(pipeline, source, prompt)
        with staged(arguments.results / arguments.kind / name) as folder:
            folder.mkdir(parents=True)
            for frame, ids in zip(frames, labels, strict=True):
                Image.fromarray(ids).save(folder / f"{frame.name}.png")


def names_in(data):
    return (data / "DAVIS/ImageSets/2017/val.txt").read_text().split()


def score(arguments):
    """Means are over objects, as in the challenge, and only for a column that has every sequence."""
    truths = {name: davis.read(truth_of(arguments.data, name)) for name in names_in(arguments.data)}
    folders = {title: arguments.results / kind for kind, title in TITLES.items()}
    unprompted = {TITLES["unprompted"]: folders.pop(TITLES["unprompted"]), "RVOS": arguments.data / "DAVIS_rvos"}
    for table, prompted in ((folders, True), (unprompted, False)):
        columns = {title: column_of(truths, folder, prompted) for title, folder in table.items() if folder.exists()}
        print_table(["J&F (J, F)", *columns], list(zip([*truths, "All"], *columns.values(), strict=True)))


def column_of(truths, folder, prompted):
    scores = [
        davis_metrics.score(truth, davis.read(folder / name), prompted) if (folder / name).exists() else None
        for name, truth in truths.items()
    ]
    pooled = (None if None in group else pool(group)["general"] for group in [*([each] for each in scores), scores])
    return [f"{m['J&F']:.1f} ({m['J-Mean']:.1f}, {m['F-Mean']:.1f})" if m else "not run" for m in pooled]


def seconds_per_frame(results):
    finished = [perf_counter() for _ in results]
    return (finished[-1] - finished[FILLING_FRAMES - 1]) / (len(finished) - FILLING_FRAMES)


def speed(arguments, pipeline):
    """The same frames for both. Ours reads and resizes them on the clock; the stock loop has done so beforehand."""
    rows, count = [], FILLING_FRAMES + TIMED_FRAMES
    # One large object is where attending only near the object gains least.
    for name in arguments.names or ["car-roundabout"]:
        source, first = frames_of(arguments.data, name), first_ids(arguments.data, name)
        ours = seconds_per_frame(pipeline.track(source, frames=count, prompt=first))
        images = [frame.image for frame in islice(open_source(source), count)]
        stock = seconds_per_frame(stock_labels(images, first, pipeline.runtime.device))
        figures = f"{1000 * ours:.0f}", f"{1000 * stock:.0f}", f"{stock / ours:.1f}x"
        rows.append([name, str(len(object_ids(first))), *figures])
    print_table(["", "Objects", "mots, ms a frame", "stock SAM 2, ms a frame", "Speed-up"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    commands = parser.add_subparsers(dest="command", required=True)
    running, scoring, timing = map(commands.add_parser, ("run", "score", "speed"))
    running.add_argument("kind", choices=TITLES)
    for command in (running, timing):
        command.add_argument("names", nargs="*")
        command.add_argument("--set", action="append", default=[], dest="assignments", metavar="KEY=VALUE")
    for command in (running, scoring):
        command.add_argument("--results", type=Path, default=user_cache_path("mots") / "davis-results")
    arguments = parser.parse_args()
    if arguments.command == "score":
        score(arguments)
    else:
        pipeline = mots.Pipeline.from_config(None, arguments.assignments)
        (run if arguments.command == "run" else speed)(arguments, pipeline)


if __name__ == "__main__":
    main()
