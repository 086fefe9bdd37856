import json
import shutil

import numpy as np
import pytest

from evaluation.scenes import KITTI_SIZE, SIZE, block, edit, frame, mots, random_scene, walk, write
from mots import rle
from mots.evaluation import load_truth, pool
from mots.io.tracks import IGNORE
from mots.masks import Mask


@pytest.fixture
def truth(tmp_path):
    return write(walk(), tmp_path / "truth" / "a.txt", "kitti-mots")


@pytest.fixture
def result(tmp_path):
    return write(walk(), tmp_path / "ours" / "a.txt", "kitti-mots")


def shifted(path, by):
    return edit(path, lambda row: [int(row[0]) + by, *row[1:]])


def test_json_holds_the_classes_and_nothing_else(truth, result):
    outcome = mots("eval", truth, result, "--json")
    assert list(outcome.json) == ["car", "pedestrian"]
    assert [outcome.json["car"][name] for name in ("HOTA", "sMOTSA", "IDF1", "IDSW")] == [100, 100, 100, 0]
    assert outcome.err == ""
    assert mots("eval", truth, result).out.splitlines()[2].split()[:3] == ["pedestrian", "a", "100.0"]


@pytest.mark.parametrize(("format", "name"), [("jsonl", "r.jsonl"), ("mots-png", "r"), ("kitti-mots", "r.csv")])
def test_any_format_gives_the_same_scores(tmp_path, format, name):
    true_frames, frames = random_scene(0)
    truth = write(true_frames, tmp_path / "t.txt", "kitti-mots")
    expected = pool([load_truth(truth).score(frames)])
    assert mots("eval", truth, write(frames, tmp_path / name, format), "--json").json == expected
    assert mots("eval", write(true_frames, tmp_path / "t", "mots-png"), tmp_path / name, "--json").json == expected


def test_the_truth_gives_the_frame_base_of_a_jsonl_result(tmp_path):
    late = [frame(0, [], KITTI_SIZE), *walk(size=KITTI_SIZE)[1:]]  # no frame 0: only the size says KITTI
    for format, frames in (("kitti-mots", late), ("mots", walk())):
        truth, result = write(frames, tmp_path / f"{format}.txt", format), write(frames, tmp_path / "r.jsonl", "jsonl")
        assert mots("eval", truth, result, "--json").json["pedestrian"]["HOTA"] == 100


@pytest.mark.parametrize(("width_inside", "false_positives"), [(5, 1), (6, 0)])
def test_a_mask_is_excused_when_over_half_of_it_is_in_the_ignore_region(tmp_path, width_inside, false_positives):
    person = (1, "person", block(0, 0, 10, 10))
    truth = load_truth(write([frame(0, [person, (10_000, IGNORE, block(50, 0, 40, 40))])], tmp_path / "t.txt", "mots"))
    scores = truth.score([frame(0, [person, (2, "person", block(40 + width_inside, 0, 10, 10))])])
    assert pool([scores])["pedestrian"]["FP"] == false_positives


def test_true_boxes_are_clipped_to_the_image_for_masks(tmp_path):
    (truth := tmp_path / "gt.txt").write_text("1,1,-19,1,30,10,1,-1,-1,-1\n")
    frames = [frame(0, [(5, "person", block(0, 0, 10, 10))])]
    assert pool([load_truth(truth).score(frames)])["pedestrian"]["MOTP"] == 100
    assert mots("eval", truth, write(frames, tmp_path / "r.txt", "mots"), "--json").json["pedestrian"]["MOTP"] == 100


@pytest.mark.parametrize(("truth_base", "by"), [(0, 1), (1, 0)])
def test_a_provably_wrong_frame_base_is_corrected_and_named(truth, result, truth_base, by):
    outcome = mots("eval", shifted(truth, truth_base), shifted(result, by), "--json")
    assert outcome.json["car"]["HOTA"] == 100
    assert "wrong frame base" in outcome.err


def test_a_likely_wrong_frame_base_is_left_to_the_user(tmp_path, truth):
    result = write(walk()[:-2], tmp_path / "r.txt", "mots")
    assert "--first-frame 1" in mots("eval", truth, result).error
    assert mots("eval", truth, result, "--json", "--first-frame", 1).json["car"]["MOTSP"] == 100
    assert mots("eval", truth, result, "--json", "--first-frame", 0).json["car"]["MOTSP"] < 70


