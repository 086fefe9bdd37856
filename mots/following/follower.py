"""The plug-in that carries prompted masks from frame to frame."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from mots.following.prompts import Prompt
from mots.masks import Mask


@dataclass(frozen=True, eq=False)
class Sighting:
    """A follower's guess at one object in the current frame."""

    mask: Mask
    logits: np.ndarray
    """As large as the mask's box. A pixel that two objects claim goes to the higher one."""
    presence: float
    """The probability that the object is there at all."""
    quality: float
    """The expected IoU of the mask, if it is."""

    @property
    def present(self) -> bool:
        return self.presence > 0.5 and self.mask.area > 0


class Follower(Protocol):
    """One is built for each video. Every method but `see` is about the frame that it saw last."""

    def see(self, image: np.ndarray) -> None: ...

    def segment(self, prompt: Prompt) -> Sighting:
        """What a box or points mark."""

    def start(self, track_id: int, mask: Mask) -> None:
        """Takes up an object, forgetting whatever it knew under this id."""

    def find(self, track_id: int) -> Sighting: ...

    def lookalikes(self, track_id: int) -> list[Sighting]:
        """A few things that could be the object, anywhere in the frame."""

    def remember(self, track_id: int, sighting: Sighting, confident: bool) -> None:
        """Is told which of its sightings was accepted."""
