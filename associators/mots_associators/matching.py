"""Joins the cues into one matrix of evidence, and decides from it which detection continues which track."""

import inspect
from dataclasses import dataclass
from typing import Any

import numpy as np

from mots import coerce, plugins
from mots.errors import MotsError
from mots_associators.assignment import Pairs, assign, clear_pairs
from mots_associators.cues.geometry import VETO
from mots_associators.kalman import scales_of
from mots_associators.scene import Scene
from mots_associators.settings import AssociatorSettings
from mots_associators.track import Matches

_MAX_COUNTED_LOG_ODDS = 3.0  # beyond this, a surer detection is no more likely to be an old object
_LEAP_APPEARANCE_EVIDENCE = -1.0
# A pair is dropped once the costly cues could hardly lift it to zero. Each gives about this much, per unit of weight.
_COSTLY_REACH, _GATE_SLACK = 0.7, 1.0


@dataclass(frozen=True)
class _Cue:
    name: str
    weight: float
    function: Any
    costly: bool
    needs_image: bool

    @classmethod
    def load(cls, name: str, weight: float, settings: AssociatorSettings) -> _Cue:
        function, _ = plugins.find("cue", name)
        if inspect.isclass(function):
            function = plugins.build(function, {}, "associator.cues.", settings=settings)
        return cls(name, weight, function, getattr(function, "costly", False), getattr(function, "needs_image", False))

    def __call__(self, scene: Scene, pairs: np.ndarray) -> np.ndarray:
        evidence = self.function(scene, pairs)
        if getattr(evidence, "shape", None) != pairs.shape or not (evidence < np.inf).all():
            raise MotsError(
                f"The cue '{self.name}' must return an array of shape {pairs.shape}, tracks x detections, without "
                f"NaN or +inf, but returned {coerce.describe(evidence)}."
            )
        return np.where(pairs, self.weight * evidence, 0)


class Matcher:
    def __init__(self, settings: AssociatorSettings) -> None:
        self._settings = settings.matching
        cues = [_Cue.load(name, weight, settings) for name, weight in settings.cues.items()]
        self._cues = sorted((cue for cue in cues if cue.weight), key=lambda cue: (cue.costly, cue.needs_image))

    def _usable(self, scene: Scene) -> list[_Cue]:
        return [cue for cue in self._cues if scene.frame.image is not None or not cue.needs_image]

    def match(self, scene: Scene) -> tuple[np.ndarray, Pairs]:
        """The evidence for every pair, and the pairs chosen. A track whose id is on loan is given none."""
        if not scene.tracks or not len(scene.detections):
            return np.zeros((len(scene.tracks), len(scene.detections))), []
        evidence = self._weigh(scene)
        return evidence, self._pair(scene, np.where(scene.is_lent[:, None], -np.inf, evidence))

    def _weigh(self, scene: Scene) -> np.ndarray:
        """Cheap cues come first, and leave the costly ones only what is in doubt."""
        s, is_weak, cues = self._settings, scene.log_odds < 0, self._usable(scene)
        evidence = s.confidence_weight * np.minimum(scene.log_odds, _MAX_COUNTED_LOG_ODDS) - s.weak_cost * is_weak
        evidence = evidence - s.newcomer_cost / np.array([[track.hits] for track in scene.tracks])
        pairs = ~(is_weak & (scene.is_lost & (scene.gaps_seconds > s.weak_seconds))[:, None])
        evidence[~pairs] = -np.inf
        for position, cue in enumerate(cues):
            if cue.costly:
                reach = sum(later.weight for later in cues[position:])
                pairs = pairs & (evidence > -_GATE_SLACK - _COSTLY_REACH * reach)
                self._settle(scene, evidence, pairs)
                if not pairs.any():
                    break
            evidence += cue(scene, pairs)
        return evidence

    def _settle(self, scene: Scene, evidence: np.ndarray, pairs: np.ndarray) -> None:
        """Takes the clear matches, and their rivals, out of `pairs`."""
        rows, columns = clear_pairs(np.where(scene.log_odds < 0, -np.inf, evidence), self._settings.clear_margin)
        # A lost track is never taken back on position alone, and a young one may yet prove to be an earlier one.
        has_earlier = np.where(scene.is_lost[:, None], pairs[:, columns], False).any(axis=0)
        settled = ~scene.is_lost[rows] & ~(scene.is_young[rows] & has_earlier)
        pairs[rows[settled]] = pairs[:, columns[settled]] = False

    def _pair(self, scene: Scene, evidence: np.ndarray) -> Pairs:
        """Three passes, each over what the last left: confident detections, weak ones, and leaps."""
        is_incumbent = (scene.is_confirmed & ~scene.is_lost)[:, None]
        evidence = evidence + self._settings.incumbent_bonus * (is_incumbent & (evidence > 0))
        is_weak = scene.log_odds < 0
        free_rows, free_columns = np.ones(len(scene.tracks), bool), np.ones(len(is_weak), bool)
        pairs: Pairs = []

        def take(chosen: Pairs) -> None:
            pairs.extend(chosen)
            for row, column in chosen:
                free_rows[row] = free_columns[column] = False

        # A track does not settle for a confident detection that fits it far worse than a weak one does.
        best_weak = evidence[:, is_weak].max(axis=1, initial=-np.inf, keepdims=True)
        take(assign(np.where(is_weak | (evidence < best_weak), 0, evidence)))
        if is_weak.any():
            take(assign(np.where(free_rows[:, None] & is_weak, evidence, 0)))
        if (left_over := (free_rows & ~scene.is_lost)[:, None] & free_columns & ~is_weak).any():
            take(assign(self._leaps(scene, left_over & (evidence > VETO / 2))))
        return pairs

    def _leaps(self, scene: Scene, pairs: np.ndarray) -> np.ndarray:
        """An object vanished, and one of the same shape and look appeared nearby: it outran its filter."""
        s, expected = self._settings, scene.filters.values
        rows, columns = np.nonzero(pairs)
        distances = (
            np.linalg.norm(expected[rows, :2] - scene.measured[columns, :2], axis=1) / scales_of(expected)[rows, 0]
        )
        gains, near = np.zeros(pairs.shape), distances < s.leap_sizes
        for row, column, distance in zip(rows[near].tolist(), columns[near].tolist(), distances[near], strict=True):
            track, (x, y) = scene.tracks[row], scene.measured[column, :2]
            if track.class_name == scene.detections.class_names[column]:
                shape_iou = track.mask.iou_at(x, y, scene.detections.crops[column])
                gains[row, column] = (shape_iou > s.leap_shape_iou) * shape_iou / (1 + distance)
        pairs = gains > 0
        if pairs.any():
            pairs &= (
                sum(cue(scene, pairs) for cue in self._usable(scene) if cue.needs_image) > _LEAP_APPEARANCE_EVIDENCE
            )
        return pairs * gains

    def observe(self, scene: Scene, matches: Matches) -> None:
        for cue in self._usable(scene):
            if hasattr(cue.function, "observe"):
                cue.function.observe(scene, matches)
