"""What a network takes, in the detail that exporting it needs: which of its axes may change in length."""

from dataclasses import dataclass

import torch


@dataclass(frozen=True)
class Varying:
    """An axis of any length."""

    example: int
    """Over 1, since torch takes an axis of length 1 for a fixed one."""
    multiple_of: int = 1


class Input:
    def __init__(self, *axes: int | Varying, dtype: torch.dtype = torch.float32) -> None:
        self.axes, self.dtype = axes, dtype

    def example(self) -> torch.Tensor:
        return torch.zeros(
            [axis.example if isinstance(axis, Varying) else axis for axis in self.axes], dtype=self.dtype
        )


FRAME = Input(1, Varying(480, multiple_of=32), Varying(672, multiple_of=32), 3, dtype=torch.uint8)
"""One RGB frame. Only a CPU's networks are exported, and it takes frames one by one."""
