"""Against the real library, with seeded random weights. `.ci/frameworks` builds the environment."""

from functools import partial

import pytest

import mots
from mots.config import load_config
from mots_detectors.child_process import ChildProcess
from scenes import ROOT

MASK_RCNN = "mask-rcnn_r50_fpn_1x_coco"
REMOTS = load_config(ROOT / "configs/remots.yaml").detectors[0].name.removeprefix("mmdet:")


@pytest.fixture(scope="module")
def library(framework):
    return framework("mmdet")


@pytest.fixture(scope="module")
def load(load, library):
    return partial(load, python=library.python)


@pytest.mark.parametrize(
    ("zoo_name", "old_format"), [(MASK_RCNN, True), ("faster-rcnn_r50_fpn_1x_coco", False), (REMOTS, False)]
)
def test_equals_the_library(tmp_path, library, load, assert_parity, zoo_name, old_format):
    library.write(folder=tmp_path, zoo_name=zoo_name, old_format=old_format)
    library.open(folder=tmp_path)
    detect = load(f"mmdet:{tmp_path}/config.py", weights=str(tmp_path / "model.pth"), min_score=0)
    assert_parity(detect, lambda image: library.infer(image=image))


def test_a_zoo_name_with_input_pixels_equals_the_library_at_that_size(tmp_path, library, load, images):
    library.write(folder=tmp_path, zoo_name=MASK_RCNN)
    library.open(folder=tmp_path, scale=(256, 128), proposals=1000)
    detect = load(f"mmdet:{MASK_RCNN}", weights=str(tmp_path / "model.pth"), min_score=0, input_pixels=128 * 256)
    (found,) = detect([image := images[0][:192, :384]])
    assert (found.masks[:6] == library.infer(image=image)[0]).all() and found.masks[:6].any()


def test_a_zoo_name_finds_its_weights(library, load):
    weights_of = partial(ChildProcess(library.python, ".mmdet").call, "zoo_weights", 120)
    assert "/cascade_mask_rcnn_x101_64x4d_fpn_mstrain_3x_coco" in weights_of(name=REMOTS)
    assert "/retinanet_r50_fpn_1x_obj365v1" in weights_of(name="retinanet_r50_fpn_1x_objects365v1")
    with pytest.raises(mots.MotsError, match=f"Did you mean '{MASK_RCNN}'"):
        load("mmdet:mask_rcnn_r50_fpn_1x_coco")


@pytest.mark.parametrize("old_format", [False, True])
def test_a_training_checkpoint_gives_its_class_names_and_runs_no_code(tmp_path, library, load, images, old_format):
    names, trap = [f"kind {i}" for i in range(80)], tmp_path / "sprung"
    library.write(folder=tmp_path, zoo_name=MASK_RCNN, old_format=old_format, class_names=names, trap=trap)
    (found,) = load(f"mmdet:{tmp_path}/config.py", weights=str(tmp_path / "model.pth"), min_score=0)(images[:1])
    assert len(found) and set(found.class_names) <= set(names)
    assert not trap.exists()


def test_missing_or_unfitting_weights_are_refused(tmp_path, library, load):
    library.write(folder=tmp_path, zoo_name="faster-rcnn_r50_fpn_1x_coco")
    with pytest.raises(mots.MotsError, match="names no checkpoint"):
        load(f"mmdet:{tmp_path}/config.py")
    with pytest.raises(mots.MotsError, match=r"does not fit the model.*mask_head"):
        load(f"mmdet:{MASK_RCNN}", weights=str(tmp_path / "model.pth"))
