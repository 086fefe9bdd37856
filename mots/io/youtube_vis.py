"""YouTube-VIS: a JSON list with one entry per track, and the annotation file that names videos and classes."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from statistics import fmean
from typing import Any

from mots import rle
from mots.classes import COCO_CLASSES, canonical
from mots.errors import MotsError, first_line
from mots.io.delimited import real, whole
from mots.io.tracks import Row, Tracks
from mots.io.writer import SequenceInfo
from mots.masks import Mask, Size
from mots.structures import Frame, FrameResult

# fmt: off
CATEGORIES_2019 = dict(enumerate((
    "person", "giant_panda", "lizard", "parrot", "skateboard", "sedan", "ape", "dog", "snake", "monkey", "hand",
    "rabbit", "duck", "cat", "cow", "fish", "train", "horse", "turtle", "bear", "motorbike", "giraffe", "leopard",
    "fox", "deer", "owl", "surfboard", "airplane", "truck", "zebra", "tiger", "elephant", "snowboard", "boat", "shark",
    "mouse", "frog", "eagle", "earless_seal", "tennis_racket",
), 1))
# fmt: on


def class_of(category: str) -> str:
    """Our name for one of the benchmark's classes."""
    return "car" if category == "sedan" else canonical(category)


def coco_classes(categories: Iterable[str]) -> tuple[str, ...]:
    """Those that a COCO detector can find. Its mouse is the one beside a keyboard."""
    return tuple(name for name in map(class_of, categories) if name in COCO_CLASSES and name != "mouse")


def group_tracks(rows: Iterable[Row]) -> Iterator[tuple[str, float, list[Row]]]:
    """Each track's one class (its most frequent), its one score (the mean), and its rows."""
    by_id = defaultdict(list)
    for row in rows:
        by_id[row.track_id].append(row)
    for track in by_id.values():
        name = Counter(row.class_name for row in track).most_common(1)[0][0]
        yield class_of(name), round(fmean(row.score for row in track), 12), track


class YouTubeVisWriter:
    """An entry spans the whole video, so the compressed masks are held until the end."""

    def __init__(self, path: Path, sequence: SequenceInfo) -> None:
        self._path, self._video_id = path, sequence.video_id
        self._category_ids = {class_of(name): i for i, name in (sequence.categories or CATEGORIES_2019).items()}
        self._rows: list[Row] = []
        self._frame_count = 0

    def write(self, result: FrameResult, frame: Frame) -> None:
        for name in result.class_names:
            if class_of(name) not in self._category_ids:
                raise MotsError(f"The format 'youtube-vis' has no class '{name}'. Use jsonl for it.")
        self._rows += Tracks.from_results([result], "").rows
        self._frame_count = result.frame_index + 1

    def close(self) -> None:
        entries = []
        for name, score, rows in group_tracks(self._rows):
            masks: list[Any] = [None] * self._frame_count
            for row in rows:
                masks[row.frame] = {"size": row.image_size, "counts": row.counts}
            category_id = self._category_ids[name]
            entries.append(
                {"video_id": self._video_id, "category_id": category_id, "score": score, "segmentations": masks}
            )
        self._path.write_text(json.dumps(entries, separators=(",", ":")), encoding="utf-8")


def join(parts: Iterable[Path], path: Path) -> None:
    """Writes several videos' lists, as the writer made them, as one."""
    lists = (part.read_text(encoding="utf-8")[1:-1] for part in parts)
    path.write_text(f"[{','.join(filter(None, lists))}]", encoding="utf-8")


@dataclass(frozen=True)
class Video:
    video_id: int
    name: str
    image_size: Size
    file_names: Sequence[str]


@dataclass(frozen=True)
class Catalog:
    """What an annotation file says about a split, apart from the objects."""

    videos: Mapping[int, Video]
    categories: Mapping[int, str]
    has_truth: bool


