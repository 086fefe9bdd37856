"""Finds a split's sequences in a benchmark's download."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from mots.errors import MotsError
from mots.evaluation.benchmarks import Benchmark, Split
from mots.evaluation.report import listed
from mots.io.collection import Stored
from mots.io.formats import existing, get_format, load
from mots.io.sources import DEFAULT_FPS, FolderSource, Source, open_source
from mots.io.youtube_vis import Catalog, Document, Video

_ANNOTATION_FILES = (
    "{part}.json",
    "{part}/instances.json",
    "{part}/{part}.json",
    "annotations/{part}.json",
    "annotations/instances_{part}_sub.json",
    "instances.json",
)


@dataclass(frozen=True)
class Sequence:
    name: str
    official_length: int | None
    source: Source | None
    truth: Stored | None
    video: Video | None = None

    @property
    def video_name(self) -> str:
        return _video_name(self.name)

    @property
    def is_cut(self) -> bool:
        return bool(self.source and (self.source.frame_count or 0) < (self.official_length or 0))


@dataclass(frozen=True)
class Dataset:
    benchmark: Benchmark
    split: str
    sequences: list[Sequence]
    """All of the official split, found or not."""
    catalog: Catalog | None = None

    @property
    def is_hidden(self) -> bool:
        return self.split in self.benchmark.hidden_splits

    def shortfall(self, present: list[Sequence]) -> str:
        """What `present` lacks to be the official split, in words. Empty if nothing."""
        names = {sequence.name for sequence in present}
        parts = []
        if missing := [sequence.name for sequence in self.sequences if sequence.name not in names]:
            parts.append(f"{len(missing)} of its {len(self.sequences)} sequences are missing ({listed(missing)})")
        cut = [
            f"{s.name} has {s.source.frame_count} of {s.official_length} frames"
            for s in present
            if s.source and s.is_cut
        ]
        return "; ".join([*parts, listed(cut)] if cut else parts)


def find_dataset(benchmark: Benchmark, root: Path, split: str | None = None, may_be_empty: bool = False) -> Dataset:
    """Without `split`, the first of the benchmark's splits of which `root` holds anything.

    `may_be_empty` lets a named split be just its built-in list, as packaging finished results needs no frames.
    """
    root = existing(root)
    splits = [benchmark.split_named(split)] if split else list(benchmark.splits)
    for name in splits:
        dataset = _load(benchmark, root, name)
        if dataset.catalog or any(s.source or s.truth or (split and may_be_empty) for s in dataset.sequences):
            return dataset
    example = _fill(
        benchmark.frame_places[0], next(iter(benchmark.splits[splits[0]]), "VIDEO"), _part(benchmark, splits[0])
    )
    listing = {"youtube-vis": f" and {_part(benchmark, splits[0])}.json", "davis": " and ImageSets"}.get(
        benchmark.name, ""
    )
    raise MotsError(
        f"{root} holds no {benchmark.name} sequence of the split {' or '.join(splits)}. "
        f"Give the download's root, which holds {example}{listing}."
    )


def _part(benchmark: Benchmark, split: str, name: str = "") -> str:
    """The download's own name for the part that holds a sequence."""
    if benchmark.format == "youtube-vis":
        return "valid" if split == "val" else split
    return "test" if split.startswith("test") or (split == "all" and name in benchmark.splits["test"]) else "train"


def _video_name(name: str) -> str:
    """MOT17-02-DPM and MOT17-02-SDP are one video."""
    return name.rpartition("-")[0] if name.startswith("MOT17-") else name


def _fill(place: str, name: str, part: str) -> str:
    return place.format(name=name, part=part, video=_video_name(name), number=name.replace("MOTS20-", "00"))


def _found(root: Path, places: tuple[str, ...], name: str, part: str) -> Iterator[Path]:
    # The root may be given as the folder of one part, as in KITTI/training.
    roots = [root, root.resolve().parent] if root.resolve().name in (part, f"{part}ing") else [root]
    return (path for base in roots for place in places if (path := base / _fill(place, name, part)).exists())


def _load(benchmark: Benchmark, root: Path, split: str) -> Dataset:
    if benchmark.format == "youtube-vis":
        return _youtube_vis(benchmark, root, split)
    fps = get_format(benchmark.format).fps or DEFAULT_FPS
    sequences = []
    for name, length in (benchmark.splits[split] or _davis_list(root, split)).items():
        part = _part(benchmark, split, name)
        frames = next(_found(root, benchmark.frame_places, name, part), None)
        # KITTI's test videos reuse the numbers of its training videos, whose ground truth is not theirs.
        truth = None if part == "test" else next(_found(root, benchmark.truth_places, name, part), None)
        source = open_source(frames, fallback_fps=fps) if frames else None
        sequences.append(
            Sequence(name, length, source, Stored(truth, partial(load, truth, None, True)) if truth else None)
        )
    return Dataset(benchmark, split, sequences)


def _davis_list(root: Path, split: str) -> Split:
    """The test videos differ between the two tasks, so only the download can name them."""
    for path in (root / "ImageSets" / year / f"{split}.txt" for year in ("2019", "2017")):
        if path.is_file():
            return dict.fromkeys(Path(name).name for name in path.read_text("utf-8-sig", "replace").split())
    return {}


def _youtube_vis(benchmark: Benchmark, root: Path, split: str) -> Dataset:
    part = _part(benchmark, split)
    places = _ANNOTATION_FILES if root.resolve().name == part else _ANNOTATION_FILES[:-1]
    if not (path := next(_found(root, places, "", part), None)):
        return Dataset(benchmark, split, [])
    document = Document(path)
    if not document.catalog:
        raise MotsError(f"{path} is a results list, not the annotation file that lists the videos. Replace it.")
    sequences = []
    for video in document.catalog.videos.values():
        source = None
        if folder := next(_found(root, benchmark.frame_places, video.name, part), None):
            source = FolderSource(folder, get_format(benchmark.format).fps)
            # Some downloads hold every frame, and only the listed ones are scored.
            source.files = [file for name in video.file_names if (file := folder / Path(name).name).is_file()]
            source.frame_count = len(source.files)
        truth = Stored(path, partial(document.read, video.video_id)) if document.catalog.has_truth else None
        sequences.append(Sequence(video.name, len(video.file_names), source, truth, video))
    return Dataset(benchmark, split, sequences, document.catalog)
