"""Follows prompted objects with SAM 2's memory.

The stock loop lets every cell of a square frame attend to every cell of seven remembered frames, for each object.
Here the frame keeps its shape, and both the cells that ask and the cells that are remembered are those near the object.
"""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Annotated

import cv2
import numpy as np
from pydantic import Field
from scipy.special import expit

from mots.appearance.embedder import unit
from mots.following.follower import Sighting
from mots.following.prompts import Prompt
from mots.masks import Mask
from mots.resizing import resize
from mots.runtime import Network, Runtime
from mots.runtime.arrays import DeviceArray, to_numpy
from mots.runtime.blueprint import Blueprint
from mots_detectors.sam2_video_grid import CELL_PX, LOGITS_PER_CELL_SIDE, Grid, Window, scattered
from mots_detectors.sam2_video_memory import MAX_FRAMES, Bank, Memory

_SEARCH_MARGIN_CELLS = 6
_MEMORY_MARGIN_CELLS = 4
_DISTANT_CELLS = 64  # a sample of the rest of the frame, which shows the networks what the background is like
_PROMPT_DISTANT_CELLS = 768
_MAX_CELLS_PER_MEMORY = 1024
_LOOKALIKES = 4
_NO_CLICKS = np.zeros((1, 2, 2), np.float32), np.full((1, 2), -1)


@dataclass(frozen=True, eq=False)
class _Sighting(Sighting):
    plane: np.ndarray
    """Logits over the whole frame, at the decoder's resolution."""
    pointer: np.ndarray


@lru_cache(1)  # a follower lasts for one video, and the next should not wait for the networks to load again
def _networks(runtime: Runtime, model: str) -> list[Network]:
    names = ("MemoryReader", "ObjectDecoder", "MemoryEncoder")
    blueprints = [Blueprint("mots_detectors.sam2_network:Encoder", model, per_frame=True)]
    blueprints += [Blueprint(f"mots_detectors.sam2_video_network:{name}", model) for name in names]
    return list(map(runtime.network, blueprints))


