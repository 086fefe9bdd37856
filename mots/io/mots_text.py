"""MOTS text (`frame id class height width mask`) and RobMOTS text, which has a score after the class."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from mots import rle
from mots.classes import COCO_CLASSES
from mots.errors import MotsError
from mots.io.writer import SequenceInfo, TextWriter
from mots.structures import Detections, Frame, FrameResult, TrackedObject

CLASS_IDS = {"car": 1, "person": 2}


class MotsTextWriter(TextWriter):
    def __init__(self, path: Path, sequence: SequenceInfo, first_frame: int) -> None:
        super().__init__(path)
        self.first_frame = first_frame

    def write(self, result: FrameResult, frame: Frame) -> None:
        for tracked in result.objects:
            if tracked.class_name in CLASS_IDS:
                fields = (result.frame_index + self.first_frame, tracked.track_id, CLASS_IDS[tracked.class_name])
                print(*fields, *tracked.mask.image_size, rle.encode(tracked.mask), file=self.file)


def _rows(path: Path, field_count: int) -> dict[int, list[list[str]]]:
    frames = defaultdict(list)
    for number, line in enumerate(path.read_text(encoding="utf-8-sig", errors="replace").splitlines(), 1):
        if fields := line.split():
            if len(fields) != field_count:
                raise MotsError(f"{path}, line {number}: expected {field_count} fields, got {len(fields)}.")
            frames[int(fields[0])].append(fields)
    return frames


def read_tracks(path: Path, first_frame: int, fps: float) -> Iterator[FrameResult]:
    names = {class_id: name for name, class_id in CLASS_IDS.items()}
    for number, rows in sorted(_rows(path, 6).items()):
        objects = [
            TrackedObject(int(track), names[int(class_id)], 1.0, rle.decode(counts, (int(height), int(width))))
            for _, track, class_id, height, width, counts in rows
            if int(class_id) in names
        ]
        index = number - first_frame
        yield FrameResult(index, index / fps, (int(rows[0][3]), int(rows[0][4])), objects)


def read_detections(path: Path, fps: float) -> Iterator[tuple[Frame, Detections]]:
    for index, rows in sorted(_rows(path, 7).items()):
        masks = [rle.decode(row[6], (int(row[4]), int(row[5]))) for row in rows]
        names = [COCO_CLASSES[int(row[2]) - 1] for row in rows]
        yield Frame(index, index / fps), Detections(masks, [float(row[3]) for row in rows], names)
