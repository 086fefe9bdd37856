"""What the default associator gains from pixels, with the real appearance model."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import mots
from mots.appearance.adaptation import Head, Separation, compare_parts
from mots.appearance.embedder import AppearanceSettings, Embedder, Parts, unit
from mots.runtime import Runtime
from mots_associators.camera import CameraMotion
from scenes import SIZE, box, found, id_at, painted, signature, texture


@pytest.fixture(scope="module")
def embedder():
    return Embedder(AppearanceSettings(), Runtime())


def track(embedder, scenes, fps=30, undetected=(), **associator):
    tracker = mots.Tracker(fps, embedder=embedder, associator=associator)
    return [
        tracker.update(found(*([] if t in undetected else scene.values())), painted(scene))
        for t, scene in enumerate(scenes)
    ]


def swapped_while_hidden():
    here, there = box(280, 80, 40, 100), box(330, 80, 40, 100)
    return [{0: here, 1: there}] * 15 + [{}] * 30 + [{0: there, 1: here}] * 5, here, there


@pytest.mark.parametrize(("cues", "keeps_ids"), [({}, True), ({"reid": 0, "siamese": 0}, False)])
def test_objects_that_swap_places_while_hidden_are_told_by_their_looks(embedder, cues, keeps_ids):
    scenes, here, there = swapped_while_hidden()
    results = track(embedder, scenes, cues=cues)
    assert (id_at(results[-1], there) == id_at(results[0], here)) == keeps_ids


@pytest.mark.parametrize("weight", [0, 3])
def test_siamese_similarity_decides_a_pair_that_motion_cannot(embedder, weight):
    above, below, left, right = box(300, 10), box(300, 74), box(280, 42), box(320, 42)
    for first, second in ((left, right), (right, left)):
        scenes = [{0: above, 1: below}, {0: first, 1: second}]
        results = track(embedder, scenes, fps=5, cues={"reid": 0, "siamese": weight})
        followed = id_at(results[1], first) == id_at(results[0], above)
        if not followed:
            break
    assert followed == (weight > 0)


@pytest.mark.parametrize("hidden", [15, 60])
def test_a_hidden_object_leaves_no_ghost_and_gets_its_id_back(embedder, hidden):
    scenes = [{} if 20 <= t < 20 + hidden else {0: box(30 + 4 * t, 80, 40, 100)} for t in range(hidden + 25)]
    results = track(embedder, scenes)
    assert [result.track_ids.tolist() for result in results] == [[1] if scene else [] for scene in scenes]


def test_a_missed_detection_is_found_by_search_and_marked(embedder):
    # It turns round during the gap, so the motion model alone would put it in the wrong place.
    path = [box(200 + 3 * min(t, 22 - t), 80, 40, 100) for t in range(17)]
    results = track(embedder, [{0: mask} for mask in path], undetected=(12, 13))
    assert [result.propagated.tolist() for result in results] == [[t in (12, 13)] for t in range(17)]
    assert all(abs(result.crops[0].left - mask.left) <= 2 for result, mask in zip(results, path, strict=True))


def test_black_frames_carry_no_masks(embedder):
    tracker, black = mots.Tracker(embedder=embedder), np.zeros((*SIZE, 3), np.uint8)
    counts = [len(tracker.update(found(box(99, 50)) if t < 6 else found(), black)) for t in range(9)]
    assert counts == [1] * 6 + [0] * 3


def test_only_doubt_and_refreshing_cost_embeddings(embedder, monkeypatch):
    counts, views = [], embedder.views
    monkeypatch.setattr(embedder, "views", lambda image, masks: counts.append(len(masks)) or views(image, masks))
    track(embedder, [{0: box(50 + t, 80), 1: box(500 - t, 80)} for t in range(60)])
    assert 0 < sum(counts) < 120 / 4


@pytest.mark.parametrize("augment", [False, True])
def test_runs_are_deterministic(embedder, augment):
    scenes = [{0: box(200 + 4 * t, 80), 1: box(400 - 4 * t, 90)} for t in range(50)]
    first, second = (track(embedder, scenes, fps=10, appearance={"augment": augment}) for _ in range(2))
    assert signature(first) == signature(second)
    assert id_at(first[-1], scenes[-1][0]) == id_at(first[0], scenes[0][0])


def test_a_wrong_guess_at_a_returning_object_is_put_right(embedder):
    here, beside = box(280, 80, 40, 100), box(330, 80, 40, 100)
    # The newcomer steps into the first object's place just before that object itself comes back, next to it.
    scenes = [{0: here}] * 40 + [{}] * 10 + [{1: here}] * 2 + [{1: here, 0: beside}] * 8
    results = track(embedder, scenes, identity={"return_evidence": -8})
    assert id_at(results[50], here) == 1
    assert (id_at(results[-1], beside), id_at(results[-1], here)) == (1, 2)


@pytest.mark.parametrize("camera", [True, False])
def test_a_jerk_of_the_camera_does_not_pass_ids_to_the_neighbours(embedder, camera):
    world = texture(1, (SIZE[0], SIZE[1] + 40), grain_px=16)
    tracker = mots.Tracker(embedder=embedder, associator={"name": "motion", "motion": {"camera": camera}})
    for shift in [0] * 10 + [30]:
        masks = [box(200 + 30 * i - shift, 80) for i in range(4)]
        result = tracker.update(found(*masks), world[:, shift : shift + SIZE[1]])
    assert ([id_at(result, mask) for mask in masks] == [1, 2, 3, 4]) == camera


def test_camera_motion_survives_black_frames_and_a_change_of_shape():
    world, camera, no_boxes = texture(2, (400, 700), grain_px=16), CameraMotion(), np.zeros((0, 4))
    first, second = world[:360, :640], world[6:366, 10:650]
    frames = [first, np.zeros_like(first), first, second, world[:300, :300], np.zeros((1, 1, 3), np.uint8)]
    transforms = [camera.update(frame, no_boxes) for frame in frames]
    assert [transform is not None for transform in transforms] == [False, False, False, True, False, False]
    assert transforms[3] @ (320, 180, 1) == pytest.approx((310, 174), abs=0.5)


def test_a_hidden_part_is_not_compared(embedder):
    whole = box(100, 40, 48, 128)
    belted = whole.without([box(100, 72, 48, 32)])
    covered = painted({0: whole, 1: box(100, 72, 48, 32)})
    (clear,), (occluded,) = embedder.views(painted({0: whole}), [whole]), embedder.views(covered, [belted])
    assert occluded.parts.visibility.tolist() == [1, 0, 1, 1]
    similarity, shared = compare_parts(Parts.stack([clear.parts]), Parts.stack([occluded.parts]))
    assert similarity.item() > 0.85
    assert shared.item() == 0.75


def test_the_head_learns_to_ignore_what_varies_along_a_track():
    random, head = np.random.default_rng(0), Head(shrinkage=0.3)

    def view(identity, light):
        return Parts(np.array([[identity, 1 - identity, light, *random.normal(0, 0.01, 13)]], np.float32), np.ones(1))

    def prefers_the_right_object():
        similarity, _ = compare_parts(head(Parts.stack([view(1, 1.2)])), head(Parts.stack([view(1, -1), view(0, 1.2)])))
        return similarity[0, 0] > similarity[0, 1]

    assert not prefers_the_right_object()
    for identity in [0, 1] * 30:
        head.observe_same(view(identity, random.normal()), view(identity, random.normal()))
    head.refit()
    assert prefers_the_right_object()


def test_levels_follow_the_videos_own_pairs():
    separation = Separation(same=0.8, different=0.2)
    separation.observe(np.full(1024, 0.95), np.full(1024, 0.55))
    assert separation.scaled(np.array([0.55, 0.95])) == pytest.approx([0, 1])


@given(arrays(np.float32, (3, 4, 5), elements=st.floats(0.125, 1, width=32)))
def test_parts_are_most_like_themselves(features):
    parts = Parts(unit(features), np.ones((3, 4)))
    similarity, _ = compare_parts(parts, parts)
    assert similarity.diagonal() == pytest.approx(1, abs=1e-5)
    assert similarity == pytest.approx(similarity.T, abs=1e-5)
    assert similarity.max() <= 1 + 1e-5


@pytest.mark.parametrize("model", ["facebook/dinov2-small", "microsoft/resnet-50"])
def test_another_hub_model_can_be_named(model):
    runtime = Runtime("cpu")
    runtime.backend = pytest.importorskip("mots.runtime.torch_backend").TorchBackend("cpu", "fp32")
    scenes, here, there = swapped_while_hidden()
    results = track(Embedder(AppearanceSettings(model=model), runtime), scenes[12:])
    assert id_at(results[-1], there) == id_at(results[0], here)
