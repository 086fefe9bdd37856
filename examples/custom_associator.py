"""An associator of your own: each mask takes the id of the mask that it overlapped most in the last frame.

mots run video.mp4 --set associator.name=examples/custom_associator.py:Greedy --set associator.min_iou=0.2
"""

from itertools import count

import mots
from mots.masks import iou


class Greedy:
    def __init__(self, min_iou: float = 0.3):
        self.min_iou, self.new_ids, self.last = min_iou, count(1), []

    def update(self, detections, frame):
        """Returns the objects to report. Where masks overlap, the earlier one gets the pixels."""
        found = detections[detections.confidences >= 0.5]
        overlaps, objects = iou(found.crops, [tracked.mask for tracked in self.last]), []
        for row, name, score, mask in zip(overlaps, found.class_names, found.scores.tolist(), found.crops, strict=True):
            if row.max(initial=0) > self.min_iou:
                track_id = self.last[row.argmax()].track_id
                overlaps[:, row.argmax()] = 0
            else:
                track_id = next(self.new_ids)
            objects.append(mots.TrackedObject(track_id, name, score, mask))
        self.last = objects
        return objects
