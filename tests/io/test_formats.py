"""Each format gives back what it was given, and converts to the others."""

import itertools
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image

from evaluation.scenes import SIZE, block, frame, mots, walk, write
from mots import MotsError, read_tracks
from mots.io.formats import get_format, load
from mots.io.tracks import IGNORE
from mots.io.writer import SequenceInfo
from mots.masks import Mask
from mots.structures import Frame, FrameResult, TrackedObject

MASK_FORMATS = ["jsonl", "mots", "kitti-mots", "mots-png", "davis", "youtube-vis"]


def content(results, with_classes=True):
    """The tracks, apart from their ids, which some formats renumber."""
    tracks = {}
    for result in results:
        for o in result.objects:
            entry = (result.frame_index, o.class_name * with_classes, o.mask.to_dense().tobytes())
            tracks.setdefault(o.track_id, []).append(entry)
    return sorted(tracks.values())


@pytest.mark.parametrize("format", MASK_FORMATS)
@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(
    arrays(np.uint8, st.tuples(*[st.integers(1, 5)] * 3), elements=st.integers(0, 3)),
    st.lists(st.integers(0, 3000), min_size=3, max_size=3, unique=True),
)
def test_round_trip(format, labels, ids):
    names = ("car", "person", "person")
    frames = [
        frame(t, [(ids[i], names[i], Mask.from_dense(image == i + 1)) for i in range(3)], image.shape)
        for t, image in enumerate(labels)
    ]
    with TemporaryDirectory() as folder:
        path = write(frames, Path(folder, f"a{get_format(format).suffix}"), format)
        assert content(read_tracks(path, format), format != "davis") == content(frames, format != "davis")


@pytest.mark.parametrize(("source", "target"), list(itertools.permutations(MASK_FORMATS, 2)))
def test_any_format_converts_to_any_other(tmp_path, source, target):
    frames = [frame(t, [(1, "person", block(t, 0, 5, 5)), (7, "person", block(20, t, 4, 9))]) for t in range(3)]
    path, output = (
        write(frames, tmp_path / f"a{get_format(source).suffix}", source),
        tmp_path / f"b{get_format(target).suffix}",
    )
    assert mots("convert", path, "-o", output, "--to", target, "--label", "person").status == 0
    assert content(read_tracks(output), target != "davis") == content(frames, target != "davis")


def test_the_documented_example_of_mots_text(tmp_path):
    frames = [frame(0, [(5, "person", block(1, 0, 1, 1, (2, 3)))], (2, 3))]
    assert write(frames, tmp_path / "a.txt", "mots").read_text() == "1 5 2 2 3 213\n"
    assert write(frames, tmp_path / "b.txt", "kitti-mots").read_text() == "0 5 2 2 3 213\n"
    assert write(frames, tmp_path / "c.txt", "mot").read_text() == "1,5,2,1,1,1,1,-1,-1,-1\n"
    assert content(read_tracks(tmp_path / "a.txt")) == content(read_tracks(tmp_path / "b.txt")) == content(frames)


def test_png_ids_and_ignore_regions(tmp_path):
    objects = [(1003, "car", block(0, 0, 1, 1)), (3, "car", block(1, 0, 1, 1)), (4, "person", block(2, 0, 1, 1))]
    path = write([frame(0, [*objects, (10_000, IGNORE, block(3, 0, 1, 1))])], tmp_path / "a", "mots-png")
    assert np.asarray(Image.open(path / "000000.png"))[0, :5].tolist() == [1000, 1003, 2004, 10_000, 0]
    assert len(next(read_tracks(path))) == 3


