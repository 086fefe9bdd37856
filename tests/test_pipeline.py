"""The default models, with their real weights, on the sample video."""

import os
import subprocess
import sys
from itertools import islice

import numpy as np
import pytest
import torch

import mots
from mots.io.sources import open_source
from mots.masks import box_iou, iou
from mots.runtime.torch_arrays import TorchArrays
from mots.runtime.torch_backend import TorchBackend
from mots_detectors.sam2 import Sam2Segmenter
from scenes import STREET, signature

FRAMES = 5


@pytest.fixture(scope="module")
def pipeline():
    return mots.Pipeline(device="cpu")


@pytest.fixture(scope="module")
def results(pipeline):
    return list(pipeline.track(STREET, frames=FRAMES))


@pytest.fixture(scope="module")
def images():
    return [frame.image for frame in islice(open_source(STREET), FRAMES)]


def confident(detections):
    return detections[detections.scores > 0.97]


def test_the_people_are_found_and_keep_their_ids(results):
    people = [{o.track_id for o in result.objects if o.class_name == "person"} for result in results]
    assert len(set.intersection(*people)) >= 6
    assert len(set.union(*people)) <= 9
    assert {"car", "truck"} & set(results[0].class_names)
    for result in results:
        assert result.masks.shape == (len(result), 576, 768)
        assert result.masks.sum(axis=0).max() == 1


def test_results_do_not_depend_on_later_frames_or_on_the_interface(pipeline, results, images):
    stream = pipeline.stream(fps=10)
    assert signature(stream.update(image) for image in images[:3]) == signature(results[:3])


def test_a_batch_of_frames_of_two_sizes_equals_single_frames(pipeline, images):
    batch = [images[0], images[1][::2, ::2], images[2]]
    for (together,), image in zip(pipeline.detection(batch), batch, strict=True):
        (alone,) = pipeline.detection([image])[0]
        assert together.scores.tolist() == alone.scores.tolist()
        assert np.array_equal(together.masks, alone.masks)


def test_an_empty_frame_is_not_an_error(pipeline):
    result = pipeline.stream().update(np.zeros((576, 768, 3), np.uint8))
    assert result.masks.shape == (0, 576, 768)


def test_boxes_and_masks_agree_with_the_stock_models(pipeline, images):
    from transformers import DetrForObjectDetection, DetrImageProcessor, Sam2Model, Sam2Processor

    detr, sam, image = "facebook/detr-resnet-50", "facebook/sam2.1-hiera-tiny", images[0]
    ours = confident(pipeline.detection([image])[0][0]).of_classes({"person"})
    with torch.no_grad():
        processor = DetrImageProcessor.from_pretrained(detr)
        output = DetrForObjectDetection.from_pretrained(detr)(**processor(images=image, return_tensors="pt"))
        (stock,) = processor.post_process_object_detection(output, 0.5, [image.shape[:2]])
        processor = Sam2Processor.from_pretrained(sam)
        inputs = processor(images=image, input_boxes=[ours.boxes_xyxy.tolist()], return_tensors="pt")
        logits = Sam2Model.from_pretrained(sam)(**inputs, multimask_output=False).pred_masks
        masks = mots.Detections(processor.post_process_masks(logits, inputs["original_sizes"])[0])
    assert len(ours) >= 6
    assert box_iou(ours.boxes_xyxy, stock["boxes"].numpy()).max(axis=1).mean() > 0.8
    assert iou(ours.crops, masks.crops).diagonal().mean() > 0.85


def test_half_precision_moves_no_box_to_another_object(pipeline, images):
    exact = mots.Pipeline(device="cpu", precision="fp32")
    for image in images:
        (expected,), (got,) = (
            each.detection.members[0].for_source(None)([mots.Frame(0, 0, image)]) for each in (exact, pipeline)
        )
        assert box_iou(expected[expected.scores > 0.7].boxes_xyxy, got.boxes_xyxy).max(axis=1).min() > 0.85


def assert_agreement(pipeline, other, images):
    for (expected,), (got,) in zip(pipeline.detection(images), other.detection(images), strict=True):
        assert iou(confident(expected).crops, got.crops).max(axis=1).mean() > 0.93
        assert iou(confident(got).crops, expected.crops).max(axis=1).mean() > 0.93


def test_the_gpus_code_agrees_with_the_cpus_when_given_cpu_tensors(pipeline, images):
    other = mots.Pipeline(device="cpu")
    other.runtime.backend, other.runtime.arrays = TorchBackend("cpu", "fp32"), TorchArrays("cpu")
    assert_agreement(pipeline, other, images[:2])
    assert len(other.stream().update(images[0])) >= 6


@pytest.mark.skipif(not torch.cuda.is_available() and not os.environ.get("MOTS_REQUIRE_GPU"), reason="needs CUDA")
def test_cuda_agrees_with_the_cpu(pipeline, results, images):
    on_gpu = mots.Pipeline(device="cuda")
    assert_agreement(pipeline, on_gpu, images)
    last = list(on_gpu.track(STREET, frames=FRAMES))[-1]
    assert iou(results[-1].crops, last.crops).max(axis=1).mean() > 0.8


def test_a_warm_cpu_run_is_offline_and_light(results):
    code = f"""
import sys
def refuse(event, arguments):
    assert event not in ("socket.connect", "socket.getaddrinfo"), arguments
sys.addaudithook(refuse)
import mots
assert len(next(mots.Pipeline(device="cpu").track({str(STREET)!r}))) >= 6
assert not [name for name in ("torch", "transformers", "openvino_telemetry") if sys.modules.get(name)]
"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(("fps", "step"), [(30, 3), (25, 2), (10, 1), (None, 1)])
def test_the_default_detector_skips_frames_only_at_a_known_high_rate(pipeline, images, fps, step):
    stream, still = pipeline.stream(fps), images[0][::4, ::4]
    shown = []
    stream._detection = lambda frames: shown.append(frames[0].index) or [[mots.Detections()]]
    for _ in range(9):
        stream.update(still)
    assert shown == list(range(0, 9, step))


def test_the_fast_preset_finds_the_same_people(results):
    fast = list(mots.Pipeline(config="fast", device="cpu").track(STREET, frames=FRAMES))
    assert [result.propagated.all() for result in fast] == [False, True, False, True, False]
    for expected, got in zip(results, fast, strict=True):
        people = [o.mask for o in expected.objects if o.class_name == "person" and o.score > 0.97]
        assert iou(people, got.crops).max(axis=1).mean() > 0.7


def test_large_objects_are_segmented_at_a_lower_resolution_and_keep_their_masks(pipeline, images):
    (found,) = pipeline.detection(images[:1])[0]
    left, top, right, bottom = max(found.of_classes({"person"}).crops, key=lambda mask: mask.area).box_xyxy
    close, boxes = (
        images[0][top - 20 : bottom + 20, left - 40 : right + 40],
        [[40, 20, 40 + right - left, 20 + bottom - top]],
    )
    adaptive, fixed = (Sam2Segmenter(pipeline.runtime, object_px=px) for px in (96, 10_000))
    assert (
        np.prod(adaptive._input_size(close, np.array(boxes))) < np.prod(fixed._input_size(close, np.array(boxes))) / 3
    )
    assert iou(*(segmenter([close], [np.array(boxes, float)])[0] for segmenter in (adaptive, fixed)))[0, 0] > 0.85
