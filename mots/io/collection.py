"""Finds the sequences in whatever a user points at: a file, a folder of results, or a data set's root."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from mots.errors import MotsError
from mots.io.formats import existing, format_of, load
from mots.io.label_images import label_files
from mots.io.sources import files_in, natural_order
from mots.io.tracks import Tracks
from mots.io.youtube_vis import Catalog, Document

_TRUTH_FOLDERS = ("instances_txt", "instances", "Annotations_unsupervised", "Annotations", "480p", "train")
# The downloads of DAVIS's two tasks unpack into one root, and number their objects differently.
_SEMI_SUPERVISED_FOLDERS = ("Annotations", *_TRUTH_FOLDERS)
_NOT_RESULTS = re.compile(
    r"\..*|__macosx|jpegimages|imagesets|images?(_0\d)?|img1|det|seqmaps?|readme.*|licen[cs]es?(\.\w+)?"
    r"|.*\.partial(\.\w+)?|.*_summary\.txt",
    re.IGNORECASE,
)
_MAX_DEPTH = 4


@dataclass(frozen=True)
class Stored:
    path: Path
    load: Callable[[], Tracks]


@dataclass(frozen=True)
class Collection:
    sequences: dict[str, Stored] = field(default_factory=dict)
    is_single: bool = False
    """The path was one sequence's own, so its name need not match anything."""
    catalog: Catalog | None = None

    def find(self, name: str) -> Stored | None:
        """By name, in any letter case. The original MOTSChallenge's 0002 is MOTS20-02."""
        same = (stored for own, stored in self.sequences.items() if _key(own) == _key(name))
        return self.sequences.get(name) or next(same, None)


def _key(name: str) -> str:
    return name.casefold().replace("mots20-", "00")


def find_sequences(
    path: Path,
    is_truth: bool = False,
    catalog: Catalog | None = None,
    format: str | None = None,
    semi_supervised: bool = False,
) -> Collection:
    """`catalog` gives names to the videos and classes of a YouTube-VIS results list."""
    path = existing(path)

    def single(name: str, file: Path) -> Collection:
        return Collection({name: Stored(file, partial(load, file, format, is_truth))}, is_single=True)

    if not path.is_dir():
        if format_of(path) == "youtube-vis":
            return _videos([path], catalog)
        is_gt = path.name == "gt.txt" and path.absolute().parent.name == "gt"
        return single(path.resolve().parents[1].name if is_gt else path.stem, path)
    if (truth := path / "gt" / "gt.txt").is_file():
        return single(path.resolve().name, truth)
    truth_folders = _SEMI_SUPERVISED_FOLDERS if semi_supervised else _TRUTH_FOLDERS
    if paths := _search(path, truth_folders if is_truth else (), _MAX_DEPTH):
        if any(file.suffix.lower() == ".json" for file in paths.values()):
            return _videos(list(paths.values()), catalog)
        return Collection({name: Stored(file, partial(load, file, format, is_truth)) for name, file in paths.items()})
    if label_files(path):
        return single(path.resolve().name, path)
    kind = "ground truth" if is_truth else "results"
    raise MotsError(f"Found no {kind} in {path}. Give the folder with a text file, JSON or PNG folder per sequence.")


def _search(folder: Path, preferred_names: tuple[str, ...], depth: int) -> dict[str, Path]:
    children = [path for path in natural_order(folder.iterdir()) if not _NOT_RESULTS.fullmatch(path.name)]
    folders = [path for path in children if path.is_dir()]
    for preferred in (folder / name for name in preferred_names if depth):
        if preferred in folders and (found := _search(preferred, preferred_names, depth - 1)):
            return found

    def files(suffix: str) -> dict[str, Path]:
        return {path.stem: path for path in files_in(folder, frozenset({suffix})) if path in children}

    # Where one run wrote several formats, the later one here wins: it is what a benchmark would be given.
    found = files(".jsonl") | {path.name: path for path in folders if label_files(path)} | files(".txt")
    found |= {path.name: truth for path in folders if (truth := path / "gt" / "gt.txt").is_file()}
    if found := found or files(".json"):
        return found
    for child in folders if depth else ():
        for name, path in _search(child, preferred_names, depth - 1).items():
            if found.setdefault(name, path) != path:
                raise MotsError(
                    f"Both {found[name]} and {path} are called '{name}'. Give the folder of the one you mean."
                )
    return found


def _videos(paths: list[Path], catalog: Catalog | None) -> Collection:
    sequences, names = {}, {video.name for video in catalog.videos.values()} if catalog else set()
    for path in paths:
        # `mots run` writes one list per video, and only its file name says which video that is.
        document = Document(path, replace(catalog, videos={}) if catalog and path.stem in names else catalog)
        video_ids = document.video_ids()
        if len(video_ids) <= 1 and not (document.catalog and document.catalog.videos):
            video_ids = {path.stem: next(iter(video_ids.values()), 1)}
        for name, video_id in video_ids.items():
            if name in sequences:
                raise MotsError(f"Several JSON files in {path.parent} hold the video '{name}'. Give the one you mean.")
            sequences[name] = Stored(path, partial(document.read, video_id))
    is_single = len(paths) == len(sequences) == 1 and not catalog
    return Collection(sequences, is_single, document.catalog)
