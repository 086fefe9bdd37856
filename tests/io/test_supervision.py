"""Conversion to and from the real supervision library."""

import sys

import numpy as np
import pytest
import supervision as sv

import mots
from mots.supervision import from_supervision, to_supervision
from scenes import SIZE, box, found

BOXES = np.array([[0.0, 0, 10, 10], [5, 5, 30, 30]])


def test_a_result_goes_there_and_back_and_can_be_annotated():
    objects = [mots.TrackedObject(4, "car", 0.5, box(10, 80)), mots.TrackedObject(9, "newt", 0.75, box(200, 80))]
    result = mots.FrameResult(0, 0.0, SIZE, objects)
    theirs = to_supervision(result)
    assert theirs.tracker_id.tolist() == [4, 9] and theirs.class_id[0] == 2 and theirs.class_id[1] >= 80
    assert to_supervision(found(box(0, 0), name="newt")).class_id[0] == theirs.class_id[1]
    image = sv.MaskAnnotator().annotate(np.zeros((*SIZE, 3), np.uint8), theirs)
    np.testing.assert_array_equal(image.any(axis=2), result.masks.any(axis=0))
    assert sv.LabelAnnotator().annotate(image.copy(), theirs).sum() > image.sum()
    ours = from_supervision(theirs)
    np.testing.assert_array_equal(ours.masks, result.masks)
    assert (ours.class_names, ours.scores.tolist()) == (["car", "newt"], [0.5, 0.75])
    assert mots.Tracker(associator="motion").update(ours).frame_index == 0


def test_compact_masks_are_read():
    ours = found(box(10, 20), box(90, 30))
    compact = sv.CompactMask.from_dense(ours.masks, ours.boxes_xyxy, SIZE)
    np.testing.assert_array_equal(from_supervision(sv.Detections(ours.boxes_xyxy, compact)).masks, ours.masks)


def test_boxes_alone_and_nothing_at_all():
    ours = from_supervision(sv.Detections(BOXES))
    assert ours.boxes_only and ours.class_names == ["object"] * 2
    assert to_supervision(ours).mask is None and (to_supervision(ours).xyxy == BOXES).all()
    assert len(from_supervision(sv.Detections.empty())) == 0
    assert len(from_supervision(to_supervision(mots.FrameResult(0, 0.0, None)))) == 0


def test_class_ids_follow_the_given_names():
    theirs = sv.Detections(BOXES, class_id=np.array([1, 0]))
    assert from_supervision(theirs).class_names == ["class 1", "class 0"]
    for names in (["Pedestrian", "fish"], {0: "Pedestrian", 1: "fish"}):
        assert (ours := from_supervision(theirs, names)).class_names == ["fish", "person"]
        assert to_supervision(ours, names).class_id.tolist() == [1, 0]


def test_mistakes_are_explained(monkeypatch):
    for call, message in (
        (lambda: from_supervision(sv.Detections(BOXES, class_id=np.array([0, 5])), ["a"]), "class id 5"),
        (lambda: to_supervision(found(box(0, 0)), ["fish"]), "'person' is not in class_names"),
        (lambda: from_supervision(BOXES), "Expected a supervision.Detections"),
        (lambda: to_supervision([]), "Expected a mots.FrameResult"),
    ):
        with pytest.raises(mots.MotsError, match=message):
            call()
    monkeypatch.setitem(sys.modules, "supervision", None)
    with pytest.raises(mots.MotsError, match="pip install supervision"):
        to_supervision(mots.Detections())
