"""The labelled sequences that the benchmarks use, and where they lie under the data folder."""

from dataclasses import dataclass
from pathlib import Path

from mots.evaluation import load_truth, pool
from mots.io.sources import open_source


@dataclass(frozen=True)
class Sequence:
    name: str
    truth_path: str
    source_path: str | None
    fps: float
    scored_class: str = "pedestrian"
    held_out: bool = False
    """The search for the default settings never saw it."""

    def truth(self, data: Path):
        return load_truth(data / self.truth_path)

    def source(self, data: Path):
        return open_source(data / self.source_path, self.fps) if self.source_path else None

    def detections(self, data: Path) -> Path:
        return data / "detections" / ("detr_sam2" if self.source_path else "track_rcnn") / f"{self.name}.txt"


WITH_IMAGES = [
    Sequence("0017", "KITTI_MOTS/instances_txt/0017.txt", "KITTI_MOTS/training/image_02/0017", 10, held_out=True),
    Sequence("0001", "KITTI_MOTS/instances_txt/0001.txt", "KITTI_MOTS/training/image_02/0001", 10, "car"),
    Sequence("MOTS20-05", "MOTS20/train/MOTS20-05/gt/gt.txt", "MOTS20/train/MOTS20-05", 14, held_out=True),
    Sequence("TUD-Stadtmitte", "MOT/TUD-Stadtmitte/gt/gt.txt", "MOT/TUD-Stadtmitte", 25, held_out=True),
    Sequence("MOT17-09", "MOT/MOT17-09/gt/gt.txt", "MOT/MOT17-09/MOT17-09.mp4", 30),
    Sequence("PETS09-S2L1", "MOT/PETS09-S2L1/gt/gt.txt", "MOT/PETS09-S2L1/PETS09-S2L1.avi", 10),
]
KITTI_VAL = [
    Sequence(
        name, f"KITTI_MOTS_val/instances_txt/{name}.txt", None, 10, held_out=name in ("0006", "0007", "0008", "0013")
    )
    for name in ("0002", "0006", "0007", "0008", "0010", "0013", "0014", "0016", "0018")
]


def metrics_of(sequence: Sequence, scores) -> dict:
    return pool([scores])[sequence.scored_class]


def print_table(header: list[str], rows: list[list[str]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(row) + " |")
    print(flush=True)
