"""COCO run-length strings, to and from cropped masks without ever building the full image.

Runs go down the columns and start with background. Strings are parsed here and not by pycocotools,
whose C code trusts its input and can crash or hang on a corrupt one.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from pycocotools import mask as coco

from mots.errors import MotsError
from mots.limits import check_frame_size
from mots.masks import Mask, Size

MAX_CHARACTERS_PER_RUN = 6  # five bits each: enough for any frame within the size limit


def encode(mask: Mask) -> str:
    height = mask.image_size[0]
    crop_height, crop_width = mask.bitmap.shape
    columns = np.zeros((crop_width, crop_height + 2), bool)
    columns[:, 1:-1] = mask.bitmap.T
    x, y = np.divmod(np.flatnonzero(columns[:, 1:] != columns[:, :-1]), crop_height + 1)
    edges = (x + mask.left) * height + y + mask.top
    # A run that ends at the bottom of one column and goes on at the top of the next is a single run.
    seams = np.flatnonzero(edges[1:] == edges[:-1])
    if len(seams):
        edges = np.delete(edges, np.concatenate([seams, seams + 1]))
    return encode_edges(edges, mask.image_size)


def encode_edges(edges: np.ndarray, image_size: Size) -> str:
    """The string of a mask whose runs start and end, in turn, at these positions down the columns."""
    runs = np.diff(edges, prepend=0, append=image_size[0] * image_size[1]).tolist()
    return _compressed(runs if runs[-1] else runs[:-1], image_size)


def compress(runs: Sequence[int], image_size: Size) -> str:
    """The string of a list of run lengths."""
    return _compressed(_checked(np.array(runs, np.int64).ravel(), image_size).tolist(), image_size)


def _compressed(runs: list[int], image_size: Size) -> str:
    height, width = image_size
    return coco.frPyObjects({"size": [height, width], "counts": runs}, height, width)["counts"].decode("ascii")


def parse(counts: str | bytes, image_size: Size) -> np.ndarray:
    """The run lengths of a compressed string, checked to cover the image exactly."""
    codes = np.frombuffer(counts.encode() if isinstance(counts, str) else counts, np.uint8) - np.uint8(48)
    if len(codes) == 0 or codes.max() > 63 or codes[-1] & 32:
        raise MotsError("The mask is not a COCO run-length string: it is cut short or holds foreign characters.")
    ends = np.flatnonzero(codes < 32)
    starts = np.concatenate([[0], ends[:-1] + 1])
    lengths = ends - starts + 1
    if lengths.max() > MAX_CHARACTERS_PER_RUN:
        raise MotsError("The mask is not a COCO run-length string: a run is longer than any image.")
    places = np.arange(len(codes)) - np.repeat(starts, lengths)
    runs = np.add.reduceat((codes & 31).astype(np.int64) << (5 * places), starts)
    runs -= (codes[ends] >> 4).astype(np.int64) << (5 * lengths)
    # From the fourth on, each run is stored as its difference from the run two places before.
    runs[1::2] = runs[1::2].cumsum()
    runs[2::2] = runs[2::2].cumsum()
    return _checked(runs, image_size)


def _checked(runs: np.ndarray, image_size: Size) -> np.ndarray:
    height, width = image_size
    check_frame_size(height, width)
    if len(runs) == 0 or runs.min() < 0 or runs.max() > height * width or runs.sum() != height * width:
        raise MotsError(f"The mask's runs do not cover a {width}x{height} image: it is corrupt, or the size is wrong.")
    return runs


def decode(counts: str | bytes, image_size: Size) -> Mask:
    return _from_runs(parse(counts, image_size), image_size)


def to_coco(mask: Mask) -> dict[str, Any]:
    return {"size": list(mask.image_size), "counts": encode(mask)}


def for_pycocotools(counts: str, image_size: Size) -> dict[str, Any]:
    """A stored string that its C code can be trusted with: checked, and without the empty runs that derail it."""
    runs = parse(counts, image_size)
    return {"size": list(image_size), "counts": counts} if runs[1:].all() else to_coco(_from_runs(runs, image_size))


def from_coco(rle: Mapping[str, Any]) -> Mask:
    """Reads `{"size": [height, width], "counts": ...}`, compressed or as a list of run lengths."""
    try:
        height, width = map(int, rle["size"])
        counts = rle["counts"]
        runs = None if isinstance(counts, str | bytes) else np.array(counts, np.int64).ravel()
    except KeyError, TypeError, ValueError, OverflowError:
        raise MotsError("A run-length mask needs 'size' as [height, width] and 'counts'.") from None
    size = (height, width)
    return decode(counts, size) if runs is None else _from_runs(_checked(runs, size), size)


def _from_runs(runs: np.ndarray, image_size: Size) -> Mask:
    height = image_size[0]
    lengths = runs[1::2]
    starts = (runs.cumsum()[1::2] - lengths)[lengths > 0]
    lengths = lengths[lengths > 0]
    if len(lengths) == 0:
        return Mask.empty(image_size)
    x, y = np.divmod(starts, height)
    left, right = int(x[0]), int(starts[-1] + lengths[-1] - 1) // height + 1
    top, bottom = int(y.min()), int((y + lengths).max())
    if bottom > height:  # a run wraps into the next column
        top, bottom = 0, height
    edges = np.zeros(2 * len(lengths) + 2, np.int64)
    edges[1:-1:2] = (x - left) * (bottom - top) + y - top
    edges[2:-1:2] = edges[1:-1:2] + lengths
    edges[-1] = (right - left) * (bottom - top)
    columns = np.repeat(np.arange(len(edges) - 1) % 2 == 1, edges[1:] - edges[:-1]).reshape(right - left, -1)
    return Mask(np.ascontiguousarray(columns.T), left, top, image_size, int(lengths.sum()))
