"""TrackEval's own data set classes read the files that we write, and score them as we do."""

import json

import numpy as np
import pytest
import trackeval

from evaluation.scenes import SIZE, block, frame, mots, random_scene, write
from mots import rle
from mots.evaluation import load_truth, pool

TRACKING = {"HOTA": "HOTA", "DetA": "DetA", "AssA": "AssA", "LocA": "LocA", "IDF1": "IDF1"}
MASKS = TRACKING | {"sMOTSA": "sMOTA", "MOTSA": "MOTA", "MOTSP": "MOTP"}
COUNTS = {"IDSW": "IDSW", "TP": "CLR_TP", "FP": "CLR_FP", "FN": "CLR_FN", "MT": "MT", "ML": "ML", "Frag": "Frag"}
NAMES = ("a", "b", "c")


def official(dataset_class, folder, metrics=None, **config):
    """By sequence and class, the fields of all metrics."""
    config = {"GT_FOLDER": str(folder / "truth"), "TRACKERS_FOLDER": str(folder), "TRACKERS_TO_EVAL": ["ours"]} | config
    dataset = dataset_class(config | {"TRACKER_SUB_FOLDER": ""})
    off = ("PRINT_RESULTS", "OUTPUT_SUMMARY", "OUTPUT_DETAILED", "PLOT_CURVES", "TIME_PROGRESS")
    metrics = metrics or [trackeval.metrics.HOTA(), trackeval.metrics.CLEAR(), trackeval.metrics.Identity()]
    scores, _ = trackeval.Evaluator(dict.fromkeys(off, False) | {"LOG_ON_ERROR": None}).evaluate([dataset], metrics)
    return {
        sequence: {
            name: {k: v for fields in each.values() for k, v in fields.items()} for name, each in classes.items()
        }
        for sequence, classes in scores[dataset.get_name()]["ours"].items()
    }


def assert_same(folder, theirs, rates, counts):
    pooled = mots("eval", folder / "truth", folder / "ours", "--json").json
    separate = mots("eval", folder / "truth", folder / "ours", "--json", "--per-sequence").json
    assert pooled.keys() == theirs["COMBINED_SEQ"].keys()
    for kind, entry in separate.items():
        for sequence, ours in [*entry["sequences"].items(), ("COMBINED_SEQ", entry), ("COMBINED_SEQ", pooled[kind])]:
            fields = theirs[sequence][kind]
            assert 0 < ours[next(iter(rates))] < 100
            expected = {name: 100 * np.mean(fields[field]) for name, field in rates.items()}
            expected |= {name: fields[field] for name, field in counts.items()}
            assert {name: ours[name] for name in expected} == pytest.approx(expected, abs=1e-3)


def write_scenes(folder, format, truth_place, suffix, **options):
    for seed, name in enumerate(NAMES):
        truth, result = random_scene(seed, **options)
        write(truth, folder / "truth" / truth_place.format(name), format)
        write(result, folder / "ours" / f"{name}{suffix}", format)


def test_kitti_mots(tmp_path):
    write_scenes(tmp_path, "kitti-mots", "label_02/{}.txt", ".txt")
    theirs = official(trackeval.datasets.KittiMOTS, tmp_path, SEQ_INFO=dict.fromkeys(NAMES, 14))
    assert_same(tmp_path, theirs, MASKS, COUNTS)


def test_mots20(tmp_path):
    write_scenes(tmp_path, "mots", "{}/gt/gt.txt", ".txt", classes=["person"])
    theirs = official(
        trackeval.datasets.MOTSChallenge, tmp_path, SEQ_INFO=dict.fromkeys(NAMES, 14), SKIP_SPLIT_FOL=True
    )
    assert_same(tmp_path, theirs, MASKS, COUNTS)


@pytest.mark.parametrize("edition", ["MOT15", "MOT17"])
def test_mot_boxes(tmp_path, edition):
    write_scenes(tmp_path, "mot", "{}/gt/gt.txt", ".txt", classes=["person"], ignore=False)
    for path in (tmp_path / "truth").rglob("gt.txt") if edition == "MOT17" else ():
        kinds = {"1": "0,7,1", "2": "0,3,1", "3": "0,1,1"}  # a distractor, a car, and a person who is not counted
        rows = [line.split(",") for line in path.read_text().split()]
        path.write_text("".join(",".join([*row[:6], kinds.get(row[1], "1,1,1")]) + "\n" for row in rows))
    config = {"SEQ_INFO": dict.fromkeys(NAMES, 14), "SKIP_SPLIT_FOL": True, "BENCHMARK": edition}
    theirs = official(trackeval.datasets.MotChallenge2DBox, tmp_path, **config)
    assert_same(tmp_path, theirs, TRACKING | {"MOTA": "MOTA", "MOTP": "MOTP"}, COUNTS)


