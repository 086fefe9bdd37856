"""MMDetection's models."""

import io
import warnings
from contextlib import redirect_stdout
from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from mots.classes import COCO_CLASSES
from mots.errors import MotsError, unknown
from mots.masks import Size
from mots.runtime import Runtime
from mots.settings import Share
from mots.structures import Detections
from mots_detectors.adapter import Adapter, InputPixels


class MMDetDetector(Adapter):
    """An MMDetection config name, or a config file with a checkpoint.

    Options:
    weights: a checkpoint's path or URL. Default: the zoo's, or the config's `load_from`.
    class_names: for a model whose checkpoint and config both lack them.
    """

    example = "mmdet:mask-rcnn_r50_fpn_1x_coco"
    requires = ("mmdet", "conda install -c conda-forge mmcv && pip install onedl-mmdetection onedl-mmengine")

    def __init__(
        self,
        runtime: Runtime,
        model: str,
        weights: str | None = None,
        class_names: list[str] | None = None,
        min_score: Share = 0.1,
        input_pixels: InputPixels = None,
    ) -> None:
        from mots_detectors.checkpoints import load_weights, read_checkpoint

        path, zoo_weights = find_config(model)
        # The framework reports on its own deprecations and optional parts, which a user can do nothing about.
        with warnings.catch_warnings(action="ignore"), redirect_stdout(io.StringIO()):
            import mmdet.datasets  # noqa: F401 (so that it reports now, and not on first use)
            from mmdet.registry import DATASETS, MODELS
            from mmdet.utils import get_test_pipeline_cfg
            from mmengine import Config, DefaultScope
            from mmengine.model import revert_sync_batchnorm

            config = Config.fromfile(path)
            if not (weights := weights or zoo_weights or config.get("load_from")):
                raise MotsError(f"{model} names no checkpoint. Give one, as in --set detectors.0.weights=model.pth.")
            # Not `init_detector`, which falls back to unpickling a checkpoint unsafely.
            checkpoint = read_checkpoint(weights)
            _set_score_threshold(config.model.get("test_cfg") or {}, min_score)
            self._scope = config.get("default_scope") or "mmdet"
            with DefaultScope.overwrite_default_scope(self._scope):
                self._network = revert_sync_batchnorm(MODELS.build(config.model))
        load_weights(self._network, checkpoint, weights)
        self._network.to("cpu" if runtime.device == "mps" else runtime.device).eval()  # mmcv has no NMS for MPS
        self._steps = [step for step in get_test_pipeline_cfg(config) if "Annotations" not in str(step["type"])]
        self._steps[0] = {**self._steps[0], "type": "mmdet.LoadImageFromNDArray"}
        self._min_score, self._input_pixels = min_score, input_pixels

        data_set = config.test_dataloader.dataset
        metas = (
            checkpoint.get("meta", {}).get("dataset_meta", {}),
            checkpoint.get("meta", {}),
            data_set.get("metainfo") or {},
            getattr(DATASETS.get(str(data_set.type)), "METAINFO", {}),
        )
        known = (meta[key] for meta in metas for key in ("classes", "CLASSES") if meta.get(key))
        names = class_names or next(known, COCO_CLASSES)
        self.class_names = [names] if isinstance(names, str) else list(names)

    def _detect(self, images: list[np.ndarray], input_size: Size | None) -> list[Detections]:
        from mmengine import DefaultScope
        from mmengine.dataset import Compose, pseudo_collate

        with DefaultScope.overwrite_default_scope(self._scope), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "torch.meshgrid")
            prepare = Compose(_resized(self._steps, input_size) if input_size else self._steps)
            samples = [prepare({"img": np.ascontiguousarray(image[..., ::-1]), "img_id": 0}) for image in images]
            found = [sample.pred_instances for sample in self._network.test_step(pseudo_collate(samples))]
        kept = [instances[instances.scores >= self._min_score].cpu() for instances in found]
        if (highest := max((int(k.labels.max()) for k in kept if len(k)), default=0)) >= len(self.class_names):
            raise MotsError(f"It found class {highest}, but only {len(self.class_names)} have names. Set class_names.")
        return [self._detections(k.get("masks"), k.bboxes, k.scores, k.labels) for k in kept]


def find_config(model: str) -> tuple[Path, str | None]:
    """The config's file, and for a zoo model the URL of its weights."""
    if (path := Path(model).expanduser()).is_file():
        return path, None
    import mmdet

    package = Path(mmdet.__file__).parent
    root = package / ".mim" if (package / ".mim").is_dir() else package.parent  # installed, or a source checkout
    name = model.removesuffix(".py")
    zoo = {path.stem: path for path in root.glob("configs/*/*.py")}
    if name not in zoo:
        raise unknown("MMDetection config file or name", model, [n for n in zoo if n.startswith("mask-rcnn_r50_fpn")])
    index = zoo[name].with_name("metafile.yml")
    listing = yaml.safe_load(index.read_bytes()) if index.is_file() else []
    entries = listing["Models"] if isinstance(listing, dict) else listing  # that of Objects365 is a bare list
    urls = next((entry.get("Weights") for entry in entries if Path(entry.get("Config", "")).stem == name), None)
    return zoo[name], urls[0] if isinstance(urls, list) else urls


def _set_score_threshold(test_config: Any, min_score: float) -> None:
    """It applies before the mask head, so weak boxes cost no mask."""
    last_stage = test_config.get("rcnn", test_config)
    if "score_thr" in last_stage:
        last_stage["score_thr"] = min_score


def _resized(steps: list[Any], input_size: Size) -> list[Any]:
    changed = deepcopy(steps)
    for step in changed:
        if "scale" in step:
            step["scale"] = input_size[::-1]
        elif str(step["type"]).endswith("Pad") and "size" in step:
            step["size"] = input_size[::-1]
    return changed
