"""The result formats by name, and readers that tell a file's format themselves."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from pkgutil import resolve_name

from mots import rle
from mots.errors import MotsError, unknown
from mots.io import davis, delimited, jsonl, label_images, mot_boxes, mots_png, mots_text, youtube_vis
from mots.io.sources import DEFAULT_FPS
from mots.io.tracks import IGNORE, Tracks
from mots.io.video import VideoWriter
from mots.io.writer import SequenceInfo, Writer
from mots.structures import Detections, Frame, FrameResult


@dataclass(frozen=True)
class Format:
    suffix: str
    """Empty for a format that is a folder."""
    open_writer: Callable[[Path, SequenceInfo], Writer]
    default_classes: tuple[str, ...] | None = None
    """The benchmark's classes, tracked when the user names none."""
    possible_classes: tuple[str, ...] | None = None
    """All that the format can hold, where that is limited."""
    fps: float | None = None
    """The benchmark's rate, for a source that has none."""
    needs_images: bool = False


def _open_lazily(writer_name: str, path: Path, sequence: SequenceInfo) -> Writer:
    return resolve_name(writer_name)(path, sequence)


_MOTS_CLASSES = ("car", "person")
FORMATS = {
    "jsonl": Format(".jsonl", jsonl.JsonlWriter),
    "video": Format(".mp4", VideoWriter, needs_images=True),
    "mots": Format(".txt", partial(mots_text.MotsTextWriter, first_frame=1), ("person",), _MOTS_CLASSES),
    "kitti-mots": Format(".txt", partial(mots_text.MotsTextWriter, first_frame=0), _MOTS_CLASSES, _MOTS_CLASSES, 10),
    "mots-png": Format("", mots_png.MotsPngWriter, _MOTS_CLASSES, _MOTS_CLASSES),
    "davis": Format("", davis.DavisWriter, fps=24),
    "mot": Format(".txt", mot_boxes.MotBoxWriter, ("person",)),
    "youtube-vis": Format(
        ".json",
        youtube_vis.YouTubeVisWriter,
        youtube_vis.coco_classes(youtube_vis.CATEGORIES_2019.values()),
        ("sedan", *map(youtube_vis.class_of, youtube_vis.CATEGORIES_2019.values())),
        fps=6,
    ),
    "html": Format(".html", partial(_open_lazily, "mots.page.writer:PageWriter"), needs_images=True),
    "csv": Format(".csv", partial(_open_lazily, "mots.io.track_table:TrackTableWriter")),
    "cvat": Format(".xml", partial(_open_lazily, "mots.io.cvat:CvatWriter")),
}
_WRITE_ONLY_STARTS = {"<!doctype html": "html", "id,class,first_frame,": "csv", "<?xml": "cvat"}


def get_format(name: str) -> Format:
    if name.lower() not in FORMATS:
        raise unknown("format", name, FORMATS)
    return FORMATS[name.lower()]


def existing(path: str | Path) -> Path:
    if not (path := Path(path).expanduser()).exists():
        raise MotsError(f"{path} does not exist. Check the path.")
    return path


def format_of(path: Path) -> str | None:
    """The format's name, from the content. None for MOTS text, which has two names for its two frame bases."""
    if path.is_dir():
        if not (files := label_images.label_files(path)):
            raise MotsError(f"{path} holds no PNGs. Give one sequence's result file, or its folder of PNGs.")
        with label_images.opened(files[0]) as image:
            return "mots-png" if image.mode.startswith("I") else "davis"
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        start = file.read(4096).lstrip()
    if name := next((name for mark, name in _WRITE_ONLY_STARTS.items() if start.startswith(mark)), None):
        raise MotsError(f"{path} looks like the format '{name}', which is not read back. Give the jsonl result.")
    if start.startswith(("{", "[")) or path.suffix.lower() in (".json", ".jsonl"):
        is_ours = path.suffix.lower() == ".jsonl" or ('"frame"' in start and '"objects"' in start)
        return "jsonl" if is_ours else "youtube-vis"
    return "mot" if _holds_boxes(path) else None


def _holds_boxes(path: Path) -> bool:
    _, fields = next(delimited.lines(path), (0, []))
    if len(fields) < 6 or sum(not delimited.is_number(field) for field in fields) > (len(fields) > 7):
        return False
    for count in (6, 7):  # a short mask string can consist of digits and semicolons alone
        _, fields = next(delimited.lines(path, count))
        with suppress(ValueError):
            if len(fields) == count and len(rle.parse(fields[-1], (int(fields[-3]), int(fields[-2])))) > 1:
                return False
    return True


def load(path: Path, format: str | None = None, is_truth: bool = False) -> Tracks:
    """One sequence in any format. Parts that cannot be read are listed in its `problems`."""
    found = format_of(existing(path))
    if format is not None and found != (format := format.lower()):
        get_format(format)
        if found not in (None, "mot") or format not in ("mots", "kitti-mots", "mot"):
            raise MotsError(f"{path} is in the format '{found or 'mots'}', not '{format}'. Leave the format out.")
    match format or found:
        case "jsonl":
            return Tracks.from_results(jsonl.read_tracks(path), str(path))
        case "mots-png":
            return mots_png.read(path)
        case "davis":
            return davis.read(path)
        case "mot":
            return mot_boxes.read(path, is_truth)
        case "youtube-vis":
            document = youtube_vis.Document(path)
            if len(video_ids := list(document.video_ids().values())) > 1:
                raise MotsError(f"{path} holds {len(video_ids)} videos. Split it with `mots convert`.")
            return document.read(video_ids[0] if video_ids else 1)
        case _:
            return mots_text.read(path, {"mots": 1, "kitti-mots": 0}.get(format or ""))


def read_tracks(path: str | Path, format: str | None = None, fps: float = DEFAULT_FPS) -> Iterator[FrameResult]:
    """A result's frames in order, indexed from 0. Frames without objects may be left out, and ignore regions are."""
    path = existing(path)
    if format_of(path) == "jsonl" and (format or "jsonl").lower() == "jsonl":
        results = jsonl.read_tracks(path)
    else:
        results = load(path, format).complete().results(fps)
    return (replace(result, objects=[o for o in result.objects if o.class_name != IGNORE]) for result in results)


def read_detections(path: str | Path, fps: float = DEFAULT_FPS) -> Iterator[tuple[Frame, Detections]]:
    """Saved detections in frame order, from JSON Lines or RobMOTS text. Frames without any may be left out."""
    path = existing(path)
    return jsonl.read_detections(path) if format_of(path) == "jsonl" else mots_text.read_detections(path, fps)
