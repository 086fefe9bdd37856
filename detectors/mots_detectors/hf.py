"""Instance segmenters and box detectors from transformers."""

import inspect
import json
from typing import Any

import numpy as np

from mots.errors import MotsError
from mots.masks import Size
from mots.resizing import size_with_area
from mots.runtime import Runtime
from mots.runtime.hub import model_folder
from mots.settings import Share
from mots.structures import Detections
from mots_detectors.adapter import Adapter, InputPixels


class TransformersDetector(Adapter):
    """A transformers instance segmenter or box detector, from the hub or a folder."""

    example = "hf:facebook/mask2former-swin-tiny-coco-instance"

    def __init__(self, runtime: Runtime, model: str, min_score: Share = 0.3, input_pixels: InputPixels = None) -> None:
        folder = model_folder(model)
        architecture = (json.loads((folder / "config.json").read_bytes()).get("architectures") or ["bare model"])[0]
        self._boxes_only = architecture.endswith("ForObjectDetection")
        if not self._boxes_only and not architecture.endswith(
            ("ForInstanceSegmentation", "ForUniversalSegmentation", "DetrForSegmentation")
        ):
            raise MotsError(f"{model} is a {architecture}. Choose a model for instance segmentation or detection.")
        if input_pixels and architecture.startswith("Eomt"):
            raise MotsError("EoMT works only at the size that it was trained on. Leave input_pixels out.")
        from transformers import AutoImageProcessor

        from mots.runtime.layers import load_pretrained

        self._processor = AutoImageProcessor.from_pretrained(folder, trust_remote_code=False)
        self._network = load_pretrained(architecture, folder).to(runtime.device).eval()
        self._device, self._min_score, self._input_pixels = runtime.device, min_score, input_pixels
        labels = self._network.config.id2label
        self.class_names = [labels.get(label, f"class {label}") for label in range(max(labels) + 1)]

    def _detect(self, images: list[np.ndarray], input_size: Size | None) -> list[Detections]:
        backbone: Any = getattr(self._network.config, "backbone_config", None)
        if self._input_pixels and (windows := getattr(backbone, "num_windows", 0)):
            # RF-DETR's windows must tile the input, and the library scrambles them unless it is a square.
            input_size = size_with_area((1, 1), self._input_pixels, multiple=windows * backbone.patch_size)
        resizing = {"size": {"height": input_size[0], "width": input_size[1]}} if input_size else {}
        inputs = self._processor(images, return_tensors="pt", input_data_format="channels_last", **resizing)
        outputs = self._network(**inputs.to(self._device))
        options = {"threshold": self._min_score, "target_sizes": [image.shape[:2] for image in images]}
        if self._boxes_only:
            results = self._processor.post_process_object_detection(outputs, **options)
            return [self._detections(None, r["boxes"], r["scores"], r["labels"]) for r in results]
        # By default the library paints all masks into one map, in which a weak duplicate cuts into a strong mask.
        post_process = self._processor.post_process_instance_segmentation
        if "return_binary_maps" in inspect.signature(post_process).parameters:
            return [self._joined([result]) for result in post_process(outputs, return_binary_maps=True, **options)]
        if "class_queries_logits" in outputs:
            return [self._query_by_query(outputs, index, image.shape[:2]) for index, image in enumerate(images)]
        return [self._joined([result]) for result in post_process(outputs, **options)]

    def _query_by_query(self, outputs: Any, index: int, image_size: Size) -> Detections:
        """Whole masks from a processor that can only paint one map, such as EoMT's."""
        classes, masks = outputs.class_queries_logits[index], outputs.masks_queries_logits[index]
        # A score is this probability times the mask's own, so the other queries need not be enlarged at all.
        likely = classes.softmax(-1)[:, :-1].amax(-1) >= self._min_score
        singles = [
            type(outputs)(class_queries_logits=logits[None, None], masks_queries_logits=mask[None, None])
            for logits, mask in zip(classes[likely], masks[likely], strict=True)
        ]
        post_process = self._processor.post_process_instance_segmentation
        return self._joined([post_process(s, target_sizes=[image_size], threshold=self._min_score)[0] for s in singles])

    def _joined(self, results: list[dict[str, Any]]) -> Detections:
        masks, segments = [], []
        for result in results:
            maps = result["segmentation"]
            for position, segment in enumerate(result["segments_info"]):
                masks.append(maps[position] > 0 if maps.ndim == 3 else maps == segment["id"])
                segments.append(segment)
        scores, labels = (np.array([segment[key] for segment in segments]) for key in ("score", "label_id"))
        return self._detections(masks, None, scores, labels)
