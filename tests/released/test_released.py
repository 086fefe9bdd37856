"""What users stored with an earlier release opens whole. Each folder holds that release's own output, never edited.

The tracks and detections are the default models' on the first three frames of the sample video.
"""

import json
from pathlib import Path

import pytest
import yaml

import mots
from evaluation.scenes import mots as command
from mots import rle
from mots.io.formats import read_detections

pytestmark = pytest.mark.parametrize("release", sorted(Path(__file__).parent.glob("*.*.*")), ids=lambda path: path.name)


def records(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_tracks_open_whole(release):
    path = release / "tracks.jsonl"
    for result, record in zip(mots.read_tracks(path), records(path), strict=True):
        assert (result.frame_index, result.time_seconds) == (record["frame"], record["time"]) and len(result) >= 6
        read = [(o.track_id, o.class_name, o.score, rle.to_coco(o.mask)) for o in result.objects]
        assert read == [(o["id"], o["class"], o["score"], o["mask"]) for o in record["objects"]]


def test_detections_open_whole_and_can_be_tracked(release, tmp_path):
    path = release / "detections.jsonl"
    for (_, found), record in zip(read_detections(path), records(path), strict=True):
        read = zip(found.class_names, found.scores, found.confidences, map(rle.to_coco, found.crops), strict=True)
        assert list(read) == [(o["class"], o["score"], o["confidence"], o["mask"]) for o in record["objects"]]
    assert command("run", "--detections", path, "-o", tmp_path).status == 0
    assert [len(result) >= 6 for result in mots.read_tracks(tmp_path / "detections.jsonl")] == [True] * 3


def test_the_printed_config_keeps_every_setting(release):
    path = release / "config.yaml"
    assert yaml.safe_load(command("config", "--config", path).out) == yaml.safe_load(path.read_text())
