"""What association without appearance costs, and whether its state stays bounded.

    python benchmarks/association_speed.py DATA [--peers]

Our time is all of `Tracker.update`: IoM NMS, association and making the masks disjoint. A peer's is boxes alone.
"""

import argparse
import pickle
from pathlib import Path
from time import perf_counter

import cv2
import numpy as np

import mots
from mots.io.formats import read_detections
from peers import PEERS, PeerFrame
from sequences import KITTI_VAL, print_table

SIZE = (1080, 1920)


def crowd(count, frames, life_frames):
    """Walkers 24 x 60 pixels large who cross each other. Each is replaced in its turn, and missed 3% of the time."""
    random = np.random.default_rng(0)
    shape = cv2.ellipse(np.zeros((60, 24), np.uint8), (12, 30), (11, 29), 0, 0, 360, 1, cv2.FILLED)
    places, speeds = random.uniform(0, SIZE[::-1], (count, 2)), random.normal(0, 2, (count, 2))
    for _ in range(frames):
        replaced = random.random(count) < 1 / life_frames
        places[replaced] = random.uniform(0, SIZE[::-1], (replaced.sum(), 2))
        places = (places + speeds) % np.subtract(SIZE[::-1], (24, 60))
        seen = (places + random.normal(0, 0.7, places.shape))[random.random(count) > 0.03].astype(int).tolist()
        masks = [mots.Mask.from_crop(shape, x, y, SIZE) for x, y in seen]
        yield mots.Detections(masks, random.uniform(0.7, 0.95, len(masks)), ["person"] * len(masks))


def ours(frames, fps):
    tracker = mots.Tracker(fps)
    for detections in frames:
        tracker.update(detections)


def milliseconds(run, videos, fps):
    run(videos[0][:20], fps)
    start = perf_counter()
    for frames in videos:
        run(frames, fps)
    return f"{1000 * (perf_counter() - start) / sum(map(len, videos)):.2f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--peers", action="store_true")
    parser.add_argument("--long-frames", type=int, default=100_000)
    arguments = parser.parse_args()
    kitti = [[found for _, found in read_detections(sequence.detections(arguments.data))] for sequence in KITTI_VAL]
    loads = ((kitti, 10), ([list(crowd(200, 300, life_frames=300))], 30))
    rows = [["mots", *(milliseconds(ours, *load) for load in loads)]]
    for name, (track, _) in PEERS.items() if arguments.peers else ():

        def peer(frames, fps, track=track):
            list(track([PeerFrame(found.boxes_xyxy, found.scores, None, None) for found in frames], fps, {}))

        rows.append([name, *(milliseconds(peer, *load) for load in loads)])
    print_table(["ms a frame", "KITTI val", "200 objects"], rows)

    tracker, rows = mots.Tracker(30), []
    for count, detections in enumerate(crowd(6, arguments.long_frames, life_frames=100), 1):
        result = tracker.update(detections)
        if count in (1000, 10_000, arguments.long_frames):
            state_kilobytes = len(pickle.dumps(tracker.associator)) / 1000
            rows.append(
                [str(count), str(result.track_ids.max()), str(len(tracker.associator.tracks)), f"{state_kilobytes:.0f}"]
            )
    print_table(["Frames", "Latest id", "Tracks held", "State, kB"], rows)


if __name__ == "__main__":
    main()
