import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from evaluation.scenes import SIZE, block, edit, frame, mots, write
from mots import rle
from mots.config import load_config
from mots.evaluation.benchmarks import BENCHMARKS
from mots.io.formats import get_format

DETECTOR = """
from pathlib import Path
import mots

def detect(images):
    log = Path(__file__).with_name("calls")
    log.write_text(log.read_text() + "x" * len(images))
    if Path(__file__).with_name("stop").exists() and len(log.read_text()) > 8:
        raise KeyboardInterrupt
    return [mots.Detections([image[..., 0] > 128], [0.99], ["person"], confidences=[0.99]) for image in images]
"""
FRAMES = [frame(t, [(1, "person", block(10 + t, 10, 16, 30))]) for t in range(6)]


def write_images(folder, first=0, digits=6, suffix=".png"):
    folder.mkdir(parents=True)
    for each in FRAMES:
        image = Image.fromarray(each.masks[0].astype(np.uint8) * 255).convert("RGB")
        image.save(folder / f"{each.frame_index + first:0{digits}d}{suffix}", quality=100)


@pytest.fixture
def submit(tmp_path):
    """Runs `mots submit` with a detector of bright pixels; also returns how many frames that detector was given."""
    (tmp_path / "bright.py").write_text(DETECTOR)
    settings = ("--detector", f"{tmp_path}/bright.py:detect", "--set", "associator=motion", "--device", "cpu")

    def run(benchmark, *options):
        (tmp_path / "calls").write_text("")
        outcome = mots("submit", benchmark, tmp_path / "root", "-o", tmp_path / "x.zip", *settings, *options)
        return outcome, len((tmp_path / "calls").read_text())

    return run


@pytest.fixture
def kitti(tmp_path):
    for name in ("0001", "0017"):
        write_images(tmp_path / "root" / "training" / "image_02" / name)
        write(FRAMES, tmp_path / "root" / "instances_txt" / f"{name}.txt", "kitti-mots")
    return tmp_path / "root"


def members(tmp_path):
    return zipfile.ZipFile(tmp_path / "x.zip").namelist()


def test_part_of_a_training_split_is_scored_and_called_incomplete(tmp_path, kitti, submit):
    outcome, _ = submit("kitti-mots", "--split", "train")
    assert outcome.status == 0, outcome.err
    assert "10 of its 12 sequences are missing (0000, 0003" in outcome.out
    assert "0017 has 6 of 145 frames" in outcome.out
    assert "not a valid submission" in outcome.out
    assert members(tmp_path) == ["0001.txt", "0017.txt"]
    hota = mots("eval", kitti, tmp_path / "x.zip", "--json").json["pedestrian"]["HOTA"]
    assert hota > 60
    assert ["pedestrian", "all", "2", f"{hota:.1f}"] in [line.split()[:4] for line in outcome.out.splitlines()]


def test_part_of_a_test_split_is_refused_before_any_work(tmp_path, kitti, submit):
    write_images(kitti / "testing" / "image_02" / "0001")
    outcome, frame_count = submit("kitti-mots")
    assert "28 of its 29 sequences are missing" in outcome.error
    assert frame_count == 0
    assert not (tmp_path / "x.zip").exists()


def test_it_continues_but_never_with_results_made_otherwise(tmp_path, kitti, submit):
    (tmp_path / "stop").touch()
    assert submit("kitti-mots")[0].status == 130
    assert not (tmp_path / "x.zip").exists()
    (tmp_path / "stop").unlink()
    assert submit("kitti-mots")[1] == 4  # the first sequence is done, and two frames of the second
    assert "already exists" in submit("kitti-mots")[0].error
    assert submit("kitti-mots", "--overwrite")[1] == 0
    assert submit("kitti-mots", "--overwrite", "--classes", "person")[1] == 12
    (kitti / "training" / "image_02" / "0001" / "000005.png").unlink()
    assert submit("kitti-mots", "--overwrite")[1] == 5
    (tmp_path / "bright.py").write_text(DETECTOR + "# changed")
    assert submit("kitti-mots", "--overwrite")[1] == 11


@pytest.mark.parametrize(
    ("frames", "truth"),
    [("train/MOTS20-05/img1", "train/MOTS20-05/gt/gt.txt"), ("train/images/0005", "train/instances_txt/0005.txt")],
)
def test_mots20_in_both_layouts(tmp_path, submit, frames, truth):
    write_images(tmp_path / "root" / frames, first=1)
    write(FRAMES, tmp_path / "root" / truth, "mots")
    assert "sMOTSA" in submit("mots20")[0].out
    assert members(tmp_path) == ["MOTS20-05.txt"]
    outcome = mots("eval", tmp_path / "root", tmp_path / "x.zip", "--json")
    assert (outcome.json["pedestrian"]["MOTSP"], outcome.err) == (100, "")


def test_mot17_tracks_each_video_once(tmp_path, submit):
    write_images(tmp_path / "root" / "train" / "MOT17-09-DPM" / "img1", first=1)
    write(FRAMES, tmp_path / "root" / "train" / "MOT17-09-DPM" / "gt" / "gt.txt", "mot")
    outcome, frame_count = submit("mot17")
    assert ("MOTA" in outcome.out, frame_count) == (True, 6)
    assert members(tmp_path) == ["MOT17-09-DPM.txt", "MOT17-09-FRCNN.txt", "MOT17-09-SDP.txt"]


