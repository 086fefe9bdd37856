"""Checks a submission archive as its server would, and names every fault."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from mots.errors import MotsError
from mots.evaluation import faults
from mots.evaluation.benchmarks import BENCHMARKS, DAVIS_TEST_SEQUENCE_COUNT, Benchmark
from mots.evaluation.datasets import Dataset, Sequence, find_dataset
from mots.evaluation.report import listed
from mots.io import davis, mot_boxes, mots_text
from mots.io.archive import Unpacked, unpacked
from mots.io.formats import existing
from mots.io.label_images import label_files
from mots.io.mots_text import KITTI_SIZES
from mots.io.tracks import Tracks
from mots.io.youtube_vis import Document

RESULTS_JSON = "results.json"


@dataclass
class Verdict:
    benchmark: Benchmark
    split: str | None
    """None where the file names do not tell."""
    sequence_count: int = 0
    object_count: int = 0
    faults: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def shown_as(self, content: Unpacked) -> Verdict:
        return replace(self, faults=list(map(content.shown, self.faults)), notes=list(map(content.shown, self.notes)))


def check(
    path: Path, benchmark: Benchmark | None = None, split: str | None = None, root: Path | None = None
) -> Verdict:
    """Checks a zip or a folder. With the data set's `root`, its own sequences, lengths and sizes are the measure."""
    if not (path := existing(path)).is_dir() and path.suffix.lower() != ".zip":
        raise MotsError(f"{path} is not a zip archive. Give the .zip, or the folder that you would zip.")
    with unpacked(path) as content:
        folder = _content_folder(content.path)
        dataset = _identify(folder, benchmark, None, path)
        if split:
            dataset = _identify(folder, dataset.benchmark, dataset.benchmark.split_named(split), path)
        verdict = check_folder(
            folder, find_dataset(dataset.benchmark, root, dataset.split or None) if root else dataset
        )
        if folder != content.path:
            verdict.faults.insert(
                0, f"{folder}: a parent folder. Results must lie at the archive's root: zip its content."
            )
    return verdict.shown_as(content)


def check_folder(folder: Path, dataset: Dataset) -> Verdict:
    verdict = Verdict(dataset.benchmark, dataset.split or None)
    (_check_json if dataset.benchmark.format == "youtube-vis" else _check_sequences)(folder, dataset, verdict)
    return verdict


def _entries(folder: Path) -> list[Path]:
    """Without what macOS adds to every archive."""
    return sorted(path for path in folder.iterdir() if path.name != "__MACOSX" and not path.name.startswith("."))


def _content_folder(folder: Path) -> Path:
    while len(inner := [path for path in _entries(folder) if path.is_dir()]) == 1 and not label_files(inner[0]):
        if any(path.suffix.lower() in (".txt", ".json") for path in _entries(folder)):
            break
        folder = inner[0]
    return folder


def _identify(folder: Path, benchmark: Benchmark | None, split: str | None, path: Path) -> Dataset:
    """The benchmark and split whose sequence names are most like those in the folder."""
    entries = _entries(folder)
    names = {entry.stem.casefold() for entry in entries}
    candidates = [benchmark] if benchmark else list(BENCHMARKS.values())
    if not benchmark and names <= set(BENCHMARKS["mots-challenge"].splits["train"]):
        # KITTI has the same four names, but not the same image sizes.
        sizes = {mots_text.read(entry).image_size for entry in entries if entry.is_file()}
        candidates.remove(BENCHMARKS["mots-challenge" if sizes & KITTI_SIZES else "kitti-mots"])

    def likeness(choice: tuple[Benchmark, str]) -> tuple[int, int]:
        official = {name.casefold() for name in choice[0].splits[choice[1]]}
        return len(names & official), -len(official)

    choices = [(each, name) for each in candidates for name in each.splits if split in (None, name)]
    if choices and (likeness(best := max(choices, key=likeness))[0] or (benchmark and best[0].splits[best[1]])):
        return Dataset(*best, [Sequence(name, length, None, None) for name, length in best[0].splits[best[1]].items()])
    if not benchmark and any(label_files(entry) for entry in entries):
        benchmark = BENCHMARKS["davis"]
    elif not benchmark and any(entry.suffix.lower() == ".json" for entry in entries):
        benchmark = BENCHMARKS["youtube-vis"]
    if not benchmark:
        found = listed([entry.name for entry in entries], 4) or "nothing"
        raise MotsError(
            f"{path} holds {found}, and no benchmark has such names. Name each result as its sequence "
            "(MOTS20-01.txt, 0000.txt, results.json), or pass --benchmark."
        )
    return Dataset(benchmark, split or "", [])


