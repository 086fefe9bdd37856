"""Whole runs on MOT17-09 (1080p, 30 fps, about 12 people), from decoding to the written file, beside the rivals.

    python benchmarks/speed.py DATA [--frames 150]
    python benchmarks/speed.py DATA --device cuda --frames 525    # also checks the GPU's accuracy against the CPU's

Every run is a fresh process, after one that fills the caches. Speeds leave out loading the models, for all alike.
On a CPU, ultralytics needs to be installed.
"""

import argparse
import shutil
from itertools import islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory, TemporaryFile
from time import perf_counter

import mots
import rivals
from mots.io.sources import open_source
from processes import mots_run, python
from sequences import print_table

VIDEO = "MOT/MOT17-09/MOT17-09.mp4"
STOCK_FRAMES = {"cpu": 6, "cuda": 60, "mps": 20}
SHARING_VIDEOS = 4
EVERY_FRAME = ("--set", "key_frames.max_seconds=0")


def in_process(name, arguments):
    video, device = arguments.data / VIDEO, arguments.device
    frames = islice(open_source(video), STOCK_FRAMES[device] if name == "stock" else arguments.frames)
    if name == "stock":
        return rivals.steady_fps(rivals.stock(frames, device))
    if name == "ultralytics":
        with TemporaryFile("w") as file:
            return rivals.steady_fps(map(file.writelines, rivals.ultralytics(frames, arguments.data)))
    pipeline, start = mots.Pipeline(config=name, device=device), perf_counter()
    count = sum(1 for _ in pipeline.track(video, frames=arguments.frames))
    return count / (perf_counter() - start - pipeline.runtime.stopwatch.seconds["load"])


def latency_ms(arguments, **settings):
    """The median time of `Stream.update`, with every frame detected."""
    pipeline = mots.Pipeline(device=arguments.device, key_frames={"max_seconds": 0}, **settings)
    stream, times = pipeline.stream(30), []
    for frame in islice(open_source(arguments.data / VIDEO), 60):
        start = perf_counter()
        stream.update(frame.image)
        times.append(1000 * (perf_counter() - start))
    return median(times[20:])


def compare(arguments):
    common = ("--frames", arguments.frames, "--device", arguments.device)
    on_cpu, tracks_only = arguments.device == "cpu", ("--format", "jsonl")

    def library(name):
        return python(__file__, arguments.data, "--in-process", name, *common)

    def command(*options):
        return mots_run(arguments.data / VIDEO, *common, *options)

    for preset in ("default", "fast"):
        command("--config", preset)
    runs = {"stock DETR + SAM 2": library("stock")}
    runs |= {"ultralytics YOLO11n-seg + ByteTrack": library("ultralytics")} if on_cpu else {}
    rival_fps = [run.fps for run in runs.values()]
    runs["`default`, every frame"] = command(*tracks_only, *EVERY_FRAME, "--frames", arguments.frames // 3)
    runs["`default`, still objects segmented too"] = command(*tracks_only, "--set", "key_frames.still_seconds=0")
    for preset in ("default", "fast"):
        runs[f"`{preset}`"] = command("--config", preset, *tracks_only)
        runs[f"`{preset}`, with the overlay video"] = command("--config", preset)
        runs[f"`{preset}`, from Python"] = library(preset)
        if arguments.device == "cuda":
            runs[f"`{preset}`, CUDA graphs"] = command("--config", preset, *tracks_only, "--set", "cuda_graphs=true")
    if on_cpu:
        yolo = f"ultralytics:{arguments.data / rivals.YOLO}"
        runs["mots with YOLO11n-seg"] = command(*tracks_only, "--detector", yolo, "--classes", "person,car")
        runs["`fast` with YOLO11n-seg"] = command(
            *tracks_only, "--config", "fast", "--detector", yolo, "--classes", "person,car"
        )
    with TemporaryDirectory() as folder:
        for number in range(SHARING_VIDEOS):
            shutil.copy(arguments.data / VIDEO, Path(folder, f"{number}.mp4"))
        for preset in ("default", "fast"):
            options = ("--config", preset, *tracks_only, "--set", f"batch_videos={SHARING_VIDEOS}")
            shorter = ("--frames", arguments.frames // 3) if on_cpu else ()
            runs[f"`{preset}`, {SHARING_VIDEOS} videos side by side"] = mots_run(folder, *common, *options, *shorter)
    rows = [
        [
            name,
            f"{run.fps:.2f}",
            *(f"{run.fps / fps:.1f}" for fps in rival_fps),
            f"{run.peak_gigabytes:.1f}",
            run.stages,
        ]
        for name, run in runs.items()
    ]
    print_table(["", "Frames/s", *["x stock", "x ultralytics"][: len(rival_fps)], "Peak GB", "ms a frame"], rows)
    print(f"start to finish, for one frame: {command('--frames', 1).seconds:.1f} s")
    print(f"mots --help: {python('-m', 'mots', '--help').seconds:.2f} s")


def check_gpu(arguments):
    script = (Path(__file__).with_name("accuracy.py"), arguments.data, "--only", "default", "--sequences", "0017")
    for device, graphs in (("cpu", False), (arguments.device, False), (arguments.device, True)):
        print(f"{device}, cuda_graphs={graphs}")
        print(python(*script, "--device", device, "--set", f"cuda_graphs={graphs}").output)
        if device != "cpu":
            print(f"from frame to result: {latency_ms(arguments, cuda_graphs=graphs):.1f} ms\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--frames", type=int, default=150)
    parser.add_argument("--device", choices=STOCK_FRAMES, default="cpu")
    parser.add_argument("--in-process", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.in_process:
        print(f"{in_process(arguments.in_process, arguments):.3f} frames/s")
        return
    compare(arguments)
    if arguments.device != "cpu":
        check_gpu(arguments)


if __name__ == "__main__":
    main()
