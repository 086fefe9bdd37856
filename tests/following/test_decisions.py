"""What is believed, remembered and recovered, given a follower whose sightings are scripted."""

import numpy as np
import pytest

import mots
from mots.following import Prompt, Sighting
from mots.following.recognition import Gallery
from mots.following.tracker import PromptTracker
from scenes import SIZE, box, painted

FPS = 10
HERE, THERE, BEYOND = (box(left, 60, 60, 120) for left in (40, 280, 520))
RED, BLUE, GREEN = 0, 1, 2


def seen(mask, quality=0.9, logit=5.0):
    return Sighting(mask, np.full(mask.bitmap.shape, logit), 0.99, quality)


GONE = Sighting(mots.Mask.empty(SIZE), np.zeros((0, 0)), 0.01, 0.0)


class Puppet:
    def __init__(self, embedder):
        self.tracker = PromptTracker(self, embedder, FPS)
        self.remembered, self.searches = [], 0

    def step(self, scene, guesses=None, lookalikes=(), prompts=None):
        """The masks by id, in a frame where the follower answers with these guesses and lookalikes."""
        self.guesses, self.others = guesses or {}, list(lookalikes)
        given = [Prompt(mask=mask, track_id=i) for i, mask in (prompts or {}).items()]
        return {o.track_id: o.mask.box_xyxy for o in self.tracker.step(painted(scene), given)}

    def see(self, image): ...

    def start(self, track_id, mask): ...

    def find(self, track_id):
        return self.guesses.get(track_id, GONE)

    def lookalikes(self, track_id):
        self.searches += 1
        return self.others

    def remember(self, track_id, sighting, confident):
        self.remembered.append((track_id, confident))


@pytest.fixture(scope="module")
def embedder():
    return mots.Pipeline().embedder


@pytest.fixture
def puppet(embedder):
    """It has been shown the red object."""
    puppet = Puppet(embedder)
    assert puppet.step({RED: HERE}, prompts={1: HERE}) == {1: HERE.box_xyxy}
    return puppet


def test_a_lost_object_is_picked_out_from_among_its_lookalikes(puppet):
    assert puppet.step({BLUE: THERE}, lookalikes=[seen(THERE)]) == {}
    assert puppet.step({BLUE: THERE, RED: BEYOND}, lookalikes=[seen(THERE), seen(BEYOND)]) == {1: BEYOND.box_xyxy}


@pytest.mark.parametrize(("look", "expected"), [(RED, {1: BEYOND.box_xyxy}), (GREEN, {})])
def test_a_jump_is_believed_only_if_the_object_looks_the_same(puppet, look, expected):
    assert puppet.step({look: BEYOND}, {1: seen(BEYOND)}) == expected


def test_a_twin_that_was_seen_beside_the_object_does_not_inherit_its_id(embedder):
    twin = RED + 4
    puppet = Puppet(embedder)
    puppet.step({RED: HERE, twin: THERE}, lookalikes=[seen(HERE), seen(THERE)], prompts={1: HERE})
    assert puppet.step({twin: THERE}, {1: seen(THERE)}, [seen(THERE)]) == {}
    assert puppet.step({twin: THERE, RED: BEYOND}, {1: seen(THERE)}, [seen(BEYOND)]) == {1: BEYOND.box_xyxy}


def test_a_mask_that_drifts_onto_something_else_moves_back_to_the_object(puppet):
    assert puppet.step({GREEN: HERE, RED: THERE}, {1: seen(HERE)}, [seen(HERE), seen(THERE)]) == {1: THERE.box_xyxy}


def test_a_mask_that_drifts_onto_a_known_rival_is_dropped(embedder):
    puppet = Puppet(embedder)
    puppet.step({RED: HERE, BLUE: THERE}, lookalikes=[seen(THERE)], prompts={1: HERE})
    assert puppet.step({BLUE: HERE}, {1: seen(HERE)}) == {}


def test_a_lost_object_cannot_take_another_ones_mask(puppet):
    puppet.step({RED: THERE}, prompts={2: THERE})
    assert puppet.step({RED: THERE}, {1: seen(THERE, logit=9), 2: seen(THERE)}) == {2: THERE.box_xyxy}


@pytest.mark.parametrize(("quality", "is_learnt"), [(0.9, True), (0.3, False)])
def test_a_new_look_is_learnt_only_once_it_has_lasted_and_from_confident_frames(puppet, quality, is_learnt):
    for _ in range(7):
        assert puppet.step({GREEN: HERE}, {1: seen(HERE, quality)}) == {1: HERE.box_xyxy}
    assert puppet.remembered == [(1, False)] * 5 + [(1, is_learnt)] * 2
    assert bool(puppet.step({GREEN: BEYOND}, lookalikes=[seen(BEYOND)])) == is_learnt


def test_the_altered_copies_of_a_prompt_let_it_be_recognised_in_other_light(embedder):
    image = painted({RED: HERE})
    darker = (0.5 * painted({RED: THERE})).astype(np.uint8)
    gallery = Gallery(embedder, image, HERE)
    assert [gallery.likeness(darker, mask).is_convincing for mask in (HERE, THERE)] == [False, True]
    del gallery._seeds[1:]
    assert not gallery.likeness(darker, THERE).is_convincing


def test_searches_thin_out_while_an_object_stays_away(puppet):
    for _ in range(50):
        assert puppet.step({}) == {}
    assert 10 <= puppet.searches <= 16


def test_shared_pixels_go_to_the_higher_logit_and_the_loser_is_in_doubt(puppet):
    beside = box(100, 60, 60, 120)
    puppet.step({RED: HERE, BLUE: beside}, {1: seen(HERE)}, prompts={2: beside})
    masks = puppet.step({RED: HERE, BLUE: beside}, {1: seen(HERE, logit=2), 2: seen(box(70, 60, 90, 120), logit=8)})
    assert masks == {1: (40, 60, 70, 180), 2: (70, 60, 160, 180)}
    assert puppet.remembered[-2:] == [(1, False), (2, True)]


def test_a_later_prompt_with_the_same_id_corrects_the_object(puppet):
    assert puppet.step({BLUE: THERE}, {1: seen(HERE)}, prompts={1: THERE}) == {1: THERE.box_xyxy}
    assert puppet.step({RED: HERE}, lookalikes=[seen(HERE)]) == {}


def test_two_prompts_for_the_same_pixels_are_refused(puppet):
    with pytest.raises(mots.MotsError, match="object 3 on frame 0 marks nothing of its own"):
        puppet.step({}, prompts={2: THERE, 3: THERE})
