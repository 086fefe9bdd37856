import threading
import time
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mots
from mots.flow import Carrier
from mots.io.sources import open_source
from mots.masks import iou
from mots.streaming import batches, map_behind
from scenes import SIZE, STREET, box, found, painted, signature, texture

GROUND = texture(9, SIZE, 16) // 4 + 60
ASKED = {"max_seconds": 0.3, "max_motion": 0.05, "max_unexplained": 0.08}


class Film:
    """Frames of boxes, and a detector that knows where they are and notes which frames it is shown."""

    def __init__(self, masks_by_frame, grounds=None):
        self.masks, self.shown = masks_by_frame, []
        grounds = grounds or [GROUND] * len(masks_by_frame)
        self.images = [painted(dict(enumerate(m)), g) for m, g in zip(masks_by_frame, grounds, strict=True)]

    def __call__(self, images):
        indices = [next(i for i, known in enumerate(self.images) if known is image) for image in images]
        self.shown += indices
        return [found(*self.masks[index]) for index in indices]

    def tracked(self, fps=30, is_timed=True, **options):
        frames = [mots.Frame(i, i / fps, image, is_timed=is_timed) for i, image in enumerate(self.images)]
        return [result for _, result in mots.Pipeline([self], associator="motion", **options).results(frames, fps)]


