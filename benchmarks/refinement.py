"""What offline refinement adds to a tracker's result on frozen detections: HOTA / IDF1 (identity switches).

    python benchmarks/refinement.py DATA                                  # on our online result, with times
    python benchmarks/refinement.py DATA --peer "ultralytics TrackTrack"  # on a peer's, at its defaults
    python benchmarks/refinement.py DATA --ablation                       # with one part changed at a time
    python benchmarks/refinement.py --hour                                # memory, on an hour of made-up video

The defaults were chosen on 0001, MOT17-09 and PETS09-S2L1. The other three are reported as held out, but the errors on
0017 were studied, so only MOTS20-05 and TUD-Stadtmitte are unseen.
"""

import argparse
import pickle
import resource
from collections import defaultdict
from pathlib import Path
from statistics import mean
from time import perf_counter

import numpy as np

import mots
from mots import jobs
from mots.appearance.embedder import AppearanceSettings, Embedder
from mots.config import load_config
from mots.refine.assembly import assemble
from mots.refine.linking import link
from mots.refine.run import refined
from mots.refine.settings import RefineSettings
from mots.refine.store import Store
from mots.refine.survey import survey
from mots.runtime import Runtime
from mots.structures import Frame
from peers import PEERS
from sequences import WITH_IMAGES, metrics_of, print_table

PEER_SCORE_THRESHOLD = 0.9
ABLATIONS = {
    "no training": ["training.within_frames=false", "training.between_tracklets=false"],
    "trained within frames only": ["training.between_tracklets=false"],
    "trained between tracklets only": ["training.within_frames=false"],
    **{f"fixed threshold {cut}": [f"linking.threshold={cut}"] for cut in (0.3, 0.4, 0.5, 0.6, 0.7, 0.8)},
    "no splitting or merging": ["linking.split=false", "linking.merge=false"],
    "no gaps filled": ["filling.max_gap_seconds=0"],
    "no masks carried back": ["filling.carry_seconds=0"],
    "no masks mended": ["filling.mend_seconds=0"],
    "no flickers dropped": ["filling.flicker_seconds=0", "filling.blink_seconds=0"],
}


def tracked(sequence, data, pipeline, peer, cache):
    """The tracker's results, and the seconds that it took to read the frames and detections and track them."""
    path = cache and cache / f"{peer or 'mots'} {sequence.name}.pickle"
    if path and path.exists():
        return pickle.loads(path.read_bytes())
    start = perf_counter()
    if peer:
        from association import Loaded, run_peer

        results = run_peer(PEERS[peer][0], PEER_SCORE_THRESHOLD, {}, Loaded(sequence, data))
        Loaded.for_peers.cache_clear()
    else:
        pairs = jobs.track_saved(pipeline, sequence.detections(data), sequence.source(data), sequence.fps)
        results = [result for _, result in pairs]
    outcome = results, perf_counter() - start
    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pickle.dumps(outcome))
    return outcome


def variants_of(results, source, embedder, variants):
    """Each variant's results. They share one reading of the video, as no variant asks more of it."""
    store = Store(results)
    seen = survey(store, source, source.fps, RefineSettings(), embedder)
    for name, changes in variants.items():
        settings = load_config(None, [f"refine.{change}" for change in changes]).refine
        yield name, list(assemble(store, seen, link(store, seen, settings)[0], settings.filling))


def cell(metrics):
    hota, idf1 = (mean(each[key] for each in metrics) for key in ("HOTA", "IDF1"))
    return f"{hota:.1f} / {idf1:.1f} ({sum(each['IDSW'] for each in metrics)})"


