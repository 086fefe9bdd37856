"""A framework in a child process: what crosses over, and how the process ends. `children/toy.py` is the framework."""

import io
import os
import signal
import sys
import sysconfig
import venv
from pathlib import Path

import numpy as np
import psutil
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from PIL import Image

import mots
from evaluation.scenes import mots as command
from mots_detectors.child import wire
from mots_detectors.child.model import detections
from mots_detectors.child_process import ChildProcess, find_python
from operation.footage import started, wait_until

ADAPTER = """
from mots_detectors.framework import FrameworkAdapter

class Toy(FrameworkAdapter):
    title, child_module, suggested, requires = "Toy", "toy", "", ("numpy", "install it")

    def _class_names(self, built, checkpoint):
        return ["person"]
"""
RED, BLUE = np.zeros((2, 300, 400, 3), np.uint8)  # more than a pipe holds
RED[20:90, 30:70, 0] = BLUE[..., 2] = 255


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The working folder. In `good` and `bad` are frames, and the second of `bad` is blue."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).with_name("children")))
    Path("adapter.py").write_text(ADAPTER)
    torch.save({"weight": torch.ones(2)}, "toy.pth")
    for name, images in (("bad", (RED, BLUE)), ("good", (RED, RED))):
        Path(name).mkdir()
        for index, image in enumerate(images):
            Image.fromarray(image).save(f"{name}/{index}.png")
    return tmp_path


def options(**settings):
    assignments = (f"--set=detectors.0.{key}={value}" for key, value in (settings | {"weights": "toy.pth"}).items())
    return "--detector", "adapter.py:Toy", "--set", "associator=motion", "--format", "jsonl", *assignments


def survivors():
    """Of the children that the toy has run in, and of the helpers that they started."""
    pids = set(map(int, Path("pids").read_text().split()))
    return [p for p in psutil.process_iter(["status"]) if p.pid in pids and p.info["status"] != psutil.STATUS_ZOMBIE]


@given(st.lists(arrays.arrays(st.sampled_from(["?", "u1", "<f2", ">f4", "i8"]), arrays.array_shapes(min_side=0))))
def test_arrays_cross_the_wire_unchanged(sent):
    sent += [np.array(3.5), *(array.T[::2] for array in sent)]
    wire.send(stream := io.BytesIO(b"A greeting"), {"all": [{"text": "a\né", "array": array} for array in sent]})
    received = wire.receive(io.BytesIO(b"A greeting" + stream.getvalue()))["all"]
    for array, got in zip(sent, received, strict=True):
        assert got["text"] == "a\né"
        np.testing.assert_array_equal(got["array"], array, strict=True)


def test_a_message_that_is_cut_anywhere_is_the_end():
    wire.send(stream := io.BytesIO(), {"array": np.arange(4)})
    for length in range(len(stream.getvalue())):
        with pytest.raises(EOFError):
            wire.receive(io.BytesIO(stream.getvalue()[:length]))


@given(arrays.arrays(bool, arrays.array_shapes(min_dims=3, max_dims=3, max_side=6)))
def test_masks_are_cropped_without_loss(masks):
    columns = torch.zeros(len(masks), 4), torch.ones(len(masks)), torch.zeros(len(masks), dtype=torch.int64)
    for mask, crop in zip(masks, detections(torch.tensor(masks), *columns)["crops"], strict=True):
        restored = mots.Mask.from_crop(*crop, mask.shape)
        assert np.array_equal(restored.to_dense(), mask) and restored.bitmap.shape == crop[0].shape


