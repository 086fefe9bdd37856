"""A cue of your own: objects on a conveyor belt never move to the left.

mots run video.mp4 --set 'associator.cues={"examples/custom_cue.py:rightward": 1}'
"""

import numpy as np


def rightward(scene, pairs):
    """Evidence in log-odds for each track (rows) and detection (columns): 0 is no opinion."""
    last_left_px = np.array([track.mask.left for track in scene.tracks])
    moved_px = scene.detections.boxes_xyxy[:, 0] - last_left_px[:, None]
    return np.where(moved_px < -5, -1000.0, 0.0)
