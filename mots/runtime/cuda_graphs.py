"""Replays a network as one CUDA graph, in place of launching its several hundred kernels from Python."""

import weakref
from collections import Counter
from collections.abc import Callable
from threading import Lock
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

type Forward = Callable[..., tuple[Tensor, ...]]

_CALLS_BEFORE_CAPTURE = 8  # a capture costs a few calls, which a shorter video would not repay
_MAX_GRAPHS = 4  # each keeps its own working memory
_CAPTURING = Lock()  # torch allows one capture at a time in a process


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
                self._graphs[shapes] = _Graph(self._forward, inputs)
            return self._graphs.get(shapes, self._forward)(*inputs)


class _Graph:
    def __init__(self, forward: Forward, examples: tuple[Tensor, ...]) -> None:
        self._inputs, self._graph = [tensor.clone() for tensor in examples], torch.cuda.CUDAGraph()
        forward(*self._inputs)  # cuBLAS and cuDNN set themselves up in each new thread, which they cannot in a capture
        # The associator's thread may use the GPU meanwhile.
        with _CAPTURING, torch.cuda.graph(self._graph, capture_error_mode="thread_local"), _Operands() as operands:
            self._outputs = forward(*self._inputs)
        # A graph holds mere addresses, and a library's cache may drop a tensor, as DETR's does for another frame size.
        self._kept_alive = operands.surviving()

    def __call__(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        for buffer, tensor in zip(self._inputs, inputs, strict=True):
            buffer.copy_(tensor)
        self._graph.replay()
        return tuple(output.clone() for output in self._outputs)


class _Operands(TorchFunctionMode):
    """Notes the tensors that torch's functions are given, without prolonging the life of intermediate ones."""

    def __init__(self) -> None:
        super().__init__()
        self._seen: list[weakref.ref[Tensor]] = []

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        self._seen += [weakref.ref(leaf) for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, Tensor)]
        return function(*args, **(kwargs or {}))

    def surviving(self) -> list[Tensor]:
        return [tensor for reference in self._seen if (tensor := reference()) is not None]
