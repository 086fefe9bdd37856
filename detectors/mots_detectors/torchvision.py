"""torchvision's Mask R-CNN."""

import numpy as np

from mots.errors import unknown
from mots.masks import Size
from mots.runtime import Runtime
from mots.settings import Share
from mots.structures import Detections
from mots_detectors.adapter import Adapter, InputPixels, class_names_for

_MODELS = ("maskrcnn_resnet50_fpn", "maskrcnn_resnet50_fpn_v2")


class TorchvisionDetector(Adapter):
    """torchvision's Mask R-CNN: maskrcnn_resnet50_fpn or maskrcnn_resnet50_fpn_v2.

    Options:
    weights: a checkpoint's path or URL. Default: torchvision's COCO weights.
    class_names: for a fine-tuned model, in order and without the background.
    """

    example = "torchvision:maskrcnn_resnet50_fpn_v2"

    def __init__(
        self,
        runtime: Runtime,
        model: str,
        weights: str | None = None,
        class_names: list[str] | None = None,
        min_score: Share = 0.1,
        input_pixels: InputPixels = None,
    ) -> None:
        from torchvision.models import get_model, get_model_weights

        from mots_detectors.checkpoints import load_weights, read_checkpoint, state_of

        if model not in _MODELS:
            raise unknown("torchvision model", model, _MODELS)
        coco = get_model_weights(model).DEFAULT
        location = weights or coco.url
        checkpoint = read_checkpoint(location)
        state, categories = state_of(checkpoint, location), coco.meta["categories"]
        biases = [state[name] for name in state if name.endswith("cls_score.bias")]
        count = len(biases[0] if biases else categories)
        self._network = get_model(model, weights_backbone=None, num_classes=count, box_score_thresh=min_score)
        load_weights(self._network, checkpoint, location)
        if model == "maskrcnn_resnet50_fpn" and location.endswith(coco.url.rpartition("/")[2]):
            # These weights were trained with no epsilon in their norms, which torchvision's own loader also removes.
            for module in self._network.backbone.body.modules():
                if hasattr(module, "running_var"):
                    module.eps = 1e-20
        self._network.to(runtime.device).eval()
        self._device, self._input_pixels = runtime.device, input_pixels
        self.class_names = class_names_for(count - 1, class_names, categories[1:])

    def _detect(self, images: list[np.ndarray], input_size: Size | None) -> list[Detections]:
        import torch

        self._network.transform.fixed_size = input_size and input_size[::-1]
        outputs = self._network([torch.tensor(image, device=self._device).permute(2, 0, 1) / 255 for image in images])
        return [self._detections((o["masks"] > 0.5).cpu(), None, o["scores"], o["labels"] - 1) for o in outputs]
