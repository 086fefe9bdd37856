"""The PNG form of MOTS: `<six-digit frame>.png`, 16 bits, each pixel 1000 x class + instance."""

from pathlib import Path

from mots.errors import MotsError
from mots.io.delimited import frame_number
from mots.io.label_images import Labels, LabelWriter, label_files, read_labels
from mots.io.mots_text import CLASS_IDS, CLASS_NAMES, likely_first_frame
from mots.io.tracks import Row, Tracks
from mots.io.writer import SequenceInfo
from mots.structures import Frame, TrackedObject

_PER_CLASS = 1000


class MotsPngWriter(LabelWriter):
    ignore_label = 10_000

    def __init__(self, path: Path, sequence: SequenceInfo) -> None:
        super().__init__(path, sequence)
        advice = f"mots-png holds {_PER_CLASS} tracks of a class. Write MOTS text, which has no such limit."
        self._instances = {name: Labels(range(_PER_CLASS), advice) for name in CLASS_IDS}
        self._first_frame = 0

    def stem(self, frame: Frame) -> str:
        if frame.index == 0 and (frame.name or "").lstrip("0") == "1":  # MOTS20's frames are named from 1
            self._first_frame = 1
        return f"{frame.index + self._first_frame:06d}"

    def label(self, tracked: TrackedObject) -> int:
        if tracked.class_name not in CLASS_IDS:
            raise MotsError(f"The format 'mots-png' has no class '{tracked.class_name}'. Use jsonl for it.")
        instance = self._instances[tracked.class_name].of(tracked.track_id, tracked.track_id % _PER_CLASS)
        return _PER_CLASS * CLASS_IDS[tracked.class_name] + instance


def read(folder: Path) -> Tracks:
    rows, problems, numbers, size = [], [], [], None
    for path in label_files(folder):
        if not path.stem.isdecimal():
            raise MotsError(f"{path} is not named by its frame number. Rename it as in 000012.png, or remove it.")
        numbers.append(frame_number(path.stem))
        size, masks = read_labels(path)
        for label, counts in masks.items():
            if (class_id := label // _PER_CLASS) in CLASS_NAMES:
                rows.append(Row(numbers[-1], label, CLASS_NAMES[class_id], 1.0, size, counts))
            else:
                problems.append(
                    f"{path}: id {label} has the wrong class {class_id}. "
                    "Cars are 1000 to 1999 and pedestrians 2000 to 2999; for more tracks, write MOTS text."
                )
    first_frame = numbers[0] if numbers[0] <= 1 else likely_first_frame(rows)
    return Tracks(str(folder), "mots-png", rows, first_frame, numbers[-1] + 1 - first_frame, size, problems=problems)
