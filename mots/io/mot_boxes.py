"""MOTChallenge boxes: `frame,id,left,top,width,height,score,...`, with frames and pixels counted from 1."""

from functools import partial
from pathlib import Path

from mots.errors import MotsError
from mots.io.delimited import frame_number, read_rows, real, whole
from mots.io.tracks import Row, Tracks
from mots.io.writer import SequenceInfo, TextWriter
from mots.structures import Frame, FrameResult

DISTRACTOR = "distractor"
"""True boxes that excuse a match without asking for one: riders, statues, reflections and the like."""
UNSCORED = "unscored"
_DISTRACTOR_IDS = (2, 7, 8, 12)


class MotBoxWriter(TextWriter):
    def __init__(self, path: Path, sequence: SequenceInfo) -> None:
        super().__init__(path)

    def write(self, result: FrameResult, frame: Frame) -> None:
        for tracked in result.objects:
            left, top, right, bottom = tracked.mask.box_xyxy
            self.write_box(result.frame_index, tracked.track_id, (left, top, right, bottom), tracked.score)

    def write_box(self, frame_index: int, track_id: int, box_xyxy: tuple[float, ...], score: float) -> None:
        left, top, right, bottom = box_xyxy
        numbers = (f"{round(value, 4):.12g}" for value in (left + 1, top + 1, right - left, bottom - top, score))
        print(frame_index + 1, track_id, *numbers, -1, -1, -1, sep=",", file=self.file)


def _row(fields: list[str], is_truth: bool) -> Row:
    if not 6 <= len(fields) <= 10:
        raise MotsError(f"Expected 6 to 10 fields (frame,id,left,top,width,height,...), got {len(fields)}.")
    left, top, width, height, score, *_ = (*(real(text, "value") for text in fields[2:]), 1.0)
    # Since MOT16, the eighth of nine fields is a class. In the ten-field form it is a position.
    class_id = whole(fields[7], "class") if len(fields) in (8, 9) else 1
    if is_truth and class_id in _DISTRACTOR_IDS:
        name = DISTRACTOR
    else:
        name = UNSCORED if class_id > 1 or (is_truth and not score) else "person"
    box = (left - 1, top - 1, left - 1 + width, top - 1 + height)
    return Row(frame_number(fields[0]), whole(fields[1], "id"), name, score, box_xyxy=box)


def read(path: Path, is_truth: bool = False) -> Tracks:
    rows, problems = read_rows(path, partial(_row, is_truth=is_truth))
    return Tracks(str(path), "mot", rows, int(all(row.frame for row in rows)), problems=problems)
