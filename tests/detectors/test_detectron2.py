"""Against the real library, with seeded random weights. `.ci/frameworks detectron2` builds the environment."""

import pickle

import pytest
import torch

import mots
from mots.config import load_config
from mots_detectors.detectron2 import find_config
from scenes import ROOT

pytest.importorskip("detectron2")
from detectron2.config import LazyConfig, get_cfg, instantiate
from detectron2.engine import DefaultPredictor
from detectron2.modeling import build_model

MASK_RCNN = "COCO-InstanceSegmentation/mask_rcnn_R_50_FPN_3x"
REMOTS = load_config(ROOT / "configs/remots.yaml").detectors[1].name.removeprefix("detectron2:")
# Random weights need a scaled input to give finite activations. The rest only saves time.
SMALL = [
    *("MODEL.DEVICE", "cpu", "MODEL.PIXEL_STD", [57.0] * 3, "MODEL.ROI_HEADS.SCORE_THRESH_TEST", 0.0),
    *("INPUT.MIN_SIZE_TEST", 160, "INPUT.MAX_SIZE_TEST", 480),
    *("MODEL.RPN.POST_NMS_TOPK_TEST", 30, "TEST.DETECTIONS_PER_IMAGE", 6),
]


def random_model(folder, zoo_name, changes=(), suffix=".pth"):
    """A config that names its checkpoint, written to `folder / "config.yaml"`."""
    config = get_cfg()
    config.merge_from_file(str(find_config(zoo_name)[0]))
    config.merge_from_list([*SMALL, *changes, "MODEL.WEIGHTS", str(folder / f"model{suffix}")])
    torch.manual_seed(0)
    state = build_model(config).state_dict()
    for name, value in state.items():
        if name.endswith("conv3.norm.weight"):  # or the activations of a deep network overflow
            value *= 0.2
        elif "cls_score.weight" in name:  # or all scores tie
            value *= 10
    if suffix == ".pkl":
        zoo_file = {"model": {name: value.numpy() for name, value in state.items()}, "__author__": "test"}
        (folder / "model.pkl").write_bytes(pickle.dumps(zoo_file, protocol=2))
    else:
        torch.save({"model": state, "iteration": 9}, folder / "model.pth")
    (folder / "config.yaml").write_text(config.dump())
    return config


def own_inference(config):
    predictor = DefaultPredictor(config)

    def infer(image):
        found = predictor(image[..., ::-1])["instances"]
        shapes = found.pred_masks if found.has("pred_masks") else found.pred_boxes.tensor
        return shapes.numpy(), found.scores.numpy(), [predictor.metadata.thing_classes[i] for i in found.pred_classes]

    return infer


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    random_model(folder := tmp_path_factory.mktemp("detectron2"), MASK_RCNN)
    return folder


@pytest.mark.parametrize(
    ("zoo_name", "changes", "suffix"),
    [
        (MASK_RCNN, [], ".pth"),
        (MASK_RCNN, ["INPUT.FORMAT", "RGB"], ".pkl"),
        ("COCO-Detection/faster_rcnn_R_50_FPN_3x.yaml", [], ".pth"),
        (REMOTS, [], ".pth"),
    ],
)
def test_equals_the_library(tmp_path, load, assert_parity, zoo_name, changes, suffix):
    config = random_model(tmp_path, zoo_name, changes, suffix)
    assert_parity(load(f"detectron2:{tmp_path}/config.yaml", min_score=0), own_inference(config))


def test_input_pixels_equals_the_library_at_that_size(tmp_path, load, images):
    config = random_model(tmp_path, MASK_RCNN, ["INPUT.MIN_SIZE_TEST", 96])
    image = images[0][:192, :384]
    (found,) = load(f"detectron2:{tmp_path}/config.yaml", min_score=0, input_pixels=128 * 256)([image])
    config.INPUT.MIN_SIZE_TEST = 128
    assert (found.masks == own_inference(config)(image)[0]).all() and found.masks.any()


def test_a_zoo_name_finds_its_config_and_weights(folder, load, images):
    assert find_config(REMOTS)[1].endswith("/model_0039999_e76410.pkl")
    detect = load(f"detectron2:{MASK_RCNN}", weights=str(folder / "model.pth"), min_score=0, input_pixels=100_000)
    assert detect(images[:1])[0].image_size == (375, 1242)
    with pytest.raises(mots.MotsError, match="Did you mean 'COCO-InstanceSegmentation/mask_rcnn_R_50"):
        load(f"detectron2:{MASK_RCNN}x")


def test_a_python_config(tmp_path, load, images):
    name = "COCO-InstanceSegmentation/mask_rcnn_R_50_FPN_1x"
    path = find_config(name)[0].with_suffix(".py")
    torch.manual_seed(0)
    state = instantiate(LazyConfig.load(str(path)).model).state_dict()
    torch.save(state, tmp_path / "model.pth")
    (found,) = load(f"detectron2:{path}", weights=str(tmp_path / "model.pth"), min_score=0)(images[1:2])
    assert found.image_size == (333, 201) and set(found.class_names) <= set(mots.classes.COCO_CLASSES)


def test_weights_that_do_not_fit_are_refused(folder, tmp_path, load):
    random_model(tmp_path, MASK_RCNN, ["MODEL.ROI_HEADS.NUM_CLASSES", 2])
    with pytest.raises(mots.MotsError, match=r"does not fit the model.*roi_heads"):
        load(f"detectron2:{tmp_path}/config.yaml", weights=str(folder / "model.pth"))


def test_a_model_with_classes_of_its_own(tmp_path, load, images):
    random_model(tmp_path, MASK_RCNN, ["MODEL.ROI_HEADS.NUM_CLASSES", 1])
    for options, name in (({}, "class 0"), ({"class_names": ["fish"]}, "fish")):
        (found,) = load(f"detectron2:{tmp_path}/config.yaml", min_score=0, **options)(images[:1])
        assert set(found.class_names) == {name}


def test_a_checkpoint_cannot_run_code(folder, tmp_path, load, trap):
    (tmp_path / "bad.pkl").write_bytes(pickle.dumps({"model": trap, "__author__": "test"}))
    with pytest.raises(mots.MotsError, match="cannot be read safely"):
        load(f"detectron2:{folder}/config.yaml", weights=str(tmp_path / "bad.pkl"))
    assert not trap.sprung.exists()
