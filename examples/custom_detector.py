"""The guide to a detector of your own. Copy this file, and put your model where `dark_regions` is.

A detector is one callable. It takes a list of RGB uint8 images, and returns one `mots.Detections` for each.

    mots detectors examples/custom_detector.py:segment                      # check it on a sample frame
    mots run examples/street.mp4 --detector examples/custom_detector.py:segment

Name it as `file.py:name` or `package.module:name`. To give it a short name, add to your package's pyproject.toml:

    [project.entry-points."mots.detectors"]
    mine = "my_package.detectors:segment"
"""

import cv2
import numpy as np

import mots


def dark_regions(image, max_brightness=60, min_area_px=150):
    """The stand-in for a model: each dark region, such as a coat, as an H x W mask."""
    dark = cv2.morphologyEx((image.max(axis=2) < max_brightness).astype(np.uint8), cv2.MORPH_CLOSE, np.ones((5, 5)))
    count, labels, stats, _ = cv2.connectedComponentsWithStats(dark)
    return [labels == label for label in range(1, count) if stats[label, cv2.CC_STAT_AREA] >= min_area_px]


# 1. A function. Masks have the image's size, and may overlap. They can be N x H x W in NumPy or torch, or a list
#    of H x W arrays or of COCO run-length dictionaries. Scores run from 0 to 1, on your model's own scale.
def segment(images):
    results = []
    for image in images:
        masks = dark_regions(image)
        results.append(mots.Detections(masks=masks, scores=[0.9] * len(masks), class_names=["person"] * len(masks)))
    return results


# 2. Boxes alone, as left, top, right, bottom in pixels. SAM 2 then finds their masks.
def boxes(images):
    return [
        mots.Detections(boxes_xyxy=found.boxes_xyxy, scores=found.scores, class_names=found.class_names)
        for found in segment(images)
    ]


# 3. A class, for a model that must be loaded. Its parameters are settings, checked against their annotations:
#        --detector examples/custom_detector.py:Segmenter --set detectors.0.max_brightness=80
#    A parameter named `runtime` is filled in for you: `runtime.device` is "cpu", "cuda" or "mps".
class Segmenter:
    class_names = ("person",)  # optional: a mistyped --classes is then caught before any frame is read
    confident_score = 0.5  # optional: the score at which it is right half the time; otherwise that is estimated

    def __init__(self, runtime, max_brightness: int = 60):
        self.device = runtime.device
        self.max_brightness = max_brightness

    def __call__(self, images):
        return [self._detect(image) for image in images]

    def _detect(self, image):
        masks = dark_regions(image, self.max_brightness)
        darkness = [1 - image[mask].mean() / 255 for mask in masks]
        return mots.Detections(masks=masks, scores=darkness, class_names=["person"] * len(masks))


if __name__ == "__main__":
    from pathlib import Path

    # From Python, pass the callable itself. Several are fused, and can be mixed with names such as "default".
    pipeline = mots.Pipeline(detectors=[segment], associator="motion")
    for result in pipeline.track(Path(__file__).with_name("street.mp4"), frames=5):
        print(result.frame_index, result.track_ids)
