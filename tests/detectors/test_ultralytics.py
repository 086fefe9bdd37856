"""Against the real library, with seeded random weights. `.ci/frameworks` builds the environment."""

import os
import subprocess
import sys

import numpy as np
import pytest
import torch

import mots
from mots.runtime.openvino_backend import ov

os.environ["YOLO_OFFLINE"] = "1"
YOLO = pytest.importorskip("ultralytics").YOLO
MIN_SCORE = 0.01


def random_model(path, design):
    torch.manual_seed(0)
    model = YOLO(design)
    # With the library's own initialisation, activations fade to nothing and every score is the same.
    for module in model.model.modules():
        if isinstance(module, torch.nn.Conv2d) and module.weight.requires_grad:
            torch.nn.init.kaiming_normal_(module.weight, a=0.1)
    for branch in model.model.model[-1].cv3:
        torch.nn.init.constant_(branch[-1].bias, -3)
    if hasattr(head := model.model.model[-1], "proto"):
        # Every mask is one mix of the prototypes that averages zero, and so covers about half of its box.
        prototypes = []
        with head.proto.register_forward_hook(lambda _, __, output: prototypes.append(output)):
            model.model.eval()(torch.rand(1, 3, 16, 16).repeat_interleave(16, 2).repeat_interleave(16, 3))
        mean, mix = prototypes[0].detach().mean((0, 2, 3)), torch.randn(head.nm)
        for branch in head.cv4:
            branch[-1].weight.data.zero_()
            branch[-1].bias.data = 100 * (mix - mean * (mix @ mean) / (mean @ mean))
    model.save(path)
    return str(path)


@pytest.fixture(scope="module")
def segmenter(tmp_path_factory):
    return random_model(tmp_path_factory.mktemp("yolo") / "random-seg.pt", "yolo11n-seg.yaml")


def own_inference(path, min_score):
    model = YOLO(path)

    def infer(image):
        side_px = 1056 if image.shape[:2] == (375, 1242) else 640  # a wide frame keeps a short side of 320
        (found,) = model.predict(image[..., ::-1].copy(), conf=min_score, imgsz=side_px, retina_masks=True)
        shapes = found.boxes.xyxy if found.masks is None else found.masks.data
        return shapes.numpy(), found.boxes.conf.numpy(), [found.names[int(label)] for label in found.boxes.cls]

    return infer


def assert_lined_up(detect, path, images):
    """The library interpolates twice where we do so once, and drops empty masks. On these noisy masks that changes
    about 3% of the pixels, while a shift of one pixel changes 33%."""
    reference, wrong, total = own_inference(path, MIN_SCORE), 0, 0
    for image, found in zip(images * 2, detect(images) + [detect([image])[0] for image in images], strict=True):
        masks, scores, names = reference(image)
        expected = np.zeros_like(found.masks)
        for mask, score, name in zip(masks, scores, names, strict=True):
            alike = np.flatnonzero((abs(found.scores - score) < 1e-6) & (np.array(found.class_names) == name))
            expected[max(alike, key=lambda row: np.count_nonzero(mask[found.crops[row].window]))] = mask
        wrong, total = wrong + np.count_nonzero(found.masks != expected), total + np.count_nonzero(expected)
    assert total > 10_000 and wrong < 0.05 * total


def test_masks_line_up_with_the_librarys_full_size_masks(segmenter, load, images):
    assert_lined_up(load(f"ultralytics:{segmenter}", min_score=MIN_SCORE), segmenter, images)


def test_a_box_detector_equals_the_library(tmp_path, load, assert_parity):
    path = random_model(tmp_path / "random.pt", "yolo11n.yaml")
    assert_parity(load(f"ultralytics:{path}", min_score=MIN_SCORE), own_inference(path, MIN_SCORE))


def test_an_export_for_one_frame_of_one_size_takes_a_batch(segmenter, load, images, monkeypatch):
    # The library's exporters still call the tracer that torch has dropped.
    monkeypatch.setattr(torch.jit, "trace", lambda net, image, **_: torch.export.export(net, (image,)), raising=False)
    path = YOLO(segmenter).export(format="openvino", imgsz=320, verbose=False)
    # Masks are paired by their scores, many of which would be equal in bf16.
    (core := ov.Core()).set_property("CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    monkeypatch.setattr(ov, "Core", lambda: core)
    assert_lined_up(load(f"ultralytics:{path}", min_score=MIN_SCORE), path, images)
    with pytest.raises(mots.MotsError, match="exported for one input size"):
        load(f"ultralytics:{path}", input_pixels=100_000)


def test_a_torchscript_export_is_refused_with_the_way_out(load):
    with pytest.raises(mots.MotsError, match=r"torch no longer reads TorchScript.*\.pt"):
        load("ultralytics:yolo11n-seg.torchscript")


def test_a_checkpoint_runs_code_only_if_trusted(segmenter, tmp_path, load, trap):
    torch.save(torch.load(segmenter, weights_only=False) | {"extra": trap}, tmp_path / "bad-seg.pt")
    with pytest.raises(mots.MotsError, match="trust_checkpoint"):
        load(f"ultralytics:{tmp_path}/bad-seg.pt")
    assert not trap.sprung.exists()
    load(f"ultralytics:{tmp_path}/bad-seg.pt", trust_checkpoint=True)
    assert trap.sprung.exists()


def test_bad_models_are_named(load):
    with pytest.raises(mots.MotsError, match="holds no weights"):
        load("ultralytics:yolo11n-seg.yaml")
    with pytest.raises(mots.MotsError, match="does not exist"):
        load("ultralytics:absent.pt")


def test_it_touches_no_network(segmenter):
    script = f"""
import os, sys
def refuse(event, arguments):
    if event in ("socket.getaddrinfo", "socket.gethostbyname", "socket.connect"):
        os._exit(9)
sys.addaudithook(refuse)
import mots, numpy
mots.Pipeline(["ultralytics:{segmenter}"]).detection([numpy.zeros((64, 64, 3), "uint8")])
"""
    # The library also keeps quiet when it sees that it is being tested.
    plain = {name: value for name, value in os.environ.items() if not name.startswith(("YOLO", "PYTEST", "GITHUB"))}
    assert subprocess.run([sys.executable, "-c", script], env=plain).returncode == 0
