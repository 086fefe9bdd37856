"""The GPU's code, with tensors on the CPU."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from threadpoolctl import threadpool_info

import mots
from mots.runtime.threads import one_blas_thread
from mots.runtime.torch_backend import TorchBackend


class Cramped(torch.nn.Module):
    def __init__(self, room):
        super().__init__()
        self.room, self.asked = room, []

    def forward(self, a, b):
        self.asked.append(len(a))
        if len(a) > self.room:
            raise torch.OutOfMemoryError
        return a + b, a * b


def network_of(module):
    blueprint = SimpleNamespace(build=lambda: module, full_precision=False, per_frame=True)
    return TorchBackend("cpu", "auto").load(blueprint)


def test_running_out_of_memory_halves_the_batch_for_good():
    module, a = Cramped(room=3), np.arange(9.0)
    network = network_of(module)
    for _ in range(2):
        sums, products = network(a, a + 1)
        assert (sums.tolist(), products.tolist()) == ((2 * a + 1).tolist(), (a * a + a).tolist())
    assert module.asked == [9, 4] + [2, 2, 2, 2, 1] * 2


def test_no_room_for_one_frame_is_explained():
    with pytest.raises(mots.MotsError, match="no memory left"):
        network_of(Cramped(room=0))(np.ones(4), np.ones(4))


def test_the_users_thread_limits_come_back():
    def limits():
        return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]

    before, first, second = limits(), one_blas_thread(), one_blas_thread()
    first.__enter__(), second.__enter__(), first.__exit__(None, None, None)
    assert 1 in limits()
    second.__exit__(None, None, None)
    assert limits() == before
