"""Pairs results with their ground truth, and gathers the scores of all sequences."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from mots.errors import MotsError
from mots.evaluation import davis_metrics, youtube_vis_metrics
from mots.evaluation.benchmarks import Benchmark, get_benchmark
from mots.evaluation.scoring import Scores, Truth, pool
from mots.evaluation.tracking_metrics import Metrics
from mots.evaluation.truth import in_context
from mots.io.archive import unpacked
from mots.io.collection import Collection, Stored, find_sequences
from mots.io.formats import existing
from mots.io.tracks import Tracks
from mots.io.youtube_vis import CATEGORIES_2019, Catalog


@dataclass(frozen=True)
class Rules:
    """What the files themselves may leave open."""

    benchmark: Benchmark | None = None
    first_frame: int | None = None
    semi_supervised: bool = False
    catalog: Catalog | None = None

    def score(self, stored_truth: Stored, result: Tracks) -> Scores:
        truth = in_context(stored_truth.load(), stored_truth.path, self.benchmark)
        if result.boxes_only and not truth.boxes_only:
            raise MotsError(f"{result.origin} holds boxes, but {truth.origin} has masks. Give a result with masks.")
        if self.first_frame is not None and result.numbers_frames_freely:
            result = result.numbered_from(self.first_frame)
        if truth.format == "davis":
            return davis_metrics.score(truth, result, self.semi_supervised)
        if self.semi_supervised:
            raise MotsError(f"--semi-supervised is a DAVIS task, but {truth.origin} is in the format '{truth.format}'.")
        if truth.format == "youtube-vis":
            categories = self.catalog.categories if self.catalog else CATEGORIES_2019
            return youtube_vis_metrics.score(truth, result, categories.values())
        return Truth(truth).score(result, self.first_frame)


@dataclass(frozen=True)
class Report:
    sequences: dict[str, Scores] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def add(self, name: str, scores: Scores) -> None:
        self.sequences[name] = scores
        self.notes.extend(scores.notes)

    def metrics(self, name: str | None = None) -> dict[str, Metrics]:
        """By class, for one sequence or pooled over all."""
        classes = pool(self.sequences.values() if name is None else [self.sequences[name]])
        classes = {class_name: metrics for class_name, metrics in classes.items() if metrics}
        return youtube_vis_metrics.with_mean(classes) if any("AP" in each for each in classes.values()) else classes

    def to_dict(self, per_sequence: bool = False, events: bool = False) -> dict[str, dict[str, Any]]:
        """The pooled metrics by class. The options add "sequences" and "events" to each class."""
        separate = {name: self.metrics(name) for name in self.sequences} if per_sequence else {}
        classes: dict[str, dict[str, Any]] = dict(self.metrics())
        for kind, entry in classes.items():
            if per_sequence:
                entry["sequences"] = {name: each[kind] for name, each in separate.items() if kind in each}
            if events:
                entry["events"] = [{"sequence": n} | e for n, s in self.sequences.items() for e in s.events(kind)]
        return classes


def listed(names: Sequence[str], most: int = 12) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def evaluate(
    truth: str | Path,
    result: str | Path,
    benchmark: str | None = None,
    first_frame: int | None = None,
    semi_supervised: bool = False,
) -> Report:
    """Scores a file, a folder or a zip of results, as `mots eval` does."""
    rules = Rules(get_benchmark(benchmark) if benchmark else None, first_frame, semi_supervised)
    report = Report()
    with unpacked(existing(truth)) as true_files, unpacked(existing(result)) as files:
        truths = find_sequences(true_files.path, is_truth=True, semi_supervised=semi_supervised)
        if truths.catalog and not truths.catalog.has_truth:
            raise MotsError(f"{truth} lists videos but has no annotations: only the server can score this split.")
        rules = replace(rules, catalog=truths.catalog)
        results = find_sequences(files.path, catalog=truths.catalog)
        for name, (stored_truth, stored) in _pairs(truths, results, str(truth), str(result), report.notes).items():
            report.add(name, rules.score(stored_truth, stored.load()))
    return replace(report, notes=[true_files.shown(files.shown(note)) for note in report.notes])


def _pairs(
    truths: Collection, results: Collection, truth_path: str, result_path: str, notes: list[str]
) -> dict[str, tuple[Stored, Stored]]:
    true_names, names = list(truths.sequences), list(results.sequences)
    if truths.is_single and results.is_single:
        return {true_names[0]: (truths.sequences[true_names[0]], results.sequences[names[0]])}
    pairs = {name: (truth, result) for name, truth in truths.sequences.items() if (result := results.find(name))}
    if not pairs:
        raise MotsError(
            f"No sequence has the same name in {truth_path} ({listed(true_names, 4)}) and in {result_path} "
            f"({listed(names, 4)}). Rename the results, or give one sequence's two files."
        )
    if (missing := [name for name in true_names if name not in pairs]) and not results.is_single:
        notes.append(f"Scored {len(pairs)} of {len(true_names)} sequences. Results are missing for {listed(missing)}.")
    if (extra := [name for name in names if not truths.find(name)]) and not truths.is_single:
        notes.append(f"There is no ground truth for {listed(extra)}, which went unscored.")
    return pairs
