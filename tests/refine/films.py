"""Made-up videos, and what a tracker might have made of them."""

from dataclasses import dataclass

import numpy as np

import mots
from mots.appearance.embedder import AppearanceSettings, Embedder
from mots.config import load_config
from mots.refine.run import refined
from mots.runtime import Runtime
from mots.structures import Frame
from scenes import ROOT, SIZE, box, id_at, painted

ENCODER = f"{ROOT / 'examples' / 'custom_encoder.py'}:blocks"
EMBEDDER = Embedder(AppearanceSettings(model=ENCODER, colour=False), Runtime("cpu"))
FPS = 10.0


def walk(left, top, speed_px=4, frames=range(40)):
    return {t: box(left + speed_px * t, top) for t in frames}


def only(path, *spans):
    return {t: mask for t, mask in path.items() if any(t in span for span in spans)}


@dataclass
class Film:
    """A source. `paths` holds the true masks of each look, by frame."""

    paths: dict[int, dict[int, mots.Mask]]
    frame_count: int = 40
    fps: float = FPS

    def __iter__(self):
        for t in range(self.frame_count):
            yield Frame(t, t / self.fps, painted({look: path[t] for look, path in self.paths.items() if t in path}))


def results_of(tracks, frame_count=40, names=None):
    """`tracks` holds the reported masks of each id, by frame."""
    for t in range(frame_count):
        here = {track_id: path[t] for track_id, path in tracks.items() if t in path}
        objects = [mots.TrackedObject(i, (names or {}).get(i, "person"), 0.9, mask) for i, mask in here.items()]
        yield mots.FrameResult(t, t / FPS, SIZE, objects)


def settings(*changes):
    return load_config(None, [f"refine.{change}" for change in changes]).refine


def refine(film, tracks, *changes, names=None):
    """The refined results, checked to be whole and disjoint."""
    count = film.frame_count if film else 40
    results = [result for _, result in refined(results_of(tracks, count, names), film, settings(*changes), EMBEDDER)]
    assert [result.frame_index for result in results] == list(range(count))
    for result in results:
        assert len(set(result.track_ids)) == len(result)
        assert all(mask.area for mask in result.crops)
        assert not mots.masks.overlapping_pairs(result.crops)
    return results


def ids_on(results, path):
    return {id_at(results[t], mask) for t, mask in path.items()}


def worst_iou(results, path):
    return min(np.max(mots.masks.iou([mask], results[t].crops), initial=0) for t, mask in path.items())
