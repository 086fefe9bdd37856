"""Every way to point at something, and what is said about a prompt that makes no sense."""

import numpy as np
import pytest
from PIL import Image

from mots import MotsError
from mots.following import Prompt
from mots.following.prompts import read_prompts
from mots.io.davis import PALETTE
from scenes import SIZE, box, texture

LARGE, SMALL = box(40, 30, 120, 90), box(300, 100, 40, 60)


def ids(large, small, dtype=np.uint8):
    return (large * LARGE.to_dense() + small * SMALL.to_dense()).astype(dtype)


def coloured(*colours):
    return Image.fromarray(np.array(colours, np.uint8)[ids(1, 2)])


def indexed(values):
    image = Image.fromarray(values)
    image.putpalette(PALETTE)
    return image


def boxes_by_id(given):
    return {prompt.track_id: prompt.mask.box_xyxy for prompt in read_prompts(given)}


@pytest.mark.parametrize(
    ("image", "expected"),
    [
        (indexed(ids(3, 7)), {3: LARGE, 7: SMALL}),
        (indexed(ids(1, 255)), {1: LARGE}),
        (indexed(ids(3, 7)).convert("RGB"), {3: LARGE, 7: SMALL}),
        (Image.fromarray(ids(2, 1)), {2: LARGE, 1: SMALL}),
        (Image.fromarray(ids(255, 0)), {1: LARGE}),
        (Image.fromarray(ids(1, 0, bool)), {1: LARGE}),
        (Image.fromarray(ids(2001, 10_000, np.uint16)), {2001: LARGE}),
        (coloured((0, 0, 0), (250, 10, 10), (10, 10, 250)), {1: LARGE, 2: SMALL}),
        (coloured((255, 255, 255), (250, 10, 10), (10, 10, 250)), {1: LARGE, 2: SMALL}),
        (coloured((9, 9, 9, 0), (0, 0, 0, 255), (9, 9, 9, 0)), {1: LARGE}),
    ],
    ids=["davis", "void", "davis as rgb", "grey", "white", "1-bit", "mots", "on black", "on white", "transparent"],
)
def test_a_mask_is_read_however_it_was_saved(tmp_path, image, expected):
    image.save(tmp_path / "first.png")
    assert boxes_by_id(tmp_path / "first.png") == {i: mask.box_xyxy for i, mask in expected.items()}


def test_compression_adds_no_objects(tmp_path):
    Image.fromarray(ids(255, 0)).save(tmp_path / "first.jpg", quality=80)
    assert boxes_by_id(tmp_path / "first.jpg") == {1: LARGE.box_xyxy}


@pytest.mark.parametrize("mode", ["RGB", "L", "P"])
def test_soft_edges_add_no_objects(tmp_path, mode):
    image = coloured((0, 0, 0), (250, 10, 10), (10, 200, 250)).rotate(10, Image.Resampling.BICUBIC)
    (image.quantize(64) if mode == "P" else image.convert(mode)).save(tmp_path / "first.png")
    areas = [prompt.mask.area for prompt in read_prompts(tmp_path / "first.png")]
    assert areas == pytest.approx([LARGE.area, SMALL.area], rel=0.1)


def test_text_gives_boxes_points_frames_ids_and_classes():
    first, second = read_prompts(["box=1,2,30,40 not=5,6 class=traffic light", "point=7,8 point=9,10 frame=12 id=1"])
    assert (first.track_id, first.frame, first.class_name) == (2, 0, "traffic light")
    assert (first.box_xyxy.tolist(), first.background_xy.tolist()) == ([1, 2, 30, 40], [[5, 6]])
    assert (second.track_id, second.frame, second.points_xy.tolist()) == (1, 12, [[7, 8], [9, 10]])


def test_a_path_may_hold_spaces_and_be_followed_by_fields(tmp_path):
    Image.fromarray(ids(255, 0)).save(path := tmp_path / "my mask.png")
    (prompt,) = read_prompts(f"{path} frame=3 id=9")
    assert (prompt.frame, prompt.track_id, prompt.mask.area) == (3, 9, LARGE.area)


def test_arrays_and_prompt_objects_mix():
    assert boxes_by_id([Prompt(mask=SMALL.to_dense()), ids(1, 0)]) == {1: LARGE.box_xyxy, 2: SMALL.box_xyxy}


def test_a_box_that_juts_out_is_cut_to_the_frame():
    assert Prompt(box_xyxy=(-5, 200, 50, 250)).fitted(SIZE).box_xyxy.tolist() == [0, 200, 50, 240]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("missing.png", "is no file"),
        ("", "is no file"),
        ("text.png", "not a readable image"),
        ("black.png", "all background"),
        ("photo.png", "photograph"),
        ("two.png id=4", "holds 2 objects"),
        ("two.png box=1,1,9,9", "either a mask"),
        ("tiny.png", "mask is 64x24, but the frames are 640x240"),
        ("box=1,2,3", "box=LEFT,TOP,RIGHT,BOTTOM"),
        ("box=50,50,20,20", "box"),
        ("box=600,200,900,400", "outside the 640x240 frame"),
        ("box=1,1,9,9 box=2,2,8,8", "twice"),
        ("point=640,10", "outside the 640x240 frame"),
        ("point=nan,10", "pairs of x and y"),
        ("pont=1,2", "Did you mean 'point'"),
        ("not=1,2", "marks nothing"),
        ("point=1,2 frame=-1", "whole number from 0"),
        (["point=1,2 id=1", "point=3,4 id=1"], "have the id 1"),
        ([], "empty"),
        (np.zeros((4, 4, 3)), "array of ids"),
    ],
)
def test_a_bad_prompt_is_explained_in_one_line(tmp_path, monkeypatch, given, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "text.png").write_text("words")
    images = {"black": ids(0, 0), "photo": texture(0, SIZE), "two": ids(1, 2), "tiny": ids(1, 2)[::10, ::10]}
    for name, values in images.items():
        if f"{name}.png" in str(given):
            Image.fromarray(values).save(f"{name}.png")
    with pytest.raises(MotsError, match=message) as raised:
        [prompt.fitted(SIZE) for prompt in read_prompts(given)]
    assert "\n" not in str(raised.value)
