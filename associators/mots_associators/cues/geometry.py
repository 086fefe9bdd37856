"""Cues that need no pixels."""

import numpy as np

from mots.classes import equal_classes, like_classes
from mots.masks import box_iou, boxes_of, intersections
from mots_associators.kalman import scales_of, to_centre_size
from mots_associators.scene import Scene
from mots_associators.settings import AssociatorSettings

VETO = -1000.0
_STEADY_SPREAD = 0.3
_BORDER_PX = 3


class Motion:
    """How much likelier a detection's place and size are under the track's Kalman filter than for a newcomer."""

    def __init__(self, settings: AssociatorSettings) -> None:
        self._settings = settings.motion

    def __call__(self, scene: Scene, pairs: np.ndarray) -> np.ndarray:
        s, boxes = self._settings, scene.filters.boxes_xyxy
        # A detection shows only the part of an object that is in the frame, which changes fast as it comes or goes.
        corner = np.array(scene.detections.crops[0].image_size[::-1])
        is_cut = (boxes[:, :2] < _BORDER_PX) | (boxes[:, 2:] > corner - _BORDER_PX)
        expected = to_centre_size(boxes.clip((0, 0, 1, 1), np.concatenate([corner - 1, corner])))
        spreads = scene.filters.spreads + s.border_slack * scales_of(expected) * np.hstack([is_cut / 2, is_cut])
        evidence = self._likelihood(scene.measured, expected, spreads)
        if (lost := scene.is_lost).any():
            # After seconds unseen, the filter expects an object anywhere and so nowhere. Yet one that simply held
            # its course, like a parked car behind a passing bus, turns up just where it should.
            narrow = np.minimum(spreads[lost], _STEADY_SPREAD * scales_of(expected[lost]))
            steady = self._likelihood(scene.measured, expected[lost], narrow) - s.steady_course_cost
            absence = s.lost_cost * np.log1p(10 * scene.gaps_seconds[lost, None])
            evidence[lost] = np.maximum(evidence[lost], steady) - absence
        return evidence

    def _likelihood(self, measured: np.ndarray, expected: np.ndarray, spreads: np.ndarray) -> np.ndarray:
        s = self._settings
        seen, mean, spread = (array.T.astype(np.float32, order="C") for array in (measured, expected, spreads))
        residuals = np.abs(seen[:, None, :] - mean[:, :, None])
        # When an occlusion moves one side of a box, the centre moves half as far without the object moving.
        residuals[:2] = np.maximum(residuals[:2] - s.occlusion_edge / 2 * residuals[2:], 0)
        # Student's t, not a Gaussian: masks break and merge far more often than a Gaussian allows.
        terms = 1 + (residuals / spread[:, :, None]) ** 2 / s.tail
        surprise = (s.tail + 1) / 2 * (np.log(terms[0] * terms[1]) + s.size_weight * np.log(terms[2] * terms[3]))
        sharpness = np.log(scales_of(expected) / spreads) @ (1, 1, s.size_weight / 2, s.size_weight / 2)
        return (s.bias + sharpness)[:, None] - surprise


class Overlap:
    """The IoU of a detection with the track's last mask, moved to where the track is expected."""

    costly = True

    def __init__(self, settings: AssociatorSettings) -> None:
        self._settings = settings.overlap

    def __call__(self, scene: Scene, pairs: np.ndarray) -> np.ndarray:
        rows, columns = np.nonzero(pairs)
        expected, variances = scene.filters.values[rows], scene.filters.spreads[rows, :2] ** 2
        # The less sure the prediction, the further the mask slides toward the detection, until only shape counts.
        pull = variances / (variances + (expected[:, 2:] / 4) ** 2)
        centres = expected[:, :2] + pull * (scene.measured[columns, :2] - expected[:, :2])
        ious = np.zeros(pairs.shape)
        ious[rows, columns] = [
            scene.tracks[row].mask.iou_at(x, y, scene.detections.crops[column])
            for row, column, (x, y) in zip(rows.tolist(), columns.tolist(), centres.tolist(), strict=True)
        ]
        return (ious - self._settings.level) / (1 + scene.gaps_seconds[:, None] / self._settings.fade_seconds)


def same_class(scene: Scene, pairs: np.ndarray) -> np.ndarray:
    """A car may turn into a truck for a few frames, but not into a person."""
    names = [track.class_name for track in scene.tracks], scene.detections.class_names
    return np.where(equal_classes(*names), 0, np.where(like_classes(*names), -0.5, VETO))


def touching(scene: Scene, pairs: np.ndarray) -> np.ndarray:
    """Rules out a detection that shares no pixel with the track's last mask."""
    return np.where(intersections([track.mask for track in scene.tracks], scene.detections.crops) > 0, 0, VETO)


def box_overlap(scene: Scene, pairs: np.ndarray) -> np.ndarray:
    """The IoU with the track's last box, with no motion model."""
    return box_iou(boxes_of([track.mask for track in scene.tracks]), scene.detections.boxes_xyxy)
