import json
import zipfile

import pytest

from evaluation.scenes import KITTI_SIZE, block, edit, frame, mots, walk, write
from mots import rle
from mots.evaluation.benchmarks import BENCHMARKS
from mots.io.archive import pack
from mots.masks import Mask


@pytest.fixture
def kitti(tmp_path):
    """A whole test submission, not yet zipped."""
    text = write(walk(3, KITTI_SIZE), tmp_path / "ours" / "0000.txt", "kitti-mots").read_text()
    for number in range(1, 29):
        (tmp_path / "ours" / f"{number:04d}.txt").write_text(text)
    return tmp_path / "ours"


def check(folder, *options):
    pack(folder, path := folder.parent / "x.zip")
    return mots("check", path, *options)


def test_the_official_splits_add_up():
    def frames(name, split):
        return sum(BENCHMARKS[name].splits[split].values())

    assert [frames("kitti-mots", split) for split in ("train", "val", "test")] == [5027, 2981, 11095]
    assert [frames("mots20", split) for split in ("train", "test")] == [2862, 3044]
    assert [len(BENCHMARKS["davis"].splits[split]) for split in ("train", "val")] == [60, 30]


def test_a_sound_archive_passes(kitti):
    outcome = check(kitti)
    assert (outcome.status, outcome.err) == (0, "")
    assert "valid kitti-mots test submission: 29 sequences" in outcome.out


def test_every_fault_is_named_with_its_file_frame_and_id(kitti):
    def change(name, new_row):
        edit(kitti / name, lambda row: new_row(row) if row[:2] == ["1", "2"] else None)

    change("0001.txt", lambda row: [*row[:5], rle.encode(block(15, 19, 5, 5, KITTI_SIZE))])  # one shared pixel
    change("0002.txt", lambda row: [1, 1, *row[2:]])
    change("0003.txt", lambda row: [*row[:3], 370, 1224, rle.encode(block(99, 0, 5, 5, (370, 1224)))])
    change("0004.txt", lambda row: [*row[:2], 3, *row[3:]])
    change("0005.txt", lambda row: [*row[:5], rle.encode(Mask.empty(KITTI_SIZE))])
    change("0007.txt", lambda row: [*row[:5], "Pb^2"])
    edit(kitti / "0006.txt", lambda row: [{"0": 1, "1": 2, "2": 114}[row[0]], *row[1:]])
    (kitti / "0008.txt").write_text((kitti / "0008.txt").read_text().replace(" ", "\t") + "\n")
    (kitti / "0028.txt").rename(kitti / "28.txt")
    outcome = check(kitti)
    assert "12 faults" in outcome.error
    for fault in (
        "0001.txt, frame 1, id 1: the mask overlaps that of id 2",
        "0002.txt, frame 1, id 1: duplicate id",
        "0003.txt, frame 1, id 2: wrong size",
        "0004.txt, line 4: In frame 1, id 2 has the wrong class 3",
        "0005.txt, frame 1, id 2: empty mask",
        "0006.txt, frame 114, id 1: wrong frame base",
        "0007.txt, frame 1, id 2: The mask's runs",
        "0008.txt, line 1 (and 5 more): tabs",
        "0008.txt, line 7: a blank line",
        "0028.txt: missing sequence",
        "28.txt: not a sequence",
    ):
        assert f"x.zip/{fault}" in outcome.out


def test_a_parent_folder_is_named_and_its_content_still_checked(kitti, tmp_path):
    (kitti / "0003.txt").unlink()
    (outer := tmp_path / "outer").mkdir()
    kitti.rename(outer / "results")
    lines = check(outer).out.splitlines()
    assert "x.zip/results: a parent folder" in lines[0]
    assert "0003.txt: missing sequence" in lines[1]


@pytest.mark.parametrize(("benchmark", "split"), [("mots20", "test"), ("mots20", "all"), ("mots-challenge", "train")])
def test_the_names_tell_the_benchmark(tmp_path, benchmark, split):
    for name in BENCHMARKS[benchmark].splits[split]:
        (size,) = BENCHMARKS[benchmark].sizes(name)
        path = write([frame(0, [(1, "person", block(0, 0, 5, 5, size))], size)], tmp_path / "o" / f"{name}.txt", "mots")
    assert f"valid {benchmark} {split} submission" in check(tmp_path / "o").out
    edit(path, lambda row: [0, 1, 1, *row[3:]])
    faults = check(tmp_path / "o").out
    assert "frame 0, id 1: wrong frame base" in faults
    assert "frame 0, id 1: wrong class 1" in faults


def test_davis(tmp_path):
    for name in ("dog", "libby"):
        write([frame(t, [(21, "object", block(0, 0, 5, 5))]) for t in range(3)], tmp_path / "ours" / name, "davis")
    (tmp_path / "ours" / "dog" / "00001.png").unlink()
    faults = check(tmp_path / "ours").out
    assert "dog: missing frame 00001.png" in faults
    assert "libby, frame 0 (00000), id 21: the highest index allowed is 20" in faults
    assert "blackswan: missing sequence of the val split" in faults


def test_youtube_vis(tmp_path):
    path = write(walk(3), tmp_path / "ours" / "results.json", "youtube-vis")
    assert "valid youtube-vis submission" in check(path.parent).out
    person, car = json.loads(path.read_text())
    entries = [
        person,
        car | {"category_id": 0},
        car | {"segmentations": [None]},
        car | {"segmentations": [[[0, 1]]] * 3},
    ]
    path.with_name("out.json").write_text(json.dumps(entries))
    path.unlink()
    faults = check(path.parent).out
    for fault in ("results.json: missing", "id 2: wrong class", "id 3: It has 1 segmentations for 3", "not a polygon"):
        assert fault in faults


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ([("../0000.txt", 1)], "leaves the archive"),
        ([("..\\0000.txt", 1)], "leaves the archive"),
        ([("/0000.txt", 1)], "leaves the archive"),
        ([("0000.txt", 40 << 20)], "would expand to 40 MiB"),
        ([("0000.txt", 1), ("0000.txt", 1)], "2 times"),
        ([("notes.md", 1)], "no benchmark has such names"),
        ([], "holds nothing"),
    ],
)
@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_an_unsafe_or_foreign_zip_is_refused(tmp_path, members, message):
    with zipfile.ZipFile(tmp_path / "x.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, size in members:
            archive.writestr(zipfile.ZipInfo(name), b"0" * size, zipfile.ZIP_DEFLATED)
    assert message in mots("check", tmp_path / "x.zip").error


def test_a_truncated_zip_is_refused(kitti, tmp_path):
    pack(kitti, path := tmp_path / "x.zip")
    path.write_bytes(path.read_bytes()[:-50])
    assert "not a readable zip archive" in mots("check", path).error


def test_only_a_whole_test_split_is_packaged(kitti, tmp_path):
    command = ("submit", "kitti-mots", tmp_path, "--split", "test", "--results", kitti, "-o")
    assert "a valid kitti-mots test submission" in mots(*command, tmp_path / "whole.zip").out
    assert mots("check", tmp_path / "whole.zip").status == 0
    (kitti / "0028.txt").unlink()
    assert "missing (0028)" in mots(*command, tmp_path / "part.zip").error
    assert not (tmp_path / "part.zip").exists()
