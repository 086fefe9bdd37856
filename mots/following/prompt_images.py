"""Reads object ids out of a mask image, in whichever way it was saved."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from mots.errors import MotsError, first_line
from mots.io.davis import PALETTE, VOID
from mots.limits import check_frame_size, check_object_count

_MOTS_IGNORE = 10_000
_SAME_COLOUR_DISTANCE = 40  # more than compression shifts a flat colour, and less than palettes keep between two
_MAX_THIN_OBJECTS = 8
_WHITE = np.full(3, 255)


def read_ids(path: Path) -> np.ndarray:
    """Height x width, with 0 for the background."""
    try:
        with Image.open(path) as image:
            check_frame_size(image.height, image.width)
            if image.mode in ("1", "L") or image.mode.startswith("I") or (image.mode == "P" and _is_indexed(image)):
                return ids_of(np.asarray(image))
            return _ids_of_colours(np.array(image.convert("RGBA")))
    except MotsError as error:
        raise MotsError(f"The prompt {path}: {error}") from None
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise MotsError(f"The prompt {path} is not a readable image ({first_line(error)}). Give a PNG.") from None


def ids_of(values: np.ndarray) -> np.ndarray:
    """Grey values are the ids themselves, unless the picture is black and white."""
    white = 65_535 if values.max() == 65_535 else 255
    is_grey = (values > white // 8) & (values < white - white // 8)
    # Anti-aliasing and compression leave shades along the edges, but never an area of one grey.
    has_shades = is_grey.any() or ((values >= white - white // 8) & (values < white)).any()
    has_soft_edges = has_shades and is_grey.mean() < 0.2 and (_flat(values) & is_grey).sum() <= 0.1 * is_grey.sum()
    if np.isin(values, (0, white)).all() or (has_soft_edges and white - white // 8 <= values.max() <= white):
        return (values > white // 2).astype(np.int64)
    _refuse_photo(_flat(values))
    if _is_shaded(values):
        levels = np.unique(values[_flat(values)]).astype(np.int64)
        return levels[np.searchsorted((levels[1:] + levels[:-1]) / 2, values)]
    return np.where(values == (VOID if values.max() <= VOID else _MOTS_IGNORE), 0, values).astype(np.int64)


def _is_indexed(image: Image.Image) -> bool:
    """Whether index 0 is the background. An optimiser that turns colours into a palette orders it as it likes."""
    indices = np.asarray(image)
    colours = np.asarray(image.convert("RGBA"))
    is_blank = ~colours[..., :3].any(axis=-1) | (colours[..., 3] == 0)
    return bool(is_blank[indices == 0].any() or not is_blank.any()) and not _is_shaded(indices)


def _is_shaded(values: np.ndarray) -> bool:
    """Whether most values occur only along edges, as anti-aliasing leaves them. A few such are thin objects."""
    solid_count = len(np.unique(values[_flat(values)]))
    return len(np.unique(values)) > solid_count + max(_MAX_THIN_OBJECTS, solid_count)


def _flat(values: np.ndarray) -> np.ndarray:
    """Where a pixel equals all its neighbours."""
    return cv2.morphologyEx(values.astype(np.float32), cv2.MORPH_GRADIENT, np.ones((3, 3))) == 0


def _refuse_photo(flat: np.ndarray) -> None:
    if flat.mean() < 0.5:
        raise MotsError("It looks like a photograph, not a mask. Fill each object with one flat colour, on black.")


def _ids_of_colours(rgba: np.ndarray) -> np.ndarray:
    colours, opaque = rgba[..., :3].astype(np.int32), rgba[..., 3] > rgba[..., 3].max() // 2
    packed = np.where(opaque, colours @ np.array([1 << 16, 1 << 8, 1]), -1)
    flat = _flat(packed)
    if not opaque.all():
        if len(np.unique(packed[flat & opaque])) == 1 or not opaque.any() or flat[opaque].mean() < 0.5:
            return opaque.astype(np.int64)  # painted in one colour, which may be black, or cut out of the frame
        colours[~opaque] = 0
    if (colours == colours[..., :1]).all():
        return ids_of(colours[..., 0])
    _refuse_photo(flat)
    main = _main_colours(colours[flat], packed[flat])
    nearest, least = np.zeros(packed.shape, np.int64), np.full(packed.shape, np.inf)
    for index, colour in enumerate(main):
        distance = np.square(colours - colour).sum(axis=-1)
        nearest[distance < least], least = index, np.minimum(distance, least)
    return _numbered(main)[nearest]


def _main_colours(colours: np.ndarray, packed: np.ndarray) -> np.ndarray:
    """From the commonest down, without the shades that compression adds around each."""
    _, first, counts = np.unique(packed, return_index=True, return_counts=True)
    check_object_count(len(first))
    main: list[np.ndarray] = []
    for colour in colours[first[np.argsort(-counts, kind="stable")]]:
        if all(np.linalg.norm(colour - other) > _SAME_COLOUR_DISTANCE for other in main):
            main.append(colour)
    return np.array(main)


def _numbered(colours: np.ndarray) -> np.ndarray:
    """The index of each colour in DAVIS's palette if they are all from it, and else 1, 2, 3 from the largest area."""
    is_black = np.linalg.norm(colours, axis=1) < _SAME_COLOUR_DISTANCE
    matches = (colours[:, None] == np.reshape(PALETTE, (-1, 3))).all(axis=-1)
    if is_black.any() and matches.any(axis=1).all():
        return matches.argmax(axis=1) % VOID
    is_white = np.linalg.norm(colours - _WHITE, axis=1) < _SAME_COLOUR_DISTANCE
    is_object = np.arange(len(colours)) != (is_black if is_black.any() else is_white).argmax()
    return is_object.cumsum() * is_object
