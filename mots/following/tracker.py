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
_NEW_LOOK_SECONDS = 0.5
_MAX_SEARCH_INTERVAL_SECONDS = 0.5


@dataclass(eq=False)
class _Target:
    class_name: str
    gallery: Gallery
    mask: Mask
    """Where it was last seen."""
    lost_frames: int = 0
    doubtful_frames: int = 0
    """For how long it has been lost, or has not looked like itself."""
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
                confident = self._is_trusted(target, sighting)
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
            gallery = Gallery(self._embedder, image, mask)
            self._targets[prompt.track_id] = _Target(prompt.class_name or "object", gallery, mask)
            self._follower.start(prompt.track_id, mask)
            given[prompt.track_id] = mask
        return given

    def _find(self, image: np.ndarray, given: dict[int, Mask]) -> dict[int, Sighting]:
        """Objects that carry on from their last mask come first. The others may not take what those hold."""
        guesses = {i: self._follower.find(i) for i in self._targets if i not in given}
        looks = {i: self._targets[i].gallery.likeness(image, g.mask) for i, g in guesses.items() if g.present}
        found = {i: guesses[i] for i in looks if self._carries_on(i, guesses[i].mask) and not looks[i].is_rival}
        for track_id, guess in guesses.items():
            target, look = self._targets[track_id], looks.get(track_id)
            taken = [*given.values(), *(sighting.mask for sighting in found.values())]
            best = guess if look and look.is_plausible and (track_id in found or _is_free(guess, taken)) else None
            # A guess that has jumped and is merely plausible stands only if nothing else is convincing.
            if not (best and look and (track_id in found or look.is_convincing)):
                best = self._search(image, track_id, taken) or best
            if best:
                found[track_id] = best
            target.doubtful_frames = 0 if best else target.doubtful_frames + 1
        return found

    def _carries_on(self, track_id: int, mask: Mask) -> bool:
        target = self._targets[track_id]
        last, now = (np.reshape(each.box_xyxy, (2, 2)) for each in (target.mask, mask))
        gap_px = np.maximum(last[0] - now[1], now[0] - last[1]).max()
        return target.lost_frames <= _BRIEF_LOSS_SECONDS * self._fps and gap_px <= min(target.mask.bitmap.shape)

    def _search(self, image: np.ndarray, track_id: int, taken: list[Mask]) -> Sighting | None:
        target = self._targets[track_id]
        if target.doubtful_frames and self._frame < target.next_search_frame:
            return None
        # A search costs several times what following does, so it becomes rarer the longer the doubt lasts.
        pause_frames = min(target.doubtful_frames // 2, round(_MAX_SEARCH_INTERVAL_SECONDS * self._fps))
        target.next_search_frame = self._frame + pause_frames
        candidates = [s for s in self._follower.lookalikes(track_id) if _is_confident(s) and _is_free(s, taken)]
        looks = {candidate: target.gallery.likeness(image, candidate.mask) for candidate in candidates}
        return max((c for c in candidates if looks[c].is_convincing), key=lambda c: looks[c].own, default=None)

    def _is_trusted(self, target: _Target, sighting: Sighting) -> bool:
        """A strange look is taken for the object's own once searches have found nothing better for a while."""
        is_uncontested = target.mask.area >= _CONFIDENT_UNCONTESTED_SHARE * sighting.mask.area
        is_strange = 0 < target.doubtful_frames <= _NEW_LOOK_SECONDS * self._fps
        return _is_confident(sighting) and is_uncontested and not is_strange

    def _learn(self, image: np.ndarray, track_id: int, others: list[Mask]) -> None:
        target = self._targets[track_id]
        if self._frame >= target.next_view_frame:
            target.next_view_frame = self._frame + round(_VIEW_INTERVAL_SECONDS * self._fps)
            target.gallery.add(image, target.mask)
        if self._frame >= target.next_rivals_frame:
            target.next_rivals_frame = self._frame + round(_RIVAL_INTERVAL_SECONDS * self._fps)
            # What a search turns up while the object is in plain sight is what it would be mistaken for later.
            rivals = [s.mask for s in self._follower.lookalikes(track_id) if _is_free(s, [target.mask])]
            target.gallery.add_rivals(image, [*rivals, *others])


def _is_confident(sighting: Sighting) -> bool:
    return sighting.presence >= _CONFIDENT_PRESENCE and sighting.quality >= _CONFIDENT_QUALITY


def _is_free(sighting: Sighting, taken: Sequence[Mask]) -> bool:
    return sighting.mask.area > 0 and not (iom([sighting.mask], taken) > _SAME_THING_IOM).any()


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
