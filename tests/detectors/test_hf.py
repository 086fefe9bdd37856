"""Against transformers' own post-processing, on tiny models with seeded random weights."""

import pytest
import torch
import transformers as t

import mots

LABELS = {"id2label": {0: "Pedestrian", 1: "car", 2: "fish"}}
SIZE = {"height": 96, "width": 96}


def _resnet():
    stages = ["stage1", "stage2", "stage3", "stage4"]
    return t.ResNetConfig(embedding_size=8, hidden_sizes=[8, 16, 16, 32], depths=[1] * 4, out_features=stages)


def _mask2former():
    widths = dict.fromkeys(("feature_size", "mask_feature_size", "hidden_dim", "dim_feedforward"), 32)
    layers = {"encoder_layers": 1, "decoder_layers": 2, "encoder_feedforward_dim": 32, "num_queries": 5}
    config = t.Mask2FormerConfig(backbone_config=_resnet(), init_std=0.3, **widths, **layers, **LABELS)
    return t.Mask2FormerForUniversalSegmentation(config), t.Mask2FormerImageProcessor(size=SIZE)


def _eomt():
    shape = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "num_blocks": 1, "num_queries": 5}
    config = t.EomtConfig(image_size=96, initializer_range=0.3, **shape, **LABELS)
    processor = t.EomtImageProcessor(size={"shortest_edge": 96, "longest_edge": 96}, do_pad=True)
    return t.EomtForUniversalSegmentation(config), processor


def _rf_detr(windows=1):
    backbone = t.RfDetrDinov2Config(
        hidden_size=32, num_hidden_layers=2, num_attention_heads=2, image_size=96, patch_size=12,
        num_windows=windows, out_features=["stage1", "stage2"],
    )  # fmt: skip
    shape = {"d_model": 32, "decoder_ffn_dim": 32, "decoder_layers": 1, "num_queries": 5, "group_detr": 1}
    config = t.RfDetrConfig(backbone_config=backbone, **shape, **LABELS)
    return t.RfDetrForInstanceSegmentation(config), t.RfDetrImageProcessor(size=SIZE)


def _detr():
    shape = {"d_model": 128, "encoder_ffn_dim": 32, "decoder_ffn_dim": 32, "encoder_layers": 1, "decoder_layers": 1}
    config = t.DetrConfig(backbone_config=_resnet(), num_queries=5, init_std=0.3, **shape, **LABELS)
    return t.DetrForSegmentation(config), t.DetrImageProcessor(size=SIZE)


def _yolos():
    shape = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
    config = t.YolosConfig(image_size=[96, 96], num_detection_tokens=5, initializer_range=0.3, **shape, **LABELS)
    return t.YolosForObjectDetection(config), t.YolosImageProcessor(size={"shortest_edge": 96, "longest_edge": 320})


def saved(build, folder):
    """The model's `--detector` name, its processor, and a function from an image to its raw output."""
    torch.manual_seed(0)
    model, processor = build()
    with torch.no_grad():
        for parameter in model.parameters():  # some start at zero, which makes every query alike
            parameter += 0.1 * torch.randn_like(parameter)
    model.eval().requires_grad_(False).save_pretrained(folder)
    processor.save_pretrained(folder)
    return f"hf:{folder}", processor, lambda image: model(**processor(image, return_tensors="pt"))


def names_of(labels):
    return [LABELS["id2label"][int(label)] for label in labels]


@pytest.mark.parametrize("build", [_mask2former, _rf_detr])
def test_a_segmenter_equals_the_library(build, tmp_path, load, assert_parity):
    name, processor, forward = saved(build, tmp_path)

    def reference(image):
        options = {"threshold": 0.0, "target_sizes": [image.shape[:2]], "return_binary_maps": True}
        (found,) = processor.post_process_instance_segmentation(forward(image), **options)
        scores, labels = ([segment[key] for segment in found["segments_info"]] for key in ("score", "label_id"))
        return found["segmentation"].numpy(), scores, names_of(labels)

    assert_parity(load(name, min_score=0), reference)


def test_eomt_masks_painted_in_turn_equal_the_librarys_map(tmp_path, load, images):
    name, processor, forward = saved(_eomt, tmp_path)
    detect = load(name, min_score=0.05)
    for image, found in zip(images * 2, detect(images) + [detect([image])[0] for image in images], strict=True):
        (own,) = processor.post_process_instance_segmentation(forward(image), [image.shape[:2]], threshold=0.05)
        painted = torch.full(image.shape[:2], -1.0)
        for segment_id, mask in enumerate(found.masks):
            painted[mask] = segment_id
        assert (painted != own["segmentation"]).float().mean() < 1e-4
        assert found.scores.tolist() == pytest.approx([segment["score"] for segment in own["segments_info"]], abs=1e-4)
        expected = mots.Detections(found.crops, None, names_of(s["label_id"] for s in own["segments_info"]))
        assert found.class_names == expected.class_names
        assert found.masks.sum(axis=0).max() > 1  # whole masks, which the map cannot hold


def test_a_segmenter_that_gives_one_map_equals_the_library(tmp_path, load, images):
    name, processor, forward = saved(_detr, tmp_path)
    for image, found in zip(images, load(name, min_score=0)(images), strict=True):
        (own,) = processor.post_process_instance_segmentation(forward(image), 0.0, target_sizes=[image.shape[:2]])
        assert len(found) == len(own["segments_info"]) > 0
        for mask, segment in zip(found.masks, own["segments_info"], strict=True):
            assert mask.any() and (mask != (own["segmentation"] == segment["id"]).numpy()).mean() < 1e-4


def test_a_box_detector_equals_the_library(tmp_path, load, assert_parity):
    name, processor, forward = saved(_yolos, tmp_path)

    def reference(image):
        (found,) = processor.post_process_object_detection(forward(image), 0.0, [image.shape[:2]])
        return found["boxes"].numpy(), found["scores"].numpy(), names_of(found["labels"])

    assert_parity(load(name, min_score=0), reference)


def test_input_pixels_changes_what_the_model_sees_but_not_the_masks_size(tmp_path, load, images):
    name, _, _ = saved(_mask2former, tmp_path)
    usual, larger = (load(name, min_score=0, **options)(images[:1])[0] for options in ({}, {"input_pixels": 30_000}))
    assert usual.image_size == larger.image_size == (375, 1242)
    assert usual.scores.tolist() != larger.scores.tolist()


def test_input_pixels_gives_rf_detr_a_square_of_whole_windows(tmp_path, load, images):
    name, _, _ = saved(lambda: _rf_detr(windows=2), tmp_path)
    usual, near = (load(name, min_score=0, **options)(images[:1])[0] for options in ({}, {"input_pixels": 100 * 100}))
    assert usual.scores.tolist() == near.scores.tolist()


def test_input_pixels_is_refused_for_eomt(tmp_path, load):
    with pytest.raises(mots.MotsError, match="Leave input_pixels out"):
        load(saved(_eomt, tmp_path)[0], input_pixels=30_000)


def test_other_models_and_pickled_weights_are_refused(tmp_path, load):
    t.ResNetForImageClassification(_resnet()).save_pretrained(tmp_path)
    with pytest.raises(mots.MotsError, match="is a ResNetForImageClassification"):
        load(f"hf:{tmp_path}")
    (tmp_path / "model.safetensors").rename(tmp_path / "pytorch_model.bin")
    (tmp_path / "copy").mkdir()
    for name in ("config.json", "pytorch_model.bin"):
        (tmp_path / name).rename(tmp_path / "copy" / name)
    with pytest.raises(mots.MotsError, match="safetensors"):
        load(f"hf:{tmp_path}/copy")
