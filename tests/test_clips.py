"""Clip detectors: joining their sequences, and running them as a user does."""

import json
import weakref

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import mots
from mots import rle
from mots.cli import app
from mots.clips import InstanceSequences, track_clips
from mots.evaluation import evaluate
from mots.masks import iou
from mots.timing import Stopwatch
from scenes import ROOT, box, painted, signature

SIZE = (60, 200)
GUIDE = f"{ROOT / 'examples' / 'clip_detector.py'}:VisTRDetector"


def block(left, top=0, width=10, height=10):
    return box(left, top, width, height, SIZE)


def frames(count, size=SIZE, first=0):
    """Each carries its number in its pixels, for `Oracle` to read."""
    return (mots.Frame(t, t / 10, np.full((*size, 3), t % 256, np.uint8)) for t in range(first, first + count))


class Oracle:
    """Returns known tracks, each a class and its masks by frame, cut to the clip and in a new order every time."""

    def __init__(self, tracks, clip_frames, overlap_frames=None, seed=0):
        self.tracks, self.clip_frames, self.overlap_frames = tracks, clip_frames, overlap_frames
        self.random, self.clips = np.random.default_rng(seed), []

    def __call__(self, images):
        self.clips.append(times := [int(image[0, 0, 0]) for image in images])
        tracks = [self.tracks[i] for i in self.random.permutation(len(self.tracks))]
        masks = [[by_frame.get(t) for t in times] for _, by_frame in tracks]
        return InstanceSequences(masks, class_names=[name for name, _ in tracks])


class Script:
    """Returns, for each clip in turn, objects that stand still: (mask, score, class)."""

    clip_frames = 4

    def __init__(self, *clips):
        self.clips = iter(clips)

    def __call__(self, images):
        objects = next(self.clips)
        return InstanceSequences([[o[0]] * len(images) for o in objects], *([o[i] for o in objects] for i in (1, 2)))


def track(detector, stream, **settings):
    return [result for _, result in mots.Pipeline([detector], **settings).results(stream, 10)]


def random_tracks(seed, length, longest_gap):
    """Objects that come, go, and hide for a while, each in a lane of its own."""
    random, tracks = np.random.default_rng(seed), []
    for lane in range(6):
        first, last = sorted(random.integers(0, length, 2))
        hidden = range(start := random.integers(first, last + 1), start + random.integers(0, longest_gap + 1))
        left, speed = random.uniform(80, 110), random.uniform(-2, 2)
        masks = {t: block(left + speed * t, 10 * lane) for t in range(first, last + 1) if t not in hidden}
        tracks.append((["person", "dog", "car"][lane % 3], masks))
    return tracks


def as_set(tracks):
    return {(name, tuple((t, rle.encode(mask)) for t, mask in masks.items())) for name, masks in tracks if masks}


def tracks_in(results):
    by_id = {}
    for result in results:
        for tracked in result.objects:
            by_id.setdefault(tracked.track_id, (tracked.class_name, {}))[1][result.frame_index] = tracked.mask
    assert sorted(by_id) == list(range(1, len(by_id) + 1))
    return by_id.values()


@given(st.integers(0, 999), st.integers(1, 30), st.integers(2, 12), st.data())
def test_true_tracks_cut_into_shuffled_clips_are_joined_back_exactly(seed, length, clip_frames, data):
    overlap_frames = data.draw(st.integers(1, clip_frames - 1))
    tracks = random_tracks(seed, length, longest_gap=overlap_frames - 1)
    results, reshuffled = (track(Oracle(tracks, clip_frames, overlap_frames, s), frames(length)) for s in (0, 1))
    assert [result.frame_index for result in results] == list(range(length))
    assert as_set(tracks_in(results)) == as_set(tracks)
    assert signature(results) == signature(reshuffled)


