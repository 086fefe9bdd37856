"""The default detector: DETR's boxes, for which the pipeline's segmenter then finds the masks."""

import json
from typing import Annotated

import numpy as np
from pydantic import Field

from mots.classes import COCO_CLASSES
from mots.resizing import by_image_size, resize, size_with_area
from mots.runtime import Runtime
from mots.runtime.arrays import to_numpy
from mots.runtime.blueprint import Blueprint
from mots.runtime.hub import model_folder
from mots.settings import Share
from mots.structures import Detections

_COCO_MODEL = "facebook/detr-resnet-50"
_NETWORKS = "mots_detectors.detr_network"


class DefaultDetector:
    """Options:
    model: a DETR model on the hub, or its folder.
    input_pixels: frames are resized to this area, keeping their shape.
    min_score: weaker boxes are dropped before they cost a mask.
    embeddings: also return the object queries, for the associators that match on them.
    """

    confident_score = 0.9  # DETR's scores crowd near 1

    def __init__(
        self,
        runtime: Runtime,
        model: str = _COCO_MODEL,
        input_pixels: Annotated[int, Field(ge=64 * 64, le=2048 * 2048)] = 750_000,
        min_score: Share = 0.5,
        embeddings: bool = False,
    ) -> None:
        labels = json.loads((model_folder(model) / "config.json").read_bytes()).get("id2label", {})
        # COCO's numbering has gaps, for classes that were never labelled and that the model never learned.
        labels = {int(i): name for i, name in labels.items() if model != _COCO_MODEL or name in COCO_CLASSES}
        self.class_names, self._class_ids = list(labels.values()), list(labels)
        self._input_pixels, self._min_score, self._with_embeddings = input_pixels, min_score, embeddings
        self._backbone = runtime.network(
            Blueprint(f"{_NETWORKS}:DetrBackbone", model, per_frame=True, int8_layers="convolutions")
        )
        # In bf16 it would cause three quarters of the error in boxes, and often lose one of two people side by side.
        exact = runtime.precision != "int8"
        self._transformer = runtime.network(
            Blueprint(f"{_NETWORKS}:DetrTransformer", model, per_frame=True, full_precision=exact)
        )
        # In bf16 a coordinate has 8 bits, which would put a box's sides on a 7-pixel grid at 1080p.
        self._heads = runtime.network(Blueprint(f"{_NETWORKS}:DetrHeads", model, full_precision=True))

    def __call__(self, images: list[np.ndarray]) -> list[Detections]:
        return by_image_size(images, lambda group: self._detect([images[position] for position in group]))

    def _detect(self, images: list[np.ndarray]) -> list[Detections]:
        height, width = images[0].shape[:2]
        size = size_with_area((height, width), self._input_pixels, multiple=32)
        (queries,) = self._transformer(*self._backbone(np.stack([resize(image, size) for image in images])))
        probabilities, boxes = map(to_numpy, self._heads(queries))
        probabilities = probabilities[..., self._class_ids]
        corners = np.concatenate([boxes[..., :2] - boxes[..., 2:] / 2, boxes[..., :2] + boxes[..., 2:] / 2], axis=-1)
        corners = corners.clip(0, 1) * (width, height, width, height)
        embeddings = to_numpy(queries) if self._with_embeddings else None
        scores, labels = probabilities.max(axis=-1), probabilities.argmax(axis=-1)
        return [
            Detections(
                scores=scores[i, kept],
                class_names=[self.class_names[label] for label in labels[i, kept]],
                boxes_xyxy=corners[i, kept],
                embeddings=None if embeddings is None else embeddings[i, kept],
            )
            for i, kept in enumerate(scores >= self._min_score)
        ]
