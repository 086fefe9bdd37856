"""YOLO's masks at the frame's resolution, computed inside their boxes alone.

The library either leaves masks at the network's resolution, with its padding, or enlarges each to a whole frame,
which at 1080p costs several times as much as the network does.
"""

from typing import Any

import numpy as np
import torch
from ultralytics.engine.results import Results
from ultralytics.models.yolo.segment import SegmentationPredictor
from ultralytics.utils.ops import scale_boxes

from mots.runtime.arrays import Arrays
from mots.upsampling import Planes, Segmented, upsample


class LogitsPredictor(SegmentationPredictor):
    """Its results carry `logits`, a plane for each box that is still on the device, and the network's `input_size`."""

    def construct_result(self, pred: Any, img: Any, orig_img: np.ndarray, img_path: str, proto: Any) -> Any:
        rows = pred[:, :6].float().cpu().clone()
        rows[:, :4] = scale_boxes(img.shape[2:], rows[:, :4], orig_img.shape[:2])
        result = Results(orig_img, path=img_path, names=self.model.names, boxes=rows)
        result.logits = (pred[:, 6:].float() @ proto.float().flatten(1)).unflatten(1, proto.shape[1:])
        result.input_size = img.shape[2:]
        return result


def masks_of(arrays: Arrays, results: list[Any]) -> list[Segmented]:
    """For frames of one size."""
    logits, image_size = torch.cat([result.logits for result in results]), results[0].orig_shape
    count, rows, columns = logits.shape
    # The frame lies in the middle of the network's input, scaled to fit. All sizes are x, y from here on.
    frame, padded = np.array(image_size[::-1]), np.array(results[0].input_size[::-1])
    content = np.round(frame * (padded / frame).min())
    cells_per_input_px = np.array([columns, rows]) / padded
    planes = Planes(
        arrays.floats(logits).reshape(-1),
        starts=np.arange(count) * rows * columns,
        windows_xyxy=np.tile([0, 0, columns, rows], (count, 1)),
        cell_side=1,
        cells_per_px=cells_per_input_px * content / frame,
        corner_cells=tuple(cells_per_input_px * ((padded - content) // 2)),
    )
    return upsample(arrays, planes, [np.ceil(result.boxes.xyxy.numpy()).astype(int) for result in results], image_size)
