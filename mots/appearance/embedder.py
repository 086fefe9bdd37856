"""Turns objects into views: features inside their masks, dense for Siamese matching and pooled by parts for re-ID."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from threading import Lock
from typing import Any

import cv2
import numpy as np

from mots import coerce, plugins
from mots.appearance.colour import colour_axes, colour_histograms
from mots.errors import MotsError
from mots.masks import Mask
from mots.resizing import resize
from mots.runtime import Runtime
from mots.runtime.arrays import DeviceArray, library_of, to_numpy
from mots.runtime.blueprint import Blueprint
from mots.settings import Settings

CROP_SIZE = (128, 64)
PART_COUNT = 4
_BACKBONE = "mots.appearance.networks:Backbone"
_CROPS_PER_CALL = {"cpu": 4, "gpu": 256}  # few distinct batch sizes on a CPU, where each is compiled anew
_FULLY_VISIBLE_SHARE = 0.3  # a head or a pair of legs fills about this much of its stripe
_ENCODING = Lock()  # streams have threads of their own, and a user's encoder may not expect that

type Encoder = Callable[[np.ndarray], Any]
"""Takes N x H x W x 3 RGB bytes. Returns N x h x w x C features, N x C vectors, or a fine and a coarse map."""


class AppearanceSettings(Settings):
    model: str = "timm/resnet18.a1_in1k"
    """A timm model or transformers backbone (on the hub, or a folder), or your own encoder as `file.py:name`."""
    colour: bool = True
    """Adds each part's colour histogram to the network's features."""


@dataclass(frozen=True, eq=False)
class Parts:
    """An object as horizontal stripes, from top to bottom. Several objects stack along a leading axis."""

    features: np.ndarray
    """Parts x features."""
    visibility: np.ndarray
    """Per part, from 0 (hidden) to 1."""

    @staticmethod
    def stack(items: Sequence[Parts]) -> Parts:
        return Parts(np.stack([item.features for item in items]), np.stack([item.visibility for item in items]))


@dataclass(frozen=True, eq=False)
class View:
    """One object in one frame."""

    parts: Parts
    cells: DeviceArray
    """Rows x columns x features, each of unit length. It stays on the device, for use within `Arrays.express`."""
    coverage: np.ndarray
    """Rows x columns: how much of each cell lies inside the mask."""
    colours: np.ndarray
    """Rows x columns x 3: the mean colour of each cell's share of the mask."""


def unit(vectors: DeviceArray) -> DeviceArray:
    return vectors / (library_of(vectors).einsum("...i,...i", vectors, vectors).clip(min=1e-12) ** 0.5)[..., None]


class Embedder:
    """Stateless, so that streams can share it. The network loads on first use."""

    def __init__(self, settings: AppearanceSettings, runtime: Runtime) -> None:
        self.runtime, self._settings = runtime, settings

    @cached_property
    def _encoder(self) -> Encoder:
        model = self._settings.model
        if model.rpartition(":")[2].isidentifier() and ":" in model:
            encoder, _ = plugins.find("encoder", model)
            return (
                plugins.build(encoder, {}, "appearance.", runtime=self.runtime) if inspect.isclass(encoder) else encoder
            )
        for_size = cache(lambda size: self.runtime.network(Blueprint(_BACKBONE, model, (size,))))
        return lambda crops: for_size(crops.shape[1:3])(crops)

    def encode(self, crops: np.ndarray) -> tuple[DeviceArray, DeviceArray]:
        """The fine and the coarse feature map of each crop."""
        step = _CROPS_PER_CALL["gpu" if self.runtime.arrays.on_gpu else "cpu"]
        with self.runtime.stopwatch.stage("embed"), self.runtime.arrays.express(), _ENCODING:
            chunks = [self._maps(crops[start : start + step]) for start in range(0, len(crops), step)]
            join = library_of(chunks[0][0]).concatenate
            return join([maps[0] for maps in chunks]), join([maps[-1] for maps in chunks])

    def _maps(self, crops: np.ndarray) -> list[DeviceArray]:
        output, floats = self._encoder(crops), self.runtime.arrays.floats
        maps = [floats(m) for m in (output if isinstance(output, tuple) else (output,)) if hasattr(m, "ndim")]
        if not maps or any(m.ndim not in (2, 4) or len(m) != len(crops) or not _is_finite(m) for m in maps):
            raise MotsError(
                f"The appearance model '{self._settings.model}' must return finite features, {len(crops)} x h x w x C "
                f"or {len(crops)} x C, but returned {coerce.describe(output)}."
            )
        return [m if m.ndim == 4 else m[:, None, None] for m in maps]

    def views(self, image: np.ndarray, masks: Sequence[Mask], half_hidden: bool = False) -> list[View]:
        """`half_hidden` covers one side of each object, as an example of what occlusion does to its features."""
        if not masks:
            return []
        with self.runtime.stopwatch.stage("embed"), self.runtime.arrays.express():
            crops = np.stack([resize(image[mask.window], CROP_SIZE) for mask in masks])
            inside = np.stack([resize(mask.bitmap.view(np.uint8) * np.uint8(255), CROP_SIZE) for mask in masks])
            for index, mask in enumerate(masks if half_hidden else ()):
                # The side follows the object's area: arbitrary, and yet the same in every run.
                side = slice(CROP_SIZE[1] // 2) if mask.area % 2 else slice(CROP_SIZE[1] // 2, None)
                crops[index, :, side], inside[index, :, side] = 128, 0
            fine, coarse = self.encode(crops)
            grid, solid = fine.shape[1:3], (inside > 127).view(np.uint8)
            means = _shrunk(crops * solid[..., None], grid) / np.maximum(_shrunk(solid * 255, grid), 1e-3)[..., None]
            colours = np.stack(colour_axes(255 * means), axis=-1)
            # Copies, or a view that a track remembers would keep its whole batch in memory.
            cells = [library_of(fine).asarray(own, copy=True) for own in unit(fine)]
            return list(
                map(View, self._parts(crops, coarse, inside), cells, _shrunk(inside, grid), colours, strict=True)
            )

    def _parts(self, crops: np.ndarray, maps: DeviceArray, inside: np.ndarray) -> list[Parts]:
        count, rows, _, channels = maps.shape
        if rows % PART_COUNT:
            maps = maps[:, self.runtime.arrays.upload(np.arange(rows).repeat(PART_COUNT))]
        weights = _shrunk(inside, maps.shape[1:3]).reshape(count, PART_COUNT, 1, -1)
        pooled = self.runtime.arrays.upload(weights) @ maps.reshape(count, PART_COUNT, -1, channels)
        features = unit(to_numpy(pooled)[:, :, 0])
        if self._settings.colour:
            features = unit(np.concatenate([features, unit(colour_histograms(crops, inside, PART_COUNT))], axis=-1))
        return list(map(Parts, features, np.minimum(weights.mean(axis=(2, 3)) / _FULLY_VISIBLE_SHARE, 1), strict=True))


def _is_finite(array: DeviceArray) -> bool:
    return bool(library_of(array).isfinite(array).all())


def _shrunk(inside: np.ndarray, size: Sequence[int]) -> np.ndarray:
    planes = [cv2.resize(plane, (size[1], size[0]), interpolation=cv2.INTER_AREA) for plane in inside]
    return np.stack(planes).astype(np.float32) / 255
