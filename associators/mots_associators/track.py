"""One object's history."""

import math
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from mots.masks import Mask
from mots.structures import TrackedObject


@dataclass(eq=False)
class Track:
    mask: Mask
    """As last detected."""
    born_seconds: float
    seen_seconds: float = 0.0
    """When it was last detected."""
    own_id: int = 0
    """0 until the track is confirmed, so that false starts use up no ids."""
    hits: int = 0
    misses: int = 0
    """Frames since it was last detected."""
    score: float = 0.0
    belief: float = 0.0
    """A running mean of its detections' log-odds."""
    class_name: str = ""
    """The class that its detections have voted for."""
    memory: dict[str, Any] = field(default_factory=dict)
    """Whatever cues remember about this object, each under a key of its own. It goes when the track does."""
    is_young: bool = True
    """While young, a track may borrow the id of a dormant `lender`. See `identities`."""
    lender: Track | None = None
    claims: dict[Track, float] = field(default_factory=dict)
    """The mean evidence that it is each of these earlier tracks."""
    next_search_seconds: float = -math.inf
    """After a search for it has failed, the next one waits until then."""
    votes: Counter[str] = field(default_factory=Counter)

    @property
    def track_id(self) -> int:
        return self.lender.own_id if self.lender else self.own_id

    def hit(self, mask: Mask, class_name: str, score: float, log_odds: float, seconds: float, rate: float) -> None:
        self.mask, self.score, self.seen_seconds = mask, score, seconds
        self.hits, self.misses = self.hits + 1, 0
        self.belief += (log_odds - self.belief) * max(rate, 1 / self.hits)
        self.votes[class_name] += 1
        votes = self.lender.votes + self.votes if self.lender else self.votes
        self.class_name = max(votes, key=votes.__getitem__)

    def grow_up(self) -> None:
        """Keeps its present id for good, and with a borrowed one the lender's history."""
        if old := self.lender:
            self.own_id, self.hits, self.votes = old.own_id, old.hits + self.hits, old.votes + self.votes
            for key, remembered in old.memory.items():
                if key in self.memory and hasattr(remembered, "continued_by"):
                    self.memory[key] = remembered.continued_by(self.memory[key])
        self.is_young, self.lender, self.claims = False, None, {}

    def report(self, propagated_mask: Mask | None = None) -> TrackedObject:
        mask = propagated_mask or self.mask
        return TrackedObject(self.track_id, self.class_name, self.score, mask, propagated_mask is not None)


Matches = list[tuple[Track, int]]
"""Tracks, each with the index of its detection in this frame."""
