"""The whole pipeline with its defaults: accuracy, speed beside the stock use of the same models, and memory.

    python benchmarks/pipeline.py DATA accuracy [NAME...]
    python benchmarks/pipeline.py DATA speed [--frames 60] [--device cpu]
    python benchmarks/pipeline.py DATA memory

Every run is a fresh process, after one that fills the caches. Speeds leave out loading the models, for all alike.
"""

import argparse
import json
import os
import re
import subprocess
import sys
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import mots
from mots.io.sources import open_source
from sequences import WITH_IMAGES, metrics_of, print_table

VIDEO = "MOT/MOT17-09/MOT17-09.mp4"
STOCK_FRAMES = 6


def stock_fps(video, frames, device):
    """DETR and SAM 2 as the transformers documentation uses them, on people scoring over 0.9, with no tracking."""
    import torch
    from transformers import DetrForObjectDetection, DetrImageProcessor, Sam2Model, Sam2Processor

    detr, sam = "facebook/detr-resnet-50", "facebook/sam2.1-hiera-tiny"
    detr_processor, detector = DetrImageProcessor.from_pretrained(detr), DetrForObjectDetection.from_pretrained(detr)
    sam_processor, segmenter = Sam2Processor.from_pretrained(sam), Sam2Model.from_pretrained(sam)
    detector, segmenter, finished = detector.to(device), segmenter.to(device), []
    for frame in islice(open_source(video), frames):
        with torch.no_grad():
            output = detector(**detr_processor(images=frame.image, return_tensors="pt").to(device))
            (found,) = detr_processor.post_process_object_detection(output, 0.9, [frame.image.shape[:2]])
            boxes = found["boxes"][found["labels"] == 1].tolist()
            inputs = sam_processor(images=frame.image, input_boxes=[boxes], return_tensors="pt").to(device)
            masks = segmenter(**inputs, multimask_output=False).pred_masks
            sam_processor.post_process_masks(masks.cpu(), inputs["original_sizes"])
        finished.append(perf_counter())
    return (len(finished) - 1) / (finished[-1] - finished[0])


def api_fps(video, frames, device):
    pipeline, start = mots.Pipeline(device=device), perf_counter()
    count = sum(1 for _ in pipeline.track(video, frames=frames))
    return count / (perf_counter() - start - pipeline.runtime.stopwatch.seconds["load"])


def child(*command):
    """Its output, its wall time in seconds and its peak memory in GB."""
    start = perf_counter()
    with subprocess.Popen([sys.executable, *map(str, command)], stdout=subprocess.PIPE, text=True) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed")
    return output, perf_counter() - start, usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024)


def command_line(arguments, frames, *options):
    with TemporaryDirectory() as folder:
        options += ("-o", folder, "--frames", frames, "--device", arguments.device)
        return child("-m", "mots", "run", arguments.data / VIDEO, *options)


def speed(arguments):
    command_line(arguments, 2)
    rows = []
    for name, frames in (("stock", STOCK_FRAMES), ("api", arguments.frames)):
        output, _, gigabytes = child(__file__, arguments.data, name, "--frames", frames, "--device", arguments.device)
        rows.append(({"stock": "stock DETR + SAM 2", "api": "`Pipeline().track`"}[name], json.loads(output), gigabytes))
    for options in (("--format", "jsonl"), ()):
        output, _, gigabytes = command_line(arguments, arguments.frames, *options)
        rows.append(
            (f"`{' '.join(['mots run', *options])}`", float(re.search(r"([\d.]+) frames/s", output)[1]), gigabytes)
        )
    cells = [[name, f"{fps:.2f}", f"{fps / rows[0][1]:.1f}x", f"{gigabytes:.2f}"] for name, fps, gigabytes in rows]
    print_table(["", "Frames a second", "Against stock", "Peak GB"], cells)
    print(re.search("ms per frame.*", output)[0])
    print(f"start to finish, for one frame: {command_line(arguments, 1)[1]:.1f} s")
    print(f"mots --help: {child('-m', 'mots', '--help')[1]:.2f} s")


def memory(arguments):
    with TemporaryDirectory() as cache:
        os.environ["MOTS_CACHE"] = cache
        runs = [("20, converting the models", 20), ("50", 50), ("500", 500)]
        measured = [(name, *command_line(arguments, frames)[1:]) for name, frames in runs]
    print_table(["Frames", "Seconds", "Peak GB"], [[name, f"{s:.0f}", f"{gb:.2f}"] for name, s, gb in measured])


def accuracy(arguments):
    pipeline, rows = mots.Pipeline(classes=["car", "person"], device=arguments.device), []
    for sequence in WITH_IMAGES:
        if sequence.name in arguments.names or not arguments.names:
            results = pipeline.track(arguments.data / sequence.source_path, sequence.fps)
            metrics = metrics_of(sequence, sequence.truth(arguments.data).score(results))
            rates = (f"{metrics[key]:.1f}" if key in metrics else "" for key in ("HOTA", "sMOTSA", "IDF1"))
            rows.append([sequence.name + ", held out" * sequence.held_out, *rates, str(metrics["IDSW"])])
    print_table(["", "HOTA", "sMOTSA", "IDF1", "Switches"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("what", choices=["accuracy", "speed", "memory", "stock", "api"])
    parser.add_argument("names", nargs="*")
    parser.add_argument("--frames", type=int, default=60)
    parser.add_argument("--device", default="cpu")
    arguments = parser.parse_args()
    if contender := {"stock": stock_fps, "api": api_fps}.get(arguments.what):
        print(contender(arguments.data / VIDEO, arguments.frames, arguments.device))
    else:
        {"accuracy": accuracy, "speed": speed, "memory": memory}[arguments.what](arguments)


if __name__ == "__main__":
    main()
