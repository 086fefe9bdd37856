"""Gives the identities of dormant tracks to young ones, and may think again while they are young.

An object that comes out from behind another shows too little of itself to be recognised at once, and a wrong guess
would be for good. So it starts a new track, which only borrows the id that suits it best so far. The evidence is
averaged over its first frames, the ids are dealt out anew on each, and the loan becomes final when it comes of age.
"""

import numpy as np

from mots_associators.assignment import assign
from mots_associators.scene import Scene
from mots_associators.settings import IdentitySettings
from mots_associators.track import Matches, Track

_FLOOR = -10.0  # one dreadful view must not outweigh all the others


class Identities:
    def __init__(self, settings: IdentitySettings) -> None:
        self._settings = settings

    def _has_faded(self, track: Track, now_seconds: float) -> bool:
        return track.misses > 0 and now_seconds - track.seen_seconds > self._settings.dormant_seconds

    def dormant(self, scene: Scene) -> np.ndarray:
        """Which tracks can come back only by lending their id."""
        now = scene.frame.time_seconds
        return scene.is_lent | np.array([not t.is_young and self._has_faded(t, now) for t in scene.tracks], bool)

    def review(
        self, scene: Scene, evidence: np.ndarray, matches: Matches, young: list[Track], is_dormant: np.ndarray
    ) -> None:
        """Adds this frame's evidence to the claims of the `young` tracks, and deals the dormant ids out among them."""
        s = self._settings
        seen_seconds = np.array([track.seen_seconds for track in scene.tracks])
        for track, column in matches:
            if track.is_young:
                # Two tracks that were ever seen at the same time are two objects.
                rows = np.flatnonzero((seen_seconds < track.born_seconds) & (evidence[:, column] > _FLOOR)).tolist()
                latest = {scene.tracks[row]: float(evidence[row, column]) for row in rows}
                rate = max(1 / (track.hits + 1), s.claim_rate)
                track.claims = {
                    old: mean
                    for old in track.claims | latest
                    if (mean := (1 - rate) * track.claims.get(old, _FLOOR) + rate * latest.get(old, _FLOOR))
                    > _FLOOR + 1
                }
        rows_of = {scene.tracks[row]: row for row in np.flatnonzero(is_dormant).tolist()}
        gains = np.zeros((len(young), len(scene.tracks)))
        for gain, track in zip(gains, young, strict=True):
            needed = s.revision_evidence if track.own_id else s.return_evidence
            for old, mean in track.claims.items():
                if old in rows_of:
                    gain[rows_of[old]] = mean - needed + s.loyalty * (track.lender is old)
        chosen = dict(assign(gains))
        for index, track in enumerate(young):
            track.lender = scene.tracks[chosen[index]] if index in chosen else None

    def come_of_age(self, tracks: list[Track], now_seconds: float) -> set[Track]:
        """Makes the loans that are old enough final. Returns the lenders, which live on in their borrowers."""
        absorbed = set()
        for track in tracks:
            if track.is_young and track.track_id:
                is_old = now_seconds - track.born_seconds >= self._settings.young_seconds
                if is_old or self._has_faded(track, now_seconds):
                    absorbed |= {track.lender} if track.lender else set()
                    track.grow_up()
        return absorbed