@contextmanager
def _reading(place: str) -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise MotsError(f"{place}: the field {error} is missing.") from None
    except MotsError as error:
        raise MotsError(f"{place}: {error}") from None
    except (ValueError, TypeError, IndexError, AttributeError, OverflowError, RecursionError) as error:
        raise MotsError(f"{place}: not YouTube-VIS JSON ({first_line(error)}).") from None


def _video(entry: dict[str, Any]) -> Video:
    name = PurePosixPath(entry["file_names"][0]).parent.name
    if name in ("", ".."):
        raise MotsError(f"The frames of video {entry['id']} must be listed as folder/frame.jpg.")
    return Video(int(entry["id"]), name, (int(entry["height"]), int(entry["width"])), entry["file_names"])


def _mask(segmentation: Any) -> tuple[Size, str]:
    if not isinstance(segmentation, dict):
        raise MotsError("A mask must be null or a run-length object with 'size' and 'counts', not a polygon.")
    (height, width), counts = segmentation["size"], segmentation["counts"]
    size = (int(height), int(width))
    return size, counts if isinstance(counts, str) else rle.compress(counts, size)


class Document:
    """A results list or an annotation file. A results list takes its names from `catalog`, if there is one."""

    def __init__(self, path: Path, catalog: Catalog | None = None) -> None:
        self.path, self.catalog = path, catalog
        self._entries: dict[int, list[tuple[int, Any]]] = defaultdict(list)
        with _reading(str(path)):
            content = json.loads(path.read_text(encoding="utf-8-sig"))
            self.is_annotation = isinstance(content, dict)
            if self.is_annotation:
                videos = {video.video_id: video for video in map(_video, content["videos"])}
                categories = {int(entry["id"]): str(entry["name"]) for entry in content["categories"]}
                content = content.get("annotations") or []
                self.catalog = Catalog(videos, categories, has_truth=bool(content))
            for number, entry in enumerate(content, 1):
                self._entries[whole(str(entry["video_id"]), "video_id")].append((number, entry))

    def video_ids(self) -> dict[str, int]:
        """By name. A video without a name is called by its id; one without a track is there only if it has a name."""
        named = self.catalog.videos if self.catalog else {}
        return {named[i].name if i in named else str(i): i for i in sorted({*named, *self._entries})}

    def read(self, video_id: int) -> Tracks:
        """One video. A track's id is its place in the file, counted from 1."""
        origin, entries = f"{self.path}, video {video_id}", self._entries.get(video_id, [])
        video = self.catalog.videos.get(video_id) if self.catalog else None
        frame_count, size = (len(video.file_names), video.image_size) if video else (None, None)
        rows, problems = [], []
        for number, entry in entries:
            try:
                with _reading(f"{origin}, id {number}"):
                    frame_count = frame_count or len(entry["segmentations"])
                    rows += self._rows(number, entry, frame_count, size)
            except MotsError as error:
                problems.append(str(error))
        names = [PurePosixPath(name).stem for name in video.file_names] if video else []
        crowds = frozenset(number for number, entry in entries if entry.get("iscrowd"))
        return Tracks(origin, "youtube-vis", rows, 0, frame_count, size, names, crowds, problems=problems)

    def _rows(self, number: int, entry: dict[str, Any], frame_count: int, size: Size | None) -> list[Row]:
        categories, masks = self.catalog.categories if self.catalog else CATEGORIES_2019, entry["segmentations"]
        if (category_id := whole(str(entry["category_id"]), "category_id")) not in categories:
            raise MotsError(
                f"wrong class: category_id {category_id} is not from {min(categories)} to {max(categories)}."
            )
        if len(masks) != frame_count:
            raise MotsError(
                f"It has {len(masks)} segmentations for {frame_count} frames. Write null where it is absent."
            )
        name, score = (
            class_of(categories[category_id]),
            1.0 if self.is_annotation else real(str(entry["score"]), "score"),
        )
        rows = [Row(frame, number, name, score, *_mask(mask)) for frame, mask in enumerate(masks) if mask]
        if not rows and size:  # a track that is never seen still counts against precision
            return [Row(0, number, name, score, size, rle.encode(Mask.empty(size)))]
        return rows
