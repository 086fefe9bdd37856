import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from mots import rle
from mots.errors import MotsError
from mots.evaluation.spans import Spans
from mots.io.tracks import Row
from mots.masks import Mask

SIZE = (5, 7)
quick = settings(max_examples=100, derandomize=True, deadline=None, database=None)
bitmaps = arrays(bool, SIZE)


def spans_of(masks):
    return Spans.of([Row(0, i, "car", 1, SIZE, rle.encode(Mask.from_dense(mask))) for i, mask in enumerate(masks)])


@quick
@given(arrays(np.uint8, SIZE, elements=st.integers(0, 3)), st.lists(bitmaps, max_size=4))
def test_shared_pixels_equal_those_of_dense_masks(labels, others):
    disjoint = [labels == value for value in (1, 2, 3)]
    mine, theirs, pixels = spans_of(disjoint).meet(spans_of(others), 0)
    shared = np.zeros((3, len(others)), int)
    np.add.at(shared, (mine, theirs), pixels)
    assert shared.tolist() == [[(a & b).sum() for b in others] for a in disjoint]
    assert spans_of(others).areas.tolist() == [mask.sum() for mask in others]


@quick
@given(st.lists(bitmaps, max_size=5))
def test_every_overlapping_mask_is_named_and_no_other(masks):
    pairs = spans_of(masks).overlaps()
    assert all(a != b and (masks[a] & masks[b]).any() for a, b in pairs)
    overlapping = {i for i, a in enumerate(masks) for j, b in enumerate(masks) if i != j and (a & b).any()}
    assert {index for pair in pairs for index in pair} == overlapping


@quick
@given(
    st.lists(bitmaps.map(lambda b: rle.encode(Mask.from_dense(b))) | st.text("0123NOPSo~é", max_size=12), max_size=6)
)
def test_the_batch_parser_judges_each_string_as_the_single_one_does(strings):
    def area(counts):
        try:
            return rle.decode(counts, SIZE).area
        except MotsError:
            return None

    spans = Spans.of([Row(0, i, "car", 1, SIZE, counts) for i, counts in enumerate(strings)])
    assert [None if bad else size for bad, size in zip(spans.corrupt, spans.areas, strict=True)] == list(
        map(area, strings)
    )


def test_empty_runs_are_removed_before_pycocotools_sees_a_string():
    padded = "1" + "1" + "0" + "0" + "1"  # runs of 1, 1, 0, 1 and 1
    assert rle.for_pycocotools(padded, (2, 2)) == {"size": [2, 2], "counts": "121"}
