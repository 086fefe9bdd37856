"""Folders with one PNG per frame, in which a pixel's value says which object it belongs to."""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image

from mots import rle
from mots.errors import MotsError, first_line
from mots.io.sources import files_in
from mots.io.tracks import IGNORE
from mots.io.writer import SequenceInfo
from mots.limits import check_frame_size, check_object_count
from mots.masks import Size
from mots.structures import Frame, FrameResult, TrackedObject


def label_files(folder: Path) -> list[Path]:
    return files_in(folder, frozenset({".png"})) if folder.is_dir() else []


@contextmanager
def opened(path: Path) -> Iterator[Image.Image]:
    try:
        with Image.open(path) as image:
            check_frame_size(image.height, image.width)
            if len(image.getbands()) > 1:
                raise MotsError(f"It holds {image.mode} colours, not object ids. Save it as an indexed or 16-bit PNG.")
            yield image
    except MotsError as error:
        raise MotsError(f"{path}: {error}") from None
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise MotsError(f"{path} is not a readable PNG ({first_line(error)}). Write it again.") from None


def read_labels(path: Path) -> tuple[Size, dict[int, str]]:
    """The image's size, and the run-length string of each value but 0."""
    with opened(path) as image:
        size = (image.height, image.width)
        pixels = np.asarray(image.transpose(Image.Transpose.TRANSPOSE)).ravel()
        edges = np.concatenate([[0], np.flatnonzero(pixels[1:] != pixels[:-1]) + 1, [pixels.size]])
        values, runs = pixels[edges[:-1]], np.column_stack([edges[:-1], edges[1:]])
        labels = np.unique(values[values != 0]).tolist()
        check_object_count(len(labels))
    return size, {int(label): rle.encode_edges(runs[values == label].ravel(), size) for label in labels}


class Labels:
    """Gives each track one value from a range: the value it asks for, if that is free."""

    def __init__(self, values: range, advice: str) -> None:
        self._free, self._advice = set(values), advice
        self._given: dict[Hashable, int] = {}

    def of(self, track_id: int, wish: int) -> int:
        if track_id not in self._given:
            if not self._free:
                raise MotsError(f"Track {track_id} is one too many: {self._advice}")
            self._given[track_id] = wish if wish in self._free else min(self._free)
            self._free.remove(self._given[track_id])
        return self._given[track_id]


class LabelWriter:
    ignore_label: int

    def __init__(self, path: Path, sequence: SequenceInfo) -> None:
        path.mkdir()
        self._folder = path
        self._unsized: list[str] = []
        """Empty frames that came before the image size was known."""

    def stem(self, frame: Frame) -> str:
        raise NotImplementedError

    def label(self, tracked: TrackedObject) -> int:
        raise NotImplementedError

    def image(self, labels: np.ndarray) -> Image.Image:
        return Image.fromarray(labels)

    def write(self, result: FrameResult, frame: Frame) -> None:
        if result.image_size is None:
            self._unsized.append(self.stem(frame))
            return
        labels = np.zeros(result.image_size, np.uint16)
        while self._unsized:
            self.image(labels).save(self._folder / f"{self._unsized.pop()}.png")
        for tracked in result.objects:
            label = self.ignore_label if tracked.class_name == IGNORE else self.label(tracked)
            labels[tracked.mask.window][tracked.mask.bitmap] = label
        self.image(labels).save(self._folder / f"{self.stem(frame)}.png", compress_level=3)

    def close(self) -> None:
        if self._unsized:
            raise MotsError("There is no mask to tell the size of the PNGs. Give the frames too, or choose jsonl.")
