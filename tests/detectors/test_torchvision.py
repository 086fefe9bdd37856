"""Against torchvision's own inference, with seeded random weights."""

from functools import partial

import pytest
import torch
import torchvision
from torchvision.transforms.functional import to_tensor

import mots

NAMES = ["person", "fish"]


@pytest.mark.parametrize("name", ["maskrcnn_resnet50_fpn", "maskrcnn_resnet50_fpn_v2"])
def test_equals_the_library(name, tmp_path, monkeypatch, load, assert_parity):
    # The real architecture, on a smaller input and fewer proposals to save time.
    small = {"min_size": 64, "max_size": 192, "rpn_post_nms_top_n_test": 8, "box_detections_per_img": 3}
    monkeypatch.setattr(torchvision.models, "get_model", partial(torchvision.models.get_model, **small))
    torch.manual_seed(0)
    model = torchvision.models.get_model(name, weights_backbone=None, num_classes=3, box_score_thresh=0.0)
    for key, value in model.eval().requires_grad_(False).state_dict().items():
        if key.endswith("bn3.weight"):  # or the activations grow until every score is 0 or 1
            value *= 0.1
    torch.save(model.state_dict(), weights := tmp_path / "model.pth")

    def reference(image):
        (found,) = model([to_tensor(image)])
        return found["masks"][:, 0].numpy() > 0.5, found["scores"].numpy(), [NAMES[i - 1] for i in found["labels"]]

    assert_parity(load(f"torchvision:{name}", weights=str(weights), class_names=NAMES, min_score=0), reference)


def test_an_unknown_model_is_named(load):
    with pytest.raises(mots.MotsError, match="Did you mean 'maskrcnn_resnet50_fpn'"):
        load("torchvision:maskrcnn_resnet50")
