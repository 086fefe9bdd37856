"""What SAM 2 remembers of one object: its prompt, its latest frame, and a few earlier frames that were confident."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from mots_detectors.sam2_video_grid import Grid

# What the model was trained with, besides the prompt.
MAX_FRAMES = 6
_MAX_POINTERS = 15


@dataclass(frozen=True, eq=False)
class Memory:
    """One frame."""

    cells: np.ndarray
    """The numbers of the cells that were kept."""
    features: np.ndarray
    """Cells x channels."""
    pointer: np.ndarray
    box_xyxy: np.ndarray
    signature: np.ndarray
    """The mean of the encoder's features over the object, less their mean over the frame."""


class Bank:
    def __init__(self, prompt: Memory, frames: int) -> None:
        self.prompt, self._frames = prompt, frames
        self._recent: deque[Memory] = deque(maxlen=_MAX_POINTERS)
        self._latest_is_confident = True
        self._count = 0

    @property
    def latest(self) -> Memory:
        return self._recent[0] if self._recent else self.prompt

    @property
    def latest_confident(self) -> Memory:
        return [*self._recent, self.prompt][0 if self._latest_is_confident else 1]

    def add(self, memory: Memory, confident: bool) -> None:
        """A doubtful frame says where the object is now, but is not kept: errors would feed on themselves."""
        if not self._latest_is_confident:
            self._recent.popleft()
        self._recent.appendleft(memory)
        self._latest_is_confident = confident
        self._count += 1

    def inputs(self, grid: Grid, moved_to_xy: np.ndarray | None = None) -> list[np.ndarray]:
        """The memory reader's arguments.

        SAM 2 expects an object where it last was. `moved_to_xy` shifts the confident frames so that it seems to have
        been at that pixel.
        """
        recent = list(self._recent)[moved_to_xy is not None and not self._latest_is_confident :]
        frames = [self.prompt, *recent[: self._frames]]
        places = [grid.places(frame.cells) for frame in frames]
        if moved_to_xy is not None:
            shifts = [(moved_to_xy - frame.box_xyxy.reshape(2, 2).mean(axis=0)) * grid.cells_per_px for frame in frames]
            places = [own + shift.round().astype(int) for own, shift in zip(places, shifts, strict=True)]
        columns = [
            np.concatenate([frame.features for frame in frames]),
            np.concatenate(places),
            grid.in_square(np.concatenate(places) + 0.5),
            np.repeat(np.arange(len(frames)) - 1, [len(frame.cells) for frame in frames]),
        ]
        on_grid = ((columns[1] >= 0) & (columns[1] < grid.shape[::-1])).all(axis=1)
        pointers = np.stack([frame.pointer for frame in (self.prompt, *recent)])
        ages = np.array([self._count + 1, *range(1, len(pointers))], np.float32)
        return [column[on_grid][None] for column in columns] + [pointers[None], ages[None]]