def test_davis_test_split(tmp_path, submit):
    write_images(tmp_path / "root" / "JPEGImages" / "480p" / "juggle", digits=5)
    (tmp_path / "root" / "ImageSets" / "2019").mkdir(parents=True)
    (tmp_path / "root" / "ImageSets" / "2019" / "test-dev.txt").write_text("juggle\r\n\r\n")
    assert "a valid davis test-dev submission" in submit("davis")[0].out
    assert members(tmp_path) == [f"juggle/{index:05d}.png" for index in range(6)]
    assert "missing sequences" in mots("check", tmp_path / "x.zip").out
    assert mots("check", tmp_path / "x.zip", "--root", tmp_path / "root").status == 0


def test_davis_keeps_the_twenty_most_prominent_tracks(tmp_path):
    write_images(tmp_path / "root" / "JPEGImages" / "480p" / "dog", digits=5)
    write(FRAMES, tmp_path / "root" / "Annotations" / "480p" / "dog", "davis")
    specks = [(i, "bird", block(3 * i, 45, 2, 2)) for i in range(25)]
    write(
        [frame(f.frame_index, [*specks, (99, "dog", f.crops[0])]) for f in FRAMES],
        tmp_path / "r" / "dog.jsonl",
        "jsonl",
    )
    outcome = mots("submit", "davis", tmp_path / "root", "-o", tmp_path / "x.zip", "--results", tmp_path / "r")
    assert "kept the 20 most prominent of 26" in outcome.err
    assert mots("eval", tmp_path / "root", tmp_path / "x.zip", "--json").json["general"]["J&F"] == 100


@pytest.mark.parametrize("part", ["train", "valid"])
def test_youtube_vis_uses_the_listed_frames_and_ids(tmp_path, submit, part):
    write_images(tmp_path / "root" / part / "JPEGImages" / "abc", digits=5, suffix=".jpg")
    video = {"id": 42, "height": SIZE[0], "width": SIZE[1], "file_names": [f"abc/{i:05d}.jpg" for i in range(5)]}
    track = {"video_id": 42, "category_id": 26, "segmentations": [rle.to_coco(f.crops[0]) for f in FRAMES[:5]]}
    content = {
        "videos": [video],
        "categories": [{"id": 26, "name": "person"}],
        "annotations": [track] * (part == "train"),
    }
    (tmp_path / "root" / f"{part}.json").write_text(json.dumps(content))
    outcome, frame_count = submit("youtube-vis")
    assert (outcome.status, frame_count, members(tmp_path)) == (0, 5, ["results.json"])
    assert ("AP50" in outcome.out) == (part == "train")
    (entry,) = json.loads(zipfile.ZipFile(tmp_path / "x.zip").read("results.json"))
    assert (entry["video_id"], entry["category_id"], len(entry["segmentations"])) == (42, 26, 5)


def test_existing_results_are_tidied_but_faults_stop_the_archive(tmp_path, kitti):
    path = write(FRAMES, tmp_path / "ours" / "0001.txt", "kitti-mots")
    clean = path.read_text()
    command = ("submit", "kitti-mots", kitti, "-o", tmp_path / "x.zip", "--results", path.parent)
    path.write_text(clean + edit(path, lambda row: [row[0], 2, *row[2:]]).read_text())
    outcome = mots(*command)
    assert "x.zip was not written" in outcome.error
    assert "frame 3, id 1: the mask overlaps that of id 2" in outcome.out
    assert not (tmp_path / "x.zip").exists()
    path.write_text(clean.replace(" ", "\t") + "\n")
    assert mots(*command).status == 0
    assert zipfile.ZipFile(tmp_path / "x.zip").read("0001.txt").decode() == clean


def test_a_wrong_root_is_told_what_was_expected(tmp_path):
    assert "testing/image_02/0000" in mots("submit", "kitti-mots", tmp_path, "-o", tmp_path / "x.zip").error


@pytest.mark.parametrize("name", ["mots20", "kitti-mots", "davis", "youtube-vis"])
def test_the_ready_configurations_track_the_benchmarks_classes(name):
    classes = load_config(Path(__file__).parents[2] / "configs" / f"{name}.yaml").classes
    assert set(classes or ()) == set(get_format(BENCHMARKS[name].format).default_classes or ())


def test_mot17_prints_the_scores_of_the_archive_and_not_of_the_masks(tmp_path):
    sequence = tmp_path / "root" / "train" / "MOT17-09-DPM"
    write_images(sequence / "img1", first=1)
    (sequence / "gt").mkdir()
    (sequence / "gt" / "gt.txt").write_text("".join(f"{t + 1},1,-19,1,30,10,1,1,1\n" for t in range(6)))
    visible = [frame(t, [(1, "person", block(0, 0, 10, 10))]) for t in range(6)]
    results = write(visible, tmp_path / "ours" / "MOT17-09.jsonl", "jsonl").parent
    outcome = mots("submit", "mot17", tmp_path / "root", "-o", tmp_path / "x.zip", "--results", results)
    hota = mots("eval", tmp_path / "root", tmp_path / "x.zip", "--json").json["pedestrian"]["HOTA"]
    assert hota < 50
    assert ["pedestrian", "all", "3", f"{hota:.1f}"] in [line.split()[:4] for line in outcome.out.splitlines()]
