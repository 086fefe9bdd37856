"""Who is who: training, splitting and merging."""

import numpy as np
import pytest

from mots.appearance.embedder import Parts, unit
from mots.refine.head import Head, Lesson, scatter
from mots.refine.histograms import Histograms
from mots.refine.linking import link
from mots.refine.store import Store
from mots.refine.survey import survey
from refine.films import EMBEDDER, FPS, Film, ids_on, only, refine, results_of, settings, walk
from scenes import box, signature

RED, BLUE, GREEN = walk(60, 20), walk(60, 90), walk(400, 160, -3)
EARLY, LATE = range(15), range(25, 40)


def test_a_faultless_result_is_left_exactly_as_it_was():
    tracks = {3: RED, 8: BLUE, 20: GREEN}
    assert signature(refine(Film({0: RED, 1: BLUE, 2: GREEN}), tracks)) == signature(results_of(tracks))


@pytest.mark.parametrize(
    "changes", [[], ["training.within_frames=false"], ["training.between_tracklets=false"], ["linking.threshold=0.5"]]
)
def test_swapped_ids_are_put_right(changes):
    first, second = range(20), range(20, 40)
    tracks = {1: only(RED, first) | only(BLUE, second), 2: only(BLUE, first) | only(RED, second), 3: GREEN}
    results = refine(Film({0: RED, 1: BLUE, 2: GREEN}), tracks, *changes)
    assert sorted(ids_on(results, RED)) + sorted(ids_on(results, BLUE)) in ([1, 2], [2, 1])


@pytest.mark.parametrize(("returning_look", "id_count"), [(0, 1), (1, 2)])
def test_appearance_decides_whether_a_track_resumes(returning_look, id_count):
    before, after = only(RED, EARLY), only(RED, LATE)
    film = Film({2: GREEN} | ({0: before | after} if returning_look == 0 else {0: before, 1: after}))
    assert len(ids_on(refine(film, {1: before, 2: after, 3: GREEN}), before | after)) == id_count


def test_a_fixed_threshold_overrides_the_automatic_one():
    before, after = only(RED, EARLY), only(RED, LATE)
    results = refine(Film({0: before, 1: after, 2: GREEN}), {1: before, 2: after, 3: GREEN}, "linking.threshold=2")
    assert ids_on(results, before | after) == {1}


@pytest.mark.parametrize(
    ("other", "names"),
    [
        (only(BLUE, range(14, 40)), {}),
        (only(walk(450, 20), range(16, 40)), {}),
        (only(RED, LATE), {2: "car"}),
    ],
    ids=["overlapping in time", "out of reach", "another class"],
)
def test_some_tracklets_are_never_joined_however_alike(other, names):
    first = only(RED, EARLY)
    film = Film({0: first, 4: other, 2: GREEN})
    results = refine(film, {1: first, 2: other, 3: GREEN}, "linking.threshold=2", names=names)
    assert (ids_on(results, first), ids_on(results, other)) == ({1}, {2})


@pytest.mark.parametrize(("rejoins", "id_count"), [("false", 2), ("true", 1)])
def test_an_object_that_left_the_frame_is_new_unless_asked(rejoins, id_count):
    out, back = walk(560, 20, 5, range(13)), {t: box(620 - 5 * (t - 27), 20) for t in range(27, 40)}
    film = Film({0: out | back, 2: GREEN})
    results = refine(film, {1: out, 2: back, 3: GREEN}, f"linking.rejoin_after_leaving={rejoins}")
    assert len(ids_on(results, out | back)) == id_count


def test_without_images_motion_joins_what_keeps_its_course():
    tracks = {1: only(RED, range(18)), 2: only(RED, range(21, 40)), 3: only(GREEN, range(19, 40))}
    results = refine(None, tracks)
    assert (ids_on(results, RED), ids_on(results, tracks[3])) == ({2}, {3})


