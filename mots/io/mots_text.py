"""MOTS text (`frame id class height width mask`) and RobMOTS text, which has a score after the class."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from mots import rle
from mots.classes import COCO_CLASSES
from mots.errors import MotsError
from mots.io.delimited import frame_number, read_rows, real, whole
from mots.io.tracks import IGNORE, Row, Tracks
from mots.io.writer import SequenceInfo, TextWriter
from mots.structures import Detections, Frame, FrameResult

CLASS_IDS = {"car": 1, "person": 2, IGNORE: 10}
CLASS_NAMES = {class_id: name for name, class_id in CLASS_IDS.items()}
KITTI_SIZES = frozenset({(375, 1242), (370, 1224), (374, 1238), (376, 1241), (370, 1226)})


class MotsTextWriter(TextWriter):
    def __init__(self, path: Path, sequence: SequenceInfo, first_frame: int) -> None:
        super().__init__(path)
        self.first_frame = first_frame

    def write(self, result: FrameResult, frame: Frame) -> None:
        for tracked in result.objects:
            if tracked.class_name in CLASS_IDS:
                fields = (result.frame_index + self.first_frame, tracked.track_id, CLASS_IDS[tracked.class_name])
                print(*fields, *tracked.mask.image_size, rle.encode(tracked.mask), file=self.file)


def likely_first_frame(rows: Sequence[Row]) -> int:
    """KITTI numbers from 0 and MOTS20 from 1, and a file does not say which it follows."""
    return 0 if any(row.frame == 0 or row.image_size in KITTI_SIZES for row in rows) else 1


def _track_row(fields: list[str]) -> Row:
    if len(fields) != 6:
        hint = " If these are RobMOTS detections, track them with `mots run --detections`." * (len(fields) == 7)
        raise MotsError(f"Expected 6 fields (frame id class height width mask), got {len(fields)}.{hint}")
    frame, track_id, class_id = frame_number(fields[0]), whole(fields[1], "id"), whole(fields[2], "class")
    if class_id not in CLASS_NAMES:
        hint = " COCO's 0 for a person must be written as 2, and its 2 for a car as 1." * (class_id == 0)
        raise MotsError(
            f"In frame {frame}, id {track_id} has the wrong class {class_id}: 1 is car, 2 pedestrian.{hint}"
        )
    size = (whole(fields[3], "height"), whole(fields[4], "width"))
    return Row(frame, track_id, CLASS_NAMES[class_id], 1.0, size, fields[5])


def read(path: Path, first_frame: int | None = None) -> Tracks:
    rows, problems = read_rows(path, _track_row, max_fields=6)
    if first_frame is None:
        first_frame = likely_first_frame(rows)
    return Tracks(str(path), "mots" if first_frame else "kitti-mots", rows, first_frame, problems=problems)


def _detection_row(fields: list[str]) -> Row:
    if len(fields) != 7:
        hint = " To track a MOTS result again, first `mots convert` it to jsonl." * (len(fields) == 6)
        raise MotsError(f"Expected 7 fields (frame id class score height width mask), got {len(fields)}.{hint}")
    class_id, score = whole(fields[2], "class"), real(fields[3], "score")
    if not 1 <= class_id <= len(COCO_CLASSES):
        raise MotsError(f"Class {class_id} is not one of RobMOTS's, which run from 1 (person) to 80; 3 is car.")
    if not 0 <= score <= 1:
        raise MotsError(f"The score must be from 0 to 1, got {score:g}.")
    size = (whole(fields[4], "height"), whole(fields[5], "width"))
    return Row(frame_number(fields[0]), whole(fields[1], "id"), COCO_CLASSES[class_id - 1], score, size, fields[6])


def read_detections(path: Path, fps: float) -> Iterator[tuple[Frame, Detections]]:
    rows, problems = read_rows(path, _detection_row, max_fields=7)
    for result in Tracks(str(path), "robmots", rows, problems=problems).complete().results(fps):
        try:
            found = Detections(result.crops, result.scores, result.class_names)
        except MotsError as error:
            raise MotsError(f"{path}, frame {result.frame_index}: {error}") from None
        yield Frame(result.frame_index, result.time_seconds), found
