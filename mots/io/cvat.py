"""CVAT 1.1 XML: each frame's exact masks, with a track's masks in one group.

CVAT has no mask tracks. Of a `<track>` of masks its importer keeps the first alone, and it turns MOTS PNGs into
polygons, with a track of its own for each further part of a mask. Grouped masks lose neither pixels nor identities.
"""

import shutil
from pathlib import Path
from tempfile import TemporaryFile
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np

from mots.io.label_images import Labels
from mots.io.text import printable
from mots.io.writer import SequenceInfo
from mots.masks import Mask
from mots.structures import Frame, FrameResult

MAX_TRACKS = 99_999


def _runs(mask: Mask) -> str:
    """Run lengths along the rows of the mask's box, starting with background."""
    pixels = mask.bitmap.ravel()
    edges = np.flatnonzero(np.diff(pixels, prepend=False))
    return ", ".join(map(str, np.diff(edges, prepend=0, append=len(pixels)).tolist()))


class CvatWriter:
    """The labels head the file but are known only at the end, so the frames wait in a temporary file."""

    def __init__(self, path: Path, sequence: SequenceInfo) -> None:
        self._path, self._name = path, sequence.name
        self._images = TemporaryFile(dir=path.parent)  # noqa: SIM115
        # To CVAT, group 0 is no group.
        self._groups = Labels(range(1, MAX_TRACKS + 1), f"cvat holds {MAX_TRACKS} tracks. Export a shorter video.")
        self._labels: set[str] = set()
        self._frame_count = 0

    def write(self, result: FrameResult, frame: Frame) -> None:
        self._frame_count = result.frame_index + 1
        # CVAT cuts a name off at its last dot before it looks the frame up, so any extension will do.
        name = f"{printable(frame.name)}.jpg" if frame.name else f"frame_{result.frame_index:06d}.png"
        height, width = result.image_size or (0, 0)
        image = Element("image", id=str(result.frame_index), name=name, width=str(width), height=str(height))
        for tracked in result.objects:
            if not (mask := tracked.mask).area:
                continue
            self._labels.add(label := printable(tracked.class_name))
            fields = {
                "label": label,
                "source": "auto",
                "occluded": 0,
                "group_id": self._groups.of(tracked.track_id, tracked.track_id),
                "rle": _runs(mask),
                "left": mask.left,
                "top": mask.top,
                "width": mask.bitmap.shape[1],
                "height": mask.bitmap.shape[0],
                "z_order": 0,
            }
            SubElement(image, "mask", {key: str(value) for key, value in fields.items()})
        self._images.write(tostring(image, encoding="utf-8") + b"\n")

    def close(self) -> None:
        with self._images, self._path.open("wb") as file:
            file.write(b'<?xml version="1.0" encoding="utf-8"?>\n<annotations>\n<version>1.1</version>\n')
            file.write(tostring(self._meta(), encoding="utf-8") + b"\n")
            self._images.seek(0)
            shutil.copyfileobj(self._images, file)
            file.write(b"</annotations>\n")

    def _meta(self) -> Element:
        meta = Element("meta")
        task = SubElement(meta, "task")
        for key, value in {"name": printable(self._name), "size": str(self._frame_count), "mode": "annotation"}.items():
            SubElement(task, key).text = value
        labels = SubElement(task, "labels")
        for name in sorted(self._labels):
            SubElement(SubElement(labels, "label"), "name").text = name
        return meta
