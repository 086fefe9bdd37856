"""The selectable associators, users' own parts, and the assignment under them all."""

from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

import mots
from mots.errors import MotsError
from mots_associators.assignment import assign, clear_pairs
from scenes import ROOT, box, found, id_at, painted

EXAMPLES = ROOT / "examples"
NAMES = ["default", "motion", "remots", "masktrack", "trackrcnn", "minvis"]


def follow(scenes, **settings):
    """The ids of each look, frame by frame. Each look also has a query of its own."""
    tracker, ids = mots.Tracker(**settings), []
    for scene in scenes:
        detections = mots.Detections(list(scene.values()), embeddings=np.eye(4)[list(scene)] + 0.2)
        result = tracker.update(detections, painted(scene))
        ids.append([id_at(result, mask) for mask in scene.values()])
    return ids


@pytest.mark.parametrize("name", NAMES)
def test_each_associator_follows_two_walkers(name):
    ids = follow([{0: box(100 + 4 * t, 30), 1: box(300 - 4 * t, 120)} for t in range(12)], associator=name)
    assert ids == [ids[0]] * 12
    assert sorted(ids[0]) == [1, 2]


@pytest.mark.parametrize(
    ("name", "follows"), [("remots", False), ("masktrack", True), ("trackrcnn", True), ("minvis", True)]
)
def test_only_an_overlap_gate_loses_an_object_that_jumps(name, follows):
    ids = follow([{0: box(50, 30), 1: box(50, 150)}] * 4 + [{0: box(500, 30), 1: box(50, 150)}] * 3, associator=name)
    assert (ids[-1] == ids[0]) == follows


def test_motion_never_loads_the_appearance_model():
    assert follow([{0: box(9, 9)}] * 3, associator="motion", appearance={"model": "no/such-model"}) == [[1]] * 3


def test_query_matching_says_where_to_get_queries():
    with pytest.raises(MotsError, match="embeddings=true"):
        mots.Tracker(associator="minvis").update(found(box(9, 9)))


def test_the_example_cue_changes_the_outcome():
    scenes = [{0: box(300 - 10 * t, 30)} for t in range(2)]
    assert follow(scenes, associator="motion") == [[1], [1]]
    cues = {f"{EXAMPLES}/custom_cue.py:rightward": 1}
    assert follow(scenes, associator={"name": "motion", "cues": cues})[1] != [1]


def test_the_example_associator_takes_its_options():
    scenes, name = [{0: box(100 + 8 * t, 30)} for t in range(3)], f"{EXAMPLES}/custom_associator.py:Greedy"
    assert follow(scenes, associator=name) == [[1], [1], [1]]
    assert follow(scenes, associator={"name": name, "min_iou": 0.9}) == [[1], [2], [3]]
    with pytest.raises(MotsError, match=r"Did you mean 'associator\.min_iou'"):
        mots.Tracker(associator={"name": name, "min_io": 0.9})


def test_the_example_encoder_tells_objects_apart():
    here, there = box(280, 80, 40, 100), box(330, 80, 40, 100)
    scenes = [{0: here, 1: there}] * 9 + [{}] * 30 + [{0: there, 1: here}] * 4
    ids = follow(scenes, appearance={"model": f"{EXAMPLES}/custom_encoder.py:blocks", "colour": False})
    assert ids[-1] == ids[0]


@pytest.mark.parametrize(
    ("code", "settings", "message"),
    [
        ("def part(scene, pairs): return pairs.sum()", lambda spec: {"associator": {"cues": {spec: 1}}}, "shape"),
        ("def part(crops): return crops[0]", lambda spec: {"appearance": {"model": spec}}, "x h x w x C"),
    ],
)
def test_a_faulty_part_is_named(tmp_path, code, settings, message):
    (tmp_path / "mine.py").write_text(code)
    with pytest.raises(MotsError, match=rf"mine\.py:part.*{message}"):
        follow([{0: box(9, 9)}] * 2, **settings(f"{tmp_path}/mine.py:part"))


evidence = arrays(np.float64, array_shapes(min_dims=2, max_dims=2, max_side=5), elements=st.integers(-9, 9))


@given(evidence)
def test_the_assignment_is_the_best_there_is(matrix):
    pairs = assign(matrix)
    gains = np.maximum(matrix if len(matrix) <= matrix.shape[1] else matrix.T, 0)
    best = max(gains[range(len(gains)), order].sum() for order in permutations(range(gains.shape[1]), len(gains)))
    assert sum(matrix[pair] for pair in pairs) == best
    assert all(matrix[pair] > 0 for pair in pairs)


@given(evidence)
def test_a_clear_pair_leads_every_rival_by_the_margin(matrix):
    def rival(row, column):
        return max(0, *np.delete(matrix[row], column), *np.delete(matrix[:, column], row), 0)

    expected = {
        (row, column) for row, column in np.ndindex(matrix.shape) if matrix[row, column] - rival(row, column) > 2
    }
    assert set(zip(*clear_pairs(matrix, 2), strict=True)) == expected