def test_it_runs_in_an_environment_that_has_neither_mots_nor_our_libraries(folder):
    venv.create("lean env", symlinks=True)
    error = command("run", "good", *options(model="sound", python="lean env")).error
    assert "lean env/bin/python cannot import Toy (No module named 'numpy'). Run: install it" in error
    packages = Path(sysconfig.get_path("purelib", vars={"base": folder / "lean env"}))
    for path in Path(np.__file__).parent.parent.glob("numpy*"):
        (packages / path.name).symlink_to(path)
    child = ChildProcess(find_python("lean env"), "toy")
    assert [name for name in ("numpy", "mots", "torch", "adapter") if child.call("can_import", 60, name=name)] == [
        "numpy"
    ]
    assert command("run", "good", *options(model="sound", python="lean env")).status == 0
    results = list(mots.read_tracks("results/good.jsonl"))
    assert [np.array_equal(result.masks, [RED[..., 0] > 0]) for result in results] == [True, True]


def test_an_interpreter_is_named_by_its_path_its_folder_or_its_name(monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent))
    assert find_python(None) == find_python(sys.executable) == sys.executable
    assert find_python(sys.prefix) == find_python("python") == str(Path(sys.prefix, "bin/python"))
    for wrong in ("absent", "good", "toy.pth"):
        with pytest.raises(mots.MotsError, match=f"There is no Python at {wrong}"):
            find_python(wrong)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("crash", "died (Killed), as happens when memory runs out"),
        ("exit", "exited with status 3"),
        ("hang", "gave no answer for 3 s"),
        ("raise", "raised KeyError: 'pred_masks'"),
    ],
)
def test_a_failure_is_explained_costs_one_video_and_leaves_no_process(fault, message):
    arguments = ("run", "bad", "good", *options(model=fault, timeout_seconds=3))
    with started(*arguments) as process:
        out, err = process.communicate(timeout=60)
    assert process.returncode == 1 and "1 of 2 sources done" in out
    assert "The detector 'adapter.py:Toy'" in err and message in err and "Traceback" not in err
    assert [len(result) for result in mots.read_tracks("results/good.jsonl")] == [1, 1]
    wait_until(lambda: not survivors())


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_busy_child_does_not_outlive_a_run_that_is_stopped(number):
    with started("run", "bad", *options(model="hang")) as process:
        wait_until(Path("misbehaving").exists, process)
        assert len(survivors()) == 2
        process.send_signal(number)
        assert process.wait(timeout=30) == (130 if number == signal.SIGINT else -number)
    wait_until(lambda: not survivors())


def test_a_child_that_stops_reading_is_ended_and_so_is_one_that_is_dropped():
    stopped, dropped = ChildProcess(sys.executable, "toy"), ChildProcess(sys.executable, "toy")
    assert stopped.call("echo", 60, value=1) == dropped.call("echo", 60, value=1) == 1
    os.kill(int(Path("pids").read_text().split()[0]), signal.SIGSTOP)
    with pytest.raises(mots.MotsError, match="gave no answer"):
        stopped.call("echo", 0.2, value=RED)
    del dropped
    wait_until(lambda: not survivors())


def test_an_answer_that_cannot_be_sent_is_an_error_like_any_other():
    child = ChildProcess(sys.executable, "toy")
    with pytest.raises(RuntimeError, match="A set cannot be sent"):
        child.call("unsendable", 60)
    assert child.call("echo", 60, value=1) == 1


def test_a_death_is_noticed_although_another_process_holds_the_pipe():
    with pytest.raises(mots.MotsError, match="exited with status 4"):
        ChildProcess(sys.executable, "toy").call("die_leaving_the_pipe_open", 60)
    os.kill(int(Path("escaped").read_text()), signal.SIGKILL)


def test_a_child_without_memory_for_a_batch_gets_half(load):
    found = load("adapter.py:Toy", model="cramped", weights="toy.pth")([RED] * 5)
    assert [detections.boxes_xyxy.tolist() for detections in found] == [[[30, 20, 70, 90]]] * 5


def test_a_device_that_the_childs_torch_lacks_is_refused():
    error = command("run", "good", *options(model="sound"), "--device", "cuda").error
    assert f"'cuda' is not available to torch in {sys.executable}" in error
    wait_until(lambda: not survivors())
