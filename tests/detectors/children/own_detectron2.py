"""Detectron2's own inference, and models with seeded random weights for it. Runs in the framework's environment."""

import pickle
from pathlib import Path

import torch
from mots_child.detectron2 import Model as Adapted  # for the filters of warnings that it sets, and the zoo's paths

# isort: split
from detectron2.config import LazyConfig, get_cfg, instantiate
from detectron2.engine import DefaultPredictor
from detectron2.modeling import build_model

# Random weights need a scaled input to give finite activations. The rest only saves time.
SMALL = [
    *("MODEL.DEVICE", "cpu", "MODEL.PIXEL_STD", [57.0] * 3, "MODEL.ROI_HEADS.SCORE_THRESH_TEST", 0.0),
    *("INPUT.MIN_SIZE_TEST", 160, "INPUT.MAX_SIZE_TEST", 480),
    *("MODEL.RPN.POST_NMS_TOPK_TEST", 30, "TEST.DETECTIONS_PER_IMAGE", 6),
]


class Model:
    def write(self, folder, zoo_name, changes=(), suffix=".pth"):
        """Writes `config.yaml`, and the checkpoint that it names."""
        config, weights = get_cfg(), Path(folder, f"model{suffix}")
        config.merge_from_file(Adapted().zoo()[zoo_name])
        config.merge_from_list([*SMALL, *changes, "MODEL.WEIGHTS", str(weights)])
        torch.manual_seed(0)
        state = build_model(config).state_dict()
        for name, value in state.items():
            if name.endswith("conv3.norm.weight"):  # or the activations of a deep network overflow
                value *= 0.2
            elif "cls_score.weight" in name:  # or all scores tie
                value *= 10
        if suffix == ".pkl":
            zoo_file = {"model": {name: value.numpy() for name, value in state.items()}, "__author__": "test"}
            weights.write_bytes(pickle.dumps(zoo_file, protocol=2))
        else:
            torch.save({"model": state, "iteration": 9}, weights)
        Path(folder, "config.yaml").write_text(config.dump())

    def write_for_python_config(self, folder, zoo_name):
        path = Path(Adapted().zoo()[zoo_name]).with_suffix(".py")
        torch.manual_seed(0)
        torch.save(instantiate(LazyConfig.load(str(path)).model).state_dict(), Path(folder, "model.pth"))
        return str(path)

    def open(self, folder, changes=()):
        config = get_cfg()
        config.merge_from_file(f"{folder}/config.yaml")
        config.merge_from_list(changes)
        self.predictor = DefaultPredictor(config)

    def infer(self, image):
        found = self.predictor(image[..., ::-1])["instances"]
        shapes = found.pred_masks if found.has("pred_masks") else found.pred_boxes.tensor
        names = [self.predictor.metadata.thing_classes[label] for label in found.pred_classes]
        return shapes.numpy(), found.scores.numpy(), names
