"""Runs a contender in a fresh process, and measures it from outside."""

import os
import re
import subprocess
import sys
from dataclasses import dataclass
from tempfile import TemporaryDirectory
from time import perf_counter


@dataclass(frozen=True)
class Run:
    output: str
    seconds: float
    peak_gigabytes: float

    @property
    def fps(self):
        """As the run reports it, without loading its models."""
        return float(re.search(r"([\d.]+) frames/s", self.output)[1])

    @property
    def stages(self):
        return "".join(re.findall("ms per frame +(.*)", self.output))


def python(*arguments):
    start = perf_counter()
    with subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.PIPE, text=True) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{arguments} failed")
    return Run(output, perf_counter() - start, usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024))


def mots_run(source, *options):
    with TemporaryDirectory() as folder:
        return python("-m", "mots", "run", source, "-o", folder, *options)
