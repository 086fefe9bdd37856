"""The real model, on small frames."""

import gc
import pickle
import subprocess
import sys
from copy import copy
from itertools import count, islice

import cv2
import numpy as np
import pytest
from PIL import Image

import mots
from mots.io.sources import open_source
from mots.masks import iou
from mots_detectors.sam2_video_memory import Bank
from scenes import SIZE, STREET, painted, signature

PIXELS = 160 * 416
RED, BLUE = 0, 1


@pytest.fixture(scope="module")
def pipeline():
    return mots.Pipeline(follower={"input_pixels": PIXELS})


def disc(x, y=120, radius=40):
    return mots.Mask.from_dense(cv2.circle(np.zeros(SIZE, np.uint8), (x, y), radius, 1, -1) > 0)


def follow(pipeline, scenes, prompt):
    frames = (mots.Frame(index, index / 10, painted(scene)) for index, scene in enumerate(scenes))
    return (result for _, result in pipeline.follow(frames, 10, prompt))


def assert_shows(result, masks_by_id):
    assert result.track_ids.tolist() == list(masks_by_id)
    assert (iou(result.crops, list(masks_by_id.values())).diagonal() > 0.85).all()


@pytest.mark.parametrize("prompt", [disc(100).to_dense(), "box=60,80,141,161", "point=100,120"])
def test_it_follows_the_marked_object_and_no_other(pipeline, prompt):
    scenes = [{RED: disc(100 + 20 * t), BLUE: disc(400 - 20 * t)} for t in range(4)]
    for scene, result in zip(scenes, follow(pipeline, scenes, prompt), strict=True):
        assert_shows(result, {1: scene[RED]})


def test_each_object_starts_on_the_frame_of_its_prompt(pipeline):
    scenes = [{RED: disc(100 + 10 * t), BLUE: disc(400 - 10 * t)} for t in range(4)]
    results = list(follow(pipeline, scenes, ["point=380,120 frame=2 id=7 class=ball", "point=110,120 frame=1"]))
    assert [result.track_ids.tolist() for result in results] == [[], [1], [1, 7], [1, 7]]
    assert_shows(results[-1], {1: scenes[-1][RED], 7: scenes[-1][BLUE]})
    assert results[-1].class_names == ["object", "ball"]


def test_an_object_is_absent_while_away_and_is_found_again_elsewhere(pipeline):
    scenes = [{RED: disc(80), BLUE: disc(300)}] * 2 + [{BLUE: disc(300)}] * 2 + [{RED: disc(560), BLUE: disc(300)}] * 2
    results = list(follow(pipeline, scenes, disc(80).to_dense()))
    assert [len(result) for result in results[:4]] == [1, 1, 0, 0]
    assert_shows(results[-1], {1: disc(560)})


def test_a_person_is_told_from_the_one_who_took_his_place_across_a_cut():
    images = [frame.image for frame in open_source(STREET) if frame.index in (0, 38, 39)]
    frames = [mots.Frame(index, index / 10, image[128:384, 96:608]) for index, image in enumerate(images)]
    pipeline = mots.Pipeline(follower={"input_pixels": 256 * 512})
    *_, (_, last) = pipeline.follow(frames, 10, "box=354,112,386,214")
    assert last.boxes_xyxy[:, 0] == pytest.approx([42], abs=10)


def test_an_endless_stream_is_followed_in_bounded_memory(pipeline):
    def remembered_bytes():
        return sum(len(pickle.dumps(bank)) for bank in gc.get_objects() if type(bank) is Bank)

    gc.collect()
    results = follow(pipeline, ({RED: disc(100 + t % 2)} for t in count()), disc(100).to_dense())
    assert all(len(result) == 1 for result in islice(results, 17))
    early_bytes = remembered_bytes()
    assert all(len(result) == 1 for result in islice(results, 8))
    assert 0 < remembered_bytes() < 1.02 * early_bytes


def test_interleaved_videos_do_not_affect_each_other(pipeline):
    red, blue = [{RED: disc(100 + 10 * t)} for t in range(3)], [{BLUE: disc(400)}] * 3
    together = zip(follow(pipeline, red, "point=100,120"), follow(pipeline, blue, "point=400,120"), strict=True)
    assert signature(pair[0] for pair in together) == signature(follow(pipeline, red, "point=100,120"))


def test_a_prompt_beyond_the_last_frame_is_an_error(pipeline):
    with pytest.raises(mots.MotsError, match="frame 5, but only 2 frames"):
        list(follow(pipeline, [{}, {}], "point=1,1 frame=5"))


def test_a_change_of_frame_size_is_an_error(pipeline):
    frames = [mots.Frame(index, index, np.zeros((side, 64, 3), np.uint8)) for index, side in enumerate((64, 32))]
    with pytest.raises(mots.MotsError, match="Frame 1 is 64x32, but the first was 64x64"):
        list(pipeline.follow(frames, 1, "point=1,1 frame=1"))


def test_a_prompt_takes_the_only_class_that_is_kept_and_must_choose_among_several(pipeline):
    only_cars = copy(pipeline)
    only_cars.config = pipeline.config.model_copy(update={"classes": ["car"]})
    assert next(follow(only_cars, [{RED: disc(100)}], "point=100,120")).class_names == ["car"]
    with pytest.raises(mots.MotsError, match="limited to car, person, but prompt 1 is 'object'"):
        mots.Pipeline(classes="person,car").track(STREET, prompt="point=1,1")


def test_a_bad_option_is_named_before_any_frame_is_read():
    with pytest.raises(mots.MotsError, match=r"follower\.memory_frames"):
        mots.Pipeline(follower={"memory_frames": 7}).track(STREET, prompt="point=1,1")


def test_the_command_writes_davis_masks_under_the_prompts_ids(tmp_path):
    (tmp_path / "balls").mkdir()
    for t in range(3):
        Image.fromarray(painted({RED: disc(100 + 10 * t), BLUE: disc(400)})).save(tmp_path / f"balls/{t:05d}.png")
    first = (5 * disc(100).to_dense() + 2 * disc(400).to_dense()).astype(np.uint8)
    Image.fromarray(first).save(tmp_path / "first.png")
    arguments = f"run balls --prompt first.png -o out --format davis --set follower.input_pixels={PIXELS}"
    done = subprocess.run([sys.executable, "-m", "mots", *arguments.split()], cwd=tmp_path, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    written = [np.asarray(Image.open(path)) for path in sorted((tmp_path / "out/balls").glob("*.png"))]
    assert np.array_equal(written[0], first)
    assert [written[2][120, x] for x in (70, 150, 400)] == [0, 5, 2]
