"""Made-up scenes and the sample video, for tests."""

from pathlib import Path

import cv2
import numpy as np

import mots

ROOT = Path(__file__).parent.parent
STREET = ROOT / "examples" / "street.mp4"
SIZE = (240, 640)


def box(left, top, width=24, height=60, size=SIZE):
    return mots.Mask.from_crop(np.ones((height, width), bool), round(left), round(top), size)


def found(*masks, score=0.9, name="person"):
    names = [name] * len(masks) if isinstance(name, str) else name
    return mots.Detections(list(masks), np.broadcast_to(score, len(masks)), names)


def texture(seed, size, grain_px=8):
    coarse = np.random.default_rng(seed).integers(0, 256, (size[0] // grain_px + 1, size[1] // grain_px + 1, 3))
    return cv2.resize(coarse.astype(np.uint8), size[::-1], interpolation=cv2.INTER_CUBIC)


def painted(masks_by_look, background=None):
    """A frame in which each mask has the colour and pattern that belong to its key."""
    image = np.full((*SIZE, 3), 110, np.uint8) if background is None else background.copy()
    for look, mask in masks_by_look.items():
        colour = np.array([(200, 30, 30), (30, 60, 200), (40, 180, 60), (220, 200, 40)][look % 4])
        pattern = (0.6 * colour + 0.4 * texture(look, mask.bitmap.shape)).astype(np.uint8)
        image[mask.window][mask.bitmap] = pattern[mask.bitmap]
    return image


def id_at(result, mask):
    """The id of the reported object that covers most of `mask`, or None."""
    return next((o.track_id for o in result.objects if o.mask.intersection(mask) > mask.area / 2), None)


def signature(results):
    return [[(o.track_id, o.class_name, o.mask.box_xyxy, o.mask.bitmap.tobytes()) for o in r.objects] for r in results]
