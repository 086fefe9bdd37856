"""The Ray actor: it holds the models, and tracks one sequence at a time."""

import os
from functools import partial
from pathlib import Path
from threading import Event

from mots.config import Config
from mots.errors import MotsError
from mots.pipeline import Pipeline
from mots.running.outcomes import Outcome, attempt
from mots.running.tasks import Task, perform


class Worker:
    def __init__(self, config: Config) -> None:
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")  # as the command does
        self._pipeline, self._is_stopping = Pipeline(config=config), Event()

    def enter(self, working_folder: Path, marker: Path) -> bool:
        """Whether this node sees the command's own files, and not just folders of the same names."""
        if is_shared := working_folder.is_dir() and marker.exists():
            os.chdir(working_folder)  # paths, also those inside a plug-in's options, may be relative
        return is_shared

    def track(self, task: Task, resume: bool) -> Outcome:
        work = partial(perform, task, self._pipeline, self._heed_stop, resume)
        return attempt(work, self._pipeline.runtime.stopwatch)

    def stop(self) -> None:
        """Called beside `track`, which then closes its files and returns."""
        self._is_stopping.set()

    def _heed_stop(self) -> None:
        if self._is_stopping.is_set():
            raise MotsError("Interrupted.")
