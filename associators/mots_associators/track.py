"""One object's history."""

from collections import defaultdict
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
    track_id: int = 0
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
    _votes: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))

    def hit(self, mask: Mask, class_name: str, score: float, log_odds: float, seconds: float, rate: float) -> None:
        self.mask, self.score, self.seen_seconds = mask, score, seconds
        self.hits, self.misses = self.hits + 1, 0
        self.belief += (log_odds - self.belief) * max(rate, 1 / self.hits)
        self._votes[class_name] += score
        self.class_name = max(self._votes, key=self._votes.__getitem__)

    def report(self, propagated_mask: Mask | None = None) -> TrackedObject:
        mask = propagated_mask or self.mask
        return TrackedObject(self.track_id, self.class_name, self.score, mask, propagated_mask is not None)


Matches = list[tuple[Track, int]]
"""Tracks, each with the index of its detection in this frame."""
