"""Networks as OpenVINO runs them, against the torch modules that they were exported from."""

import logging

import numpy as np
import pytest
import timm
import torch

import mots
from mots.runtime import Runtime
from mots.runtime.blueprint import Blueprint
from mots.runtime.inputs import Input, Varying
from mots_detectors.sam2_network import _through_block

DETR, SAM = "facebook/detr-resnet-50", "facebook/sam2.1-hiera-tiny"
ENCODER = Blueprint("mots_detectors.sam2_network:Encoder", SAM, per_frame=True)
NETWORKS = [
    Blueprint("mots_detectors.detr_network:DetrBackbone", DETR, per_frame=True),
    Blueprint("mots_detectors.detr_network:DetrTransformer", DETR, per_frame=True),
    Blueprint("mots_detectors.detr_network:DetrHeads", DETR),
    ENCODER,
    Blueprint("mots_detectors.sam2_network:Decoder", SAM),
    Blueprint("mots_detectors.sam2_video_network:MemoryReader", SAM),
    Blueprint("mots_detectors.sam2_video_network:ObjectDecoder", SAM),
    Blueprint("mots.appearance.networks:Backbone", "timm/resnet18.a1_in1k", ((128, 64),)),
]


def assert_equal_to_torch(blueprint):
    """Export notes facts about its example, such as that no axis has length 1, which OpenVINO does not check."""
    module, network, random = blueprint.build(), Runtime("cpu", "fp32").network(blueprint), np.random.default_rng(0)
    for lengths in ([1], [7, 1, 2], [2, 9, 5]):  # 7 steps of 32 pixels fill SAM's windows with no padding
        axes = dict.fromkeys(axis for given in module.inputs() for axis in given.axes if isinstance(axis, Varying))
        length_of = {axis: axis.multiple_of * lengths[i % len(lengths)] for i, axis in enumerate(axes)}
        inputs = []
        for given in module.inputs():
            values = random.random([length_of.get(axis, axis) for axis in given.axes])
            inputs.append(torch.tensor(values * {torch.uint8: 255, torch.int64: 4}.get(given.dtype, 1)).to(given.dtype))
        for got, expected in zip(network(*(tensor.numpy() for tensor in inputs)), module(*inputs), strict=True):
            np.testing.assert_allclose(got, expected.numpy(), atol=1e-3 * float(expected.abs().max()), strict=True)


@pytest.mark.parametrize("blueprint", NETWORKS, ids=lambda blueprint: blueprint.name)
def test_a_network_takes_other_sizes_than_its_example(blueprint):
    assert_equal_to_torch(blueprint)


def test_our_way_through_sams_blocks_equals_the_librarys():
    features = torch.randn(2, 24, 72, 96, generator=torch.Generator().manual_seed(0))
    for block in ENCODER.build().blocks:
        ours, features = _through_block(block, features), block(features)
        torch.testing.assert_close(ours, features, atol=1e-4, rtol=1e-4)


def test_a_backbone_that_pads_by_remainders_is_converted_once_and_says_so(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("MOTS_CACHE", str(tmp_path / "cache"))
    torch.manual_seed(0)
    timm.models.save_for_hf(timm.create_model("tf_mobilenetv3_small_minimal_100"), tmp_path, safe_serialization=True)
    blueprint = Blueprint("mots.appearance.networks:Backbone", str(tmp_path), ((128, 64),))
    assert_equal_to_torch(blueprint)
    assert f"Converting {tmp_path} (Backbone" in capsys.readouterr().err
    assert_equal_to_torch(blueprint)
    assert "Converting" not in capsys.readouterr().err


class Unconvertible(torch.nn.Module):
    def inputs(self):
        return [Input(Varying(2))]

    def forward(self, numbers):
        return (torch.special.airy_ai(numbers),)


def test_a_failed_conversion_is_explained_and_leaves_later_warnings_audible(monkeypatch, caplog):
    monkeypatch.setattr(Blueprint, "build", lambda _: Unconvertible())
    monkeypatch.setattr(Blueprint, "fingerprint", lambda _: "absent")
    with pytest.raises(mots.MotsError, match=r"odd \(Net\) cannot be converted for the CPU: .*airy_ai"):
        Runtime("cpu").network(Blueprint("module:Net", "odd"))(np.ones(2, np.float32))
    logging.getLogger("mots").warning("Lost the camera.")
    assert "Lost the camera." in caplog.text
