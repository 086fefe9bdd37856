"""YOLO's masks at the frame's resolution, computed inside their boxes alone.

The library either leaves masks at the network's resolution, with its padding, or enlarges each to a whole frame,
which at 1080p costs several times as much as the network does.
"""

from typing import Any

import cv2
import numpy as np
from ultralytics.engine.results import Results
from ultralytics.models.yolo.segment import SegmentationPredictor
from ultralytics.utils.ops import scale_boxes

from mots.masks import Mask


class CroppingPredictor(SegmentationPredictor):
    """Its results carry `crops`, a `Mask` for each box."""

    def construct_result(self, pred: Any, img: Any, orig_img: np.ndarray, img_path: str, proto: Any) -> Any:
        rows, image_size = pred.float(), orig_img.shape[:2]
        logits = (rows[:, 6:] @ proto.float().flatten(1)).unflatten(1, proto.shape[1:]).cpu().numpy()
        rows = rows[:, :6].cpu().clone()
        rows[:, :4] = scale_boxes(img.shape[2:], rows[:, :4], image_size)

        # The frame lies in the middle of the network's input, scaled to fit. All sizes are x, y from here on.
        frame, padded = np.array(image_size[::-1]), np.array(img.shape[:1:-1])
        content = np.round(frame * (padded / frame).min())
        cells_per_px = np.array(proto.shape[:0:-1]) / padded
        scale, corner = cells_per_px * content / frame, cells_per_px * ((padded - content) // 2)
        result = Results(orig_img, path=img_path, names=self.model.names, boxes=rows)
        result.crops = []
        for plane, (low, high) in zip(logits, np.ceil(rows[:, :4].numpy()).astype(int).reshape(-1, 2, 2), strict=True):
            if (high <= low).any():  # the box lay in the padding
                result.crops.append(Mask.empty(image_size))
                continue
            to_plane = np.column_stack([np.diag(scale), corner + (low + 0.5) * scale - 0.5])
            flags, extent = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, (high - low).tolist()
            sampled = cv2.warpAffine(plane, to_plane, extent, flags=flags, borderMode=cv2.BORDER_REPLICATE)
            result.crops.append(Mask.from_crop(sampled > 0, int(low[0]), int(low[1]), image_size))
        return result
