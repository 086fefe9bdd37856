"""Follows what the user points at, of any class or none: the semi-supervised task of DAVIS."""

from mots.following.follower import Follower, Sighting
from mots.following.prompts import Prompt
from mots.following.run import follow

__all__ = ["Follower", "Prompt", "Sighting", "follow"]
