"""Cropped masks and their run-length strings, against dense arrays and pycocotools."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pycocotools import mask as coco

import mots
from mots import masks, rle
from mots.errors import MotsError
from mots.masks import Mask


@st.composite
def stacks(draw):
    """A few masks of one size, each random inside a random box, so that boxes often miss each other."""
    height, width = draw(st.integers(1, 24)), draw(st.integers(1, 24))
    dense = draw(arrays(bool, (draw(st.integers(1, 4)), height, width)))
    for plane in dense:
        if draw(st.booleans()):
            top, left = draw(st.integers(0, height - 1)), draw(st.integers(0, width - 1))
            plane[:top] = plane[:, :left] = plane[top + 9 :] = plane[:, left + 9 :] = False
    return dense


def reference(dense):
    return [coco.encode(np.asfortranarray(plane, np.uint8)) for plane in dense]


def crops_of(dense):
    return [Mask.from_dense(plane) for plane in dense]


@given(stacks())
def test_strings_and_boxes_equal_pycocotools(dense):
    for plane, crop, expected in zip(dense, crops_of(dense), reference(dense), strict=True):
        assert rle.encode(crop) == expected["counts"].decode()
        decoded = rle.from_coco(expected)
        assert np.array_equal(decoded.to_dense(), plane)
        left, top, width, height = coco.toBbox(expected)
        assert decoded.box_xyxy == crop.box_xyxy == (left, top, left + width, top + height)
        assert decoded.area == crop.area == coco.area(expected)


@given(stacks())
def test_iou_and_iom_equal_pycocotools(dense):
    crops, encoded = crops_of(dense), reference(dense)
    over_own_area = coco.iou(encoded, encoded, [1] * len(dense))
    for others in (crops, list(crops)):  # a list against itself takes a shorter path
        assert masks.iou(crops, others) == pytest.approx(coco.iou(encoded, encoded, [0] * len(dense)))
        assert masks.iom(crops, others) == pytest.approx(np.maximum(over_own_area, over_own_area.T))


@given(stacks())
def test_making_disjoint_gives_each_pixel_to_the_first_mask(dense):
    disjoint = masks.to_dense(masks.make_disjoint(crops_of(dense)), dense.shape[1:])
    assert np.array_equal(disjoint, dense & (dense.cumsum(axis=0) == 1))


@given(stacks(), st.integers(-30, 30), st.integers(-30, 30))
def test_moving_a_mask_equals_moving_its_pixels(dense, right, down):
    height, width = dense.shape[1:]
    moved = np.pad(dense[0], 30)[30 - down : 30 - down + height, 30 - right : 30 - right + width]
    assert np.array_equal(Mask.from_crop(dense[0], right, down, (height, width)).to_dense(), moved)
    assert crops_of(dense)[0].intersection(crops_of(dense)[-1], right, down) == (moved & dense[-1]).sum()


def test_holes_and_separate_parts_survive_a_large_frame():
    dense = np.zeros((2160, 3840), bool)
    dense[100:400, 200:500] = dense[2000:, 3700:] = True
    dense[200:300, 300:400] = False
    assert np.array_equal(rle.decode(rle.encode(Mask.from_dense(dense)), dense.shape).to_dense(), dense)


@given(st.text(st.characters(min_codepoint=40, max_codepoint=120), max_size=12))
def test_any_string_is_a_mask_of_the_right_size_or_a_clear_error(text):
    try:
        assert rle.decode(text, (3, 4)).to_dense().shape == (3, 4)
    except MotsError as error:
        assert "mask" in str(error)


def test_every_form_of_mask_gives_the_same_detections():
    dense = np.zeros((2, 8, 9), bool)
    dense[0, 1:4, 2:5] = dense[1, 5:, :3] = True
    forms = [
        dense,
        list(dense),
        dense * np.uint8(255),
        dense * 0.9,
        torch.tensor(dense)[:, None].float(),
        reference(dense),
    ]
    assert all(np.array_equal(mots.Detections(form).masks, dense) for form in forms)


def test_one_index_selects_from_every_column():
    dense = np.eye(3, dtype=bool)[:, None]
    detections = mots.Detections(dense, [0.9, 0.2, 0.7], ["a", "b", "Pedestrian"], embeddings=np.eye(3))
    chosen = detections[detections.scores > 0.5]
    assert chosen.class_names == ["a", "person"]
    assert np.array_equal(chosen.masks, dense[[0, 2]])
    assert chosen.embeddings.argmax(axis=1).tolist() == chosen.boxes_xyxy[:, 0].tolist() == [0, 2]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"scores": [0.5, 0.5]}, "1 masks but 2 scores"),
        ({"scores": [float("nan")]}, "from 0 to 1, got nan"),
        ({"masks": np.full((1, 4, 4), np.nan)}, "nan"),
        ({"masks": np.ones((4, 4), bool)}, "N x H x W"),
        ({"class_names": [3]}, "one string per object"),
        ({"masks": None, "boxes_xyxy": [[0, 0, np.nan, 4]]}, "left, top, right, bottom"),
    ],
)
def test_bad_columns_are_named(columns, message):
    with pytest.raises(MotsError, match=message):
        mots.Detections(**{"masks": np.ones((1, 4, 4), bool)} | columns)
