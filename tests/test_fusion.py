import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mots
from mots.calibration import Calibrator
from mots.config import load_config
from mots.fusion import Fusion, FusionSettings
from mots.masks import iom
from mots.voting import vote_on_pixels
from scenes import ROOT, box

ADULT = box(100, 20, 40, 120)


def sure(*objects):
    """Detections from (mask, confidence) or (mask, confidence, class), already on the common scale."""
    masks, scores = [o[0] for o in objects], [o[1] for o in objects]
    return mots.Detections(masks, scores, [(*o, "person")[2] for o in objects], confidences=scores)


def fuse(*parts, **settings):
    return Fusion(FusionSettings(**settings))(parts)


def contents(found):
    masks = [(mask.box_xyxy, mask.bitmap.tobytes()) for mask in found.crops]
    return list(zip(masks, found.class_names, found.scores, found.confidences, strict=True))


@pytest.fixture(params=["one detector", "one detector each"])
def fused(request):
    """Fuses objects that come from one detector, or from several."""
    if request.param == "one detector":
        return lambda *objects, **settings: fuse(sure(*objects), **settings)
    return lambda *objects, **settings: fuse(*map(sure, objects), **settings)


@pytest.mark.parametrize("fragment_confidence", [0.6, 0.93])
def test_a_fragment_inside_a_whole_is_suppressed_by_iom_but_not_iou(fused, fragment_confidence):
    objects = (ADULT, 0.9), (box(105, 40, 30, 40), fragment_confidence)
    assert [mask.box_xyxy for mask in fused(*objects).crops] == [ADULT.box_xyxy]
    assert len(fused(*objects, measure="iou")) == 2


def test_a_rider_and_the_bicycle_both_survive(fused):
    assert fused((box(90, 60, 60, 90), 0.9, "bicycle"), (ADULT, 0.8)).class_names == ["bicycle", "person"]


def test_a_child_in_front_of_an_adult_survives(fused):
    child = box(110, 80, 20, 60)
    adult = ADULT.without([box(112, 82, 16, 58)])
    assert adult.box_xyxy == ADULT.box_xyxy
    assert len(fused((adult, 0.95), (child, 0.7))) == 2


def test_a_mask_over_two_people_does_not_replace_them(fused):
    assert len(fused((box(100, 20), 0.9), (box(124, 20), 0.9), (box(100, 20, 48), 0.85))) == 2


@pytest.mark.parametrize(("names", "kept"), [(("Pedestrian", "person"), "person"), (("truck", "car"), "truck")])
def test_classes_are_aligned_by_name(fused, names, kept):
    assert fused((ADULT, 0.9, names[0]), (box(106, 20, 40, 120), 0.8, names[1])).class_names == [kept]


def test_agreement_raises_confidence_and_silence_does_not_lower_it():
    alone = box(300, 20)
    parts = sure((ADULT, 0.4), (alone, 0.9)), sure((box(101, 20, 40, 120), 0.4)), mots.Detections()
    assert fuse(*parts).confidences.tolist() == pytest.approx([0.9, 0.64])
    assert fuse(*parts, consensus=False).confidences.tolist() == pytest.approx([0.9, 0.4])


@pytest.mark.parametrize(
    ("shared_step_px", "lone_step_px", "believed"),
    [(1, 1, True), (1, 50, False), (50, 50, True)],
    ids=["steady", "flickering", "everything moves fast"],
)
def test_a_lone_detection_is_doubted_only_if_that_detectors_lone_ones_flicker(shared_step_px, lone_step_px, believed):
    fusion = Fusion(FusionSettings())
    for t in range(10):
        shared, lone = (box(shared_step_px * t, 20), 0.9), (box(lone_step_px * t, 150), 0.9)
        result = fusion([sure(shared), sure(shared, lone)])
    assert (result.confidences > 0.5).sum() == 1 + believed
    assert result.confidences[0] == pytest.approx(0.99)


