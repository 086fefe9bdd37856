"""Where each object is: gaps, late starts, lost parts and flickers."""

import weakref

import pytest

import mots
from mots.refine.run import refined
from refine.films import EMBEDDER, Film, ids_on, only, refine, results_of, settings, walk, worst_iou
from scenes import SIZE, box, signature

RED, GREEN = walk(60, 20), walk(400, 160, -3)


def test_a_short_gap_is_filled_and_marked_and_a_long_one_is_not():
    results = refine(None, {1: only(RED, range(10), range(14, 20), range(32, 40))})
    assert worst_iou(results, only(RED, range(20))) == 1
    assert [t for t, result in enumerate(results) if result.propagated.any()] == [10, 11, 12, 13]
    assert ids_on(results, only(RED, range(20, 32))) == {None}


@pytest.mark.parametrize(("beyond", "is_filled"), [(range(24, 26), False), (range(24, 28), True)])
def test_a_gap_is_not_filled_up_to_a_stray_detection(beyond, is_filled):
    results = refine(None, {1: only(RED, range(20), beyond), 2: GREEN})
    assert ids_on(results, only(RED, range(20, 24))) == {1 if is_filled else None}


def test_a_gap_is_not_filled_from_a_scrap_of_the_object():
    scrap = {19: box(60 + 4 * 19, 20, height=12)}
    results = refine(None, {1: only(RED, range(19), range(23, 40)) | scrap})
    assert [t for t, result in enumerate(results) if not result.objects] == [20, 21, 22]


def test_the_gaps_between_key_frames_are_filled_from_the_first():
    results = refine(None, {1: only(RED, range(0, 40, 4)), 2: only(GREEN, range(0, 40, 4))})
    assert worst_iou(results, only(RED, range(37))) == 1


def test_a_filled_mask_takes_no_pixel_from_a_detected_one():
    post = {t: box(125, 10, 12, 90) for t in range(40)}
    results = refine(None, {2: post, 1: only(RED, range(10), range(14, 40))})
    assert worst_iou(results, post) == 1
    assert 0 < results[11].crops[0].area < RED[11].area


@pytest.mark.parametrize("reported", [[range(8, 40)], [range(12), range(22, 40)]], ids=["confirmed", "recovered"])
def test_masks_are_carried_back_to_where_the_image_shows_the_object(reported):
    results = refine(Film({0: RED, 2: GREEN}), {1: only(RED, *reported), 2: GREEN})
    assert ids_on(results, RED) == {1}
    assert worst_iou(results, RED) > 0.8


def test_masks_are_not_carried_back_to_before_the_object_was_there():
    results = refine(Film({0: only(RED, range(10, 40))}), {1: only(RED, range(14, 40))})
    assert [len(result) for result in results] == [0] * 10 + [1] * 30


def test_a_part_that_is_lost_for_a_moment_is_put_back():
    halved = RED | {t: box(60 + 4 * t, 20, height=30) for t in (20, 21)}
    assert worst_iou(refine(None, {1: halved}), RED) == 1
    assert worst_iou(refine(None, {1: halved}, "filling.mend_seconds=0"), RED) == 0.5


def test_a_side_that_is_lost_for_a_moment_is_put_back():
    assert worst_iou(refine(None, {1: RED | {20: box(60 + 4 * 20, 20, width=10)}}), RED) == 1


@pytest.mark.parametrize(
    "path",
    [
        {t: box(100, 20, 24 + t, 60 + 3 * t) for t in range(40)},
        {t: box(100 + 15 * (t % 2), 20 + 9 * (t % 3)) for t in range(40)},
        {t: box(100, 20, height=60 if t < 20 else 30) for t in range(40)},
        {t: box(60 + 4 * t, 20, width=30 if t % 5 else 25) for t in range(40)},
    ],
    ids=["approaching", "shaken", "half hidden for good", "in stride"],
)
def test_true_changes_are_not_mended(path):
    assert signature(refine(None, {1: path})) == signature(results_of({1: path}))


@pytest.mark.parametrize(
    ("frames", "is_kept"),
    [([20, 21], False), ([3, 4, 15, 16, 30, 31], False), ([38, 39], True), (range(1, 39, 2), True)],
    ids=["an instant", "blinks", "cut off by the end", "every other frame"],
)
def test_flickers_are_dropped(frames, is_kept):
    results = refine(None, {1: RED, 2: {t: box(500, 150) for t in frames}})
    assert {i for result in results for i in result.track_ids} == ({1, 2} if is_kept else {1})


def test_glimpses_of_a_moving_object_are_no_flicker():
    glimpses = only(RED, [3, 4, 15, 16, 30, 31])
    assert ids_on(refine(None, {1: glimpses, 2: GREEN}), glimpses) == {1}


def test_a_result_of_key_frames_is_no_flicker():
    sparse = only(RED, range(0, 40, 8))
    assert None not in ids_on(refine(None, {1: sparse}), sparse)


@pytest.mark.parametrize("frame_count", [1, 2, 5])
@pytest.mark.parametrize("tracks", [{}, {1: RED}, {1: RED, 2: walk(70, 30)}, {1: {0: box(0, 0, 1, 1)}}])
def test_tiny_empty_and_overlapping_results(frame_count, tracks):
    results = refine(Film({0: RED}, frame_count), tracks)
    assert {result.image_size for result in results} == {SIZE}
    assert len(results[0]) == len(tracks)


def test_only_a_few_frames_are_held_at_a_time():
    images, held = [], []

    class Watched(Film):
        def __iter__(self):
            for frame in super().__iter__():
                images.append(weakref.ref(frame.image))
                held.append(sum(image() is not None for image in images))
                yield frame

    pairs = refined(results_of({1: RED, 2: GREEN}), Watched({0: RED, 2: GREEN}), settings(), EMBEDDER)
    assert sum(frame.image is not None for frame, _ in pairs) == 40
    assert max(held) <= 6


def test_a_result_out_of_order_or_with_a_duplicate_id_is_refused():
    results = list(results_of({1: RED}))
    twice = mots.FrameResult(0, 0, SIZE, [*results[0].objects, *results[9].objects])
    for bad, message in ((results[::-1], "out of order"), ([twice], "duplicate id")):
        with pytest.raises(mots.MotsError, match=message):
            list(refined(bad, None, settings(), EMBEDDER))
