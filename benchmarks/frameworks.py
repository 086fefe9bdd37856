"""What it costs to run a framework in a child process, on the first frames of MOT17-09 (1080p).

    python benchmarks/frameworks.py DATA detectron2:config.yaml --python ENV [--weights model.pth] [--min-score 0]

The model's time is taken inside the child, around the framework's own call. All the rest of the adapter's time counts
as the cost of crossing: sending the frame, cropping the masks, and sending them back.
"""

import argparse
import os
from importlib import import_module
from itertools import islice
from pathlib import Path
from statistics import median
from time import perf_counter

FRAMES = 6


def Model():
    """In the child: the framework's model, which notes when it has finished and we begin to crop its masks."""
    module, seconds = import_module(f"mots_child{os.environ['MOTS_TIMED_MODULE']}"), []
    crop = module.detections

    class Timed(module.Model):
        def detect(self, **arguments):
            start = perf_counter()
            module.detections = lambda *found: seconds.append(perf_counter() - start) or crop(*found)
            return super().detect(**arguments)

        def seconds(self):
            return seconds

    return Timed()


def main():
    from mots import plugins
    from mots.io.sources import open_source
    from mots.runtime import Runtime
    from sequences import print_table
    from speed import VIDEO

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("detector")
    parser.add_argument("--python")
    parser.add_argument("--weights")
    parser.add_argument("--min-score", type=float, default=0.1)
    arguments = parser.parse_args()
    adapter, model = plugins.find("detector", arguments.detector)
    os.environ.update(PYTHONPATH=str(Path(__file__).parent), MOTS_TIMED_MODULE=adapter.child_module)
    adapter.child_module = Path(__file__).stem
    detector = adapter(Runtime(), model, arguments.python, arguments.weights, min_score=arguments.min_score)
    totals, counts = [], []
    for frame in list(islice(open_source(arguments.data / VIDEO), FRAMES)):
        start = perf_counter()
        counts += map(len, detector([frame.image]))
        totals.append(perf_counter() - start)
    inside = detector._call("seconds")
    own = median(inside[1:])
    crossing = median([total - part for total, part in zip(totals, inside, strict=True)][1:])
    row = [model, f"{median(counts):.0f}", f"{1000 * own:.0f}", f"{1000 * crossing:.1f}", f"{crossing / own:.1%}"]
    print_table(["", "Masks", "Model, ms", "Crossing, ms", "Share"], [row])


if __name__ == "__main__":
    main()
