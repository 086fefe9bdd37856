"""Detectron2's models. The part that runs beside the framework is `child.detectron2`."""

from typing import Any

from mots_detectors.adapter import class_names_for
from mots_detectors.framework import FrameworkAdapter


class Detectron2Detector(FrameworkAdapter):
    """A Detectron2 zoo name, or a config file with weights."""

    title, child_module, suggested = "Detectron2", ".detectron2", "COCO-Instance"
    example = "detectron2:COCO-InstanceSegmentation/mask_rcnn_R_50_FPN_3x"
    requires = (
        "detectron2",
        "conda create -p envs/detectron2 -c conda-forge detectron2 'setuptools<82', "
        "and name it as in --set detectors.0.python=envs/detectron2",
    )

    def _location(self, weights: str) -> str:
        return weights.replace("detectron2://", "https://dl.fbaipublicfiles.com/detectron2/")

    def _loading_options(self, checkpoint: dict[str, Any]) -> dict[str, Any]:
        """Whether its weights' names are to be converted, and from what."""
        return {key: checkpoint[key] for key in ("matching_heuristics", "__author__") if key in checkpoint}

    def _class_names(self, built: dict[str, Any], checkpoint: dict[str, Any]) -> list[str]:
        return class_names_for(built["class_count"], self._given_names, built["class_names"])
