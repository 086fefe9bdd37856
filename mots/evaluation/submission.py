"""Turns each sequence's tracks into the benchmark's archive, which appears only once it has passed the checks."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from mots.errors import MotsError
from mots.evaluation.check import RESULTS_JSON, Verdict, check_folder
from mots.evaluation.datasets import Dataset, Sequence
from mots.evaluation.faults import Expected, content_faults
from mots.evaluation.report import Report, Rules
from mots.evaluation.scoring import Scores
from mots.evaluation.table import Table
from mots.io import mot_boxes, youtube_vis
from mots.io.archive import Unpacked, pack
from mots.io.collection import Stored
from mots.io.convert import held_classes, only_classes, write_tracks
from mots.io.davis import MAX_PROPOSALS
from mots.io.formats import get_format
from mots.io.outputs import staged
from mots.io.sources import DEFAULT_FPS
from mots.io.tracks import Tracks
from mots.io.writer import SequenceInfo


@dataclass(frozen=True)
class Submission:
    verdict: Verdict
    """If it has faults, no archive was written."""
    report: Report


def tracked_classes(dataset: Dataset) -> list[str] | None:
    """What to detect for a benchmark, unless the user says."""
    if dataset.catalog:
        return list(youtube_vis.coco_classes(dataset.catalog.categories.values())) or None
    return list(get_format(dataset.benchmark.format).default_classes or ()) or None


def require_whole(dataset: Dataset, present: list[Sequence], what: str) -> str:
    """Refuses a part of a split that only a server can score. For other splits, returns what is missing."""
    shortfall, split = dataset.shortfall(present), f"{dataset.benchmark.name} {dataset.split} split"
    if not present or (shortfall and dataset.is_hidden):
        raise MotsError(f"Not all {what} of the {split} are there: {shortfall}. Add them, or choose another --split.")
    return shortfall and f"This is not the whole {split}: {shortfall}."


def package(dataset: Dataset, results: Mapping[str, Stored], path: Path, first_frame: int | None = None) -> Submission:
    """Writes the sequences that `results` has, and scores those with ground truth."""
    benchmark, suffix = dataset.benchmark, get_format(dataset.benchmark.format).suffix
    dataset = replace(dataset, sequences=[sequence for sequence in dataset.sequences if sequence.name in results])
    verdict, report = Verdict(benchmark, dataset.split), Report()
    rules = Rules(benchmark, first_frame, catalog=dataset.catalog)
    categories = dataset.catalog.categories if dataset.catalog else None
    with TemporaryDirectory(prefix="mots-") as temporary:
        folder = Path(temporary)
        for sequence in dataset.sequences:
            video_id = sequence.video.video_id if sequence.video else 1
            info = SequenceInfo(sequence.name, DEFAULT_FPS, video_id, categories)
            expected = Expected.of(benchmark, sequence)
            tracks = results[sequence.name].load()
            if tracks.numbers_frames_freely and benchmark.format not in ("davis", "youtube-vis"):
                tracks = tracks.numbered_from(benchmark.first_frame)
            if tracks.numbers_frames_freely and first_frame is not None:
                tracks = tracks.numbered_from(first_frame)
            tracks = _of_benchmark_classes(tracks, benchmark.format, info, verdict.notes)
            if found := list(content_faults(tracks, expected)):
                verdict.faults += found
                continue
            _check_length(tracks, sequence, verdict)
            tracks = _fitted(tracks, expected, verdict.notes)
            file = folder / f"{sequence.name}{suffix}"
            verdict.notes += write_tracks(tracks, file, benchmark.format, info)
            if sequence.truth and not dataset.is_hidden:
                report.add(sequence.name, _score(sequence.truth, tracks, file, rules))
        if verdict.faults:
            return Submission(verdict, Report())
        if benchmark.format == "youtube-vis":
            parts = [folder / f"{sequence.name}{suffix}" for sequence in dataset.sequences]
            youtube_vis.join(parts, folder / RESULTS_JSON)
            for part in parts:
                part.unlink()
        written = check_folder(folder, dataset).shown_as(Unpacked(folder, path))
        if not written.faults:
            with staged(path) as partial:
                pack(folder, partial)
    return Submission(replace(written, notes=[*verdict.notes, *written.notes, *report.notes]), report)


def _score(truth: Stored, tracks: Tracks, written: Path, rules: Rules) -> Scores:
    """As the server would. It sees boxes alone, and so does not clip the true ones to the image as we do for masks."""
    if rules.benchmark and rules.benchmark.format == "mot":
        return replace(rules, first_frame=1).score(truth, replace(mot_boxes.read(written), origin=tracks.origin))
    return rules.score(truth, tracks)


def _of_benchmark_classes(tracks: Tracks, format: str, info: SequenceInfo, notes: list[str]) -> Tracks:
    if tracks.format == format:  # here another class is a mistake, not a by-product
        return tracks
    tracks, left_out = only_classes(tracks, ["person"] if format == "mots" else held_classes(format, info))
    notes += left_out
    return tracks


def _check_length(tracks: Tracks, sequence: Sequence, verdict: Verdict) -> None:
    length = len(getattr(sequence.source, "files", ())) or sequence.official_length
    if length and tracks.frame_count is not None and tracks.frame_count < length:
        # A result made from saved detections ends with the last of them, which may be a little before the video does.
        findings = verdict.faults if tracks.frame_count < 0.9 * length else verdict.notes
        findings.append(f"{tracks.origin} covers only {tracks.frame_count} of {length} frames. Track them all.")


def _fitted(tracks: Tracks, expected: Expected, notes: list[str]) -> Tracks:
    """With the sequence's own length and frame names, and for DAVIS with no more tracks than it takes."""
    size = tracks.image_size or (None if tracks.boxes_only else next(iter(expected.sizes), None))
    if expected.frame_names:
        names = list(expected.frame_names)
        tracks = replace(tracks, frame_count=len(names), frame_names=names, image_size=size)
    ids = {row.track_id for row in tracks.rows}
    if expected.benchmark.format != "davis" or ids <= set(range(1, MAX_PROPOSALS + 1)):
        return tracks
    # DAVIS annotates the objects that draw the eye, and those tend to be large, clear and long in view.
    salience: Counter[int] = Counter()
    for row, area in zip(tracks.rows, Table(tracks).spans.areas.tolist(), strict=True):
        salience[row.track_id] += row.score * area**0.5
    index = {track_id: rank for rank, (track_id, _) in enumerate(salience.most_common(MAX_PROPOSALS), 1)}
    if len(ids) > MAX_PROPOSALS:
        notes.append(f"{tracks.origin}: kept the {MAX_PROPOSALS} most prominent of {len(ids)} tracks.")
    return replace(
        tracks, rows=[row._replace(track_id=index[row.track_id]) for row in tracks.rows if row.track_id in index]
    )
