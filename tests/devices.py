"""Holds code on CPU tensors to the rules of a GPU."""

import numpy as np
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

_WAITING = {"numpy", "item", "tolist", "nonzero", "__bool__", "__int__", "__float__", "__index__"}


class LikeAGpu(TorchFunctionMode):
    """Refuses to mix NumPy arrays with tensors, and counts the calls that would wait for the device."""

    def __init__(self):
        super().__init__()
        self.waits = 0

    def __torch_function__(self, function, types, args=(), kwargs=None):
        assert function.__name__ not in ("__array__", "__array_wrap__"), "a tensor was given to NumPy"
        assert not any(isinstance(leaf, np.ndarray) for leaf in tree_leaves((args, kwargs))), function.__name__
        self.waits += function.__name__ in _WAITING
        return function(*args, **(kwargs or {}))
