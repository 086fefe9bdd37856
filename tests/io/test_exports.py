"""The formats for other programs: the table of tracks, and CVAT's XML."""

import csv
from contextlib import closing
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import mots
from mots.cli import app
from mots.io.formats import get_format
from mots.io.tracks import IGNORE
from mots.io.writer import SequenceInfo
from scenes import SIZE, box

NAMES = st.text(st.sampled_from("=+-@\t\r\n,;\"' <&>a\0\udc80\uff1d猫"), min_size=1, max_size=8)


def write(path, format, frames, names=()):
    """`frames` holds each frame's objects, as (id, class, score, mask)."""
    with closing(get_format(format).open_writer(path, SequenceInfo("a<b", 10))) as writer:
        for t, objects in enumerate(frames):
            size = objects[0][3].image_size if objects else SIZE
            result = mots.FrameResult(t, t / 10, size, [mots.TrackedObject(*o) for o in objects])
            writer.write(result, mots.Frame(t, t / 10, name=names[t] if names else None))
    return path


def table(path, delimiter=","):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file, delimiter=delimiter))


def cvat_mask(element, size):
    """As CVAT reads one: runs along the rows of the box, the first being background."""
    runs = [int(run) for run in element.get("rle").split(",")]
    left, top, width, height = (int(element.get(key)) for key in ("left", "top", "width", "height"))
    dense = np.zeros(size, bool)
    dense[top : top + height, left : left + width] = np.repeat(np.arange(len(runs)) % 2, runs).reshape(height, width)
    return dense


def test_the_table_has_one_row_for_each_track(tmp_path):
    frames = [
        [(7, "car", 0.5, box(0, 0))],
        [(7, "truck", 0.7, box(30, 40)), (2, "猫", 1.0, box(200, 0))],
        [],
        [(7, "truck", 0.9, box(30, 0))],
    ]
    assert [",".join(row) for row in table(write(tmp_path / "a.csv", "csv", frames))] == [
        "id,class,first_frame,last_frame,first_seconds,last_seconds,visible_frames,mean_score,path_px,displacement_px",
        "2,猫,1,1,0.100,0.100,1,1.000,0.0,0.0",
        "7,truck,0,3,0.000,0.300,3,0.700,90.0,30.0",
    ]
    assert len(table(write(tmp_path / "empty.csv", "csv", [[]]))) == 1


@given(NAMES)
@example('=HYPERLINK("x")')
@example("a;=1+1")
def test_no_class_name_becomes_a_formula(tmp_path_factory, name):
    path = write(tmp_path_factory.getbasetemp() / "names.csv", "csv", [[(1, name, 1.0, box(0, 0))]])
    assert [len(row) for row in table(path)] == [10, 10]
    for delimiter in ",;\t":
        cells = [cell.strip() for row in table(path, delimiter) for cell in row]
        assert not any(cell.startswith(("=", "+", "-", "@", "\uff1d")) for cell in cells)


@given(arrays(bool, (5, 7)).filter(np.any), NAMES)
def test_cvat_gets_every_pixel_and_any_name(tmp_path_factory, bitmap, name):
    frames = [[(3, name, 1.0, mots.Mask.from_dense(bitmap))]]
    root = ElementTree.parse(write(tmp_path_factory.getbasetemp() / "masks.xml", "cvat", frames)).getroot()
    (element,) = root.iter("mask")
    np.testing.assert_array_equal(cvat_mask(element, (5, 7)), bitmap)
    assert element.get("label") == root.findtext("meta/task/labels/label/name")
    assert element.get("label") == name or not name.isprintable()


def test_cvat_gets_a_group_for_each_track_and_finds_each_frame(tmp_path):
    objects = [(track_id, "car", 1.0, box(30 * place, 0)) for place, track_id in enumerate((5, 0, 2**40))]
    path = write(tmp_path / "a.xml", "cvat", [objects, [], objects[::-1]], names=["001", "take.2", None])
    images = ElementTree.parse(path).findall("image")
    assert [image.get("id") for image in images] == ["0", "1", "2"]
    assert [image.get("name") for image in images] == ["001.jpg", "take.2.jpg", "frame_000002.png"]
    assert ["".join(mask.get("group_id") for mask in image) for image in images] == ["512", "", "215"]
    assert list(tmp_path.iterdir()) == [path]


def test_convert_writes_both_without_the_ignore_regions(tmp_path, capsys):
    frames = [[(2001, "person", 1.0, box(5 * t, 0)), (10000, IGNORE, 1.0, box(99, 0))] for t in range(3)]
    truth = write(tmp_path / "truth.txt", "kitti-mots", frames)

    def convert(source, format, output):
        app(["convert", str(source), "--to", format, "-o", str(tmp_path / output)], standalone_mode=False)

    convert(truth, "csv", "a.csv")
    convert(truth, "cvat", "out")
    assert capsys.readouterr().err.count("left out the ignore regions") == 2
    assert table(tmp_path / "a.csv")[1:] == [
        ["2001", "person", "0", "2", "0.000", "0.200", "3", "1.000", "10.0", "10.0"]
    ]
    assert [mask.get("group_id") for mask in ElementTree.parse(tmp_path / "out/truth.xml").iter("mask")] == ["2001"] * 3
    for source, format, output, message in (
        (truth, "cvat", "b.csv", "does not suit"),
        (truth, "html", "b.html", "mots render"),
        (tmp_path / "a.csv", "jsonl", "b.jsonl", "'csv', which is not read back"),
        (tmp_path / "out/truth.xml", "jsonl", "b.jsonl", "'cvat', which is not read back"),
    ):
        with pytest.raises(mots.MotsError, match=message):
            convert(source, format, output)
        assert not (tmp_path / output).exists()