@pytest.mark.parametrize(("format", "limit"), [("mots-png", 1000), ("davis", 254)])
def test_a_png_format_takes_tracks_up_to_its_limit_and_never_wraps(tmp_path, format, limit):
    objects = [(i + 500, "car", block(i % 96, i // 96, 1, 1)) for i in range(limit + 1)]
    assert len(load(write([frame(0, objects[:-1])], tmp_path / "a", format)).complete().rows) == limit
    with pytest.raises(MotsError, match=f"holds {limit} tracks"):
        write([frame(0, objects)], tmp_path / "b", format)


def test_a_png_that_wrapped_or_holds_colours_is_refused(tmp_path):
    Image.fromarray(np.full(SIZE, 3000, np.uint16)).save(tmp_path / "000000.png")
    with pytest.raises(MotsError, match="id 3000 has the wrong class 3"):
        read_tracks(tmp_path)
    Image.new("RGB", (4, 4)).save(tmp_path / "000000.png")
    with pytest.raises(MotsError, match="RGB colours, not object ids"):
        read_tracks(tmp_path)


def test_davis_frames_keep_their_names_even_before_the_size_is_known(tmp_path):
    writer = get_format("davis").open_writer(tmp_path / "a", SequenceInfo("a", 24))
    writer.write(FrameResult(0, 0, None), Frame(0, 0, name="first"))
    writer.write(walk()[1], Frame(1, 1, name="second"))
    writer.close()
    assert [(p.name, Image.open(p).mode) for p in sorted(tmp_path.glob("a/*"))] == [
        ("first.png", "P"),
        ("second.png", "P"),
    ]


def test_convert_says_what_did_not_fit(tmp_path):
    kinds = [(1, "car", 0.5, block(0, 0, 4, 4)), (2, "car", 0.9, block(2, 0, 4, 4)), (3, "dog", 1, block(9, 9, 2, 2))]
    path = write([FrameResult(0, 0, SIZE, [TrackedObject(*each) for each in kinds])], tmp_path / "a.jsonl", "jsonl")
    outcome = mots("convert", path, "-o", tmp_path / "a.txt", "--to", "kitti-mots")
    assert "1 dog" in outcome.err
    assert "overlapped in 1 frames" in outcome.err
    assert [mask.area for mask in next(read_tracks(tmp_path / "a.txt")).crops] == [8, 16]


def test_convert_refuses_what_would_lose_something(tmp_path):
    boxes, pngs = write(walk(), tmp_path / "boxes.txt", "mot"), write(walk(), tmp_path / "pngs", "davis")
    assert "holds boxes" in mots("convert", boxes, "-o", tmp_path / "x.jsonl", "--to", "jsonl").error
    assert "--label" in mots("convert", pngs, "-o", tmp_path / "x.txt", "--to", "mots").error
    assert "already exists" in mots("convert", pngs, "-o", boxes, "--to", "mot").error
    assert "destroy an input" in mots("convert", boxes, "-o", boxes, "--to", "mot", "--overwrite").error
    assert "Give it a name" in mots("convert", pngs, "-o", ".", "--to", "davis").error
    (mine := tmp_path / "mine").mkdir()
    (mine / "thesis.tex").touch()
    assert "more than a result" in mots("convert", pngs, "-o", mine, "--to", "davis", "--overwrite").error
    assert sorted(path.name for path in tmp_path.iterdir()) == ["boxes.txt", "mine", "pngs"]


def test_a_folder_of_sequences_goes_into_one_list_and_back(tmp_path):
    for name, count in (("a", 3), ("b", 5)):
        write(walk(count), tmp_path / "text" / f"{name}.txt", "kitti-mots")
    assert mots("convert", tmp_path / "text", "-o", tmp_path / "results.json", "--to", "youtube-vis").status == 0
    assert mots("convert", tmp_path / "results.json", "-o", tmp_path / "back", "--to", "kitti-mots").status == 0
    assert content(read_tracks(tmp_path / "back" / "2.txt")) == content(walk(5))


@pytest.mark.parametrize("format", [*MASK_FORMATS, "mot"])
def test_an_associator_may_give_numpy_scalars(tmp_path, format):
    tracked = TrackedObject(np.int64(7), "person", np.float32(0.5), block(0, 0, 4, 4), np.True_)
    writer = get_format(format).open_writer(tmp_path / "a", SequenceInfo("a", 24))
    writer.write(FrameResult(0, 0, SIZE, [tracked]), Frame(0, 0))
    writer.close()
    assert len(load(tmp_path / "a").complete().rows) == 1