def test_a_detectors_own_duplicates_do_not_back_each_other():
    assert fuse(sure((ADULT, 0.4), (ADULT, 0.4)), mots.Detections()).confidences.tolist() == pytest.approx([0.4])


def test_the_vote_removes_each_masks_own_error():
    faulty = [box(90, 20, 50, 120), box(100, 20, 40, 140), ADULT.without([box(110, 50, 12, 12)])]
    parts = [sure((mask, 0.9)) for mask in faulty]
    (voted,) = fuse(*parts).crops
    assert abs(np.subtract(voted.box_xyxy, ADULT.box_xyxy)).max() <= 1 and voted.intersection(ADULT) == ADULT.area
    assert fuse(*parts, vote=False).crops[0] in faulty


def test_two_outlines_meet_halfway_unless_one_is_much_surer():
    wide = box(98, 20, 42, 120)
    assert fuse(sure((ADULT, 0.9)), sure((wide, 0.9))).boxes_xyxy[0, 0] == 99
    assert fuse(sure((ADULT, 0.98)), sure((wide, 0.7))).boxes_xyxy[0, 0] == 100


def test_scores_are_compared_on_each_detectors_own_scale():
    """0.6 is doubtful from a detector whose best are at 0.999, and good from one whose best are at 0.8."""
    best, a, b = box(10, 20), box(200, 20), box(300, 20)
    result = fuse(mots.Detections([best, a], [0.999, 0.6]), mots.Detections([best, b], [0.8, 0.6]))
    confidence = dict(zip(result.boxes_xyxy[:, 0], result.confidences, strict=True))
    assert confidence[200] < 0.5 < confidence[300]


def test_the_ready_ensembles_are_valid():
    assert [d.name.partition(":")[0] for d in load_config(ROOT / "configs/remots.yaml").detectors] == [
        "mmdet",
        "detectron2",
    ]
    assert [d.flip for d in load_config("accurate").detectors] == [False, False, True]


masks = st.builds(box, st.integers(-5, 30), st.integers(-5, 30), st.integers(1, 30), st.integers(1, 30))
objects = st.lists(st.tuples(masks, st.floats(0, 1), st.sampled_from(["person", "car"])), max_size=5)
ensembles = st.lists(objects, min_size=1, max_size=3)


@given(ensembles, st.booleans(), st.booleans())
def test_no_duplicate_survives_and_fusing_again_changes_nothing(parts, vote, consensus):
    result = fuse(*(sure(*part) for part in parts), vote=vote, consensus=consensus)
    same_class = np.equal.outer(result.class_names, result.class_names) if len(result) else 0
    assert (np.triu(iom(result.crops, result.crops) * same_class, 1) <= 0.6).all()
    assert all(mask.area for mask in result.crops)
    assert contents(fuse(result)) == contents(result)


@given(ensembles)
def test_the_order_of_detections_does_not_matter(parts):
    forward, backward = (fuse(*(sure(*part[::step]) for part in parts)) for step in (1, -1))
    assert contents(forward) == contents(backward)


@given(st.lists(st.tuples(masks.filter(lambda mask: mask.area), st.floats(0.1, 1)), min_size=1, max_size=4))
def test_a_vote_keeps_what_all_hold_and_adds_nothing(ballots):
    result = vote_on_pixels([mask for mask, _ in ballots], np.array([weight for _, weight in ballots])).to_dense()
    stack = np.array([mask.to_dense() for mask, _ in ballots])
    assert (stack.all(axis=0) <= result).all() and (result <= stack.any(axis=0)).all()


@given(st.lists(st.floats(0, 1), min_size=1, max_size=8))
def test_calibration_keeps_the_order_of_scores(scores):
    confidences = Calibrator()(np.sort(scores))
    assert (np.diff(confidences) >= 0).all() and ((confidences >= 0) & (confidences <= 1)).all()