def walkers(count):
    return [[box(40 + 2 * i, 60, 40, 90), box(500 - 3 * i, 100 + i // 2, 30, 70)] for i in range(count)]


def test_masks_follow_their_objects_between_key_frames():
    film = Film(walkers(30))
    results = film.tracked(key_frames=ASKED)
    assert film.shown == [0, 9, 18, 27]
    for index, (result, masks) in enumerate(zip(results, film.masks, strict=True)):
        assert result.track_ids.tolist() == [1, 2]
        assert iou(masks, result.crops).max(axis=1).min() > 0.85
        assert result.propagated.tolist() == [index not in film.shown] * 2


def test_a_named_detector_sees_every_frame_unless_asked():
    film = Film(walkers(8))
    film.tracked()
    assert film.shown == list(range(8))


def test_frames_of_unknown_rate_are_taken_to_be_far_apart(tmp_path):
    film = Film(walkers(8))
    film.tracked(is_timed=False, key_frames=ASKED)
    assert film.shown == [0, 3, 6]
    (tmp_path / "1.jpg").write_bytes((STREET.parent.parent / "mots/cli/sample.jpg").read_bytes())
    assert [next(iter(open_source(tmp_path, fps))).is_timed for fps in (None, 25)] == [False, True]


@pytest.mark.parametrize("arrival", range(1, 10))
def test_a_small_newcomer_is_reported_within_the_interval(arrival):
    film = Film([[box(40, 60)] + [box(300, 100, 8, 16)] * (i >= arrival) for i in range(20)])
    first = next(result.frame_index for result in film.tracked(key_frames=ASKED) if len(result) == 2)
    assert 0 <= first - arrival <= 9


@pytest.mark.parametrize(
    "changed",
    [texture(3, SIZE, 40), np.roll(GROUND, 45, axis=1), painted({0: box(200, 0, 200, 200)}, GROUND)],
    ids=["cut", "pan", "arrival"],
)
def test_a_changed_picture_is_a_key_frame_at_once(changed):
    film = Film([[box(40, 60)]] * 8, [GROUND] * 4 + [changed] * 4)
    film.tracked(key_frames=ASKED | {"max_motion": 0.02})
    assert film.shown == [0, 4]


def test_a_weak_newcomer_is_confirmed_between_key_frames():
    film = Film([[box(40, 60)] + [box(300, 100, 20, 40)] * (i >= 9) for i in range(18)])

    def hesitant(images):
        return [d.replace(confidences=np.array([0.9, 0.6][: len(d)])) for d in film(images)]

    stream = mots.Pipeline([hesitant], associator="motion", key_frames=ASKED).stream(30)
    assert [len(stream.update(image)) for image in film.images] == [1] * 11 + [2] * 7
    assert film.shown == [0, 9]


def test_a_change_of_size_is_a_key_frame():
    film = Film([[], [], []], [GROUND, GROUND, GROUND[:200, :500]])
    assert [result.image_size for result in film.tracked(key_frames=ASKED)] == [SIZE, SIZE, (200, 500)]
    assert film.shown == [0, 2]


def test_results_depend_on_neither_batches_nor_later_frames_nor_the_interface():
    film = Film(walkers(24))
    whole = signature(film.tracked(key_frames=ASKED))
    assert signature(film.tracked(key_frames=ASKED, batch_frames=3)) == whole
    assert signature(Film(walkers(13)).tracked(key_frames=ASKED)) == whole[:13]
    stream = mots.Pipeline([film], associator="motion", key_frames=ASKED).stream(30)
    assert signature(stream.update(image) for image in film.images) == whole


def test_flow_carries_real_people_better_than_leaving_them():
    pipeline, frames = mots.Pipeline(classes=["person"]), list(open_source(STREET))[:3]
    first, last = (pipeline.detection([frame.image])[0][0] for frame in frames[::2])
    first, last = first[first.scores > 0.95].crops, last.crops
    carrier = Carrier(frames[0].image, first)
    carried = [carrier.carry(frame.image) for frame in frames[1:]][-1]
    assert iou(carried, last).max(axis=1).mean() > max(0.75, iou(first, last).max(axis=1).mean() + 0.1)


def test_a_plain_coat_is_carried_wherever_its_points_happen_to_fall():
    pipeline, frames = mots.Pipeline(classes=["person"]), list(open_source(STREET))[2:4]
    before, after = (pipeline.detection([frame.image])[0][0].crops for frame in frames)
    coat = before[iou([box(434, 244, 40, 95, (576, 768))], before).argmax()]
    shifted = [replace(coat, left=coat.left + x, top=coat.top + y) for x in range(-2, 3) for y in range(-2, 3)]
    assert iou(Carrier(frames[0].image, shifted).carry(frames[1].image), after).max(axis=1).mean() > 0.5


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(1, 70), st.integers(1, 70), st.integers(0, 2**16), st.floats(0.01, 1))
def test_carrying_copes_with_any_frame_and_mask(height, width, seed, density):
    random = np.random.default_rng(seed)
    images = random.integers(0, 256, (3, height, width, 3), np.uint8)
    bitmap = random.random((height, width)) < density
    bitmap[0, 0] = True
    carrier = Carrier(images[0], [mots.Mask.from_dense(bitmap)])
    assert np.array_equal(carrier.carry(images[0])[0].to_dense(), bitmap)
    assert all(carrier.carry(image)[0].image_size == (height, width) for image in images[1:])


@settings(max_examples=60, derandomize=True)
@given(st.lists(st.booleans(), max_size=40), st.integers(1, 4))
def test_batches_keep_order_and_stay_bounded(flags, size):
    made = list(batches(flags, size, bool))
    assert [flag for batch in made for flag in batch] == flags
    assert all(sum(batch) <= size and len(batch) <= 4 * size for batch in made)


def test_a_stage_in_a_thread_finishes_what_came_before_an_error():
    def items():
        yield from range(5)
        raise OSError("damaged")

    done = []
    with pytest.raises(OSError, match="damaged"):
        done.extend(map_behind(lambda n: (n, threading.current_thread() is threading.main_thread()), items(), 8))
    assert done == [(n, n == 0) for n in range(5)]


def test_a_stage_can_be_asked_to_finish_after_ctrl_c():
    def items():
        yield from range(5)
        raise KeyboardInterrupt

    done = []
    with pytest.raises(KeyboardInterrupt):
        done.extend(map_behind(lambda n: time.sleep(0.01) or n, items(), 8, failures=BaseException))
    assert done == list(range(5))


def test_a_stage_that_fails_is_not_called_again():
    called, done = [], []
    with pytest.raises(ZeroDivisionError):
        done.extend(map_behind(lambda n: called.append(n) or 6 // (3 - n), range(100), 8))
    assert (called, done) == ([0, 1, 2, 3], [2, 3, 6])
