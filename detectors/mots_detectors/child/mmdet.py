"""An MMDetection model."""

import io
import warnings
from contextlib import redirect_stdout
from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np
import torch

from .model import detections, fill, ignore_own_deprecations, present_devices, state_dict

ignore_own_deprecations("mmdet", "mmcv", "mmengine")
warnings.filterwarnings("ignore", r"\w+ is not installed", module=r"mmdet\.evaluation")  # its optional metrics
warnings.filterwarnings("ignore", "invalid escape sequence", module=".*mmdet")  # as its docstrings are compiled
warnings.filterwarnings("ignore", "To copy construct from a tensor", module="mmdet")

import mmdet
import yaml
from mmdet.registry import DATASETS, MODELS
from mmdet.utils import get_test_pipeline_cfg
from mmengine import Config, init_default_scope
from mmengine.dataset import Compose, pseudo_collate
from mmengine.logging import MMLogger
from mmengine.model import revert_sync_batchnorm

# Notices of optional parts that no detector needs: a kernel for lanes on a road, and a vendor's data sets.
MMLogger.get_current_instance().addFilter(lambda record: "Line NMS is not compiled" not in record.getMessage())
with redirect_stdout(io.StringIO()):
    import mmdet.datasets


class Model:
    def zoo(self) -> dict[str, str]:
        """Each config's path, by its name."""
        package = Path(mmdet.__file__).parent
        root = package / ".mim" if (package / ".mim").is_dir() else package.parent  # installed, or a source checkout
        return {path.stem: str(path) for path in root.glob("configs/*/*.py")}

    def zoo_weights(self, name: str) -> str | None:
        index = Path(self.zoo()[name]).with_name("metafile.yml")
        listing = yaml.safe_load(index.read_bytes()) if index.is_file() else []
        entries = listing["Models"] if isinstance(listing, dict) else listing  # that of Objects365 is a bare list
        urls = next((entry.get("Weights") for entry in entries if Path(entry.get("Config", "")).stem == name), None)
        return urls[0] if isinstance(urls, list) else urls

    def build(self, config: str, min_score: float) -> dict[str, Any]:
        settings = Config.fromfile(config)
        _set_score_threshold(settings.model.get("test_cfg") or {}, min_score)
        init_default_scope(settings.get("default_scope") or "mmdet")
        # Not `init_detector`, which falls back to unpickling a checkpoint unsafely.
        self._network, self._min_score = revert_sync_batchnorm(MODELS.build(settings.model)), min_score
        self._steps = [step for step in get_test_pipeline_cfg(settings) if "Annotations" not in str(step["type"])]
        self._steps[0] = {**self._steps[0], "type": "mmdet.LoadImageFromNDArray"}
        data_set = settings.test_dataloader.dataset
        metas = (data_set.get("metainfo") or {}, getattr(DATASETS.get(str(data_set.type)), "METAINFO", {}))
        return {
            "weights": str(settings.get("load_from") or ""),
            "class_names": next((meta[key] for meta in metas for key in ("classes", "CLASSES") if meta.get(key)), None),
            "devices": present_devices(),
        }

    def load(self, weights: dict[str, np.ndarray], versions: dict[str, int], device: str) -> list[str]:
        unfilled = fill(self._network, state_dict(weights, versions))
        self._network.to("cpu" if device == "mps" else device).eval()  # mmcv has no NMS for MPS
        return unfilled

    @torch.no_grad()
    def detect(self, images: list[np.ndarray], input_size: list[int] | None) -> list[dict[str, Any]]:
        prepare = Compose(_resized(self._steps, tuple(input_size[::-1])) if input_size else self._steps)
        samples = [prepare({"img": np.ascontiguousarray(image[..., ::-1]), "img_id": 0}) for image in images]
        found = [sample.pred_instances for sample in self._network.test_step(pseudo_collate(samples))]
        kept = [instances[instances.scores >= self._min_score] for instances in found]
        return [detections(k.get("masks"), k.bboxes, k.scores, k.labels) for k in kept]


def _set_score_threshold(test_config: Any, min_score: float) -> None:
    """It applies before the mask head, so weak boxes cost no mask."""
    last_stage = test_config.get("rcnn", test_config)
    if "score_thr" in last_stage:
        last_stage["score_thr"] = min_score


def _resized(steps: list[Any], size_xy: tuple[int, ...]) -> list[Any]:
    changed = deepcopy(steps)
    for step in changed:
        if "scale" in step:
            step["scale"] = size_xy
        elif str(step["type"]).endswith("Pad") and "size" in step:
            step["size"] = size_xy
    return changed