def test_a_late_start_is_not_taken_for_a_wrong_base(tmp_path, truth):
    outcome = mots("eval", truth, write(walk()[1:], tmp_path / "r.txt", "kitti-mots"), "--json")
    assert (outcome.json["car"]["FN"], outcome.err) == (1, "")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda row: [*row[:2], 0, *row[3:]], "COCO's 0 for a person must be written as 2"),
        (lambda row: [*row[:3], 96, 48, row[5]], "wrong size: the mask is 48x96, but the image is 96x48"),
        (lambda row: [row[0], 1, *row[2:]], "frame 0, id 1: duplicate id"),
        (lambda row: [row[0], -1, *row[2:]], "negative id"),
        (lambda row: [*row[:5], rle.encode(block(0, 0, 3, 3))], "frame 0, id 1: the mask overlaps that of id 2"),
        (lambda row: [*row[:5], row[5][:-4]], "frame 0, id 1: The mask"),
        (lambda row: [*row[:5], "o" * 100_000 + "0"], "not a COCO run-length string"),
        (lambda row: [*row[:3], 10**9, 10**9, row[5]], "wrong size"),
        (lambda row: [*row[:3], 0.9, *row[3:]], "RobMOTS detections"),
    ],
)
def test_a_faulty_result_gets_a_message_with_the_cause(truth, result, change, message):
    assert message in mots("eval", truth, edit(result, change)).error


def test_people_written_as_cars_are_pointed_out(tmp_path):
    people = [frame(t, [(1, "person", block(0, 0, 9, 9))]) for t in range(3)]
    result = edit(write(people, tmp_path / "r.txt", "mots"), lambda row: [*row[:2], 1, *row[3:]])
    assert "class 1 is car" in mots("eval", write(people, tmp_path / "t.txt", "mots"), result).err


def test_a_mask_string_beyond_the_csv_limit_is_scored(tmp_path):
    mask = Mask.from_dense(np.random.default_rng(0).random((600, 600)) < 0.5)
    assert len(rle.encode(mask)) > 131_072
    path = write([frame(0, [(1, "person", mask)], (600, 600))], tmp_path / "t.txt", "mots")
    assert mots("eval", path, path, "--json").json["pedestrian"]["sMOTSA"] == 100


def test_an_empty_result_misses_everything_and_an_empty_truth_is_refused(truth, result):
    result.write_text("")
    assert mots("eval", truth, result, "--json").json["car"]["FN"] == 12
    assert "TRUTH comes before RESULT" in mots("eval", result, truth).error


def test_folders_are_paired_by_name_and_gaps_are_named(tmp_path, truth, result):
    shutil.copy(truth, truth.with_name("b.txt"))
    shutil.copy(result, result.with_name("c.txt"))
    (result.parent / "README.txt").write_text("Made on Tuesday.")
    archive = shutil.make_archive(str(tmp_path / "ours"), "zip", tmp_path, "ours")
    for results in (result.parent, archive):
        outcome = mots("eval", truth.parent, results, "--json", "--per-sequence")
        assert list(outcome.json["car"]["sequences"]) == ["a"]
        assert "missing for b" in outcome.err
        assert "no ground truth for c" in outcome.err
    result.unlink()
    assert "No sequence has the same name" in mots("eval", truth.parent, result.parent).error


def test_events_name_the_frames(tmp_path, truth, result):
    edit(result, lambda row: [row[0], 9, *row[2:]] if row[1] == "1" and int(row[0]) >= 5 else None)
    edit(result, lambda row: [*row[:5], rle.encode(block(90, 0, 4, 4))] if row[:2] == ["3", "2"] else None)
    scores = mots("eval", truth, result, "--json", "--events").json
    assert scores["pedestrian"]["events"] == [
        {"sequence": "a", "frame": 5, "event": "switch", "true_id": 1, "id": 9, "previous_id": 1}
    ]
    assert [(e["frame"], e["event"]) for e in scores["car"]["events"]] == [(3, "miss"), (3, "false positive")]
    assert ["pedestrian", "a", "switch", "5", "1", "9", "1"] in map(
        str.split, mots("eval", truth, result, "--events").out.splitlines()
    )


