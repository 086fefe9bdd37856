"""The selectable associators. Each is the online associator with other cues and settings.

All but `default` and `motion` follow a paper's matching rule, on our appearance model and not the paper's trained one.
"""

from dataclasses import dataclass, field
from functools import reduce
from operator import getitem
from typing import Any

from mots.appearance.embedder import Embedder
from mots.settings import merged, validate
from mots_associators.online import OnlineAssociator
from mots_associators.settings import AssociatorSettings

_RANGES = {
    "motion.position_noise": (0.02, 0.15),
    "motion.acceleration": (0.1, 2.0),
    "motion.speed_acceleration": (0.1, 2.0),
    "motion.bias": (-1.0, 5.0),
    "motion.lost_cost": (0.0, 1.5),
    "matching.weak_cost": (0.0, 10.0),
    "life.birth_log_odds": (-2.0, 2.0),
    "life.confirm_log_odds": (0.0, 8.0),
    "life.report_log_odds": (-2.0, 2.0),
    "life.max_lost_seconds": (0.5, 15.0),
}
_APPEARANCE_RANGES = {"appearance.reid_level": (0.2, 0.7), "appearance.reid_lost_level": (0.2, 0.7)}


@dataclass(frozen=True)
class Recipe:
    changes: dict[str, Any] = field(default_factory=dict)

    def settings(self, **options: Any) -> AssociatorSettings:
        base = AssociatorSettings.model_validate(self.changes).model_dump()
        return validate(AssociatorSettings, merged(base, options), "associator.")

    def search_space(self, with_images: bool, /, **options: Any) -> dict[str, tuple[float, float, float]]:
        """For `mots tune`: the lowest, highest and present value of each setting that matters."""
        values: Any = self.settings(**options).model_dump()
        weights = {f"cues.{name}": (weight / 2, weight * 2) for name, weight in values["cues"].items() if weight}
        ranges = _RANGES | {key: span for key, span in weights.items() if key in ("cues.overlap", "cues.box_overlap")}
        if with_images:
            ranges |= _APPEARANCE_RANGES | {
                key: weights[key] for key in ("cues.reid", "cues.siamese") if key in weights
            }
        return {key: (*span, reduce(getitem, key.split("."), values)) for key, span in ranges.items()}

    def __call__(self, embedder: Embedder, fps: float, **options: Any) -> OnlineAssociator:
        return OnlineAssociator(self.settings(**options), embedder, fps)


_NO_PIXEL_MOTION = {"motion": {"camera": False}, "propagation": {"max_seconds": 0}}
_ONE_PASS = _NO_PIXEL_MOTION | {
    "matching": {
        "clear_margin": 1000,
        "confidence_weight": 0,
        "newcomer_cost": 0,
        "weak_cost": 1000,
        "leap_sizes": 0,
    },
    "identity": {"dormant_seconds": 1e6, "young_seconds": 0},
}


def _paper(cues: dict[str, float], max_lost_seconds: float, **groups: dict[str, Any]) -> Recipe:
    life = {"max_lost_seconds": max_lost_seconds, "min_share_in_frame": 0}
    return Recipe(merged(_ONE_PASS | {"cues": {"class": 1, **cues}, "life": life}, groups))


default = Recipe()

motion = Recipe(_NO_PIXEL_MOTION | {"cues": default.settings().cues | {"reid": 0, "siamese": 0}})

# ReMOTS (Yang et al. 2020): masks must overlap, and cosine distance decides among those that do.
remots = _paper({"touching": 1, "box_overlap": 0.1, "reid": 8}, 1, appearance={"reid_level": 0.2})

# MaskTrack R-CNN (Yang et al. 2019): a long memory of appearance, plus the score, the class and box overlap.
masktrack = _paper({"box_overlap": 4, "reid": 8}, 30, matching={"confidence_weight": 0.3})

# TrackR-CNN (Voigtlaender et al. 2019): the Euclidean distance of association vectors, over a few frames.
trackrcnn = _paper({"euclidean": 8}, 1, appearance={"vector_level": 0.3})

# MinVIS (Huang et al. 2022): the detector's queries, matched from frame to frame.
minvis = _paper({"queries": 8}, 1, appearance={"vector_level": 0.3})
