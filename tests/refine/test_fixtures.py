"""Which still tracks are taken for parts of the scenery."""

from dataclasses import replace

import pytest

from mots.refine.run import refined
from refine.films import EMBEDDER, only, results_of, settings, walk
from scenes import box

COUNT = 100
WALKERS = {1: walk(20, 20, 4, range(COUNT)), 2: walk(500, 90, -4, range(COUNT))}
STILL = walk(300, 160, 0, range(COUNT))
SPELLS = range(15), range(25, 40), range(50, 65), range(75, 100)
FITFUL = only(STILL, *SPELLS)


def is_kept(path, *changes, score=0.5, others=WALKERS, name="person"):
    def scored(result):
        return replace(result, objects=[replace(o, score=score) if o.track_id == 9 else o for o in result.objects])

    given = map(scored, results_of({**others, 9: path}, COUNT, {9: name}))
    ids = {i for _, result in refined(given, None, settings(*changes), EMBEDDER) for i in result.track_ids}
    assert ids - {9} == others.keys()
    return 9 in ids


def test_a_still_weak_track_that_is_often_lost_in_plain_view_is_dropped_unless_asked():
    assert not is_kept(FITFUL)
    assert is_kept(FITFUL, "filling.drop_fixtures=false")


@pytest.mark.parametrize(
    "path",
    [STILL, only(STILL, range(30), range(70, COUNT)), only(walk(200, 160, 2, range(COUNT)), *SPELLS)],
    ids=["always seen", "lost once", "moving"],
)
def test_a_low_score_is_not_enough(path):
    assert is_kept(path)


def test_a_track_that_scores_like_the_others_is_kept():
    assert is_kept(FITFUL, score=0.9)


def test_losses_behind_other_objects_do_not_count():
    passer = {t: box(200 if t in FITFUL else 295, 155, 40, 70) for t in range(COUNT)}
    assert is_kept(FITFUL, others={**WALKERS, 3: passer})


def test_standing_is_no_sign_where_it_is_usual_for_the_class():
    parked = {i: walk(60 * i, 160, 0, range(COUNT)) for i in (3, 4)}
    assert is_kept(FITFUL, others=WALKERS | parked)
    assert is_kept(FITFUL, name="car")
