"""Colour histograms. Networks trained to classify learn to ignore colour, which is what best tells coats apart."""

import numpy as np

_BINS = 5
_FINE_BINS = 4 * (_BINS - 1) + 1
_STRIDE_PX = 2
# Counting into fine bins and then spreading each over its two nearest coarse ones makes the histogram smooth:
# a small change of light moves a little weight, not all of it.
_SPREAD = np.maximum(1 - np.abs(np.linspace(0, _BINS - 1, _FINE_BINS)[:, None] - np.arange(_BINS)), 0).astype(
    np.float32
)


def colour_axes(rgb: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Brightness and two opponent colours, each from about 0 to 1."""
    red, green, blue = np.moveaxis(rgb, -1, 0).astype(np.float32, order="C") / 255
    total = red + green + blue
    damped = total + 0.15  # the hue of a dark pixel is mostly noise
    return np.sqrt(total / 3), 0.5 + 2.5 * (red - green) / damped, 0.5 + 1.5 * (red + green - 2 * blue) / damped


def colour_histograms(crops: np.ndarray, weights: np.ndarray, part_count: int) -> np.ndarray:
    """N x parts x bins. Square roots, so that a dot product compares them."""
    count = len(crops)
    index = np.arange(count * part_count)[:, None]
    for axis in colour_axes(crops[:, ::_STRIDE_PX, ::_STRIDE_PX]):
        bins = (axis.clip(0, 1) * (_FINE_BINS - 1) + 0.5).astype(np.int64)
        index = index * _FINE_BINS + bins.reshape(count * part_count, -1)
    counts = np.bincount(index.ravel(), weights[:, ::_STRIDE_PX, ::_STRIDE_PX].ravel(), len(index) * _FINE_BINS**3)
    cube = counts.astype(np.float32).reshape(-1, _FINE_BINS, _FINE_BINS, _FINE_BINS)
    for _ in range(3):
        cube = np.tensordot(cube, _SPREAD, axes=(1, 0))
    return np.sqrt(cube.reshape(count, part_count, -1))
