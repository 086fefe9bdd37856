"""A stand-in for a framework, which needs only NumPy. It finds a frame's red pixels, and misbehaves on a blue frame."""

import ctypes
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np

print("A framework's chatter, without a line's end", end="", flush=True)


class OutOfMemoryError(RuntimeError):
    pass


class Model:
    def __init__(self):
        helper = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
        with Path("pids").open("a") as file:
            print(os.getpid(), helper.pid, file=file)

    def zoo(self):
        return {name: name for name in ("sound", "crash", "exit", "hang", "raise", "cramped")}

    def build(self, config, min_score):
        self.fault = config
        return {"weights": None, "devices": ["cpu"]}

    def load(self, weights, versions, device):
        return sorted({"weight"} - set(weights))

    def detect(self, images, input_size):
        if self.fault == "cramped" and len(images) > 2:
            raise OutOfMemoryError
        if any(image[..., 2].min() > 200 for image in images):
            self.misbehave()
        columns = {"boxes_xyxy": np.zeros((1, 4)), "scores": np.array([0.9]), "labels": np.array([0])}
        return [columns | {"crops": [(image[2:, 3:, 0] > 200, 3, 2)]} for image in images]

    def misbehave(self):
        Path("misbehaving").touch()
        if self.fault == "crash":
            os.kill(os.getpid(), signal.SIGKILL)
        if self.fault == "exit":
            sys.exit(3)
        if self.fault == "hang":
            ctypes.PyDLL(None).sleep(600)  # as a stuck kernel would, it keeps the interpreter's lock
        raise KeyError("pred_masks")

    def echo(self, value):
        return value

    def unsendable(self):
        return {1, 2}

    def die_leaving_the_pipe_open(self):
        if (pid := os.fork()) == 0:
            os.setsid()
            ctypes.PyDLL(None).sleep(600)
        while os.getpgid(pid) != pid:
            pass
        Path("escaped").write_text(str(pid))
        os._exit(4)

    def can_import(self, name):
        from importlib.util import find_spec

        return find_spec(name) is not None
