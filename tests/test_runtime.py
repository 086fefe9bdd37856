"""The GPU's code, with tensors on the CPU."""

import weakref
from contextlib import nullcontext
from functools import lru_cache
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from threadpoolctl import threadpool_info

import mots
from mots.runtime import Runtime
from mots.runtime.cuda_graphs import Graphed
from mots.runtime.threads import one_blas_thread
from mots.runtime.torch_backend import TorchBackend


class Cramped(torch.nn.Module):
    def __init__(self, room, error=torch.OutOfMemoryError):
        super().__init__()
        self.room, self.error, self.asked = room, error, []

    def forward(self, a, b):
        self.asked.append(len(a))
        if len(a) > self.room:
            raise self.error
        return a + b, a * b


def network_of(module):
    blueprint = SimpleNamespace(build=lambda: module, full_precision=False, per_frame=True)
    return TorchBackend("cpu", "auto").load(blueprint)


@pytest.mark.parametrize("error", [torch.OutOfMemoryError(), RuntimeError("MPS backend out of memory (MPS allocated")])
def test_running_out_of_memory_halves_the_batch_for_good(error):
    module, a = Cramped(3, error), np.arange(9.0)
    network = network_of(module)
    for _ in range(2):
        sums, products = network(a, a + 1)
        assert (sums.tolist(), products.tolist()) == ((2 * a + 1).tolist(), (a * a + a).tolist())
    assert module.asked == [9, 4] + [2, 2, 2, 2, 1] * 2


def test_no_room_for_one_frame_is_explained():
    with pytest.raises(mots.MotsError, match="no memory left"):
        network_of(Cramped(room=0))(np.ones(4), np.ones(4))


def test_another_error_is_not_taken_for_a_lack_of_memory():
    with pytest.raises(RuntimeError, match="shapes"):
        network_of(Cramped(0, RuntimeError("shapes")))(np.ones(4), np.ones(4))


def test_a_graph_keeps_the_cached_tensors_that_it_reads_but_no_intermediate_ones(monkeypatch):
    monkeypatch.setattr(torch.cuda, "CUDAGraph", lambda: SimpleNamespace(replay=lambda: None))
    monkeypatch.setattr(torch.cuda, "graph", lambda *_, **__: nullcontext())
    codes, used = lru_cache(1)(torch.ones), []

    def forward(x):
        joined = torch.cat(tensors=[x, codes(len(x))])
        used.append((weakref.ref(codes(len(x))), weakref.ref(joined)))
        return (2 * joined,)

    graphed = Graphed(forward)
    with torch.inference_mode():
        for _ in range(10):
            graphed(torch.zeros(3))
        cached, intermediate = used[-1]
        graphed(torch.zeros(4))
    assert cached() is not None and intermediate() is None


@pytest.mark.parametrize(
    ("device", "machine", "precision"),
    [("cpu", "x86_64", "int8"), ("cpu", "arm64", "auto"), ("cuda", "x86_64", "auto")],
)
def test_int8_is_for_an_x86_processor_alone(monkeypatch, device, machine, precision):
    monkeypatch.setattr("platform.machine", lambda: machine)
    (runtime := Runtime(precision="int8")).device = device
    assert runtime.precision == precision


def test_the_users_thread_limits_come_back():
    def limits():
        return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]

    before, first, second = limits(), one_blas_thread(), one_blas_thread()
    first.__enter__(), second.__enter__(), first.__exit__(None, None, None)
    assert 1 in limits()
    second.__exit__(None, None, None)
    assert limits() == before
