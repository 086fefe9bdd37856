"""MMDetection's own inference, and models with seeded random weights for it. Runs in the framework's environment."""

import torch
from mots_child.mmdet import Model as Adapted  # for the filters of warnings that it sets, and the zoo's paths

# isort: split
from mmdet.apis import inference_detector, init_detector
from mmengine import Config
from mmengine.logging import HistoryBuffer


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (self.path, "w")


class Model:
    def write(self, folder, zoo_name, old_format=False, class_names=None, trap=None):
        """Writes `config.py` and `model.pth`. With `trap`, as a training run would, and with code that creates that."""
        config = Config.fromfile(Adapted().zoo()[zoo_name])
        config.test_dataloader.dataset.pipeline[1].scale = (480, 160)
        config.model.test_cfg.rpn.max_per_img = 30
        config.model.test_cfg.rcnn.update(score_thr=0.0, max_per_img=6)
        config.dump(f"{folder}/config.py")
        torch.manual_seed(0)
        checkpoint = {"state_dict": init_detector(f"{folder}/config.py", device="cpu").state_dict()}
        for name, value in checkpoint["state_dict"].items():
            if name.endswith("fc_cls.weight"):  # or all scores tie
                value *= 30
        if trap:
            checkpoint["meta"] = {"dataset_meta": {"classes": class_names}}
            checkpoint |= {"message_hub": {"loss": HistoryBuffer([1.0], [1])}, "extra": Trap(trap)}
        torch.save(checkpoint, f"{folder}/model.pth", _use_new_zipfile_serialization=not old_format)

    def open(self, folder, scale=None, proposals=None):
        self.model = model = init_detector(f"{folder}/config.py", f"{folder}/model.pth", device="cpu")
        if scale:
            model.cfg.test_dataloader.dataset.pipeline[1].scale = tuple(scale)
            model.test_cfg.rpn.max_per_img = model.rpn_head.test_cfg.max_per_img = proposals

    def infer(self, image):
        found = inference_detector(self.model, image[..., ::-1].copy()).pred_instances
        names = [self.model.dataset_meta["classes"][label] for label in found.labels]
        return found.get("masks", found.bboxes).numpy(), found.scores.numpy(), names
