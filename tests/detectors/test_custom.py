"""Detectors of the user's own, views of a frame, and saved detections as a detector."""

import runpy
import sys

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import mots
from mots import plugins, rle
from mots.cli import main
from mots.masks import iou
from mots.views import View
from scenes import ROOT, SIZE, STREET, box, found, painted, signature

GUIDE = ROOT / "examples" / "custom_detector.py"
MASK = box(30, 40)
IMAGE = painted({0: MASK})
MINE = """
import mots

def _of(channel, images, name):
    masks = [image[..., channel] > image[..., 1].astype(int) + 30 for image in images]
    return [mots.Detections([mask], [0.9], [name]) if mask.sum() > 99 else mots.Detections() for mask in masks]

def red(images):
    return _of(0, images, "pedestrian")

def blue(images):
    return _of(2, images, "Person")

def one_result(images):
    return red(images[:1])
"""


def detect(detector, image=IMAGE):
    return mots.Pipeline([detector], device="cpu").detection([image])[0][0]


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs `mots` beside `mine.py` and two folders of frames, and returns its exit code and all it printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    (tmp_path / "mine.py").write_text(MINE)
    for name, top in (("walk", 20), ("stroll", 120)):
        (tmp_path / name).mkdir()
        for t in range(6):
            walkers = {0: box(30 + 3 * t, top)} | ({1: box(300 - 3 * t, top)} if t else {})
            Image.fromarray(painted(walkers)).save(tmp_path / name / f"{t}.png")

    def run(line):
        tracking = ["--set", "associator=motion", "--format", "jsonl"] if line.startswith("run") else []
        monkeypatch.setattr(sys, "argv", ["mots", *line.split(), *tracking])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, " ".join("".join(capsys.readouterr()).split())

    return run


@pytest.mark.parametrize(
    "masks",
    [
        MASK.to_dense()[None],
        [MASK.to_dense().astype(np.uint8) * 255],
        torch.from_numpy(MASK.to_dense())[None],
        (0.9 * torch.from_numpy(MASK.to_dense())[None, None]).bfloat16().requires_grad_(),
        [rle.to_coco(MASK)],
    ],
)
def test_every_form_of_mask_is_accepted(masks):
    result = detect(lambda images: [mots.Detections(masks, torch.tensor([0.5]), ["Pedestrian"])])
    assert (result.masks[0] == MASK.to_dense()).all() and result.class_names == ["person"]


@pytest.mark.parametrize(
    ("returned", "evidence"),
    [
        (lambda: None, "NoneType"),
        (lambda: found(MASK), "a list of 1 mots.Detections"),
        (lambda: [{"masks": 1}], "dict {'masks': 1}"),
        (lambda: [mots.Detections(np.ones((1, 64, 48), bool))], "(240, 640), but returned (64, 48)"),
        (lambda: [mots.Detections(np.ones(SIZE, bool))], "shape (240, 640)"),
        (lambda: [mots.Detections(np.full((1, *SIZE), -3.0))], "-3 to -3"),
        (lambda: [mots.Detections(np.ones((1, 2, 2), complex))], "complex128"),
        (lambda: [mots.Detections([MASK], [87])], "got 87"),
        (lambda: [mots.Detections([MASK], [np.nan])], "got nan"),
        (lambda: [mots.Detections([MASK], [0.5, 0.5])], "1 masks but 2 scores"),
        (lambda: [mots.Detections([MASK], [0.5], [3])], "list [3]"),
        (lambda: [mots.Detections(boxes_xyxy=[[50, 50, 10, 20]])], "[50.0, 50.0, 10.0, 20.0]"),
        (lambda: [mots.Detections(boxes_xyxy=[[0.1, 0.2, 0.5, 0.6]])], "in pixels, but returned [0.1, 0.2, 0.5, 0.6]"),
        (lambda: 1 / 0, "ZeroDivisionError"),
    ],
)
def test_a_fault_names_the_detector_and_shows_the_evidence(returned, evidence):
    def my_model(images):
        return returned()

    with pytest.raises(mots.MotsError) as raised:
        detect(my_model)
    assert "'my_model'" in str(raised.value) and evidence in str(raised.value) and "\n" not in str(raised.value)


def test_boxes_alone_go_to_the_segmenter(tmp_path):
    (tmp_path / "fill.py").write_text(
        "import numpy, mots\n"
        "def Fill():\n"
        "    fill = lambda i, b: mots.Mask.from_crop(numpy.ones((b[3] - b[1], b[2] - b[0])), b[0], b[1], i.shape[:2])\n"
        "    return lambda images, boxes: [[fill(i, b) for b in bs.astype(int)] for i, bs in zip(images, boxes)]\n"
    )
    passes = [f"{GUIDE}:boxes", f"{GUIDE}:segment", {"name": f"{GUIDE}:boxes", "flip": True}]
    image = np.where(MASK.to_dense()[..., None], 0, np.full((*SIZE, 3), 200, np.uint8))
    (results,) = mots.Pipeline(passes, segmenter=f"{tmp_path}/fill.py:Fill").detection([image])
    assert [(result.masks == MASK.to_dense()).all() and len(result) for result in results] == [1, 1, 1]


