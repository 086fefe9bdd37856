"""MMDetection's models. The part that runs beside the framework is `child.mmdet`."""

from typing import Any

from mots.classes import COCO_CLASSES
from mots_detectors.framework import FrameworkAdapter


class MMDetDetector(FrameworkAdapter):
    """An MMDetection config name, or a config file with a checkpoint."""

    title, child_module, suggested = "MMDetection", ".mmdet", "mask-rcnn_r50_fpn"
    example = "mmdet:mask-rcnn_r50_fpn_1x_coco"
    requires = (
        "mmdet",
        "conda create -p envs/mmdet -c conda-forge mmcv torchvision pip && envs/mmdet/bin/pip install "
        "onedl-mmdetection onedl-mmengine, and name it as in --set detectors.0.python=envs/mmdet",
    )

    def _class_names(self, built: dict[str, Any], checkpoint: dict[str, Any]) -> list[str]:
        metas = (checkpoint.get("meta", {}).get("dataset_meta", {}), checkpoint.get("meta", {}))
        saved = next((meta[key] for meta in metas for key in ("classes", "CLASSES") if meta.get(key)), None)
        names = self._given_names or saved or built["class_names"] or COCO_CLASSES
        return [names] if isinstance(names, str) else list(names)