def accuracy(data, peer, ablation, cache):
    pipeline, scores, seconds = mots.Pipeline(), defaultdict(dict), defaultdict(list)
    for count in range(1, 5):  # each batch size is compiled on first use, which is no part of either time
        pipeline.embedder.encode(np.zeros((count, 128, 64, 3), np.uint8))
    for sequence in WITH_IMAGES:
        truth, source = sequence.truth(data), sequence.source(data)
        results, spent_seconds = tracked(sequence, data, pipeline, peer, cache)
        seconds["tracking, without the detector"].append(spent_seconds)
        scores[peer or "online"][sequence] = metrics_of(sequence, truth.score(results))
        if ablation:
            outcomes = variants_of(results, source, pipeline.embedder, {"refined": [], **ABLATIONS})
        else:
            start = perf_counter()
            pairs = refined(results, source, RefineSettings(), pipeline.embedder, with_images=False)
            outcomes = [("refined", [result for _, result in pairs])]
            seconds["refining"].append(perf_counter() - start)
        for name, outcome in outcomes:
            scores[name][sequence] = metrics_of(sequence, truth.score(outcome))
    groups = [*([sequence] for sequence in WITH_IMAGES), WITH_IMAGES, [s for s in WITH_IMAGES if s.held_out]]
    names = [sequence.name for sequence in WITH_IMAGES]
    rows = [[name, *(cell([each[s] for s in group]) for group in groups)] for name, each in scores.items()]
    print_table(["", *names, "Mean", "Held out"], rows)
    given, better = list(scores.values())[:2]
    for key in ("HOTA", "IDF1"):
        gains = [better[sequence][key] - given[sequence][key] for sequence in WITH_IMAGES]
        print(f"{key} gain: mean {mean(gains):+.2f}, least {min(gains):+.2f}\n")
    if not ablation:
        rows = [[name, *(f"{value:.1f}" for value in (*values, sum(values)))] for name, values in seconds.items()]
        print_table(["Seconds", *names, "All"], rows)


class Parade:
    """Blocks of random colours that cross the frame in three lanes, each lost halfway and given a new id."""

    fps, size, crossing_frames = 5.0, (240, 320), 100

    def __init__(self, frame_count):
        self.frame_count = frame_count

    def blocks(self, index):
        for lane in range(3):
            lap, step = divmod(index + 30 * lane, self.crossing_frames)
            yield 3 * lap + lane, step, mots.Mask.from_crop(np.ones((60, 20), bool), 3 * step, 80 * lane, self.size)

    def __iter__(self):
        for index in range(self.frame_count):
            image = np.full((*self.size, 3), 110, np.uint8)
            for number, _, mask in self.blocks(index):
                image[mask.window] = np.random.default_rng(number).integers(0, 256, 3)
            yield Frame(index, index / self.fps, image)

    def results(self):
        for index in range(self.frame_count):
            seen = [(2 * number + (step > 50), mask) for number, step, mask in self.blocks(index) if abs(step - 50) > 1]
            objects = [mots.TrackedObject(track_id, "block", 1.0, mask) for track_id, mask in seen]
            yield mots.FrameResult(index, index / self.fps, self.size, objects)


def memory():
    """A light encoder stands in for the network, whose memory does not depend on the length of the video."""
    encoder = f"{Path(__file__).parent.parent / 'examples' / 'custom_encoder.py'}:blocks"
    embedder, rows = Embedder(AppearanceSettings(model=encoder, colour=False), Runtime("cpu")), []
    for minutes in (1, 60):
        video, start = Parade(round(60 * minutes * Parade.fps)), perf_counter()
        pairs = refined(video.results(), video, RefineSettings(), embedder, with_images=False)
        ids = {tracked.track_id for _, result in pairs for tracked in result.objects}
        objects = {number for index in range(video.frame_count) for number, _, _ in video.blocks(index)}
        frames_mb = video.frame_count * 3 * np.prod(video.size) / 1e6
        peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
        figures = minutes, frames_mb, peak_mb, perf_counter() - start, len(objects), len(ids)
        rows.append([f"{figure:.0f}" for figure in figures])
    print_table(["Minutes", "Frames, MB", "Peak memory, MB", "Seconds", "Objects", "Tracks"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("--peer", choices=PEERS, metavar="NAME")
    parser.add_argument("--ablation", action="store_true")
    parser.add_argument("--cache", type=Path, metavar="DIR", help="keeps the tracker's results for the next run")
    parser.add_argument("--hour", action="store_true")
    arguments = parser.parse_args()
    if arguments.hour:
        memory()
    elif arguments.data:
        accuracy(arguments.data, arguments.peer, arguments.ablation, arguments.cache)
    else:
        parser.error("give the data folder, or --hour")


if __name__ == "__main__":
    main()
