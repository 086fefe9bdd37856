"""Scores one sequence by the rules that its ground truth calls for, and pools several."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from mots.errors import MotsError
from mots.evaluation import tracking_metrics
from mots.evaluation.comparison import Pairs
from mots.evaluation.table import Table, refuse
from mots.evaluation.tracking_metrics import Metrics, Tally
from mots.io.tracks import IGNORE, Tracks
from mots.structures import FrameResult

_BENCHMARK_NAMES = {"person": "pedestrian"}


@dataclass(frozen=True)
class Scores:
    """One sequence's overlaps with its ground truth, to be turned into metrics by `pool`."""

    tallies: Mapping[str, Any]
    """What `summarise` needs of each class, under the benchmark's names."""
    summarise: Callable[[list[Any]], Metrics]
    notes: list[str] = field(default_factory=list)
    """What the user should know before believing the figures."""
    strays: Mapping[str, Tally] = field(default_factory=dict)
    """The result's classes that this ground truth lacks. They are false positives if another sequence's has them."""

    @property
    def all_tallies(self) -> dict[str, Any]:
        return {**self.strays, **self.tallies}

    def events(self, class_name: str) -> list[dict[str, Any]]:
        """Each switch, miss and false positive of a class."""
        if not isinstance(tally := self.all_tallies.get(class_name), Tally | None):
            raise MotsError(
                "DAVIS and YouTube-VIS match whole tracks, so there are no events to list. Leave --events out."
            )
        return list(tracking_metrics.events(tally.comparison)) if tally else []


def pool(sequences: Iterable[Scores]) -> dict[str, Metrics]:
    """The metrics of each class over all the sequences, as the benchmarks pool them: counts first, rates after."""
    scores = list(sequences)
    names = dict.fromkeys(name for each in scores for name in each.tallies)
    tallies = [each.all_tallies for each in scores]
    return {name: scores[0].summarise([own[name] for own in tallies if name in own]) for name in names}


class Truth:
    """One sequence's ground truth for HOTA, CLEAR and IDF1, prepared once for any number of results."""

    def __init__(self, tracks: Tracks) -> None:
        self.tracks = tracks
        self._table = Table(tracks).checked()
        refuse(self._table.range_faults(tracks.first_frame, tracks.frame_count))
        self.classes = _scored_classes(tracks)

    def score(self, results: Iterable[FrameResult] | Tracks, first_frame: int | None = None) -> Scores:
        """`first_frame` settles what number a stored result gives the video's first frame."""
        tracks = results
        if not isinstance(tracks, Tracks):
            tracks = Tracks.from_results(tracks, "The result", self.tracks.boxes_only)
        sizes = [self.tracks.image_size] if self.tracks.image_size else []
        result = Table(tracks).checked(sizes, disjoint=not self.tracks.boxes_only)
        notes: list[str] = []
        first_frame, pairs = self._aligned(result, first_frame, notes)
        refuse(result.range_faults(first_frame, self.tracks.frame_count))
        notes += self._doubts(result, first_frame)
        others = {row.class_name for row in result.rows}.difference(self.classes, [IGNORE])
        if self.tracks.format != "jsonl":  # no other format has any class but these two
            others &= {"car", "person"}
        tallies, strays = (
            {_BENCHMARK_NAMES.get(name, name): Tally(pairs.of_class(name)) for name in names}
            for names in (self.classes, others)
        )
        return Scores(tallies, partial(tracking_metrics.summarise, boxes=self.tracks.boxes_only), notes, strays)

    def _aligned(self, result: Table, given: int | None, notes: list[str]) -> tuple[int, Pairs]:
        """Finds a result's frame base. A frame that cannot exist is proof of the other base; a better fit is not."""
        tracks, expected = result.tracks, self.tracks.first_frame
        if not tracks.numbers_frames_freely or not tracks.rows:
            return tracks.first_frame, Pairs(self._table, result, tracks.first_frame)
        if given is not None:
            return given, Pairs(self._table, result, given)
        if not self.tracks.numbers_frames_freely:
            expected = tracks.first_frame
        other = 1 - expected
        moved = f"{tracks.origin} has the wrong frame base: it is numbered from {other}, not {expected}."
        moved += " It was scored as meant, but the benchmark's own tools would not."
        if result.frames[0] == 0:
            notes += [moved] * expected
            return 0, Pairs(self._table, result, 0)
        pairs, shifted = Pairs(self._table, result, expected), Pairs(self._table, result, other)
        gain = shifted.best_ious() - pairs.best_ious()
        better, worse = int((gain > 0.01).sum()), int((gain < -0.01).sum())
        if other == 1 and result.frames[-1] == self.tracks.length and better > worse:
            notes.append(moved)
            return other, shifted
        if better > 2 * worse + 5:
            raise MotsError(
                f"{tracks.origin} seems to have the wrong frame base: {better} of its {len(gain)} objects fit better "
                f"if it is numbered from {other}, not {expected}. Pass --first-frame {other} if so, "
                f"or --first-frame {expected} if not."
            )
        return expected, pairs

    def _doubts(self, result: Table, first_frame: int) -> Iterable[str]:
        origin, found = result.tracks.origin, {row.class_name for row in result.rows} - {IGNORE}
        wanted = [name for name in self.classes if self._table.is_class(name).any()]
        if not found:
            yield f"{origin} holds no objects."
        elif wanted and found.isdisjoint(wanted):
            yield (
                f"{origin} has no object of the class {' or '.join(wanted)}, only {', '.join(sorted(found))}, so "
                "nothing can match. In MOTS text, class 1 is car and 2 is pedestrian."
            )
        annotated = replace(self.tracks, frame_count=None).length
        if (late := int((result.frames - first_frame >= annotated).sum())) > len(result.rows) / 4:
            yield f"{origin} has {late} objects after the {annotated} annotated frames. They count as false positives."
        if (count := result.tracks.frame_count) is not None and count < annotated:
            yield f"{origin} covers {count} of the {annotated} annotated frames. The rest count as missed."


def _scored_classes(truth: Tracks) -> list[str]:
    present = sorted({row.class_name for row in truth.rows} - {IGNORE})
    if truth.format == "jsonl":
        return present
    return ["car", "person"] if not truth.boxes_only and (truth.first_frame == 0 or "car" in present) else ["person"]
