"""The speed that is left when the networks cost nothing, which no GPU can beat on one video with this processor.

    python benchmarks/host_limit.py DATA [--frames 150]

The video is tracked twice. The second time, each network gives back what it returned the first time.
"""

import argparse
from collections import deque
from pathlib import Path
from time import perf_counter

import mots
from sequences import print_table
from speed import VIDEO


class Replaying:
    def __init__(self, backend):
        self.backend, self.is_recording = backend, True

    def load(self, blueprint):
        network, outputs = self.backend.load(blueprint), deque()

        def run(*inputs):
            if not self.is_recording:
                return outputs.popleft()
            outputs.append(network(*inputs))
            return outputs[-1]

        return run


def measure(preset, video, frame_count):
    pipeline = mots.Pipeline(config=preset, device="cpu")
    backend = pipeline.runtime.backend = Replaying(pipeline.runtime.backend)
    expected = [result.boxes_xyxy.tolist() for result in pipeline.track(video, frames=frame_count)]
    backend.is_recording = False
    pipeline.runtime.stopwatch.seconds.clear()
    start = perf_counter()
    assert [result.boxes_xyxy.tolist() for result in pipeline.track(video, frames=frame_count)] == expected
    fps, stages = len(expected) / (perf_counter() - start), pipeline.runtime.stopwatch.seconds.items()
    return [f"`{preset}`", f"{fps:.0f}", ", ".join(f"{name} {1000 * s / len(expected):.1f}" for name, s in stages)]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--frames", type=int, default=150)
    arguments = parser.parse_args()
    rows = [measure(preset, arguments.data / VIDEO, arguments.frames) for preset in ("default", "fast")]
    print_table(["", "Frames/s", "ms a frame"], rows)


if __name__ == "__main__":
    main()
