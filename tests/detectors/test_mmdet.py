"""Against the real library, with seeded random weights. `.ci/frameworks mmdet` builds the environment."""

import pytest
import torch

import mots
from mots.config import load_config
from mots_detectors.mmdet import find_config
from scenes import ROOT

pytest.importorskip("mmdet")
from mmdet.apis import inference_detector, init_detector
from mmengine import Config
from mmengine.logging import HistoryBuffer

pytestmark = pytest.mark.filterwarnings("ignore")
MASK_RCNN = "mask-rcnn_r50_fpn_1x_coco"
REMOTS = load_config(ROOT / "configs/remots.yaml").detectors[0].name.removeprefix("mmdet:")


def random_model(folder, zoo_name, scale=(480, 160), **extras):
    """The library's own model, from `config.py` and `model.pth`, which are written to `folder`."""
    config = Config.fromfile(find_config(zoo_name)[0])
    config.test_dataloader.dataset.pipeline[1].scale = scale
    config.model.test_cfg.rpn.max_per_img = 30
    config.model.test_cfg.rcnn.update(score_thr=0.0, max_per_img=6)
    config.dump(folder / "config.py")
    torch.manual_seed(0)
    state = init_detector(folder / "config.py", device="cpu").state_dict()
    for name, value in state.items():
        if name.endswith("fc_cls.weight"):  # or all scores tie
            value *= 30
    torch.save({"state_dict": state, **extras}, folder / "model.pth")
    return init_detector(folder / "config.py", str(folder / "model.pth"), device="cpu")


def own_inference(model):
    def infer(image):
        found = inference_detector(model, image[..., ::-1].copy()).pred_instances
        names = [model.dataset_meta["classes"][label] for label in found.labels]
        return found.get("masks", found.bboxes).numpy(), found.scores.numpy(), names

    return infer


@pytest.mark.parametrize("zoo_name", [MASK_RCNN, "faster-rcnn_r50_fpn_1x_coco", REMOTS])
def test_equals_the_library(tmp_path, load, assert_parity, zoo_name):
    model = random_model(tmp_path, zoo_name)
    detect = load(f"mmdet:{tmp_path}/config.py", weights=str(tmp_path / "model.pth"), min_score=0)
    assert_parity(detect, own_inference(model))


def test_a_zoo_name_with_input_pixels_equals_the_library_at_that_size(tmp_path, load, images):
    model, image = random_model(tmp_path, MASK_RCNN), images[0][:192, :384]
    model.cfg.test_dataloader.dataset.pipeline[1].scale = (256, 128)
    model.test_cfg.rpn.max_per_img = model.rpn_head.test_cfg.max_per_img = 1000
    detect = load(f"mmdet:{MASK_RCNN}", weights=str(tmp_path / "model.pth"), min_score=0, input_pixels=128 * 256)
    (found,) = detect([image])
    assert (found.masks[:6] == own_inference(model)(image)[0]).all() and found.masks[:6].any()


def test_a_zoo_name_finds_its_weights(load):
    assert "/cascade_mask_rcnn_x101_64x4d_fpn_mstrain_3x_coco" in find_config(REMOTS)[1]
    assert "/retinanet_r50_fpn_1x_obj365v1" in find_config("retinanet_r50_fpn_1x_objects365v1")[1]
    with pytest.raises(mots.MotsError, match=f"Did you mean '{MASK_RCNN}'"):
        load("mmdet:mask_rcnn_r50_fpn_1x_coco")


def test_a_training_checkpoint_gives_its_class_names_and_runs_no_code(tmp_path, load, images, trap):
    names = [f"kind {i}" for i in range(80)]
    random_model(tmp_path, MASK_RCNN, meta={"dataset_meta": {"classes": names}})
    checkpoint = torch.load(tmp_path / "model.pth")
    torch.save(checkpoint | {"message_hub": {"loss": HistoryBuffer([1.0], [1])}, "extra": trap}, tmp_path / "run.pth")
    (found,) = load(f"mmdet:{tmp_path}/config.py", weights=str(tmp_path / "run.pth"), min_score=0)(images[:1])
    assert len(found) and set(found.class_names) <= set(names)
    assert not trap.sprung.exists()


def test_missing_or_unfitting_weights_are_refused(tmp_path, load):
    random_model(tmp_path, "faster-rcnn_r50_fpn_1x_coco")
    with pytest.raises(mots.MotsError, match="names no checkpoint"):
        load(f"mmdet:{tmp_path}/config.py")
    with pytest.raises(mots.MotsError, match=r"does not fit the model.*mask_head"):
        load(f"mmdet:{MASK_RCNN}", weights=str(tmp_path / "model.pth"))