def _check_sequences(folder: Path, dataset: Dataset, verdict: Verdict) -> None:
    benchmark, entries = dataset.benchmark, {entry.name: entry for entry in _entries(folder)}
    suffix, sequences = "" if benchmark.format == "davis" else ".txt", dataset.sequences
    if not sequences:
        sequences = [Sequence(name, None, None, None) for name, entry in entries.items() if entry.is_dir()]
        if len(sequences) < DAVIS_TEST_SEQUENCE_COUNT:
            verdict.faults.append(
                f"{folder}: missing sequences: it has {len(sequences)}, and a DAVIS test split has "
                f"{DAVIS_TEST_SEQUENCE_COUNT}. Pass --root to have them named."
            )
    starts = []
    for sequence in sequences:
        wanted = sequence.name + suffix
        name = wanted if wanted in entries else next((own for own in entries if own.lower() == wanted.lower()), None)
        if name is None or entries[name].is_dir() == bool(suffix):
            verdict.faults.append(f"{folder / wanted}: missing sequence of the {dataset.split} split.")
            continue
        if name != wanted:
            verdict.faults.append(f"{folder / name}: wrong letter case. Name it {wanted}.")
        verdict.sequence_count += 1
        try:
            starts += [row.frame for row in _check_file(entries.pop(name), benchmark, sequence, verdict).rows[:1]]
        except MotsError as error:
            verdict.faults.append(str(error))
    verdict.faults += [f"{entry}: not a sequence of this split. Rename or remove it." for entry in entries.values()]
    if benchmark.format == "kitti-mots" and len(starts) > 2 and min(starts) == 1:
        verdict.notes.append("No file has a frame 0, but some have a frame 1. Check the frame base: KITTI's is 0.")
    if dataset.split == "test" and "all" in benchmark.splits:
        verdict.notes.append("MOTChallenge has been reported to want the training sequences too: `--split all`.")


def _check_file(path: Path, benchmark: Benchmark, sequence: Sequence, verdict: Verdict) -> Tracks:
    expected = faults.Expected.of(benchmark, sequence)
    if benchmark.format == "davis":
        tracks = davis.read(path)
        verdict.faults += faults.davis_faults(tracks, expected)
    else:
        boxes = benchmark.format == "mot"
        tracks = mot_boxes.read(path).numbered_from(1) if boxes else mots_text.read(path, benchmark.first_frame)
        verdict.faults += faults.line_faults(path, boxes)
        verdict.notes += faults.long_string_notes(tracks)
    if not tracks.rows and not tracks.problems:
        verdict.notes.append(f"{path} holds no objects.")
    verdict.faults += faults.content_faults(tracks, expected)
    verdict.object_count += len(tracks.rows)
    return tracks


def _check_json(folder: Path, dataset: Dataset, verdict: Verdict) -> None:
    files = [entry for entry in _entries(folder) if entry.suffix.lower() == ".json"]
    path = folder / RESULTS_JSON if folder / RESULTS_JSON in files or not files else files[0]
    if path.name != RESULTS_JSON or not files:
        verdict.faults.append(f"{folder / RESULTS_JSON}: missing. The server reads a file of exactly this name.")
    if not files:
        return
    document = Document(path, dataset.catalog)
    if document.is_annotation:
        raise MotsError(f"{path} is an annotation file. A submission is a list with one entry per track.")
    verdict.faults += _video_faults(document, dataset, verdict)
    if not dataset.catalog:
        verdict.notes.append("Without --root, the videos' ids, lengths and sizes are unknown, and classes are 2019's.")


def _video_faults(document: Document, dataset: Dataset, verdict: Verdict) -> Iterator[str]:
    without_tracks = []
    for name, video_id in document.video_ids().items():
        tracks = document.read(video_id)
        if dataset.catalog and video_id not in dataset.catalog.videos:
            yield f"{tracks.origin}: the {dataset.split} split has no such video."
        sizes = [tracks.image_size] if dataset.catalog and tracks.image_size else []
        yield from faults.content_faults(tracks, faults.Expected(dataset.benchmark, tracks.frame_count, sizes))
        verdict.sequence_count += 1
        verdict.object_count += len(tracks.rows)
        without_tracks += [name] * (not tracks.rows)
    if without_tracks:
        verdict.notes.append(f"There is no track for {listed(without_tracks)}.")
