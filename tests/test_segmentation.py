"""Which objects are segmented again, with the real segmenter."""

from contextlib import closing
from itertools import islice

import numpy as np
import pytest

import mots
from mots.masks import boxes_of, iou
from mots.running.journal import Journal
from mots.segmentation import Segmentation
from scenes import box, painted, signature

FPS = 10
PARKED = box(60, 60, 90, 60)


def walker(t):
    return box(300 + 9 * t, 80, 40, 100)


@pytest.fixture(scope="module")
def sam():
    return mots.Pipeline(device="cpu", segmenter={"input_pixels": 128 * 256, "object_px": 1000}).detection._segmenter


class Run:
    """A box detector whose boxes jitter, over noisy frames. It notes the left side of each box that is segmented."""

    def __init__(self, sam, scenes, looks=lambda t: (0, 1), batch_frames=None, **key_frames):
        self.scenes, self.segmented, random = scenes, [], np.random.default_rng(0)
        images = [painted(dict(zip(looks(t), masks, strict=False))) for t, masks in enumerate(scenes)]
        noisy = [image + random.integers(0, 5, image.shape, np.uint8) for image in images]
        self.frames = [mots.Frame(t, t / FPS, image) for t, image in enumerate(noisy)]
        key_frames = {"max_seconds": 1 / FPS} | key_frames
        self.pipeline = mots.Pipeline([self], associator="motion", key_frames=key_frames, batch_frames=batch_frames)

        def segmenter(images, boxes):
            self.segmented += [
                (self.index_of(i), round(b[0] / 100)) for i, own in zip(images, boxes, strict=True) for b in own
            ]
            return sam(images, boxes)

        self.pipeline.detection._segmenter = segmenter

    def index_of(self, image):
        return next(frame.index for frame in self.frames if frame.image is image)

    def __call__(self, images):
        return [mots.Detections(boxes_xyxy=boxes_of(self.scenes[t]) + t % 3 * 0.5) for t in map(self.index_of, images)]

    def results(self, detector=None, count=None):
        return [result for _, result in self.pipeline.results(islice(self.frames, count), FPS, detector=detector)]

    def frames_of_parked(self):
        return [t for t, place in self.segmented if place == 1]


def test_a_still_object_is_segmented_once_a_second_and_a_moving_one_always(sam):
    run = Run(sam, [[PARKED, walker(t)] for t in range(13)])
    for result, masks in zip(run.results(), run.scenes, strict=True):
        assert result.track_ids.tolist() == [1, 2]
        assert iou(masks, result.crops).max(axis=1).min() > 0.85
    assert run.frames_of_parked() == [0, 10]
    assert [t for t, place in run.segmented if place > 1] == list(range(13))


def test_a_change_inside_the_same_box_is_noticed(sam):
    dented = PARKED.without([box(100, 60, 8, 8)])
    run = Run(sam, [[PARKED]] * 3 + [[dented]] * 4, looks=lambda t: (0 if t < 5 else 2,))
    run.results()
    assert run.frames_of_parked() == [0, 3, 5]


def segmented_again(images, boxes_by_frame):
    """How many boxes of the second frame go to the segmenter."""
    counts = []

    def segmenter(_, boxes):
        counts.append(len(boxes[0]))
        return [[PARKED] * len(boxes[0])]

    segmentation = Segmentation(segmenter, still_seconds=1)
    for t, (image, boxes) in enumerate(zip(images, boxes_by_frame, strict=True)):
        segmentation([mots.Frame(t, t / FPS, image)], [[mots.Detections(boxes_xyxy=boxes)]])
    return sum(counts[1:])


@pytest.mark.parametrize(("rights", "expected"), [([320], 0), ([400], 1), ([300, 302], 1)])
def test_a_box_that_jitters_keeps_its_mask_but_another_box_gets_its_own(rights, expected):
    image = painted({0: box(100, 50, 200, 100)})
    assert segmented_again([image] * 2, [[[100, 50, 300, 150]], [[100, 50, x, 150] for x in rights]]) == expected


def test_a_limb_that_reaches_out_of_the_old_box_is_noticed():
    body = {0: box(100, 50, 200, 100)}
    images = [painted(body), painted(body | {1: box(306, 90, 14, 20)})]
    assert segmented_again(images, [[[100, 50, 300, 150]], [[100, 50, 320, 150]]]) == 1


def test_a_small_move_in_the_dark_is_noticed():
    images = [np.repeat(10 + 15 * box(x, 50, 200, 100).to_dense()[..., None].view(np.uint8), 3, 2) for x in (100, 103)]
    assert segmented_again(images, [[[100, 50, 300, 150]], [[103, 50, 303, 150]]]) == 1


@pytest.mark.parametrize("setting", ["still_seconds", "max_seconds"])
def test_it_can_be_turned_off_and_is_off_without_key_frames(sam, setting):
    run = Run(sam, [[PARKED]] * 3, **{setting: 0})
    run.results()
    assert run.frames_of_parked() == [0, 1, 2]


def test_neither_batches_nor_a_resumed_run_change_the_results(sam, tmp_path):
    scenes = [[PARKED, walker(t)] for t in range(12)]
    expected = signature(Run(sam, scenes).results())
    for replay, count in ((False, 6), (True, None)):
        run = Run(sam, scenes, batch_frames=4)
        with closing(Journal(tmp_path / "journal", {}, replay)) as journal:
            journal.begin()
            assert signature(run.results(journal.around(run.pipeline.source_detection()), count)) == expected[:count]
    assert run.frames_of_parked() == [10]
