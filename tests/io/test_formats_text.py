"""Text files as people really save them give the clean file's rows, or a message with the cause."""

import pytest

from evaluation.scenes import block, frame, walk, write
from mots import MotsError
from mots.io.formats import load, read_detections

FRAMES = [*walk(3), frame(3, [(4, "person", block(5, 5, 6, 11))])]  # a run of 11 is written as a semicolon


def separated(separator):
    return lambda text: text.replace(",", " ").replace(" ", separator)


@pytest.mark.parametrize("format", ["kitti-mots", "mot"])
@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace("\n", " \n\n") + ",,,,,\n",
        lambda text: "\ufeff" + text.rstrip(),
        lambda text: "2024 results\nframe id class height width mask\n" + text + "# end\n",
        lambda text: "".join('"' + '","'.join(line.replace(",", " ").split()) + '"\n' for line in text.splitlines()),
        lambda text: "".join(reversed(text.splitlines(keepends=True))),
        *map(separated, ["\t", "   ", ",", ", ", ";", " | "]),
    ],
)
def test_other_spellings_give_the_same_rows(tmp_path, format, change):
    clean = write(FRAMES, tmp_path / "clean.txt", format)
    (tmp_path / "other.txt").write_text(change(clean.read_text()), encoding="utf-8", newline="")
    other = load(tmp_path / "other.txt").complete()
    assert (other.format, sorted(other.rows)) == (format, load(clean).rows)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("n/a 1 2 2 3 213\n1 1 2 2 3 213\n", "line 1: The frame must be a number"),
        ("#DIV/0!,1,2,2,3,213\n", "line 1: The frame must be a number"),
        ("1 1 2 2 3 213\noops\n", "line 2: Expected 6 fields"),
        ("1.5 1 2 2 3 213\n", "must be a whole number"),
        ("99999999999 1 2 2 3 213\n", "outside the limit"),
        ('1,1,"1,686",4,5,6,1,1,1\n', "quoted value holds a comma"),
        ("1;1;3;4;5;6;1;1;0,5\n", "decimal point"),
        ("1,1,nan,4,5,6,1,1,1\n", "must be a number, got 'nan'"),
        ("Dear reader,\nthese are no tracks.\n", "not a row of numbers"),
    ],
)
def test_what_cannot_be_read_is_named(tmp_path, text, message):
    (tmp_path / "a.txt").write_text(text)
    with pytest.raises(MotsError, match=message):
        load(tmp_path / "a.txt").complete()


def test_robmots_detections(tmp_path):
    (path := tmp_path / "a.txt").write_text("4\t-1\t3\t0.25\t2\t3\t213\r\n\r\n0 -1 1 0.5 2 3 213\n0 -1 1 1 2 3 213\n")
    found = [(frame.index, each.class_names, each.scores.tolist()) for frame, each in read_detections(path)]
    assert found == [(0, ["person", "person"], [0.5, 1]), (4, ["car"], [0.25])]
    for line, message in [
        ("0 1 0 0.5 2 3 213", "Class 0"),
        ("0 1 1 95 2 3 213", "score"),
        ("0 1 1 1 2 3 21", "frame 0"),
    ]:
        path.write_text(line)
        with pytest.raises(MotsError, match=message):
            list(read_detections(path))