def test_a_stub_does_not_keep_the_halves_of_a_track_apart():
    before, after = only(RED, range(20)), walk(90, 20, frames=range(21, 40))
    # The stub follows on more exactly than the second half does, and overlaps that in time.
    results = refine(None, {1: before, 2: only(RED, range(20, 22)), 3: after})
    assert len(ids_on(results, before | after)) == 1


def test_a_stumble_at_the_end_of_a_track_does_not_set_its_course_across_a_long_gap():
    before = walk(100, 20, 6, range(25)) | walk(325, 20, -3, range(25, 31))
    onwards, back = walk(70, 20, 6, range(55, 80)), walk(325, 20, -3, range(55, 80))
    film = Film({0: before | onwards, 4: back, 2: walk(500, 160, -3, range(80))}, 80)
    results = refine(film, {1: before, 2: onwards, 3: back, 4: film.paths[2]}, "linking.threshold=1.2")
    assert ids_on(results, before | onwards) == {1}


def test_the_views_near_a_joint_count_more_than_those_long_before():
    """The object steps into another light shortly before it is lost."""
    path = walk(20, 20, 3, range(120))
    shaded, lit, resumed = only(path, range(70)), only(path, range(70, 90)), only(path, range(100, 120))
    film = Film({0: shaded, 1: lit | resumed, 2: walk(500, 160, -3, range(120))}, 120)
    tracks = {1: shaded | lit, 2: resumed, 3: film.paths[2]}
    assert ids_on(refine(film, tracks, "linking.split=false", "linking.threshold=0.6"), resumed) == {1}


def test_without_splitting_a_stub_stays_with_its_track():
    tracks = {1: only(RED, range(15)) | {30: BLUE[30]}, 2: only(RED, range(17, 40)), 3: GREEN}
    results = refine(Film({0: RED, 1: only(BLUE, [30]), 2: GREEN}), tracks, "linking.split=false")
    assert ids_on(results, tracks[1]) == {1}


def test_each_stage_of_training_has_its_histograms_and_the_threshold_parts_them():
    store = Store(results_of({1: RED, 2: BLUE, 3: GREEN}))
    seen = survey(store, Film({0: RED, 1: BLUE, 2: GREEN}), FPS, settings(), EMBEDDER)
    _, panels = link(store, seen, settings())
    assert list(panels) == ["Before training", "Trained within frames", "Trained between tracklets"]
    last = panels["Trained between tracklets"]
    assert last.within_frames.max() < last.threshold < last.within_tracklets.min()


@pytest.mark.parametrize(("same", "different", "expected"), [(0.9, 0.1, 0.5), (0.9, 0.6, 0.75)])
def test_the_threshold_follows_the_video(same, different, expected):
    noise = np.random.default_rng(0).normal(0, 0.08, (2, 600))
    assert Histograms(same + noise[0], different + noise[1]).threshold == pytest.approx(expected, abs=0.03)


def test_training_learns_to_ignore_what_changes_within_one_object():
    random = np.random.default_rng(0)
    identities = random.normal(size=(2, 400, 1, 16))
    noise_scales = np.where(np.arange(16) < 4, 6, 0.3)  # as if the light flickered

    def views(which):
        features = identities[which] + noise_scales * random.normal(size=(400, 1, 16))
        return Parts(features.astype(np.float32), np.ones((400, 1), np.float32))

    def share_told_apart(head):
        anchor, same, other = (unit(head(views(which))) for which in (0, 0, 1))
        return np.mean((anchor * same).sum(axis=1) > (anchor * other).sum(axis=1))

    lesson = Lesson(scatter(views(0), views(0), np.ones(400)), scatter(views(0), views(1), np.ones(400)), 400)
    untrained = Head(np.zeros((1, 16)))
    assert share_told_apart(untrained) < 0.65 < 0.9 < share_told_apart(untrained.taught(lesson, 0.5))


def test_lessons_are_mixed_one_to_one_whatever_their_size():
    mixed = Lesson.mixed([Lesson(np.zeros(1), np.ones(1), 10), Lesson(np.ones(1), 3 * np.ones(1), 1000)])
    assert (mixed.same, mixed.different) == (0.5, 2)