def test_joined_tracks_are_written_and_scored_as_youtube_vis(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tracks, length, categories = random_tracks(3, 23, longest_gap=2), 23, {"person": 1, "car": 6, "dog": 8}
    (tmp_path / "zoo").mkdir()
    for frame in frames(length):
        Image.fromarray(frame.image).save(f"zoo/{frame.index:05d}.png")
    annotations = [
        {
            "video_id": 1,
            "category_id": categories[name],
            "segmentations": [rle.to_coco(masks[t]) if t in masks else None for t in range(length)],
        }
        for name, masks in tracks
        if masks
    ]
    truth = {
        "videos": [{"id": 1, "height": 60, "width": 200, "file_names": [f"zoo/{t:05d}.png" for t in range(length)]}],
        "categories": [{"id": 1, "name": "person"}, {"id": 6, "name": "sedan"}, {"id": 8, "name": "dog"}],
        "annotations": annotations,
    }
    (tmp_path / "truth.json").write_text(json.dumps(truth))
    monkeypatch.setattr(mots, "oracle", Oracle(tracks, 6, 3), raising=False)
    app(["run", "zoo", "--detector", "mots:oracle", "--format", "youtube-vis"], standalone_mode=False)
    written = json.loads((tmp_path / "results/zoo.json").read_text())
    assert len(written) == len(annotations) >= 5
    assert all(entry | {"score": 1.0} in written for entry in annotations)
    scores = evaluate("truth.json", "results/zoo.json").to_dict()
    assert {name: metrics["AP"] for name, metrics in scores.items()} == dict.fromkeys(
        ("person", "sedan", "dog", "all"), 100
    )


@pytest.mark.parametrize(
    ("length", "clips"),
    [(0, []), (1, [[0]]), (4, [[0, 1, 2, 3]]), (5, [[0, 1, 2, 3], [2, 3, 4]]), (6, [[0, 1, 2, 3], [2, 3, 4, 5]])],
)
def test_no_clip_is_run_without_a_new_frame(length, clips):
    oracle = Oracle([], 4)
    assert len(track(oracle, frames(length))) == length and oracle.clips == clips


def test_the_delay_and_the_frames_in_memory_stay_within_a_clip_or_two():
    images = []

    def watched():
        for frame in frames(100):
            images.append(weakref.ref(frame.image))
            yield frame

    for frame, _ in mots.Pipeline([Oracle([], 8, 2)]).results(watched(), 10):
        assert len(images) - frame.index <= 8
        assert sum(image() is not None for image in images) <= 16


def test_frames_before_damage_keep_their_results():
    def damaged():
        yield from frames(7)
        raise mots.MotsError("damaged")

    results = []
    with pytest.raises(mots.MotsError, match="damaged"):
        for _, result in mots.Pipeline([Oracle([("dog", dict.fromkeys(range(9), block(0)))], 4)]).results(
            damaged(), 10
        ):
            results.append(result.track_ids.tolist())
    assert results == [[1]] * 7


def test_a_change_of_size_starts_a_new_clip():
    oracle = Oracle([], 4)
    results = track(oracle, [*frames(4), *frames(3, (20, 30), first=4)])
    assert oracle.clips == [[0, 1, 2, 3], [4, 5, 6]]
    assert [result.image_size for result in results] == [SIZE] * 4 + [(20, 30)] * 3


def test_duplicates_and_fragments_go_and_what_is_left_is_disjoint():
    whole, twin, fragment = block(0, 0, 20, 20), block(1, 0, 20, 20), block(2, 2, 5, 5)
    objects = [(fragment, 0.92, "person"), (whole, 0.9, "person"), (twin, 0.8, "dog"), (block(16), 0.7, "person")]
    hidden, empty = (block(2, 12, 4, 4), 0.6, "tie"), (mots.Mask.empty(SIZE), 0.99, "cat")
    (result,) = track(Script([*objects, hidden, empty]), frames(1))
    assert [(o.score, o.mask.box_xyxy) for o in result.objects] == [(0.9, (0, 0, 20, 20)), (0.7, (20, 0, 26, 10))]


def test_a_doubtful_sequence_continues_a_track_but_starts_none():
    clips = [(block(0), 0.9, "dog")], [(block(0), 0.3, "dog"), (block(50), 0.3, "dog")]
    assert [result.track_ids.tolist() for result in track(Script(*clips), frames(6))] == [[1]] * 6
    script = Script(*clips)
    script.confident_score = 0.2
    assert track(script, frames(6))[-1].track_ids.tolist() == [1, 2]
    config = mots.Config.model_validate({"detectors": [{"confident_score": 0.95}]})
    assert not any(len(result) for _, result in track_clips(Script(*clips), frames(6), config, Stopwatch()))


@pytest.mark.parametrize(("left", "name", "expected"), [(4, "cat", 1), (4, "car", 2), (0, "car", 1), (7, "dog", 2)])
def test_matching_asks_for_overlap_and_for_classes_that_agree(left, name, expected):
    last = track(Script([(block(0), 0.9, "dog")], [(block(left), 0.8, name)]), frames(6))[-1]
    assert last.track_ids.tolist() == [expected] and last.class_names == ["dog" if expected == 1 else name]


def test_only_the_chosen_classes_are_tracked():
    objects = [(block(0), 0.9, "dog"), (block(0), 0.8, "Pedestrian")]
    assert track(Script(objects), frames(1), classes=["person"])[0].class_names == ["person"]


def test_masks_are_taken_in_every_form():
    dense = np.zeros((1, 2, *SIZE), bool)
    dense[0, 0, :10, :10] = True
    for masks in (dense, torch.tensor(dense).float(), [[rle.to_coco(block(0)), None]], iter([list(dense[0])])):
        (tube,) = InstanceSequences(masks).tubes
        assert tube.masks[0].box_xyxy == (0, 0, 10, 10) and tube.masks[1] is None
    assert len(InstanceSequences()) == len(InstanceSequences(torch.zeros(0), [], [])) == 0


@pytest.mark.parametrize(
    ("attributes", "returned", "message"),
    [
        ({}, lambda: [mots.Detections()], "one mots.InstanceSequences"),
        ({}, lambda: InstanceSequences(np.ones((2, 4, *SIZE))), "3 masks for each object.*returned 4"),
        ({}, lambda: InstanceSequences(np.zeros((2, 3, 8, 8))), r"image's shape.*\(8, 8\)"),
        ({}, lambda: InstanceSequences(np.ones((3, *SIZE))), "N x T x H x W"),
        ({}, lambda: InstanceSequences(np.ones((3, 2, *SIZE)), [1, 1]), "3 mask sequences but 2 scores"),
        ({}, lambda: InstanceSequences(np.full((1, 3, *SIZE), -2.0)), "For logits"),
        ({}, lambda: 1 / 0, "raised ZeroDivisionError"),
        ({"clip_frames": 1}, None, "clip_frames as a whole number from 2"),
        ({"clip_frames": None}, None, "clip_frames as a whole number from 2"),
        ({"overlap_frames": 4}, None, "overlap_frames as a whole number from 1 to 3"),
        ({"confident_score": 50}, None, "confident_score between 0 and 1"),
    ],
)
def test_a_faulty_detector_is_named(attributes, returned, message):
    def mine(images):
        return returned()

    vars(mine).update({"clip_frames": 4} | attributes)
    with pytest.raises(mots.MotsError, match=f"^The detector 'mine'.*{message}"):
        track(mine, frames(3))


def test_the_guide_tracks_a_video_whose_last_clip_is_short(tmp_path):
    walkers = [{0: box(20 + 8 * t, 20), 1: box(400 - 8 * t, 120)} for t in range(14)]
    for t, masks in enumerate(walkers):
        Image.fromarray(painted(masks)).save(tmp_path / f"{t}.png")
    results = list(mots.Pipeline([GUIDE], device="cpu").track(tmp_path))
    assert [result.track_ids.tolist() for result in results] == [[1, 2]] * 14
    for result, masks in zip(results, walkers, strict=True):
        assert iou(result.crops, list(masks.values())).max(axis=0).min() > 0.8


def test_the_detectors_command_checks_a_clip_detector(tmp_path, capsys):
    app(["detectors", GUIDE, "--device", "cpu"], standalone_mode=False)
    assert "works. In a clip of 8 621x375 frames" in capsys.readouterr().out
    (tmp_path / "rigid.py").write_text(
        "from mots.clips import InstanceSequences\n"
        "def detect(images):\n    return InstanceSequences([[None] * 4])\n"
        "detect.clip_frames = 4\n"
    )
    with pytest.raises(mots.MotsError, match="last clip may be short"):
        app(["detectors", f"{tmp_path / 'rigid.py'}:detect"], standalone_mode=False)
