"""Decides, frame by frame, which of a follower's sightings to believe, and looks for the objects that it has lost.

Propagation from the last mask (MaskTrack, Perazzi et al. 2017) fails for good once an object is hidden or jumps.
Re-identification brings it back (VS-ReID, Li et al. 2017).
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mots.appearance.embedder import Embedder
from mots.errors import MotsError
from mots.following.follower import Follower, Sighting
from mots.following.prompts import Prompt
from mots.following.recognition import Gallery
from mots.masks import Mask, iom, make_disjoint, overlapping_pairs
from mots.structures import TrackedObject

_CONFIDENT_PRESENCE = 0.9
_CONFIDENT_QUALITY = 0.6
_CONFIDENT_UNCONTESTED_SHARE = 0.8
_SAME_THING_IOM = 0.5
_VIEW_INTERVAL_SECONDS = 0.25
_RIVAL_INTERVAL_SECONDS = 2.0
_BRIEF_LOSS_SECONDS = 0.5
_MAX_SEARCH_INTERVAL_SECONDS = 0.5


@dataclass(eq=False)
class _Target:
    class_name: str
    gallery: Gallery
    mask: Mask
    """Where it was last seen."""
    lost_frames: int = 0
    next_search_frame: int = 0
    next_view_frame: int = 0
    next_rivals_frame: int = 0


class PromptTracker:
    """The objects of one video. What it keeps of each is bounded, however long the video."""

    def __init__(self, follower: Follower, embedder: Embedder, fps: float) -> None:
        self._follower, self._embedder, self._fps = follower, embedder, fps
        self._targets: dict[int, _Target] = {}
        self._frame = -1

    def step(self, image: np.ndarray, prompts: Sequence[Prompt]) -> list[TrackedObject]:
        """The objects in the next frame, on which `prompts` were given."""
        self._frame += 1
        if not prompts and not self._targets:
            return []
        self._follower.see(image)
        given = self._start(image, prompts)
        found = self._find(image, given)
        masks = given | {i: mask.without(list(given.values())) for i, mask in _shared_out(found).items()}
        objects = []
        for track_id, target in sorted(self._targets.items()):
            if track_id not in masks or not masks[track_id].area:
                target.lost_frames += 1
                continue
            target.mask, target.lost_frames, score = masks[track_id], 0, 1.0
            if sighting := found.get(track_id):
                score = float(np.clip(sighting.presence * sighting.quality, 0, 1))
                confident = _is_confident(sighting) and (
                    target.mask.area >= _CONFIDENT_UNCONTESTED_SHARE * sighting.mask.area
                )
                self._follower.remember(track_id, sighting, confident)
            if not sighting or confident:
                self._learn(image, track_id, [mask for i, mask in masks.items() if i != track_id and mask.area])
            objects.append(TrackedObject(track_id, target.class_name, score, target.mask))
        return objects

    def _start(self, image: np.ndarray, prompts: Sequence[Prompt]) -> dict[int, Mask]:
        marked = [(prompt, prompt.mask or self._follower.segment(prompt).mask) for prompt in prompts]
        # The smaller goes in front, or a part marked within a whole would be left with nothing.
        marked.sort(key=lambda pair: pair[1].area)
        given = {}
        for (prompt, _), mask in zip(marked, make_disjoint([mask for _, mask in marked]), strict=True):
            assert prompt.track_id
            if not mask.area:
                raise MotsError(
                    f"The prompt for object {prompt.track_id} on frame {prompt.frame} marks nothing of its own. "
                    "Move it, or give a mask."
                )
            earlier = self._targets.get(prompt.track_id)
            name = prompt.class_name or (earlier.class_name if earlier else "object")
            self._targets[prompt.track_id] = _Target(name, Gallery(self._embedder, image, mask), mask)
            self._follower.start(prompt.track_id, mask)
            given[prompt.track_id] = mask
        return given

    def _find(self, image: np.ndarray, given: dict[int, Mask]) -> dict[int, Sighting]:
        """Objects that carry on from their last mask come first. The others may not take what those hold."""
        guesses = {i: self._follower.find(i) for i in self._targets if i not in given}
        found = {i: guess for i, guess in guesses.items() if guess.present and self._carries_on(i, guess.mask)}
        for track_id in sorted(guesses.keys() - found.keys()):
            taken = [*given.values(), *(sighting.mask for sighting in found.values())]
            if sighting := self._recover(image, track_id, guesses[track_id], taken):
                found[track_id] = sighting
        return found

    def _carries_on(self, track_id: int, mask: Mask) -> bool:
        target = self._targets[track_id]
        last, now = (np.reshape(each.box_xyxy, (2, 2)) for each in (target.mask, mask))
        gap_px = np.maximum(last[0] - now[1], now[0] - last[1]).max()
        return target.lost_frames <= _BRIEF_LOSS_SECONDS * self._fps and gap_px <= min(target.mask.bitmap.shape)

    def _recover(self, image: np.ndarray, track_id: int, guess: Sighting, taken: list[Mask]) -> Sighting | None:
        target = self._targets[track_id]
        # The follower's own guess is evidence already, so appearance only has a veto. A lookalike has to prove itself.
        if _free([guess], taken) and target.gallery.admits(image, guess.mask):
            return guess
        if target.lost_frames and self._frame < target.next_search_frame:
            return None
        # A search costs several times what following does, so it becomes rarer the longer the object is gone.
        pause_frames = min(target.lost_frames // 2, round(_MAX_SEARCH_INTERVAL_SECONDS * self._fps))
        target.next_search_frame = self._frame + pause_frames
        candidates = [s for s in _free(self._follower.lookalikes(track_id), taken) if _is_confident(s)]
        best = target.gallery.recognise(image, [candidate.mask for candidate in candidates])
        return None if best is None else candidates[best]

    def _learn(self, image: np.ndarray, track_id: int, others: list[Mask]) -> None:
        target = self._targets[track_id]
        if self._frame >= target.next_view_frame:
            target.next_view_frame = self._frame + round(_VIEW_INTERVAL_SECONDS * self._fps)
            target.gallery.add(image, target.mask)
        if self._frame >= target.next_rivals_frame:
            target.next_rivals_frame = self._frame + round(_RIVAL_INTERVAL_SECONDS * self._fps)
            # What a search turns up while the object is in plain sight is what it would be mistaken for later.
            rivals = _free(self._follower.lookalikes(track_id), [target.mask])
            target.gallery.add_rivals(image, [*others, *(rival.mask for rival in rivals)])


def _is_confident(sighting: Sighting) -> bool:
    return sighting.presence >= _CONFIDENT_PRESENCE and sighting.quality >= _CONFIDENT_QUALITY


def _free(sightings: Sequence[Sighting], taken: Sequence[Mask]) -> list[Sighting]:
    return [s for s in sightings if s.present and not (iom([s.mask], taken) > _SAME_THING_IOM).any()]


def _shared_out(found: dict[int, Sighting]) -> dict[int, Mask]:
    """Disjoint masks: a pixel that several claim goes to the highest logit."""
    sightings = list(found.values())
    bitmaps = [sighting.mask.bitmap.copy() for sighting in sightings]
    for i, j, _ in overlapping_pairs([sighting.mask for sighting in sightings]):
        a, b = sightings[i], sightings[j]
        boxes = np.array([a.mask.box_xyxy, b.mask.box_xyxy])
        (left, top), (right, bottom) = boxes[:, :2].max(axis=0), boxes[:, 2:].min(axis=0)
        in_a, in_b = (np.s_[top - y : bottom - y, left - x : right - x] for x, y in boxes[:, :2])
        both, a_wins = a.mask.bitmap[in_a] & b.mask.bitmap[in_b], a.logits[in_a] > b.logits[in_b]
        bitmaps[i][in_a] &= ~both | a_wins
        bitmaps[j][in_b] &= ~both | ~a_wins
    return {
        track_id: Mask.from_crop(bitmap, sighting.mask.left, sighting.mask.top, sighting.mask.image_size)
        for (track_id, sighting), bitmap in zip(found.items(), bitmaps, strict=True)
    }
