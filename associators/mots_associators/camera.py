"""How the camera moved between two frames, from the background's optical flow."""

import cv2
import numpy as np

from mots.resizing import resize, size_with_area

_WORKING_PIXELS = 320 * 180
_MIN_POINTS = 12


class CameraMotion:
    def __init__(self) -> None:
        self._grey: np.ndarray | None = None
        self._points = np.zeros((0, 1, 2), np.float32)

    def update(self, image: np.ndarray, boxes_xyxy: np.ndarray) -> np.ndarray | None:
        """The 2 x 3 transform from the last frame to this one, or None where it cannot be told: after a black
        frame, a cut or a change of shape. Points inside `boxes_xyxy` are not used, since objects move by themselves."""
        size = size_with_area(image.shape[:2], _WORKING_PIXELS)
        grey = cv2.cvtColor(resize(image, size), cv2.COLOR_RGB2GRAY)
        scale = np.array([size[1] / image.shape[1], size[0] / image.shape[0]])
        transform = self._estimate(grey)
        background = np.full(size, 255, np.uint8)
        for left, top, right, bottom in (boxes_xyxy * np.tile(scale, 2)).astype(int).tolist():
            background[max(top - 3, 0) : bottom + 4, max(left - 3, 0) : right + 4] = 0
        points = cv2.goodFeaturesToTrack(grey, 100, 0.01, 8, mask=background)
        self._grey, self._points = grey, self._points[:0] if points is None else points
        return None if transform is None else transform * np.append(scale, 1) / scale[:, None]

    def _estimate(self, grey: np.ndarray) -> np.ndarray | None:
        if self._grey is None or self._grey.shape != grey.shape or len(self._points) < _MIN_POINTS:
            return None
        moved, found, _ = cv2.calcOpticalFlowPyrLK(self._grey, grey, self._points, None, winSize=(15, 15))
        found = found.ravel() == 1
        if found.sum() < _MIN_POINTS:
            return None
        transform, agree = cv2.estimateAffinePartial2D(self._points[found], moved[found], ransacReprojThreshold=1.5)
        if transform is None or agree.sum() < max(_MIN_POINTS, len(self._points) / 3):
            return None
        return transform if 0.8 < np.linalg.norm(transform[:, 0]) < 1.25 else None
