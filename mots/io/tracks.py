"""One stored sequence as a table, whatever its format. Masks stay compressed, and nothing is repaired."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from mots import rle
from mots.errors import MotsError
from mots.limits import check_object_count
from mots.masks import Mask, Size
from mots.structures import FrameResult, TrackedObject

IGNORE = "ignore region"
"""The class of ground truth that marks where nothing is scored: MOTS class 10, DAVIS void."""
MAX_PROBLEMS = 1000


class Row(NamedTuple):
    """One object in one frame: a mask (`image_size` and `counts`), a box, or both."""

    frame: int
    """As the file numbers it."""
    track_id: int
    class_name: str
    score: float
    image_size: Size = (0, 0)
    counts: str = ""
    box_xyxy: tuple[float, float, float, float] | None = None
    propagated: bool = False


@dataclass
class Tracks:
    origin: str
    """What messages call it."""
    format: str
    rows: list[Row] = field(default_factory=list)
    """In frame order."""
    first_frame: int = 0
    """The number of the video's first frame. For a format that does not fix it, the likelier of 0 and 1."""
    frame_count: int | None = None
    image_size: Size | None = None
    frame_names: Sequence[str] = ()
    crowd_ids: frozenset[int] = frozenset()
    times_seconds: Mapping[int, float] = field(default_factory=dict)
    """By frame index, for a format that has a clock."""
    problems: list[str] = field(default_factory=list)
    """What could not be read and is missing from `rows`, one message each."""

    def __post_init__(self) -> None:
        self.rows = sorted(self.rows, key=attrgetter("frame"))
        if self.image_size is None and self.rows and not self.boxes_only:
            self.image_size = self.rows[0].image_size

    @classmethod
    def from_results(cls, results: Iterable[FrameResult], origin: str, boxes_only: bool = False) -> Tracks:
        """`boxes_only` spares the compression of masks whose boxes are all that is wanted."""
        rows, times, size = [], {}, None
        for result in results:
            times[result.frame_index], size = result.time_seconds, size or result.image_size
            for o in result.objects:
                size, shape = size or o.mask.image_size, ("" if boxes_only else rle.encode(o.mask), o.mask.box_xyxy)
                rows.append(
                    Row(result.frame_index, o.track_id, o.class_name, o.score, o.mask.image_size, *shape, o.propagated)
                )
        format = "boxes" if boxes_only else "jsonl"
        return cls(origin, format, rows, 0, max(times, default=-1) + 1, size, times_seconds=times)

    @property
    def boxes_only(self) -> bool:
        return self.format in ("mot", "boxes")

    @property
    def numbers_frames_freely(self) -> bool:
        """Whether files of this format are found numbered both from 0 and from 1."""
        return self.format in ("mots", "kitti-mots", "mots-png", "mot")

    @property
    def length(self) -> int:
        """The number of frames, or as many as the rows reach if the file does not say."""
        return max(self.frame_count or 0, self.rows[-1].frame - self.first_frame + 1 if self.rows else 0)

    def numbered_from(self, first_frame: int) -> Tracks:
        """The same file, understood to give the video's first frame this number."""
        return self if first_frame == self.first_frame else replace(self, first_frame=first_frame)

    def complete(self) -> Tracks:
        """These tracks, unless a part of the file could not be read."""
        if self.problems:
            raise MotsError(self.problems[0])
        return self

    def place(self, row: Row) -> str:
        name = f" ({self.frame_names[row.frame]})" if self.frame_names and self.format == "davis" else ""
        return f"{self.origin}, frame {row.frame}{name}, id {row.track_id}"

    def mask(self, row: Row) -> Mask:
        try:
            return rle.decode(row.counts, row.image_size)
        except MotsError as error:
            raise MotsError(f"{self.place(row)}: {error}") from None

    def time_seconds(self, index: int, fps: float) -> float:
        return self.times_seconds.get(index, index / fps)

    def results(self, fps: float) -> Iterator[FrameResult]:
        """The frames that hold anything, indexed from 0."""
        if self.boxes_only:
            raise MotsError(f"{self.origin} holds boxes, and this needs masks. Give a result in another format.")
        for number, group in groupby(self.rows, attrgetter("frame")):
            rows, index = list(group), number - self.first_frame
            check_object_count(len(rows))
            if index < 0:
                raise MotsError(
                    f"{self.origin} has a frame {number}, but was read as numbered from {self.first_frame}. "
                    "Name its format as kitti-mots, which is numbered from 0."
                )
            objects = [TrackedObject(r.track_id, r.class_name, r.score, self.mask(r), r.propagated) for r in rows]
            yield FrameResult(index, self.time_seconds(index, fps), rows[0].image_size, objects)
