"""Appearance backbones as networks for the runtime: crops in, a fine and a coarse feature map out."""

import json
from pathlib import Path
from typing import Any

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from mots.errors import MotsError, first_line
from mots.masks import Size
from mots.runtime.inputs import Input, Varying
from mots.runtime.layers import IMAGENET_MEAN, IMAGENET_STD, Normalise, load_pretrained


class Backbone(nn.Module):
    """A timm model or a transformers backbone, cut off in the middle: the last layers tell classes apart,
    but the middle ones tell individuals apart, at a fraction of the cost."""

    def __init__(self, weights: Path, crop_size: Size) -> None:
        super().__init__()
        self.crop_size = crop_size
        config = json.loads((weights / "config.json").read_bytes())
        preprocessing = config.get("pretrained_cfg", {})
        self.normalise = Normalise(preprocessing.get("mean", IMAGENET_MEAN), preprocessing.get("std", IMAGENET_STD))
        self.from_timm = "architecture" in config
        self.patch_px = 0 if self.from_timm else config.get("patch_size", 0)
        try:
            self.model = _timm_model(weights) if self.from_timm else _transformers_model(weights)
        except (RuntimeError, TypeError, AttributeError, KeyError, ValueError) as error:
            raise MotsError(f"{weights} cannot serve as an appearance model: {first_line(error)}") from error

    def inputs(self) -> list[Input]:
        # With sides that vary, a model that pads by remainders, as timm's from TensorFlow do, cannot be exported.
        return [Input(Varying(2), *self.crop_size, 3, dtype=torch.uint8)]

    def forward(self, crops: Tensor) -> tuple[Tensor, ...]:
        pixels = self.normalise(crops)
        if self.patch_px:  # one patch for every 8 x 8 pixels, as in a convolutional network's fine map
            pixels = functional.interpolate(pixels, scale_factor=self.patch_px / 8, mode="bilinear")
        maps = self.model(pixels) if self.from_timm else self.model(pixels).feature_maps
        return tuple(features.permute(0, 2, 3, 1) for features in maps)


def _timm_model(weights: Path) -> nn.Module:
    return timm.create_model(f"local-dir:{weights}", pretrained=True, features_only=True, out_indices=(-3, -2))


def _transformers_model(weights: Path) -> nn.Module:
    from transformers import MODEL_FOR_BACKBONE_MAPPING, AutoConfig

    config = AutoConfig.from_pretrained(weights, trust_remote_code=False)
    # A hierarchy of four stages gives its second and third; a plain transformer, a third and half of its layers.
    depth = len(config.stage_names) - 1
    indices = [2, 3] if depth == 4 else [depth // 3, depth // 2]
    # AutoBackbone itself would ask the hub about a local folder.
    backbone: Any = MODEL_FOR_BACKBONE_MAPPING[type(config)]
    return load_pretrained(backbone.__name__, weights, out_indices=indices)
