"""Replays a network as one CUDA graph, in place of launching its several hundred kernels from Python."""

from collections import Counter
from collections.abc import Callable
from threading import Lock

import torch
from torch import Tensor

Forward = Callable[..., tuple[Tensor, ...]]

_CALLS_BEFORE_CAPTURE = 8  # a capture costs a few calls, which a shorter video would not repay
_MAX_GRAPHS = 4  # each keeps its own working memory


class Graphed:
    def __init__(self, forward: Forward) -> None:
        self._forward, self._lock = forward, Lock()
        self._calls: Counter[tuple[torch.Size, ...]] = Counter()
        self._graphs: dict[tuple[torch.Size, ...], Forward] = {}

    def __call__(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        shapes = tuple(tensor.shape for tensor in inputs)
        with self._lock:  # a graph has one set of input and output buffers
            self._calls[shapes] += 1
            if self._calls[shapes] == _CALLS_BEFORE_CAPTURE and len(self._graphs) < _MAX_GRAPHS:
                self._graphs[shapes] = _captured(self._forward, inputs)
            return self._graphs.get(shapes, self._forward)(*inputs)


def _captured(forward: Forward, examples: tuple[Tensor, ...]) -> Forward:
    buffers, graph = [tensor.clone() for tensor in examples], torch.cuda.CUDAGraph()
    # The associator's thread may use the GPU meanwhile.
    with torch.cuda.graph(graph, capture_error_mode="thread_local"):
        outputs = forward(*buffers)

    def replay(*inputs: Tensor) -> tuple[Tensor, ...]:
        for buffer, tensor in zip(buffers, inputs, strict=True):
            buffer.copy_(tensor)
        graph.replay()
        return tuple(output.clone() for output in outputs)

    return replay
