"""The page's scores and identity switches, by the rules of `mots eval`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from mots.errors import MotsError
from mots.evaluation.report import Report, Rules, listed
from mots.evaluation.scoring import Scores, Truth
from mots.evaluation.table import Table
from mots.evaluation.truth import in_context
from mots.io.archive import unpacked
from mots.io.collection import Stored, find_sequences
from mots.io.formats import existing
from mots.io.tracks import Row, Tracks
from mots.page.timeline import rounded
from mots.structures import FrameResult


class Scorer:
    """Reads and checks the truth at once, then collects the result's masks, compressed."""

    def __init__(self, path: Path, sequence_name: str) -> None:
        self._path = path
        with unpacked(existing(path)) as files:
            found = find_sequences(files.path, is_truth=True)
            stored = next(iter(found.sequences.values())) if found.is_single else found.find(sequence_name)
            if stored is None:
                names = listed(list(found.sequences), 4)
                raise MotsError(f"{path} has no ground truth for '{sequence_name}', only for {names}. Give its own.")
            if found.catalog and not found.catalog.has_truth:
                raise MotsError(f"{path} lists videos but has no annotations, so there is nothing to score against.")
            self._truth = in_context(stored.load(), stored.path, None)
            Table(self._truth).checked(disjoint=self._truth.format != "youtube-vis")
        self._rules = Rules(catalog=found.catalog)
        self._rows: list[Row] = []
        self._times_seconds: dict[int, float] = {}
        self._result = Tracks("The result", "boxes" if self._truth.boxes_only else "jsonl")
        self._unscored_frames = 0

    def add(self, result: FrameResult) -> None:
        truth, size = self._truth, result.image_size
        if truth.image_size and size and size != truth.image_size:
            raise MotsError(
                f"{self._path} has masks of {truth.image_size[1]}x{truth.image_size[0]}, but the frames are "
                f"{size[1]}x{size[0]}. Give this video's ground truth."
            )
        if truth.frame_count and result.frame_index >= truth.frame_count:
            self._unscored_frames += 1
            return
        self._rows += Tracks.from_results([result], "", truth.boxes_only).rows
        self._times_seconds[result.frame_index] = rounded(result.time_seconds)
        self._result.image_size, self._result.frame_count = size, result.frame_index + 1

    def summary(self) -> dict[str, Any]:
        """A result that cannot be scored gives a `failure`, not an error, which would cost the finished run."""
        summary: dict[str, Any] = {"truth": self._path.name, "metrics": [], "switches": None, "notes": []}
        try:
            return summary | self._scored()
        except MotsError as error:
            return summary | {"failure": f"There are no scores. {error}"}

    def _scored(self) -> dict[str, Any]:
        result, truth, report = replace(self._result, rows=self._rows), self._truth, Report()
        if self._unscored_frames:
            report.notes.append(f"Only the first {result.length} frames are scored: the ground truth ends there.")
        if result.length < replace(truth, frame_count=None).length:
            report.notes.append(f"The run ends after {result.length} frames, so later ground truth is left out.")
            rows = [row for row in truth.rows if row.frame - truth.first_frame < result.length]
            if not rows:
                raise MotsError(f"The ground truth has no object in the first {result.length} frames.")
            truth = replace(truth, rows=rows, frame_count=result.length)
        report.add("", scores := self._rules.score(Stored(self._path, lambda: truth), result))
        if truth.format == "davis":  # its metrics pair whole tracks, so switches take a scoring of their own
            classless = replace(result, rows=[row._replace(class_name="object") for row in result.rows])
            scores = Truth(replace(truth, format="jsonl")).score(classless)
        switches = None if truth.format == "youtube-vis" else self._switches(scores)
        return {"metrics": list(report.metrics().items()), "switches": switches, "notes": report.notes}

    def _switches(self, scores: Scores) -> list[dict[str, Any]]:
        events = (event for name in scores.tallies for event in scores.events(name) if event["event"] == "switch")
        return [
            {key: str(event[key]) for key in ("true_id", "id", "previous_id")}
            | {"frame": event["frame"], "time": self._times_seconds[event["frame"] - self._truth.first_frame]}
            for event in sorted(events, key=lambda event: event["frame"])
        ]
