"""The default associator on masks alone."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mots
from mots.errors import MotsError
from scenes import SIZE, box, found, id_at, signature


def track(frames, fps=30, **settings):
    tracker = mots.Tracker(fps=fps, **settings)
    return [tracker.update(detections) for detections in frames]


def ids_of(results):
    return {track_id for result in results for track_id in result.track_ids.tolist()}


@pytest.mark.parametrize("score", [0.3, 0.55, 0.95, 1.0])
def test_a_steady_score_is_tracked_within_three_frames(score):
    results = track([found()] * 4 + [found(box(100 + 2 * t, 50), score=score) for t in range(20)])
    assert all(len(result) == 1 for result in results[6:])
    assert ids_of(results) == {1}


@pytest.mark.parametrize("other_score", [0.9, 0.95, 1.0])
def test_a_middling_score_is_tracked_beside_a_high_one(other_score):
    results = track([found(box(100 + t, 50), box(400, 90), score=[0.55, other_score]) for t in range(20)])
    assert all(len(result) == 2 for result in results[2:])


def test_a_middling_score_is_noise_from_a_detector_whose_scores_crowd_near_one():
    results = track([found(box(100, 50), box(400, 90), score=[0.55, 0.999]) for _ in range(20)])
    assert all(result.boxes_xyxy[:, 0].tolist() == [400] for result in results)


@pytest.mark.parametrize("fps", [10, 30])
@pytest.mark.parametrize("speed_px", [0, 1, 2, 4])
@pytest.mark.parametrize("hidden", [15, 60])
def test_a_hidden_object_gets_its_id_back(hidden, speed_px, fps):
    frames = [found(*([] if 20 <= t < 20 + hidden else [box(30 + speed_px * t, 50)])) for t in range(hidden + 30)]
    results = track(frames, fps)
    assert ids_of(results) == {1}
    assert [len(result) for result in results[20 : 20 + hidden]] == [0] * hidden
    assert all(len(result) == 1 for result in results[22 + hidden :])


def test_a_track_retires_after_its_time_and_its_id_is_never_reused():
    frames = [found(box(100, 50))] * 5 + [found()] * 20 + [found(box(100, 50))] * 5
    assert ids_of(track(frames, fps=10, associator={"life": {"max_lost_seconds": 1}})) == {1, 2}


def test_an_object_far_from_a_lost_one_is_new():
    assert ids_of(track([found(box(30, 50))] * 20 + [found()] * 5 + [found(box(550, 150))] * 5)) == {1, 2}


@pytest.mark.parametrize("fps", [10, 30])
@pytest.mark.parametrize("step_px", [30, 45, 70])
def test_a_step_larger_than_the_width_keeps_the_id(step_px, fps):
    results = track([found(box(5 + step_px * t, 20), box(610 - step_px * t, 160)) for t in range(9)], fps)
    assert ids_of(results) == {1, 2}
    assert all(len(result) == 2 for result in results)
    assert len({id_at(result, box(5 + step_px * t, 20)) for t, result in enumerate(results)}) == 1


def test_crossing_objects_keep_their_ids():
    paths = [(box(100 + 5 * t, 50), box(400 - 5 * t, 56)) for t in range(60)]
    results = track([found(*masks) for masks in paths])
    assert [id_at(results[-1], mask) for mask in paths[-1]] == [id_at(results[0], mask) for mask in paths[0]]


def test_real_time_steps_carry_a_track_over_dropped_frames():
    tracker = mots.Tracker(fps=30)
    for t in range(20):
        tracker.update(found(box(20 + 10 * t, 50)), time_seconds=t / 30)
    decoy, moved_on = box(220, 50), box(20 + 10 * 45, 50)
    assert id_at(tracker.update(found(decoy, moved_on), time_seconds=45 / 30), moved_on) == 1


def test_time_must_move_forward():
    tracker = mots.Tracker()
    tracker.update(found(), time_seconds=2)
    with pytest.raises(MotsError, match="Time must increase"):
        tracker.update(found(), time_seconds=1)


def test_class_flicker_neither_splits_a_track_nor_changes_its_class():
    results = track([found(box(100 + t, 50), name="truck" if t % 3 == 2 else "car") for t in range(12)])
    assert [(result.track_ids.tolist(), result.class_names) for result in results] == [([1], ["car"])] * 12


def test_an_unlike_class_never_continues_a_track():
    assert ids_of(track([found(box(100, 50), name="car")] * 5 + [found(box(100, 50))] * 5)) == {1, 2}


def test_a_weak_detection_continues_a_track_but_starts_none():
    weak = found(box(100, 50), box(400, 50), score=0.25)
    results = track([found(box(100, 50))] * 10 + [weak])
    assert results[-1].track_ids.tolist() == [1]


def test_a_fragment_at_the_edge_of_a_track_starts_none():
    assert ids_of(track([found(box(100, 50))] * 3 + [found(box(100, 50), box(114, 60, 24, 20))] * 9)) == {1}


def test_shared_pixels_go_to_the_nearer_object():
    far, near = box(100, 50), box(116, 70)
    (result,) = track([found(far, near, score=[0.95, 0.9])])
    assert sorted(crop.area for crop in result.crops) == [far.area - far.intersection(near), near.area]
    assert result.crops[result.track_ids.tolist().index(id_at(result, near))].area == near.area


def test_a_bag_inside_a_persons_mask_is_kept():
    (result,) = track([found(box(100, 50, 40, 100), box(110, 80, 10, 20), name=["person", "handbag"])])
    assert dict(zip(result.class_names, (c.area for c in result.crops), strict=True)) == {
        "person": 3800,
        "handbag": 200,
    }


def test_a_change_of_frame_size_keeps_the_ids():
    large = (2 * SIZE[0], 2 * SIZE[1])
    frames = [found(box(400, 100), box(200, 50))] * 5 + [
        found(box(800, 200, 48, 120, large), box(400, 100, 48, 120, large))
    ]
    results = track(frames)
    assert id_at(results[-1], box(800, 200, 48, 120, large)) == id_at(results[0], box(400, 100))


def test_empty_frames_anywhere_are_not_errors():
    nothing = [mots.Detections(), mots.Detections(np.zeros((0, *SIZE), bool), [], []), mots.Detections([], [], [])]
    results = track([*nothing, *[found(box(9, 9))] * 3, *nothing, found(box(9, 9)), *nothing])
    assert [len(result) for result in results[5:]] == [1, 0, 0, 0, 1, 0, 0, 0]
    assert results[-1].masks.shape == (0, *SIZE)


def test_an_empty_mask_is_dropped_and_a_single_pixel_is_tracked():
    results = track([found(mots.Mask.empty(SIZE), box(5, 5, 1, 1))] * 4)
    assert [[crop.area for crop in result.crops] for result in results] == [[1]] * 4
    assert ids_of(results) == {1}


def test_interleaved_streams_do_not_disturb_each_other():
    first = [found(box(50 + 3 * t, 50), box(300, 100)) for t in range(15)]
    second = [found(*[box(40 * i + t, 20) for i in range(1 + t // 4)]) for t in range(15)]
    a, b = mots.Tracker(), mots.Tracker()
    together = [(a.update(x), b.update(y)) for x, y in zip(first, second, strict=True)]
    assert signature(x for x, _ in together) == signature(track(first))
    assert signature(y for _, y in together) == signature(track(second))


def test_state_stays_bounded_while_objects_come_and_go():
    tracker, counts = mots.Tracker(fps=30), []
    for t in range(3000):
        tracker.update(found(box(37 * (t // 5) % 600, 67 * (t // 5) % 180), name=f"kind {t // 5}"))
        counts.append(len(tracker.associator.tracks))
    assert max(counts[1000:]) <= max(counts[:1000]) < 100


boxes = st.builds(box, st.integers(-10, 120), st.integers(-10, 90), st.integers(1, 60), st.integers(1, 60))
objects = st.tuples(boxes, st.sampled_from([0.1, 0.5, 0.9, 1.0]), st.sampled_from(["person", "car", "truck"]))
videos = st.lists(st.lists(objects, max_size=6), min_size=1, max_size=8)


def detections_of(frame):
    return mots.Detections(*map(list, zip(*frame, strict=True))) if frame else mots.Detections()


@given(videos)
def test_masks_are_disjoint_and_never_empty_and_ids_are_unique(video):
    for result in track(map(detections_of, video)):
        assert result.masks.sum(axis=0).max(initial=0) <= 1
        assert all(mask.any() for mask in result.masks)
        assert len(set(result.track_ids.tolist())) == len(result)


@given(videos, st.randoms())
def test_the_order_of_detections_does_not_matter(video, random):
    shuffled = [random.sample(frame, len(frame)) for frame in video]
    assert signature(track(map(detections_of, shuffled))) == signature(track(map(detections_of, video)))
