"""VidEoMT, the video instance segmenter in transformers, as a clip detector."""

import json
from collections import defaultdict
from statistics import fmean
from typing import Any

import numpy as np

from mots.clips.sequences import InstanceSequences
from mots.errors import MotsError
from mots.masks import Mask, Size
from mots.runtime import Runtime
from mots.runtime.hub import model_folder
from mots.settings import Share
from mots_detectors.adapter import class_names_for


class VideomtDetector:
    """VidEoMT, a clip model from transformers that segments and tracks by itself."""

    example = "videomt:tue-mps/videomt-dinov2-small-ytvis2019"
    confident_score = 0.5  # the library's own threshold

    def __init__(
        self,
        runtime: Runtime,
        model: str,
        clip_frames: int = 16,
        overlap_frames: int | None = None,
        min_score: Share = 0.3,
        class_names: list[str] | None = None,
    ) -> None:
        folder = model_folder(model)
        if (kind := json.loads((folder / "config.json").read_bytes()).get("model_type")) != "videomt":
            raise MotsError(f"{model} is a {kind} model, not VidEoMT. For a model of single images, use hf:{model}.")
        from transformers import VideomtVideoProcessor

        from mots.runtime.layers import load_pretrained

        self._network = load_pretrained("VideomtForUniversalSegmentation", folder).to(runtime.device).eval()
        config = self._network.config
        size = {"height": config.image_size, "width": config.image_size}  # its position embeddings fit no other
        if any(folder.glob("*processor_config.json")):
            self._processor = VideomtVideoProcessor.from_pretrained(folder, size=size, do_sample_frames=False)
        else:
            self._processor = VideomtVideoProcessor(size=size)
        self._device, self._min_score = runtime.device, min_score
        self.clip_frames, self.overlap_frames = clip_frames, overlap_frames
        self.class_names = class_names_for(config.num_labels, class_names, _known_classes(config.id2label, model))

    def __call__(self, images: list[np.ndarray]) -> InstanceSequences:
        import torch

        inputs = self._processor(videos=[images], return_tensors="pt", input_data_format="channels_last")
        with torch.no_grad():
            outputs = self._network(pixel_values_videos=inputs["pixel_values_videos"].to(self._device))
        # A query is handed on from frame to frame, so it stands for one object throughout the clip.
        masks: dict[int, list[Mask | None]] = defaultdict(lambda: [None] * len(images))
        scores = defaultdict(list)
        probabilities = outputs.class_queries_logits.softmax(-1)[..., :-1].cpu().numpy()
        votes = np.zeros_like(probabilities[0])
        # A score is the class's probability times the mask's own, so the other masks need not be enlarged at all.
        for position, query in np.argwhere(probabilities.max(axis=-1) >= self._min_score).tolist():
            if found := self._instance(outputs, position, query, images[position].shape[:2]):
                masks[query][position] = found[0]
                scores[query].append(found[1])
                votes[query] += probabilities[position, query]
        names = [self.class_names[votes[query].argmax()] for query in masks]
        return InstanceSequences(list(masks.values()), [fmean(scores[query]) for query in masks], names)

    def _instance(self, outputs: Any, position: int, query: int, image_size: Size) -> tuple[Mask, float] | None:
        """One query in one frame. Given all at once, the library paints them into one map and forgets the queries."""
        keys = ("class_queries_logits", "masks_queries_logits")
        single = type(outputs)(**{key: outputs[key][position, query][None, None] for key in keys})
        (result,) = self._processor.post_process_instance_segmentation(single, [image_size], self._min_score)
        for segment in result["segments_info"]:
            return Mask.from_dense((result["segmentation"] == segment["id"]).cpu().numpy()), segment["score"]
        return None


def _known_classes(labels: dict[int, str], model: str) -> list[str] | None:
    from mots.io.youtube_vis import CATEGORIES_2019, class_of

    if not labels[0].startswith("LABEL_"):
        return [class_of(labels[label]) for label in sorted(labels)]
    # The count cannot tell the edition: that of 2021 has 40 classes too.
    return [class_of(name) for name in CATEGORIES_2019.values()] if "ytvis2019" in model.lower() else None
