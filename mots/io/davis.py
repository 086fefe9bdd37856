"""DAVIS: one indexed PNG per frame, named as the frame. An index is an object; there are no classes."""

from pathlib import Path

import numpy as np
from PIL import Image

from mots.errors import MotsError
from mots.io.label_images import Labels, LabelWriter, label_files, read_labels
from mots.io.tracks import IGNORE, Row, Tracks
from mots.io.writer import SequenceInfo
from mots.structures import Frame, TrackedObject

VOID = 255
MAX_PROPOSALS = 20
"""The highest index that the unsupervised task accepts."""
# PASCAL VOC's colours: an index's bits are dealt to red, green and blue in turn, from the top bit down.
PALETTE = [
    sum((index >> (3 * bit + channel) & 1) << (7 - bit) for bit in range(3))
    for index in range(256)
    for channel in range(3)
]


class DavisWriter(LabelWriter):
    ignore_label = VOID

    def __init__(self, path: Path, sequence: SequenceInfo) -> None:
        super().__init__(path, sequence)
        self._indices = Labels(range(1, VOID), f"davis holds {VOID - 1} tracks. Choose fewer classes, or use jsonl.")

    def stem(self, frame: Frame) -> str:
        return frame.name or f"{frame.index:05d}"

    def label(self, tracked: TrackedObject) -> int:
        return self._indices.of(tracked.track_id, tracked.track_id)

    def image(self, labels: np.ndarray) -> Image.Image:
        image = Image.fromarray(labels.astype(np.uint8))
        image.putpalette(PALETTE)
        return image


def read(folder: Path) -> Tracks:
    files = label_files(folder)
    rows, problems, first_size = [], [], None
    for index, path in enumerate(files):
        try:
            size, masks = read_labels(path)
        except MotsError as error:
            problems.append(str(error))
            continue
        first_size = first_size or size
        if size != first_size and not masks:  # with masks, the rows carry the size to those who check it
            problems.append(f"{path}: wrong size: it is {size[1]}x{size[0]}, unlike the first frame.")
        rows += [Row(index, i, IGNORE if i == VOID else "object", 1.0, size, counts) for i, counts in masks.items()]
    names = [path.stem for path in files]
    return Tracks(str(folder), "davis", rows, 0, len(files), first_size, names, problems=problems)
