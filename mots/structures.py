"""The values that travel the pipeline: a frame, its detections, and its tracked objects."""

from collections.abc import Container, Iterable, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mots import coerce
from mots.classes import canonical
from mots.errors import MotsError
from mots.limits import check_object_count
from mots.masks import Mask, Size, boxes_of, overlapping_pairs, to_dense


@dataclass(frozen=True, eq=False)
class Frame:
    index: int
    """Counted from 0."""
    time_seconds: float
    image: np.ndarray | None = None
    """Height x width x 3, RGB, uint8. None when tracking saved detections without their video."""
    name: str | None = None
    """The stem of the image file, for a folder of frames."""
    is_timed: bool = True
    """False where the time is a guess, as for a folder of frames whose rate nobody gave."""
    is_key: bool = True
    """False for a frame that the detectors skip. Its detections are the last key frame's, carried by flow."""

    @property
    def pixels(self) -> np.ndarray:
        """The image, for the stages that cannot do without it."""
        if self.image is None:
            raise MotsError(f"Frame {self.index} has no image, and this step needs one.")
        return self.image


class Detections:
    """One frame's objects, as aligned columns. Index it like an array: `detections[detections.scores > 0.5]`.

    Args:
        masks: N x H x W (NumPy or torch; boolean, 0/1, 0/255 or probabilities), or a list of H x W arrays,
            COCO run-length dictionaries or `Mask`s. They may overlap. Leave it out to give boxes alone.
        scores: N values from 0 to 1, on the detector's own scale. All 1 if left out.
        class_names: N names. All "object" if left out.
        boxes_xyxy: N x 4, in pixels. Ignored when there are masks, whose tight boxes are used.
        embeddings: N x D vectors that the detector computed anyway, such as object queries.
        confidences: the scores on the common scale, where 0.5 is as likely an object as not.
            If left out, they are estimated from the scores seen so far in the stream.
    """

    def __init__(
        self,
        masks: Any = None,
        scores: Any = None,
        class_names: Iterable[str] | None = None,
        *,
        boxes_xyxy: Any = None,
        embeddings: Any = None,
        confidences: Any = None,
    ) -> None:
        boxes = coerce.boxes(boxes_xyxy) if masks is None and boxes_xyxy is not None else np.zeros((0, 4))
        self.boxes_only = len(boxes) > 0
        self.crops: list[Mask] = [] if masks is None else coerce.masks(masks)
        """The masks, cropped to their boxes. Empty if `boxes_only`."""
        self.boxes_xyxy = boxes if self.boxes_only else boxes_of(self.crops)
        count = len(self.boxes_xyxy)
        check_object_count(count)
        self.scores = np.ones(count) if scores is None else coerce.scores(scores, "scores")
        self.class_names = (
            ["object"] * count if class_names is None else list(map(canonical, coerce.names(class_names)))
        )
        self.embeddings = None if embeddings is None else coerce.embeddings(embeddings)
        self.confidences = None if confidences is None else coerce.scores(confidences, "confidences")
        self.key_rows: np.ndarray | None = None
        """Between key frames: the row that each has in the key frame's detections, from which it was carried."""
        self.prompts_xyxy: np.ndarray | None = None
        """Where the masks come from the segmenter: the detector's own boxes."""
        self.shared_px: np.ndarray | None = None
        """N x N: the pixels that two different masks share, if they were counted while the masks were on the device."""
        for name in ("scores", "class_names", "embeddings", "confidences"):
            if (column := getattr(self, name)) is not None and len(column) != count:
                raise MotsError(f"Got {count} {'boxes' if self.boxes_only else 'masks'} but {len(column)} {name}.")

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, index: Any) -> Detections:
        rows = np.atleast_1d(np.arange(len(self))[index])
        # The columns were checked once already, and selecting rows is on the per-frame path.
        chosen = object.__new__(Detections)
        for name, column in vars(self).items():
            if isinstance(column, np.ndarray):
                column = column[rows]
            elif isinstance(column, list) and column:
                column = [column[row] for row in rows.tolist()]
            setattr(chosen, name, column)
        chosen.shared_px = None if chosen.shared_px is None else chosen.shared_px[:, rows]
        chosen.boxes_only = self.boxes_only and len(rows) > 0
        return chosen

    def __repr__(self) -> str:
        return f"Detections({', '.join(f'{n} {s:.2f}' for n, s in zip(self.class_names, self.scores, strict=True))})"

    @property
    def image_size(self) -> Size | None:
        return self.crops[0].image_size if self.crops else None

    @property
    def masks(self) -> np.ndarray:
        """N x H x W, boolean, built on each use. `crops` holds the same pixels in far less memory."""
        return to_dense(self.crops, self.image_size or (0, 0))

    @staticmethod
    def concatenate(parts: Sequence[Detections]) -> Detections:
        """Joins detections that have masks. An optional column is kept only if every part has it, equally wide."""
        parts = [part for part in parts if len(part)]
        if len(parts) == 1:
            return parts[0]

        def joined(name: str) -> np.ndarray | None:
            columns = [getattr(part, name) for part in parts]
            alike = all(column is not None for column in columns) and len({c.shape[1:] for c in columns}) == 1
            return np.concatenate(columns) if alike else None

        crops = [crop for part in parts for crop in part.crops]
        names = [name for part in parts for name in part.class_names]
        optional = {name: joined(name) for name in ("embeddings", "confidences")}
        return Detections(crops, joined("scores"), names, **optional)

    def replace(self, **columns: Any) -> Detections:
        """A copy with some columns changed. They are not checked again."""
        changed = copy(self)
        vars(changed).update(columns)
        return changed

    def with_masks(self, crops: Sequence[Mask], shared_px: np.ndarray | None = None) -> Detections:
        return self.replace(crops=list(crops), boxes_xyxy=boxes_of(crops), boxes_only=False, shared_px=shared_px)

    def overlapping_pairs(self) -> list[tuple[int, int, int]]:
        """As `masks.overlapping_pairs`."""
        if self.shared_px is None:
            return overlapping_pairs(self.crops)
        later, earlier = np.nonzero(np.tril(self.shared_px, -1))
        return list(zip(later.tolist(), earlier.tolist(), self.shared_px[later, earlier].tolist(), strict=True))

    def of_classes(self, names: Container[str] | None) -> Detections:
        return self if names is None else self[[name in names for name in self.class_names]]


