"""What a user would run without mots: the same two models composed the stock way, and ultralytics' own tracking."""

import json
from time import perf_counter

import cv2
import numpy as np
from pycocotools import mask as coco

import peers  # noqa: F401  # turns the peers' usage statistics off

YOLO = "models/yolo11n-seg_int8_openvino_model"


def stock(frames, device):
    """DETR and SAM 2 as the transformers documentation uses them, on people scoring over 0.9, with no tracking."""
    import torch
    from transformers import DetrForObjectDetection, DetrImageProcessor, Sam2Model, Sam2Processor

    detr, sam = "facebook/detr-resnet-50", "facebook/sam2.1-hiera-tiny"
    detr_processor, detector = DetrImageProcessor.from_pretrained(detr), DetrForObjectDetection.from_pretrained(detr)
    sam_processor, segmenter = Sam2Processor.from_pretrained(sam), Sam2Model.from_pretrained(sam)
    detector, segmenter = detector.to(device), segmenter.to(device)
    for frame in frames:
        with torch.no_grad():
            output = detector(**detr_processor(images=frame.image, return_tensors="pt").to(device))
            (found,) = detr_processor.post_process_object_detection(output, 0.9, [frame.image.shape[:2]])
            boxes = found["boxes"][found["labels"] == 1].tolist()
            inputs = sam_processor(images=frame.image, input_boxes=[boxes], return_tensors="pt").to(device)
            masks = segmenter(**inputs, multimask_output=False).pred_masks
            yield sam_processor.post_process_masks(masks.cpu(), inputs["original_sizes"])


def ultralytics(frames, data, thresholds=(0.25,)):
    """YOLO11n-seg with ByteTrack, on people and cars, with full-size masks made disjoint and run-length encoded.

    Yields each frame as one line of our JSON format for each of the tracker's score `thresholds`.
    """
    from ultralytics import YOLO as Model
    from ultralytics.trackers import BYTETracker
    from ultralytics.utils import ROOT, YAML, IterableSimpleNamespace

    model, settings = Model(data / YOLO, task="segment"), YAML.load(ROOT / "cfg/trackers/bytetrack.yaml")
    trackers = [
        BYTETracker(IterableSimpleNamespace(**settings | {"track_high_thresh": score, "new_track_thresh": score}))
        for score in thresholds
    ]
    for frame in frames:
        bgr = cv2.cvtColor(frame.image, cv2.COLOR_RGB2BGR)
        (found,) = model.predict(bgr, conf=0.1, classes=[0, 2], retina_masks=True, device="cpu", verbose=False)
        record = {"version": 1, "frame": frame.index, "time": frame.time_seconds, "size": bgr.shape[:2]}
        tracks = (tracker.update(found.boxes.cpu().numpy(), bgr) for tracker in trackers)
        yield [json.dumps(record | {"objects": list(_encoded(rows, found))}) + "\n" for rows in tracks]


def _encoded(rows, found):
    free = np.ones(found.orig_shape, bool)
    for *_, track_id, score, label, index in sorted(rows.tolist(), key=lambda row: -row[5]):
        mask = found.masks.data[int(index)].numpy().astype(bool) & free
        if mask.any():
            free &= ~mask
            rle = coco.encode(np.asfortranarray(mask.view(np.uint8)))
            rle["counts"] = rle["counts"].decode()
            yield {"id": int(track_id), "class": found.names[int(label)], "score": score, "mask": rle}


def steady_fps(results):
    """From the first result to the last, which leaves out loading the models."""
    finished = [perf_counter() for _ in results]
    return (len(finished) - 1) / (finished[-1] - finished[0])
