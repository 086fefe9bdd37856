"""Carries a track's mask through a short gap in its detections, if Siamese search still finds the object."""

import numpy as np

from mots.appearance import siamese
from mots.masks import Mask
from mots.structures import TrackedObject
from mots_associators.cues.siamese import TEMPLATE
from mots_associators.scene import Scene
from mots_associators.settings import PropagationSettings

_MIN_HITS = 3
_MIN_CONTRAST = 0.05  # on a blank wall or a black frame, a template matches everywhere equally well


def propagate(scene: Scene, rows: list[int], taken: list[Mask], settings: PropagationSettings) -> list[TrackedObject]:
    """Searches for the tracks in `rows`. What is found keeps clear of the `taken` masks."""
    image = scene.frame.image
    if image is None:
        return []
    rows = [
        row
        for row in rows
        if scene.gaps_seconds[row] <= settings.max_seconds + 1e-6
        and (track := scene.tracks[row]).hits >= _MIN_HITS
        and track.belief >= 0
        and track.next_search_seconds <= scene.frame.time_seconds
        and TEMPLATE in track.memory
        and track.mask.image_size == image.shape[:2]
    ]
    if not rows:
        return []
    tracks = [scene.tracks[row] for row in rows]
    sizes = np.array([track.mask.bitmap.shape[::-1] for track in tracks])
    corners = scene.filters.values[rows, :2] - sizes / 2
    templates = [track.memory[TEMPLATE].view for track in tracks]
    found = siamese.search(scene.embedder, image, templates, np.concatenate([corners, corners + sizes], axis=1))
    carried = []
    for track, corner, (offset, similarity, contrast) in zip(tracks, corners, found, strict=True):
        if similarity >= settings.min_similarity and contrast >= _MIN_CONTRAST:
            left, top = (corner + offset).round().astype(int).tolist()
            mask = Mask.from_crop(track.mask.bitmap, left, top, track.mask.image_size).without(taken)
            if mask.area >= settings.min_visible_share * track.mask.area:
                carried.append(track.report(mask))
                continue
        track.next_search_seconds = scene.frame.time_seconds + settings.retry_seconds * scene.frame.is_timed
    return carried