def test_davis(tmp_path):
    write_scenes(tmp_path, "davis", "{}", "", classes=["object"], ignore=False)
    theirs = official(trackeval.datasets.DAVIS, tmp_path, [trackeval.metrics.JAndF()])
    rates = {name: name for name in ("J&F", "J-Mean", "J-Recall", "F-Mean", "F-Recall")}
    assert_same(tmp_path, theirs, rates, {"Objects": "num_gt_tracks"})


def test_youtube_vis_converted_from_davis(tmp_path):
    videos, annotations = [], []
    for video_id, name in enumerate(NAMES, 7):
        truth, result = random_scene(video_id, ["object"], ignore=False, count=6)
        write(result, tmp_path / "davis" / name, "davis")
        files = [f"{name}/{index:05d}.jpg" for index in range(6)]
        videos.append({"id": video_id, "height": SIZE[0], "width": SIZE[1], "file_names": files})
        for track_id in range(1, 6):
            masks = [next((o.mask for o in each.objects if o.track_id == track_id), None) for each in truth]
            runs = [mask and {"size": SIZE, "counts": rle.parse(rle.encode(mask), SIZE).tolist()} for mask in masks]
            annotations.append(
                {"id": len(annotations) + 1, "video_id": video_id, "category_id": 4, "iscrowd": int(track_id == 5)}
                | {"height": SIZE[0], "width": SIZE[1], "segmentations": runs, "areas": [m and m.area for m in masks]}
            )
    categories = [{"id": 4, "name": "dog"}, {"id": 5, "name": "cat"}]
    (folder := tmp_path / "youtube_vis_val").mkdir()
    (truth_path := folder / "val.json").write_text(
        json.dumps({"videos": videos, "annotations": annotations, "categories": categories})
    )
    results = folder / "ours" / "results.json"
    options = ("--to", "youtube-vis", "--label", "dog", "--annotations", truth_path)
    assert mots("convert", tmp_path / "davis", "-o", results, *options).status == 0
    config = {"GT_FOLDER": f"{tmp_path}/", "TRACKERS_FOLDER": f"{tmp_path}/", "SPLIT_TO_EVAL": "val"}
    theirs = official(
        trackeval.datasets.YouTubeVIS, tmp_path, [trackeval.metrics.TrackMAP({"USE_TIME_RANGES": False})], **config
    )
    dog, ours = theirs["COMBINED_SEQ"]["dog"], mots("eval", truth_path, results, "--json").json
    assert list(ours) == ["dog", "all"]
    assert 0 < ours["dog"]["AR1"] < ours["dog"]["AR100"]
    expected = [100 * value for value in (dog["AP_all"].mean(), dog["AP_all"][0], dog["AR_all"].mean())]
    assert [ours["all"][name] for name in ("AP", "AP50", "AR100")] == pytest.approx(expected, abs=1e-3)


def test_equal_matches_are_settled_as_trackeval_settles_them(tmp_path):
    for seed, name in enumerate(NAMES):
        truth = [
            frame(t, [(1, "car", block(0, 0, 20, 10)), (2, "person", block(40, 0, 20, 10))]) for t in range(9 - seed)
        ]
        halves = [
            (3, "car", block(0, 0, 10, 10)),
            (4, "car", block(10, 0, 10, 10)),
            (5, "person", block(42, 0, 20, 10)),
        ]
        write(truth, tmp_path / "truth" / "label_02" / f"{name}.txt", "kitti-mots")
        write([frame(t, halves) for t in range(9 - seed)], tmp_path / "ours" / f"{name}.txt", "kitti-mots")
    theirs = official(trackeval.datasets.KittiMOTS, tmp_path, SEQ_INFO=dict.fromkeys(NAMES, 9))
    assert_same(tmp_path, theirs, MASKS, COUNTS)


def test_results_in_memory_score_as_their_files(tmp_path):
    write_scenes(tmp_path, "kitti-mots", "{}.txt", ".txt")
    scores = [load_truth(tmp_path / "truth" / f"{n}.txt").score(random_scene(seed)[1]) for seed, n in enumerate(NAMES)]
    assert pool(scores) == mots("eval", tmp_path / "truth", tmp_path / "ours", "--json").json