def test_davis_void_and_the_semi_supervised_task(tmp_path):
    a, b, void = block(0, 0, 10, 10), block(30, 0, 10, 10), (255, IGNORE, block(10, 0, 10, 10))
    truth = write([frame(t, [(1, "object", a), (2, "object", b), void]) for t in range(4)], tmp_path / "t", "davis")
    swapped = [frame(t, [(2, "object", block(0, 0, 20, 10)), (1, "object", b)]) for t in range(4)]
    result = write(swapped, tmp_path / "r", "davis")
    assert mots("eval", truth, result, "--json").json["general"]["J&F"] == 100
    assert mots("eval", truth, result, "--json", "--semi-supervised").json["general"]["J-Mean"] == 0
    middle = write(
        [frame(t, [(1, "object", a), (2, "object", b)] * (t in (1, 2))) for t in range(4)], tmp_path / "m", "davis"
    )
    assert mots("eval", truth, middle, "--json", "--semi-supervised").json["general"]["J&F"] == 100
    (result / "00002.png").unlink()
    assert "00002.png" in mots("eval", truth, result).error


def test_youtube_vis_counts_a_video_without_results_and_reads_one_list_a_video(tmp_path):
    videos = [
        {"id": i, "height": SIZE[0], "width": SIZE[1], "file_names": [f"{name}/{t}.jpg" for t in range(3)]}
        for i, name in enumerate("ab", 1)
    ]
    masks = [rle.to_coco(each.crops[1]) for each in walk(3)]
    tracks = [{"video_id": i, "category_id": 6, "segmentations": masks} for i in (1, 2)]
    categories = [{"id": 1, "name": "person"}, {"id": 6, "name": "sedan"}]
    (truth := tmp_path / "t.json").write_text(
        json.dumps({"videos": videos, "annotations": tracks, "categories": categories})
    )
    scores = mots("eval", truth, write(walk(3), tmp_path / "results.json", "youtube-vis"), "--json").json
    assert (list(scores), scores["sedan"]["AR100"]) == (["sedan", "all"], 50)
    for name in "ab":
        write(walk(3), tmp_path / "ours" / f"{name}.json", "youtube-vis")
    assert mots("eval", truth, tmp_path / "ours", "--json").json["all"]["AP"] == 100


def test_more_tracks_than_davis_holds_are_refused(tmp_path):
    truth = write(walk(1), tmp_path / "t", "davis")
    specks = [frame(0, [(i, "object", block(i % 96, i // 96, 1, 1)) for i in range(300)])]
    assert "over the limit of 254" in mots("eval", truth, write(specks, tmp_path / "r.jsonl", "jsonl")).error


def test_a_false_positive_counts_in_a_sequence_whose_truth_lacks_its_class(tmp_path):
    dog, cat, bird = ((i, name, block(20 * i, 0, 9, 9)) for i, name in enumerate(("dog", "cat", "bird"), 1))
    for name, true_objects, objects in (("a", [dog], [dog]), ("b", [cat], [dog, cat, bird])):
        write([frame(0, true_objects)], tmp_path / "truth" / f"{name}.jsonl", "jsonl")
        write([frame(0, objects)], tmp_path / "ours" / f"{name}.jsonl", "jsonl")
    scores = mots("eval", tmp_path / "truth", tmp_path / "ours", "--json", "--events").json
    assert {name: (each["TP"], each["FP"]) for name, each in scores.items()} == {"dog": (1, 1), "cat": (1, 0)}
    assert [(event["sequence"], event["event"]) for event in scores["dog"]["events"]] == [("b", "false positive")]


def test_each_davis_task_takes_its_own_annotations_from_a_shared_root(tmp_path):
    marked, salient = ([frame(t, [(1, "object", block(left, 0, 9, 9))]) for t in range(3)] for left in (0, 40))
    write(marked, tmp_path / "DAVIS" / "Annotations" / "480p" / "dog", "davis")
    write(salient, tmp_path / "DAVIS" / "Annotations_unsupervised" / "480p" / "dog", "davis")
    command = ("eval", tmp_path / "DAVIS", write(marked, tmp_path / "ours" / "dog", "davis").parent, "--json")
    assert mots(*command, "--semi-supervised").json["general"]["J-Mean"] == 100
    assert mots(*command).json["general"]["J-Mean"] == 0


def test_a_licence_is_no_sequence_but_a_video_of_licence_plates_is(tmp_path):
    write(walk(), tmp_path / "license_plates.txt", "mots")
    (tmp_path / "LICENSE.txt").write_text("MIT")
    scores = mots("eval", tmp_path, tmp_path, "--json", "--per-sequence").json
    assert list(scores["car"]["sequences"]) == ["license_plates"]
