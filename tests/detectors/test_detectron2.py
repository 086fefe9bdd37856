"""Against the real library, with seeded random weights. `.ci/frameworks` builds the environment."""

import pickle
from functools import partial

import pytest

import mots
from mots.config import load_config
from mots_detectors.child_process import ChildProcess
from scenes import ROOT

MASK_RCNN = "COCO-InstanceSegmentation/mask_rcnn_R_50_FPN_3x"
REMOTS = load_config(ROOT / "configs/remots.yaml").detectors[1].name.removeprefix("detectron2:")


@pytest.fixture(scope="module")
def library(framework):
    return framework("detectron2")


@pytest.fixture(scope="module")
def load(load, library):
    return partial(load, python=library.python)


@pytest.fixture(scope="module")
def folder(tmp_path_factory, library):
    library.write(folder=(folder := tmp_path_factory.mktemp("detectron2")), zoo_name=MASK_RCNN)
    return folder


@pytest.mark.parametrize(
    ("zoo_name", "changes", "suffix"),
    [
        (MASK_RCNN, [], ".pth"),
        (MASK_RCNN, ["INPUT.FORMAT", "RGB"], ".pkl"),
        ("COCO-Detection/faster_rcnn_R_50_FPN_3x", [], ".pth"),
        (REMOTS, [], ".pth"),
    ],
)
def test_equals_the_library(tmp_path, library, load, assert_parity, zoo_name, changes, suffix):
    library.write(folder=tmp_path, zoo_name=zoo_name, changes=changes, suffix=suffix)
    library.open(folder=tmp_path)
    assert_parity(load(f"detectron2:{tmp_path}/config.yaml", min_score=0), lambda image: library.infer(image=image))


def test_input_pixels_equals_the_library_at_that_size(tmp_path, library, load, images):
    library.write(folder=tmp_path, zoo_name=MASK_RCNN, changes=["INPUT.MIN_SIZE_TEST", 96])
    image = images[0][:192, :384]
    (found,) = load(f"detectron2:{tmp_path}/config.yaml", min_score=0, input_pixels=128 * 256)([image])
    library.open(folder=tmp_path, changes=["INPUT.MIN_SIZE_TEST", 128])
    assert (found.masks == library.infer(image=image)[0]).all() and found.masks.any()


def test_a_zoo_name_finds_its_config_and_weights(folder, library, load, images):
    url = ChildProcess(library.python, ".detectron2").call("zoo_weights", 120, name=REMOTS)
    assert url.endswith("/model_0039999_e76410.pkl")
    options = {"weights": str(folder / "model.pth"), "min_score": 0, "input_pixels": 100_000}
    assert load(f"detectron2:{MASK_RCNN}.yaml", **options)(images[:1])[0].image_size == (375, 1242)
    with pytest.raises(mots.MotsError, match="Did you mean 'COCO-InstanceSegmentation/mask_rcnn_R_50"):
        load(f"detectron2:{MASK_RCNN}x")


def test_a_python_config(tmp_path, library, load, images):
    path = library.write_for_python_config(folder=tmp_path, zoo_name="COCO-InstanceSegmentation/mask_rcnn_R_50_FPN_1x")
    (found,) = load(f"detectron2:{path}", weights=str(tmp_path / "model.pth"), min_score=0)(images[1:2])
    assert found.image_size == (333, 201) and set(found.class_names) <= set(mots.classes.COCO_CLASSES)


def test_weights_that_do_not_fit_are_refused(folder, tmp_path, library, load):
    library.write(folder=tmp_path, zoo_name=MASK_RCNN, changes=["MODEL.ROI_HEADS.NUM_CLASSES", 2])
    with pytest.raises(mots.MotsError, match=r"does not fit the model.*roi_heads"):
        load(f"detectron2:{tmp_path}/config.yaml", weights=str(folder / "model.pth"))


def test_a_model_with_classes_of_its_own(tmp_path, library, load, images):
    library.write(folder=tmp_path, zoo_name=MASK_RCNN, changes=["MODEL.ROI_HEADS.NUM_CLASSES", 1])
    for options, name in (({}, "class 0"), ({"class_names": ["fish"]}, "fish")):
        (found,) = load(f"detectron2:{tmp_path}/config.yaml", min_score=0, **options)(images[:1])
        assert set(found.class_names) == {name}


def test_a_checkpoint_cannot_run_code(folder, tmp_path, load, trap):
    (tmp_path / "bad.pkl").write_bytes(pickle.dumps({"model": trap, "__author__": "test"}))
    with pytest.raises(mots.MotsError, match="cannot be read safely"):
        load(f"detectron2:{folder}/config.yaml", weights=str(tmp_path / "bad.pkl"))
    assert not trap.sprung.exists()
