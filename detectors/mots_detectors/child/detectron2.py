"""A Detectron2 model, in either of its two config systems."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch

from .model import detections, ignore_own_deprecations, present_devices, state_dict

ignore_own_deprecations("detectron2", "fvcore", "iopath")
warnings.filterwarnings("ignore", "pkg_resources is deprecated")  # which its model zoo imports

import detectron2
from detectron2.checkpoint import DetectionCheckpointer
from detectron2.config import LazyConfig, get_cfg, instantiate
from detectron2.data import MetadataCatalog, transforms
from detectron2.data.detection_utils import build_augmentation
from detectron2.modeling import build_model
from detectron2.utils.file_io import PathManager

PathManager.set_logging(False)  # its telemetry, which prints a traceback when it finds nowhere to report to


class Model:
    def zoo(self) -> dict[str, str]:
        """Each config's path, by its name."""
        root = Path(detectron2.__file__).parent / "model_zoo" / "configs"
        paths = (path for kind in ("py", "yaml") for path in root.rglob(f"*.{kind}"))
        return {path.relative_to(root).with_suffix("").as_posix(): str(path) for path in paths}

    def zoo_weights(self, name: str) -> str | None:
        from detectron2 import model_zoo  # only now, since it needs an old setuptools

        try:
            return model_zoo.get_checkpoint_url(name)
        except RuntimeError:  # a config that was published without weights
            return None

    def build(self, config: str, min_score: float) -> dict[str, Any]:
        weights, data_set = self._from_python(config) if config.endswith(".py") else self._from_yaml(config)
        self._min_score = min_score
        for module in self._network.modules():
            if hasattr(module, "test_score_thresh"):  # applied before the mask head, so weak boxes cost no mask
                module.test_score_thresh = min_score
        # An unedited training config names an ImageNet backbone here, which is not worth downloading to find that out.
        return {
            "weights": None if "ImageNetPretrained" in weights else weights,
            "class_names": list(MetadataCatalog.get(data_set).get("thing_classes", ())) if data_set else None,
            "class_count": getattr(self._network, "roi_heads", self._network).num_classes,
            "devices": present_devices(),
        }

    def _from_yaml(self, path: str) -> tuple[str, str | None]:
        config = get_cfg()
        config.merge_from_file(path)
        config.MODEL.DEVICE = "cpu"
        self._network, self._resizing = build_model(config), build_augmentation(config, is_train=False)
        self._channel_order = config.INPUT.FORMAT
        return config.MODEL.WEIGHTS, next(iter(config.DATASETS.TEST), None)

    def _from_python(self, path: str) -> tuple[str, str | None]:
        config = LazyConfig.load(path)
        test = config.dataloader.test
        self._network, self._resizing = instantiate(config.model), list(instantiate(test.mapper.augmentations))
        self._channel_order = test.mapper.image_format
        names = test.dataset.names
        return config.train.init_checkpoint, names if isinstance(names, str) else names[0]

    def load(self, weights: dict[str, np.ndarray], versions: dict[str, int], device: str, **notes: Any) -> list[str]:
        checkpoint = notes | {"model": state_dict(weights, versions)}
        # The checkpointer's public `load` takes only a file, which it would unpickle unsafely.
        report = DetectionCheckpointer(self._network)._load_model(checkpoint)
        self._network.to(device).eval()
        return report.missing_keys

    @torch.no_grad()
    def detect(self, images: list[np.ndarray], input_size: list[int] | None) -> list[dict[str, Any]]:
        resize = transforms.AugmentationList([transforms.Resize(input_size)] if input_size else self._resizing)
        inputs = []
        for image in images:
            sample = transforms.AugInput(image[..., ::-1] if self._channel_order == "BGR" else image)
            resize(sample)
            pixels = torch.from_numpy(sample.image.transpose(2, 0, 1).astype(np.float32))
            inputs.append({"image": pixels, "height": image.shape[0], "width": image.shape[1]})
        found = [output["instances"] for output in self._network(inputs)]
        kept = [instances[instances.scores >= self._min_score].get_fields() for instances in found]
        return [detections(k.get("pred_masks"), k["pred_boxes"].tensor, k["scores"], k["pred_classes"]) for k in kept]