def test_the_guide_runs(capsys):
    runpy.run_path(str(GUIDE), run_name="__main__")
    assert capsys.readouterr().out.splitlines()[-1].startswith("4 [ 1")
    strict, lax = (
        mots.Pipeline([{"name": f"{GUIDE}:Segmenter", "max_brightness": level}], associator="motion").track(STREET)
        for level in (1, 60)
    )
    assert len(next(strict)) < len(next(lax))


def test_a_module_and_an_entry_point_name_a_detector(tmp_path, monkeypatch):
    (tmp_path / "my_models.py").write_text(MINE)
    (info := tmp_path / "my_models-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: my-models\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[mots.detectors]\nreds = my_models:red\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(plugins, "registered", plugins.registered.__wrapped__)
    assert len(detect("my_models:red")) == len(detect("reds")) == 1


def test_passes_of_one_model_load_it_once():
    built = []

    class Model:
        def __init__(self):
            built.append(self)

        def __call__(self, images):
            return [mots.Detections([image[..., 0] > image[..., 1].astype(int) + 30]) for image in images]

    sys.modules[__name__].Model, name = Model, f"{__name__}:Model"
    passes = [
        name,
        {"name": name, "flip": True},
        {"name": name, "scale": 2},
        {"name": name, "scale": 0.5, "flip": True},
    ]
    (results,) = mots.Pipeline(passes).detection([IMAGE])
    assert len(built) == 1
    assert all(iou(result.crops, results[0].crops) > 0.85 for result in results)


@given(st.integers(0, 150), st.integers(0, 60), st.booleans(), st.floats(0.5, 3))
def test_a_view_is_undone(left, top, flip, scale):
    size, view = (101, 203), View(flip, scale)
    shape = np.tril(np.ones((40, 50), bool))  # lopsided, so that a mask that is moved but not mirrored fails
    mask = mots.Mask.from_crop(shape, left, top, size)
    seen = mots.Detections([view.of(np.dstack([mask.to_dense() * np.uint8(255)] * 3))[..., 0] > 127])
    assert iou(view.restore(seen, size).crops, [mask]) > 0.8
    boxes = view.restore(mots.Detections(boxes_xyxy=seen.boxes_xyxy), size).boxes_xyxy
    assert abs(boxes[0] - mask.box_xyxy).max() <= 4


def test_detectors_are_listed_with_how_to_install_them(command, monkeypatch):
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    code, text = command("detectors")
    assert code == 0 and "hf ready" in text and "detectron2 not installed. Run: conda create" in text
    for name, advice in (("detectron2", "conda-forge detectron2"), ("mmdet", "onedl-mmd"), ("ultralytics", "pip inst")):
        code, text = command(f"run walk --detector {name}:any")
        assert code == 1 and advice in text


def test_a_detector_is_checked_on_a_sample_frame(command):
    code, text = command(f"detectors {GUIDE}:segment")
    assert code == 0 and "works. In a 621x375 frame" in text and "person" in text
    assert "640x240 frame it found 1 " in command("detectors mine.py:red --source walk")[1]
    code, text = command("detectors mine.py:one_result")
    assert code == 1 and "one per image" in text


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("--detector hf", "needs a model, as in --detector hf:"),
        ("--detector saved:absent", "absent does not exist"),
        ("--detector saved:stroll", "has no walk.jsonl"),
        ("--detector saved:stroll --set detectors.0.flip=true", "neither flipped nor scaled"),
        ("--detector default --set detectors.0.scale=2", "Set detectors.0.input_pixels"),
    ],
)
def test_a_bad_choice_says_what_to_do(command, line, advice):
    code, text = command(f"run walk {line}")
    assert code == 1 and advice in text


def test_saved_detections_fuse_as_the_detectors_do(command):
    def tracks(line, name="walk"):
        assert command(f"run {line} -o out --overwrite")[0] == 0
        return signature(mots.read_tracks(f"out/{name}.jsonl"))

    both = "--detector mine.py:red --detector mine.py:blue"
    for name, detectors in (("red", "--detector mine.py:red"), ("blue", "--detector mine.py:blue"), ("both", both)):
        assert command(f"detect walk stroll {detectors} -o {name}")[0] == 0
    live = tracks(f"walk {both}")
    assert [len(live[0]), len(live[-1])] == [1, 2]
    assert tracks("walk --detections both/walk.jsonl") == live
    assert tracks("walk --detections red/walk.jsonl --detections blue/walk.jsonl") == live
    assert tracks("--detections red/walk.jsonl --detections blue/walk.jsonl") == live
    assert tracks("walk --detector mine.py:red --detector saved:blue/walk.jsonl --set batch_frames=4") == live
    assert tracks("walk stroll --detector saved:red --detector saved:blue", "stroll") == tracks(
        f"stroll {both}", "stroll"
    )

    code, text = command("run walk stroll --detector saved:red/walk.jsonl -o other")
    assert code == 1 and "holds the detections of one source" in text


def test_streams_read_saved_detections_each_at_its_own_pace(command):
    command("detect walk --detector mine.py:red -o red")
    pipeline = mots.Pipeline(["saved:red/walk.jsonl"], associator="motion")
    ahead, behind = pipeline.stream(), pipeline.stream()
    early = [ahead.update(IMAGE) for _ in range(4)]
    assert signature([behind.update(IMAGE) for _ in range(4)]) == signature(early)
    assert early[3].boxes_xyxy[0, 0] == 39