@dataclass(frozen=True, eq=False, slots=True)
class TrackedObject:
    track_id: int
    class_name: str
    score: float
    mask: Mask
    propagated: bool = False
    """Its mask was carried over from an earlier frame: the detector missed it, or this is no key frame."""


@dataclass(frozen=True, eq=False)
class FrameResult:
    """One frame's tracked objects. From a tracker, masks are never empty and never share a pixel."""

    frame_index: int
    time_seconds: float
    image_size: Size | None
    """None only while neither an image nor a mask has been seen."""
    objects: Sequence[TrackedObject] = ()

    def __len__(self) -> int:
        return len(self.objects)

    @property
    def track_ids(self) -> np.ndarray:
        return np.array([tracked.track_id for tracked in self.objects], np.int64)

    @property
    def class_names(self) -> list[str]:
        return [tracked.class_name for tracked in self.objects]

    @property
    def scores(self) -> np.ndarray:
        return np.array([tracked.score for tracked in self.objects], np.float64)

    @property
    def propagated(self) -> np.ndarray:
        return np.array([tracked.propagated for tracked in self.objects], bool)

    @property
    def crops(self) -> list[Mask]:
        return [tracked.mask for tracked in self.objects]

    @property
    def boxes_xyxy(self) -> np.ndarray:
        """N x 4, in pixels; right and bottom are exclusive."""
        return boxes_of(self.crops)

    @cached_property
    def masks(self) -> np.ndarray:
        """N x H x W, boolean, built on first use. `crops` holds the same pixels in far less memory."""
        return to_dense(self.crops, self.image_size or (0, 0))
