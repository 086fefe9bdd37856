"""Tracking with a model that takes a clip and returns whole instance sequences, as VisTR and its successors do.

A clip detector is a callable from a list of RGB uint8 images to one `InstanceSequences`, with the attribute
`clip_frames`. Optional attributes: `overlap_frames`, `class_names` and `confident_score`.
"""

from mots.clips.detector import ClipDetector
from mots.clips.sequences import InstanceSequences
from mots.clips.tracking import track_clips

__all__ = ["ClipDetector", "InstanceSequences", "track_clips"]
