"""Our own format: one JSON object per frame, for tracks and for detections (which have no ids)."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from mots import rle
from mots.errors import MotsError, first_line
from mots.io.delimited import whole
from mots.io.writer import SequenceInfo, TextWriter
from mots.limits import MAX_FRAME_INDEX
from mots.masks import Mask, Size
from mots.structures import Detections, Frame, FrameResult, TrackedObject

VERSION = 1


def _entry(class_name: str, score: float, mask: Mask) -> dict[str, Any]:
    return {"class": class_name, "score": score, "box": mask.box_xyxy, "mask": rle.to_coco(mask)}


def _line(index: int, time_seconds: float, size: Size | None, objects: list[dict[str, Any]]) -> str:
    record = {"version": VERSION, "frame": index, "time": time_seconds, "size": size, "objects": objects}
    return json.dumps(record, separators=(",", ":")) + "\n"


class JsonlWriter(TextWriter):
    def __init__(self, path: Path, sequence: SequenceInfo) -> None:
        super().__init__(path)

    def write(self, result: FrameResult, frame: Frame) -> None:
        # A user's associator may give NumPy's scalars, which JSON refuses.
        objects = [
            {"id": int(o.track_id), **_entry(o.class_name, round(float(o.score), 4), o.mask)}
            | {"propagated": bool(o.propagated)}
            for o in result.objects
        ]
        self.file.write(_line(result.frame_index, round(result.time_seconds, 6), result.image_size, objects))


class DetectionsWriter(TextWriter):
    """Numbers are not rounded, so that tracking the saved detections equals tracking the video."""

    def write(self, detections: Detections, frame: Frame) -> None:
        objects = list(map(_entry, detections.class_names, detections.scores.tolist(), detections.crops, strict=True))
        for key, column in (("confidence", detections.confidences), ("embedding", detections.embeddings)):
            for entry, value in zip(objects, [] if column is None else column.tolist(), strict=False):
                entry[key] = value
        size = detections.image_size if frame.image is None else frame.image.shape[:2]
        self.file.write(_line(frame.index, frame.time_seconds, size, objects))


def _read[T](path: Path, convert: Callable[[Frame, dict[str, Any]], T]) -> Iterator[T]:
    last_index = -1
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for number, line in enumerate(file, 1):
            if not line.strip():
                continue
            try:
                record = json.loads(line)
                if record["version"] != VERSION:
                    raise MotsError(f"It has format version {record['version']!r}; this release reads {VERSION}.")
                frame = Frame(int(record["frame"]), float(record["time"]))
                if not last_index < frame.index <= MAX_FRAME_INDEX:
                    raise MotsError(f"Frame {frame.index} is out of order: frames rise from 0 to {MAX_FRAME_INDEX}.")
                last_index = frame.index
                item = convert(frame, record)
            except KeyError as error:
                raise MotsError(f"{path}, line {number}: the field {error} is missing.") from None
            except MotsError as error:
                raise MotsError(f"{path}, line {number}: {error}") from None
            except (ValueError, TypeError, IndexError, OverflowError, RecursionError) as error:
                raise MotsError(f"{path}, line {number}: not a mots JSON line ({first_line(error)}).") from None
            yield item


def _detections(frame: Frame, record: dict[str, Any]) -> tuple[Frame, Detections]:
    objects = record["objects"]

    def optional(key: str) -> list[Any] | None:
        return [entry[key] for entry in objects] if objects and all(key in entry for entry in objects) else None

    masks, scores, names = ([entry[key] for entry in objects] for key in ("mask", "score", "class"))
    return frame, Detections(masks, scores, names, confidences=optional("confidence"), embeddings=optional("embedding"))


def _result(frame: Frame, record: dict[str, Any]) -> FrameResult:
    _, found = _detections(frame, record)
    if any("id" not in entry for entry in record["objects"]):
        raise MotsError("These are detections, without ids. Track them first with `mots run --detections`.")
    objects = [
        TrackedObject(whole(str(entry["id"]), "id"), name, score, mask, bool(entry.get("propagated")))
        for entry, name, score, mask in zip(
            record["objects"], found.class_names, found.scores.tolist(), found.crops, strict=True
        )
    ]
    size = record["size"] and (int(record["size"][0]), int(record["size"][1]))
    return FrameResult(frame.index, frame.time_seconds, found.image_size or size, objects)


def read_detections(path: Path) -> Iterator[tuple[Frame, Detections]]:
    return _read(path, _detections)


def read_tracks(path: Path) -> Iterator[FrameResult]:
    return _read(path, _result)
