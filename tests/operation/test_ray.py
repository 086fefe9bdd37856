"""`--ray`, on a real cluster of one node. Its two GPUs exist only in Ray's books."""

import os
import secrets
import signal
import sys
import zipfile
from pathlib import Path
from subprocess import DEVNULL
from tempfile import TemporaryDirectory

import pytest
from PIL import Image

from evaluation.scenes import mots
from mots import MotsError
from mots.running.cluster import seats_of
from operation.footage import (
    QUICK,
    calls,
    free_port,
    is_listening,
    records,
    running,
    scene,
    started,
    times,
    visible,
    wait_until,
    write_walk,
)

ON_GPUS = (*QUICK, "--device", "auto", "--set", "batch_frames=1")


@pytest.fixture(scope="module")
def cluster():
    """Its address. Even with its usage statistics off, Ray calls out unless it is set up as here."""
    with TemporaryDirectory() as home, pytest.MonkeyPatch.context() as patch:  # pytest's are too long for a socket
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")  # or it asks metadata servers which cloud it is in
        settings = {
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "",  # or it reports that they are off
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on any system, this means loopback only
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(),
            "RAY_TMPDIR": home,
        }
        for name, value in settings.items():
            patch.setenv(name, value)
        port = free_port()
        options = f"--node-ip-address 127.0.0.1 --port {port} --num-cpus 2 --num-gpus 2 --include-dashboard false"
        command = f"-m ray.scripts.scripts start --head --block --object-store-memory 80000000 {options}".split()
        environment = {name: value for name, value in os.environ.items() if name != "CUDA_VISIBLE_DEVICES"}
        with running(sys.executable, *command, env=environment | {"HOME": home}, stdout=DEVNULL) as head:
            wait_until(lambda: list(Path(home).rglob("ray_current_cluster")) and is_listening(port), head)
            yield f"127.0.0.1:{port}"
            head.terminate()
            head.wait()


def test_results_equal_a_local_runs_although_a_worker_is_killed_and_a_file_is_bad(cluster, caplog):
    for number in range(3):
        write_walk(f"videos/{number}.mp4", first=7 * number)
    assert mots("run", "videos", *ON_GPUS, "-o", "local").status == 0
    calls()
    Path("videos/3.mkv").write_bytes(write_walk("whole.mkv", 1).read_bytes()[:-1])
    Path("kill").write_text("40")
    status, out, error = mots("run", "videos", *ON_GPUS, "--ray", cluster)
    assert (status, caplog.text.count("its worker died")) == (1, 1), error
    assert "3 of 4 sources done, 1 failed:\n  3: videos/3.mkv is damaged" in out
    assert "resumed  after" in out
    for number in range(3):
        assert Path(f"results/{number}.jsonl").read_text() == Path(f"local/{number}.jsonl").read_text()
        assert times(f"results/{number}.mp4") == times(f"local/{number}.mp4")
    workers = calls()
    assert len(workers) <= 3 * 30 + 1
    assert len(set(workers)) <= 3
    assert {worker.partition(":")[2] for worker in workers} <= {"0", "1"}
    Path("videos/3.mkv").unlink()
    assert mots("run", "videos", *ON_GPUS, "--ray", cluster).out.count("already tracked") == 3


def test_a_video_that_kills_every_worker_does_not_stop_the_rest(cluster, monkeypatch):
    monkeypatch.setattr("mots.running.cluster.MAX_ATTEMPTS", 2)
    write_walk("videos/long.mp4", 10)
    write_walk("videos/short.mp4", 2)
    Path("kill-always").write_text("2")
    status, out, _ = mots("run", "videos", *QUICK, "--format", "jsonl", "--ray", cluster)
    assert status == 1
    assert "1 of 2 sources done, 1 failed:\n  long: its worker died 2 times" in out
    assert visible("results") == ["long.partial.jsonl", "short.jsonl"]


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_a_stop_lets_the_workers_close_their_files(cluster):
    write_walk("walk.mp4", 600)
    Path("slow").touch()
    with started("run", "walk.mp4", *QUICK, "--ray", cluster) as process:
        wait_until(lambda: records("results/walk.partial.jsonl"), process)
        process.send_signal(signal.SIGTERM)
        _, error = process.communicate()
    assert (process.returncode, error) == (130, "Error: Interrupted. Continue with --resume.\n")
    assert len(records("results/walk.partial.jsonl")) == len(times("results/walk.partial.mp4"))


def test_submit_writes_the_same_archive(cluster):
    for first, name in enumerate(("0001", "0017")):
        (frames := Path("root/training/image_02", name)).mkdir(parents=True)
        for t in range(6):
            Image.fromarray(scene(first + t)).save(frames / f"{t:06d}.png")
    submit = ("submit", "kitti-mots", "root", "--split", "train", *QUICK)
    assert mots(*submit, "-o", "local.zip").status == 0
    assert mots(*submit, "-o", "spread.zip", "--ray", cluster).status == 0
    local, spread = ({p.name: p.read_text() for p in zipfile.Path(f"{n}.zip").iterdir()} for n in ("local", "spread"))
    assert local == spread
    assert spread["0001.txt"]


@pytest.mark.parametrize(("address", "message"), [("local", "not the address"), ("127.0.0.1:{}", "Cannot reach")])
def test_a_wrong_address_is_told_at_once(address, message):
    assert message in mots("run", write_walk("a.mp4", 1), *QUICK, "--ray", address.format(free_port())).error


def test_there_is_one_actor_for_each_gpu_or_else_for_each_node():
    resources = {"head": {"CPU": 4}, "big": {"CPU": 16, "GPU": 2}, "dead": {"CPU": 8, "GPU": 1}}
    nodes = [{"NodeID": name, "Alive": name != "dead", "Resources": has} for name, has in resources.items()]
    assert [(seat.node_id, seat.cpus, seat.gpus) for seat in seats_of(nodes, "auto")] == [("big", 8, 1)] * 2
    assert [(seat.node_id, seat.cpus, seat.gpus) for seat in seats_of(nodes, "cpu")] == [("head", 4, 0), ("big", 16, 0)]
    with pytest.raises(MotsError, match="no node with a GPU"):
        seats_of(nodes[:1], "cuda")
