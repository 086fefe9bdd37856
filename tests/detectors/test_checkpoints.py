import argparse
import pickle
import threading
from collections import defaultdict, deque
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
import safetensors.torch
import torch
from hypothesis import given
from hypothesis import strategies as st

from mots import MotsError
from mots_detectors.checkpoints import load_weights, read_checkpoint

STATE = {"weight": torch.arange(6.0).reshape(2, 3), "bias": torch.ones(2)}
old_save = partial(torch.save, _use_new_zipfile_serialization=False)


def filled(location):
    load_weights(model := torch.nn.Linear(3, 2), read_checkpoint(str(location)), str(location))
    return model.weight.tolist() == STATE["weight"].tolist()


@pytest.mark.parametrize(
    ("name", "save", "content"),
    [
        ("a.safetensors", safetensors.torch.save_file, STATE),
        ("a.pth", torch.save, STATE),
        ("a.pth", old_save, {"state_dict": STATE, "meta": {"CLASSES": ("a", "b")}}),
        ("a.pt", torch.save, {"model": {f"module.{name}": value for name, value in STATE.items()}}),
        ("a.pth", torch.save, {"model": STATE, "args": argparse.Namespace(lr=1), "losses": np.ones(3)}),
        ("a.pth", old_save, {"state_dict": STATE, "message_hub": argparse.Namespace(losses=np.ones(3))}),
        ("a.pth", old_save, {"state_dict": STATE, "log": defaultdict(list, loss=deque([1, 2])), "ids": {1, 2}}),
    ],
)
def test_reads_what_training_tools_write(tmp_path, name, save, content):
    save(content, tmp_path / name)
    assert filled(tmp_path / name)


@given(
    st.sampled_from([torch.float64, torch.float16, torch.bfloat16, torch.int64, torch.uint8, torch.bool]),
    st.lists(st.integers(0, 4), min_size=2, max_size=4),
)
def test_the_old_format_gives_back_every_kind_of_tensor(tmp_path_factory, dtype, shape):
    whole = torch.randint(0, 100, shape, generator=torch.Generator().manual_seed(0)).to(dtype)
    state = torch.nn.BatchNorm1d(2).state_dict(keep_vars=True)
    state.update(whole=whole, part=whole[1:, ::2], turned=whole.transpose(0, 1), spread=whole.expand(2, *shape))
    old_save({"state_dict": state}, path := tmp_path_factory.getbasetemp() / "old.pth")
    read = read_checkpoint(str(path))["state_dict"]
    torch.testing.assert_close(read, state, rtol=0, atol=0)
    assert read._metadata == state._metadata


def test_an_old_checkpoint_that_is_cut_anywhere_is_refused(tmp_path):
    old_save(STATE, path := tmp_path / "a.pth")
    whole = path.read_bytes()
    for length in range(len(whole)):
        path.write_bytes(whole[:length])
        with pytest.raises(MotsError, match="cannot be read"):
            read_checkpoint(str(path))


def test_an_old_checkpoint_cannot_reach_outside_its_storage(tmp_path):
    class Overlong:
        def __reduce__(self):
            rebuild, (storage, offset, _, *rest) = torch.ones(2).__reduce_ex__(2)
            return rebuild, (storage, offset, (3,), *rest)

    old_save({"weight": Overlong()}, tmp_path / "a.pth")
    with pytest.raises(MotsError, match="out of bounds"):
        read_checkpoint(str(tmp_path / "a.pth"))


@pytest.mark.parametrize("protocol", [2, 4, 5])
def test_reads_pickled_arrays(tmp_path, protocol):
    (tmp_path / "a.pkl").write_bytes(pickle.dumps({"model": {"w": np.arange(3.0)}}, protocol))
    assert read_checkpoint(str(tmp_path / "a.pkl"))["model"]["w"].tolist() == [0, 1, 2]


@pytest.mark.parametrize("name", ["a.pkl", "a.pth"])
@pytest.mark.parametrize("save", [torch.save, old_save, lambda content, path: path.write_bytes(pickle.dumps(content))])
def test_code_in_a_checkpoint_never_runs(tmp_path, trap, name, save):
    save({"model": trap}, tmp_path / name)
    with pytest.raises(MotsError, match="state_dict"):
        filled(tmp_path / name)
    assert not trap.sprung.exists()


@pytest.mark.parametrize("content", [{"bias": STATE["bias"]}, STATE | {"weight": torch.ones(5, 3)}])
def test_weights_that_do_not_fit_are_refused(tmp_path, content):
    torch.save(content, tmp_path / "a.pth")
    with pytest.raises(MotsError, match="1 weights are missing or of another shape, such as weight"):
        filled(tmp_path / "a.pth")


def test_a_url_is_downloaded_once(tmp_path, monkeypatch):
    monkeypatch.setenv("TORCH_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    torch.save(STATE, tmp_path / "a.pth")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        assert filled(f"{url}/a.pth")
        with pytest.raises(MotsError, match=r"Cannot download .*404"):
            filled(f"{url}/b.pth")
        server.shutdown()
    assert filled(f"{url}/a.pth")
