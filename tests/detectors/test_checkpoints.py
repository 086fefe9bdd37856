import argparse
import pickle
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
import safetensors.torch
import torch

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
    ],
)
def test_reads_what_training_tools_write(tmp_path, name, save, content):
    save(content, tmp_path / name)
    assert filled(tmp_path / name)


@pytest.mark.parametrize("protocol", [2, 4, 5])
def test_reads_pickled_arrays(tmp_path, protocol):
    (tmp_path / "a.pkl").write_bytes(pickle.dumps({"model": {"w": np.arange(3.0)}}, protocol))
    assert read_checkpoint(str(tmp_path / "a.pkl"))["model"]["w"].tolist() == [0, 1, 2]


@pytest.mark.parametrize("name", ["a.pkl", "a.pth"])
@pytest.mark.parametrize("save", [torch.save, old_save, lambda content, path: path.write_bytes(pickle.dumps(content))])
@pytest.mark.filterwarnings("ignore:Detected pickle protocol")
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