class Sam2Follower:
    """Options:
    model: a SAM 2 model on the hub, or its folder.
    input_pixels: frames are resized to this area, keeping their shape. More gives finer masks of small objects.
    memory_frames: how many recent frames are remembered of each object, besides its prompt.
    """

    def __init__(
        self,
        runtime: Runtime,
        model: str = "facebook/sam2.1-hiera-tiny",
        input_pixels: Annotated[int, Field(ge=128 * 128, le=2048 * 2048)] = 1024 * 1024,
        memory_frames: Annotated[int, Field(ge=1, le=MAX_FRAMES)] = MAX_FRAMES,
    ) -> None:
        self._encoder, self._reader, self._decoder, self._memory_encoder = _networks(runtime, model)
        self._input_pixels, self._memory_frames = input_pixels, memory_frames
        self._banks: dict[int, Bank] = {}
        self._frame_count = 0

    def see(self, image: np.ndarray) -> None:
        self._grid = Grid(image.shape[:2], self._input_pixels)
        self._features: DeviceArray = self._encoder(resize(image, self._grid.input_size)[None])[0][0]
        self._frame_count += 1

    def segment(self, prompt: Prompt) -> Sighting:
        corners = [] if prompt.box_xyxy is None else [prompt.box_xyxy[:2], prompt.box_xyxy[2:]]
        clicks = np.array([*corners, *prompt.points_xy, *prompt.background_xy, (0, 0)]) + 0.5
        labels = [2, 3][: len(corners)] + [1] * len(prompt.points_xy) + [0] * len(prompt.background_xy) + [-1]
        clicked = self._grid.in_square(clicks * self._grid.cells_per_px)[None], np.array([labels])
        cells = self._grid.numbers.ravel()
        # SAM's first proposal is for a clear prompt. The other three are its readings of an ambiguous one.
        proposals = slice(1, None) if len(labels) == 2 else slice(None)
        return self._decode(self._features[None], cells, self._grid.whole, clicked, proposals)

    def start(self, track_id: int, mask: Mask) -> None:
        grid = self._grid
        window = grid.around(np.array(mask.box_xyxy), _MEMORY_MARGIN_CELLS)
        cells = grid.cells(window, _PROMPT_DISTANT_CELLS)
        logits = grid.certain(mask)
        blank = np.zeros(self._features.shape[1] // 4, np.float32)
        memory = Memory(cells, self._encode(grid.whole, logits)[cells], blank, np.array(mask.box_xyxy), blank)
        # The pointer comes from finding the object in the very frame that is remembered.
        pointer = self._read(Bank(memory, 0).inputs(grid), window).pointer
        self._banks[track_id] = Bank(
            replace(memory, pointer=pointer, signature=self._signature(logits)), self._memory_frames
        )

    def find(self, track_id: int) -> Sighting:
        bank, grid = self._banks[track_id], self._grid
        boxes = np.stack([bank.latest.box_xyxy, bank.latest_confident.box_xyxy])
        window = grid.around(np.concatenate([boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0)]), _SEARCH_MARGIN_CELLS)
        remembered = bank.inputs(grid)
        found = self._read(remembered, window)
        if window != grid.whole and (not found.present or grid.spills(window, found.plane)):
            return self._read(remembered, grid.whole)
        return found

    def lookalikes(self, track_id: int) -> list[Sighting]:
        bank, grid = self._banks[track_id], self._grid
        known = bank.latest_confident
        extent_px = known.box_xyxy[2:] - known.box_xyxy[:2]
        width, height = np.maximum(extent_px * grid.cells_per_px, 1)
        likeness = (unit(self._coarse()) @ (known.signature + bank.prompt.signature)).reshape(grid.shape)
        likeness = cv2.GaussianBlur(likeness, (0, 0), sigmaX=width / 6, sigmaY=height / 6)
        found: list[Sighting] = []
        for _ in range(_LOOKALIKES):
            centre_xy = (grid.places(likeness.argmax()) + 0.5) / grid.cells_per_px
            box = np.concatenate([centre_xy - extent_px / 2, centre_xy + extent_px / 2])
            found.append(self._read(bank.inputs(grid, centre_xy), grid.around(box, _MEMORY_MARGIN_CELLS)))
            likeness[grid.around(box, 0).index()] = -np.inf
            if found[-1].present:
                likeness[grid.around(np.array(found[-1].mask.box_xyxy), 0).index()] = -np.inf
            if np.isinf(likeness).all():
                break
        return found

    def remember(self, track_id: int, sighting: Sighting, confident: bool) -> None:
        assert isinstance(sighting, _Sighting)
        grid, box = self._grid, np.array(sighting.mask.box_xyxy)
        window, zoom = grid.around(box, _MEMORY_MARGIN_CELLS), CELL_PX // LOGITS_PER_CELL_SIDE
        logits = cv2.resize(sighting.plane[window.index(LOGITS_PER_CELL_SIDE)], None, fx=zoom, fy=zoom)
        cells = grid.cells(window, 0)
        kept = scattered(np.arange(len(cells)), _MAX_CELLS_PER_MEMORY, self._frame_count)
        features = self._encode(window, logits)[kept]
        memory = Memory(cells[kept], features, sighting.pointer, box, self._signature(sighting.plane))
        self._banks[track_id].add(memory, confident)

    def _coarse(self) -> np.ndarray:
        coarse = to_numpy(self._features[:, : self._features.shape[1] // 4])
        return coarse - coarse.mean(axis=0)

    def _signature(self, logits: np.ndarray) -> np.ndarray:
        share = cv2.resize((logits > 0).astype(np.float32), self._grid.shape[::-1], interpolation=cv2.INTER_AREA)
        return unit(share.ravel() @ self._coarse())

    def _encode(self, window: Window, logits: np.ndarray) -> np.ndarray:
        features = self._features[self._grid.numbers[window.index()]]
        return to_numpy(self._memory_encoder(features[None], logits[None])[0][0])

    def _read(self, remembered: list[np.ndarray], window: Window) -> _Sighting:
        cells = self._grid.cells(window, _DISTANT_CELLS)
        places = self._grid.places(cells)[None]
        (features,) = self._reader(self._features[cells][None], places, self._grid.in_square(places + 0.5), *remembered)
        return self._decode(features, cells, window, _NO_CLICKS, slice(1, None))

    def _decode(
        self, features: DeviceArray, cells: np.ndarray, window: Window, clicks: tuple[np.ndarray, ...], proposals: slice
    ) -> _Sighting:
        centres = self._grid.in_square(self._grid.places(cells) + 0.5)[None]
        *outputs, presence = (to_numpy(output[0]) for output in self._decoder(features, centres, *clicks))
        logits, qualities, pointers = (output[proposals] for output in outputs)
        best = qualities.argmax()
        plane = self._grid.plane(window, logits[best])
        mask, mask_logits = self._grid.mask(plane)
        return _Sighting(mask, mask_logits, float(expit(presence[0])), float(qualities[best]), plane, pointers[best])
