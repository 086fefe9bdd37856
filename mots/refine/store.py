"""A whole result, too long for memory: its masks lie in a temporary file, and only their boxes are at hand."""

import zlib
from array import array
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from tempfile import TemporaryFile
from weakref import finalize

import numpy as np

from mots.errors import MotsError
from mots.masks import Mask, Size, make_disjoint
from mots.structures import FrameResult, TrackedObject


class Spool:
    """A list of byte strings on disk. The file goes when the list does."""

    def __init__(self) -> None:
        self._file, self._ends = TemporaryFile(prefix="mots-"), array("q", [0])  # noqa: SIM115
        finalize(self, self._file.close)

    def append(self, data: bytes) -> None:
        self._file.seek(self._ends[-1])
        self._ends.append(self._ends[-1] + self._file.write(data))

    def __getitem__(self, index: int) -> bytes:
        self._file.seek(self._ends[index])
        return self._file.read(self._ends[index + 1] - self._ends[index])


class Store:
    """One row for each object in each frame, in frame order. A track is an array of rows."""

    def __init__(self, results: Iterable[FrameResult], limit: int | None = None) -> None:
        """Frames without objects may be left out. Where masks overlap, the higher score keeps the pixel."""
        self._bitmaps, self.sizes = Spool(), dict[int, Size]()
        self.stated_seconds: dict[int, float] = {}
        """The time of each frame that was given."""
        codes: dict[str, int] = {}
        whole, scores, last_index = array("q"), array("d"), -1
        for result in results:
            if limit is not None and result.frame_index >= limit:
                break
            if (index := result.frame_index) <= last_index:
                raise MotsError(f"Frame {index} of the result is out of order: frames must rise from 0.")
            self.stated_seconds[last_index := index] = result.time_seconds
            if size := result.crops[0].image_size if result.objects else result.image_size:
                self.sizes[index] = size
            for o in _disjoint(result):
                code = codes.setdefault(o.class_name, len(codes))
                whole.extend((index, o.track_id, code, o.propagated, o.mask.area, *o.mask.box_xyxy))
                scores.append(o.score)
                self._bitmaps.append(zlib.compress(np.packbits(o.mask.bitmap).tobytes(), 1))
        table = np.frombuffer(whole, np.int64).reshape(-1, 9)
        self.frames, self.track_ids, self.class_codes, self.propagated, self.areas = table.T[:5]
        self.frames = self.frames.copy()  # searched for every frame, which is fast only if it is contiguous
        self.boxes_xyxy, self.scores, self.class_names = table[:, 5:], np.array(scores), list(codes)
        self.frame_count = last_index + 1

    def rows_in(self, frame_index: int) -> range:
        return range(*self.frames.searchsorted([frame_index, frame_index + 1]).tolist())

    def mask(self, row: int) -> Mask:
        left, top, right, bottom = self.boxes_xyxy[row].tolist()
        packed = np.frombuffer(zlib.decompress(self._bitmaps[row]), np.uint8)
        bitmap = np.unpackbits(packed, count=(bottom - top) * (right - left)).view(bool).reshape(bottom - top, -1)
        return Mask(bitmap, left, top, self.sizes[int(self.frames[row])], int(self.areas[row]))

    def class_of(self, rows: np.ndarray) -> str:
        """The class that most of these rows have."""
        return self.class_names[np.bincount(self.class_codes[rows]).argmax()]

    @cached_property
    def busy_frames(self) -> np.ndarray:
        """Those that hold any object."""
        return np.unique(self.frames)

    @cached_property
    def tracks(self) -> dict[int, np.ndarray]:
        """The tracks as they were given, by id."""
        order = np.argsort(self.track_ids, kind="stable")
        ids, starts = np.unique(self.track_ids[order], return_index=True)
        return dict(zip(ids.tolist(), np.split(order, starts[1:]), strict=False))


def _disjoint(result: FrameResult) -> list[TrackedObject]:
    if len(set(result.track_ids.tolist())) < len(result) or len({mask.image_size for mask in result.crops}) > 1:
        raise MotsError(
            f"Frame {result.frame_index} of the result, counted from 0, has a duplicate id or masks of two sizes."
        )
    objects = sorted(result.objects, key=lambda tracked: -tracked.score)
    masks = make_disjoint([tracked.mask for tracked in objects])
    return [o if o.mask is m else replace(o, mask=m) for o, m in zip(objects, masks, strict=True) if m.area]
