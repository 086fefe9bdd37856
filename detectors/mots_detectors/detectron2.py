"""Detectron2's models."""

import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from mots.errors import MotsError, unknown
from mots.masks import Size
from mots.runtime import Runtime
from mots.settings import Share
from mots.structures import Detections
from mots_detectors.adapter import Adapter, InputPixels, class_names_for


@dataclass(frozen=True)
class _Recipe:
    """What inference needs of a config, in either of Detectron2's two config systems."""

    network: Any
    resizing: list[Any]
    channel_order: str
    weights: str
    data_set: str | None


class Detectron2Detector(Adapter):
    """A Detectron2 zoo name, or a config file with weights.

    Options:
    weights: a checkpoint's path or URL. Default: the zoo's, or the one that the config names.
    class_names: for a model trained on a data set that Detectron2 does not know.
    """

    example = "detectron2:COCO-InstanceSegmentation/mask_rcnn_R_50_FPN_3x"
    requires = ("detectron2", "conda install -c conda-forge detectron2")

    def __init__(
        self,
        runtime: Runtime,
        model: str,
        weights: str | None = None,
        class_names: list[str] | None = None,
        min_score: Share = 0.1,
        input_pixels: InputPixels = None,
    ) -> None:
        from detectron2.data import MetadataCatalog
        from detectron2.utils.file_io import PathManager

        PathManager.set_logging(False)  # its telemetry, which prints a traceback when it finds nowhere to report to
        path, zoo_weights = find_config(model)
        self._recipe = recipe = _from_python(path) if path.suffix == ".py" else _from_yaml(path)
        # An unedited training config names an ImageNet backbone here, which is not worth downloading to find that out.
        own_weights = None if "ImageNetPretrained" in recipe.weights else recipe.weights
        if not (weights := weights or zoo_weights or own_weights):
            raise MotsError(f"{model} names no trained model. Give one, as in --set detectors.0.weights=model.pth.")
        _load_weights(recipe.network, weights)
        recipe.network.to(runtime.device).eval()
        for module in recipe.network.modules():
            if hasattr(module, "test_score_thresh"):  # applied before the mask head, so weak boxes cost no mask
                module.test_score_thresh = min_score
        self._min_score, self._input_pixels = min_score, input_pixels
        known = MetadataCatalog.get(recipe.data_set).get("thing_classes") if recipe.data_set else None
        class_count = getattr(recipe.network, "roi_heads", recipe.network).num_classes
        self.class_names = class_names_for(class_count, class_names, known)

    def _detect(self, images: list[np.ndarray], input_size: Size | None) -> list[Detections]:
        import torch
        from detectron2.data import transforms

        resize = transforms.AugmentationList([transforms.Resize(input_size)] if input_size else self._recipe.resizing)
        inputs = []
        for image in images:
            sample = transforms.AugInput(image[..., ::-1] if self._recipe.channel_order == "BGR" else image)
            resize(sample)
            pixels = torch.from_numpy(sample.image.transpose(2, 0, 1).astype(np.float32))
            inputs.append({"image": pixels, "height": image.shape[0], "width": image.shape[1]})
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "torch.meshgrid")
            found = [output["instances"] for output in self._recipe.network(inputs)]
        kept = [instances[instances.scores >= self._min_score].to("cpu").get_fields() for instances in found]
        return [
            self._detections(f.get("pred_masks"), f["pred_boxes"].tensor, f["scores"], f["pred_classes"]) for f in kept
        ]


def find_config(model: str) -> tuple[Path, str | None]:
    """The config's file, and for a zoo model the URL of its weights."""
    if (path := Path(model).expanduser()).is_file():
        return path, None
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "pkg_resources")
        from detectron2 import model_zoo

    root = Path(model_zoo.__file__).with_name("configs")
    zoo = {
        p.relative_to(root).with_suffix("").as_posix(): p for kind in ("py", "yaml") for p in root.rglob(f"*.{kind}")
    }
    name = model.removesuffix(".yaml").removesuffix(".py")
    if name not in zoo:
        raise unknown("Detectron2 config file or zoo name", model, [n for n in zoo if n.startswith("COCO-Instance")])
    try:
        return zoo[name], model_zoo.get_checkpoint_url(name)
    except RuntimeError:  # a config that was published without weights
        return zoo[name], None


def _from_yaml(path: Path) -> _Recipe:
    from detectron2.config import get_cfg
    from detectron2.data.detection_utils import build_augmentation
    from detectron2.modeling import build_model

    config = get_cfg()
    config.merge_from_file(str(path))
    config.MODEL.DEVICE = "cpu"
    resizing, data_set = build_augmentation(config, is_train=False), next(iter(config.DATASETS.TEST), None)
    return _Recipe(build_model(config), resizing, config.INPUT.FORMAT, config.MODEL.WEIGHTS, data_set)


def _from_python(path: Path) -> _Recipe:
    from detectron2.config import LazyConfig, instantiate

    config = LazyConfig.load(str(path))
    test = config.dataloader.test
    resizing = list(instantiate(test.mapper.augmentations))
    data_set = test.dataset.names if isinstance(test.dataset.names, str) else test.dataset.names[0]
    return _Recipe(
        instantiate(config.model), resizing, test.mapper.image_format, config.train.init_checkpoint, data_set
    )


def _load_weights(network: Any, location: str) -> None:
    from detectron2.checkpoint import DetectionCheckpointer

    from mots_detectors.checkpoints import check_filled, read_checkpoint, state_of

    checkpoint = read_checkpoint(location.replace("detectron2://", "https://dl.fbaipublicfiles.com/detectron2/"))
    # The checkpointer's public `load` would unpickle the file itself, unsafely.
    report = DetectionCheckpointer(network)._load_model(checkpoint | {"model": state_of(checkpoint)})
    check_filled(report.missing_keys, location)
