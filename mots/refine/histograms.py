"""How alike one object is to itself in this video, how alike two objects are, and the threshold between."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from mots.appearance.embedder import unit
from mots.refine.head import Head
from mots.refine.looks import Looks
from mots.refine.training import Pairs, companions, owners_of, rivals

_STRETCH_VIEWS = 5
_MAX_PAIRS = 600
_PRIOR_PAIRS = 4
_PRIOR_SAME, _PRIOR_DIFFERENT, _PRIOR_SPREAD = 0.7, 0.0, 0.2

_PANEL_PX, _PLOT_XYXY, _BINS = (520, 330), (30, 90, 490, 280), 40
_SAME_RGB, _DIFFERENT_RGB = (0, 114, 178), (213, 94, 0)


@dataclass(frozen=True)
class Histograms:
    """Cosine similarities."""

    within_tracklets: np.ndarray
    within_frames: np.ndarray

    @property
    def threshold(self) -> float:
        """The similarity that lies equally many standard deviations from the two means. Unlike the point where the
        bars cross, it is steady when there are few pairs, and when the two do not touch."""
        (high, high_spread), (low, low_spread) = (
            _moments(self.within_tracklets, _PRIOR_SAME),
            _moments(self.within_frames, _PRIOR_DIFFERENT),
        )
        return (high * low_spread + low * high_spread) / (high_spread + low_spread)


def _moments(values: np.ndarray, prior_mean: float) -> tuple[float, float]:
    padded = np.append(values, prior_mean + _PRIOR_SPREAD * np.resize([-1, 1], _PRIOR_PAIRS))
    return float(padded.mean()), float(padded.std())


def measure(looks: Looks, head: Head, tracklets: Sequence[np.ndarray]) -> Histograms:
    """Compares stretches of a few views, not single ones, because clustering compares means too."""
    owners = owners_of(looks, tracklets)
    order = np.argsort(owners, kind="stable")
    first_of_owner = owners[order].searchsorted(owners[order])
    starts = np.empty_like(order)  # for each view, where in `order` its stretch begins
    starts[order] = np.arange(len(order)) - (np.arange(len(order)) - first_of_owner) % _STRETCH_VIEWS
    lengths = np.bincount(starts)

    def similarities(views: Pairs) -> np.ndarray:
        pairs = np.unique(starts[np.column_stack(views)], axis=0)
        pairs = pairs[(pairs[:, 0] != pairs[:, 1]) & (lengths[pairs] > 1).all(axis=1)]
        if not len(pairs := pairs[:: len(pairs) // _MAX_PAIRS + 1]):
            return np.zeros(0)
        used, places = np.unique(pairs, return_inverse=True)
        means = unit(np.stack([looks.vectors(order[i : i + lengths[i]], head).sum(axis=0) for i in used]))
        return means[places.reshape(-1, 2)].prod(axis=1).sum(axis=1)

    return Histograms(similarities(companions(owners)), similarities(rivals(looks, owners, 0)))


def draw(panels: Mapping[str, Histograms], path: Path) -> None:
    """One panel for each title, side by side, as a PNG."""
    panels = panels or {"No objects to compare": Histograms(np.zeros(0), np.zeros(0))}
    picture = Image.new("RGB", (_PANEL_PX[0] * len(panels), _PANEL_PX[1]))
    for index, (title, histograms) in enumerate(panels.items()):
        picture.paste(_panel(title, histograms), (index * _PANEL_PX[0], 0))
    picture.save(path, "PNG")


def _panel(title: str, histograms: Histograms) -> Image.Image:
    panel = Image.new("RGB", _PANEL_PX, "white")
    pen, font = ImageDraw.Draw(panel, "RGBA"), ImageFont.load_default(14)
    left, top, right, bottom = _PLOT_XYXY

    def x_of(similarity: float) -> float:
        return left + (right - left) * (similarity + 1) / 2

    pen.text((left, 8), title, "black", ImageFont.load_default(18))
    series = [
        ("two objects in one frame", histograms.within_frames, _DIFFERENT_RGB),
        ("two stretches of one tracklet", histograms.within_tracklets, _SAME_RGB),
    ]
    edges = np.linspace(-1, 1, _BINS + 1)
    shares = [np.histogram(values.clip(-1, 1), edges)[0] / max(len(values), 1) for _, values, _ in series]
    for line, ((name, values, colour), heights) in enumerate(zip(series, shares, strict=True)):
        pen.text((left, 34 + 18 * line), f"{name} ({len(values)} pairs)", colour, font)
        for index in np.flatnonzero(heights):
            bar_top = bottom - (bottom - top) * heights[index] / np.max(shares)
            pen.rectangle((x_of(edges[index]), bar_top, x_of(edges[index + 1]) - 2, bottom), (*colour, 150))
    pen.line((left, bottom, right, bottom), "black")
    for tick in (-1, -0.5, 0, 0.5, 1):
        pen.text((x_of(tick), bottom + 4), f"{tick:g}", "black", font, anchor="ma")
    pen.text((x_of(0), bottom + 24), "cosine similarity", "black", font, anchor="ma")
    x = x_of(histograms.threshold)
    pen.line((x, top, x, bottom), "black", 2)
    pen.text((x, top - 2), f"automatic cut at distance {1 - histograms.threshold:.2f}", "black", font, anchor="md")
    return panel
