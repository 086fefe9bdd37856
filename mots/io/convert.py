"""Writes stored tracks in another format."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from mots.errors import MotsError
from mots.io.formats import get_format
from mots.io.mot_boxes import MotBoxWriter
from mots.io.tracks import IGNORE, Tracks
from mots.io.writer import SequenceInfo
from mots.io.youtube_vis import class_of
from mots.masks import make_disjoint
from mots.structures import Frame, FrameResult

_DISJOINT_FORMATS = ("mots", "kitti-mots", "mots-png", "davis")
_WITHOUT_IGNORE_REGIONS = ("mot", "youtube-vis", "csv", "cvat")


def held_classes(format: str, sequence: SequenceInfo) -> Collection[str] | None:
    """The classes that a format can tell apart from others, or None for all."""
    if format == "youtube-vis" and sequence.categories:
        return [class_of(name) for name in sequence.categories.values()]
    return get_format(format).possible_classes or get_format(format).default_classes


def only_classes(tracks: Tracks, classes: Collection[str] | None) -> tuple[Tracks, list[str]]:
    """The tracks of these classes, and a note on the others. Ignore regions stay."""
    left_out = Counter(row.class_name for row in tracks.rows if classes and row.class_name not in (*classes, IGNORE))
    if not left_out:
        return tracks, []
    listed = ", ".join(f"{count} {name}" for name, count in left_out.most_common())
    kept = replace(
        tracks, rows=[row for row in tracks.rows if row.class_name not in left_out], frame_count=tracks.length
    )
    return kept, [f"{tracks.origin}: left out the masks of other classes ({listed})."]


def write_tracks(tracks: Tracks, path: Path, format: str, sequence: SequenceInfo) -> list[str]:
    """Returns notes on what had to change to fit the format."""
    notes = []
    if format in _WITHOUT_IGNORE_REGIONS and any(row.class_name == IGNORE for row in tracks.rows):
        rows = [row for row in tracks.rows if row.class_name != IGNORE]
        tracks = replace(tracks, rows=rows, frame_count=tracks.length)
        notes.append(f"{tracks.origin}: left out the ignore regions, which '{format}' cannot hold.")
    if tracks.boxes_only and format == "mot":
        with closing(MotBoxWriter(path, sequence)) as box_writer:
            for row in tracks.rows:
                assert row.box_xyxy
                box_writer.write_box(row.frame - tracks.first_frame, row.track_id, row.box_xyxy, row.score)
        return notes
    trimmed_count = 0
    with closing(get_format(format).open_writer(path, sequence)) as writer:
        for result in _every_frame(tracks, sequence.fps):
            if format in _DISJOINT_FORMATS:
                areas = sum(mask.area for mask in result.crops)
                result = _disjoint(result)
                trimmed_count += areas != sum(mask.area for mask in result.crops)
            writer.write(result, Frame(result.frame_index, result.time_seconds, name=_name(tracks, result.frame_index)))
    if trimmed_count:
        notes.append(f"{tracks.origin}: masks overlapped in {trimmed_count} frames; the higher score kept each pixel.")
    return notes


def _name(tracks: Tracks, index: int) -> str | None:
    if index < len(tracks.frame_names):
        return tracks.frame_names[index]
    return f"{index + 1:06d}" if tracks.first_frame else None


def _every_frame(tracks: Tracks, fps: float) -> Iterator[FrameResult]:
    def empty(indices: Iterable[int]) -> Iterator[FrameResult]:
        return (FrameResult(index, tracks.time_seconds(index, fps), tracks.image_size) for index in indices)

    upcoming = 0
    for result in tracks.results(fps):
        ids = [o.track_id for o in result.objects if o.class_name != IGNORE]
        if len(set(ids)) < len(ids) or len({mask.image_size for mask in result.crops}) > 1:
            number = result.frame_index + tracks.first_frame
            raise MotsError(
                f"{tracks.origin}, frame {number}: a duplicate id, or masks of two sizes. Correct it first."
            )
        yield from empty(range(upcoming, result.frame_index))
        yield result
        upcoming = result.frame_index + 1
    yield from empty(range(upcoming, tracks.length))


def _disjoint(result: FrameResult) -> FrameResult:
    objects = sorted(result.objects, key=lambda tracked: (tracked.class_name == IGNORE, -tracked.score))
    masks = make_disjoint([tracked.mask for tracked in objects])
    kept = [replace(tracked, mask=mask) for tracked, mask in zip(objects, masks, strict=True) if mask.area]
    return replace(result, objects=sorted(kept, key=lambda tracked: tracked.track_id))
