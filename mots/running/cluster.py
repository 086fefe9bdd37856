"""Spreads sequences over a Ray cluster. They are independent, so the results are those of a run on one machine."""

import logging
import os
import signal
import socket
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile
from time import monotonic
from typing import Any

# Ray reads this as it is imported. It keeps a loopback address as it is, where Ray would otherwise look for this
# machine's outward address, by way of a public DNS server.
os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")

import ray
from ray.exceptions import RayError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from mots.config import Config
from mots.errors import MotsError, first_line
from mots.running.outcomes import Outcome
from mots.running.tasks import Task
from mots.running.worker import Worker

MAX_ATTEMPTS = 3
_PATIENCE_SECONDS = 60
_log = logging.getLogger("mots")


def track_on_cluster(
    address: str, tasks: Sequence[Task], config: Config, resume: bool
) -> Generator[tuple[Task, Outcome]]:
    """Each task with its outcome, as they finish."""
    folder = Path(os.path.commonpath([path.absolute().parent for task in tasks for path in task.formats]))
    with _connected(address):
        seats = seats_of(ray.nodes(), config.device)
        folder.mkdir(parents=True, exist_ok=True)
        with NamedTemporaryFile(prefix=".mots-", dir=folder) as marker:
            pool = _Pool(config, Path(marker.name), resume)
            try:
                yield from pool.run(tasks, seats)
            finally:
                pool.stop()


@contextmanager
def _connected(address: str) -> Iterator[None]:
    advice = "Start a cluster with `ray start --head`, and give its HOST:PORT, or auto."
    host, _, port = address.rpartition(":")
    # Ray would start a cluster for "local", and that asks the network which cloud it is in.
    if address != "auto" and not (host and port.isdecimal()):
        raise MotsError(f"'{address}' is not the address of a Ray cluster. {advice}")
    on_terminate = signal.getsignal(signal.SIGTERM)
    try:
        if address != "auto":  # Ray itself would try for minutes
            socket.create_connection((host.rpartition("/")[2].strip("[]"), int(port)), timeout=10).close()
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except Exception as error:
        cause = getattr(error, "strerror", None) or first_line(error).partition(". ")[0]
        raise MotsError(f"Cannot reach a Ray cluster at {address} ({cause}). {advice}") from error
    signal.signal(signal.SIGTERM, on_terminate)  # Ray's own exits without a word
    try:
        yield
    finally:
        ray.shutdown()


@dataclass
class Seat:
    """The place of one actor, and of the actors that replace it."""

    node_id: str
    cpus: float
    gpus: int
    failed_starts: int = 0


def seats_of(nodes: Sequence[dict[str, Any]], device: str) -> list[Seat]:
    """One for each GPU. Only where none is to be used, one for each node: a CPU would hold up a cluster of GPUs."""
    alive = [(node["NodeID"], node["Resources"]) for node in nodes if node["Alive"]]
    on_gpus = [
        Seat(node_id, has.get("CPU", 0) // has["GPU"], 1)
        for node_id, has in alive
        for _ in range(int(has.get("GPU", 0)) if device in ("auto", "cuda") else 0)
    ]
    on_cpus = [Seat(node_id, has["CPU"], 0) for node_id, has in alive if has.get("CPU") and device != "cuda"]
    if not (seats := on_gpus or on_cpus):
        raise MotsError(f"The Ray cluster has no node with a {'GPU' if device == 'cuda' else 'CPU'}. Add one.")
    return seats


@dataclass
class _Turn:
    task: Task
    attempts: int = 0


class _Pool:
    """Gives work only to actors that have answered, so that none waits on an actor whose node is gone.

    Ray's own retries would tie the work to that actor.
    """

    def __init__(self, config: Config, marker: Path, resume: bool) -> None:
        self._config, self._marker, self._resume = config, marker, resume
        self._waiting: deque[_Turn] = deque()
        self._idle: list[tuple[Seat, Any]] = []
        self._calls: dict[ray.ObjectRef, tuple[Seat, Any, _Turn | None]] = {}
        """An actor without a turn is starting."""

    def run(self, tasks: Sequence[Task], seats: Sequence[Seat]) -> Iterator[tuple[Task, Outcome]]:
        # The longest go first, so that the run does not end with one of them alone.
        by_length = sorted(tasks, key=lambda task: -((task.source and task.source.frame_count) or 0))
        self._waiting.extend(map(_Turn, by_length))
        for seat in seats[: len(tasks)]:
            self._start(seat)
        last_work_seconds = monotonic()
        while self._waiting or self._busy():
            while self._waiting and self._idle:
                (seat, actor), turn = self._idle.pop(), self._waiting.popleft()
                self._calls[actor.track.remote(turn.task, self._resume or turn.attempts > 0)] = seat, actor, turn
            if self._busy():
                last_work_seconds = monotonic()
            elif monotonic() - last_work_seconds > _PATIENCE_SECONDS:
                _log.warning("Waiting for the Ray cluster to have a GPU or a whole node free.")
                last_work_seconds = monotonic()
            for call in ray.wait(list(self._calls), timeout=1)[0]:
                yield from self._collect(call)

    def _busy(self) -> dict[ray.ObjectRef, Any]:
        return {call: actor for call, (_, actor, turn) in self._calls.items() if turn}

    def _start(self, seat: Seat) -> None:
        node = NodeAffinitySchedulingStrategy(seat.node_id, soft=True)
        options: dict[str, Any] = {"num_cpus": seat.cpus, "num_gpus": seat.gpus, "scheduling_strategy": node}
        actor: Any = ray.remote(Worker).options(max_concurrency=2, **options).remote(self._config)
        self._calls[actor.enter.remote(Path.cwd(), self._marker)] = seat, actor, None

    def _collect(self, call: ray.ObjectRef) -> Iterator[tuple[Task, Outcome]]:
        seat, actor, turn = self._calls.pop(call)
        try:
            answer = ray.get(call)
        except RayError as error:
            ray.kill(actor)
            yield from self._recover(seat, turn, error)
            return
        self._idle.append((seat, actor))
        if turn:
            yield turn.task, answer
        elif answer:
            seat.failed_starts = 0
        else:
            raise MotsError(
                f"A Ray node does not see {Path.cwd()} and {self._marker.parent}. "
                "Put them and the sources on a file system that all nodes mount at the same place."
            )

    def _recover(self, seat: Seat, turn: _Turn | None, error: RayError) -> Iterator[tuple[Task, Outcome]]:
        if turn is None:
            seat.failed_starts += 1
        if seat.failed_starts < MAX_ATTEMPTS:
            self._start(seat)
        elif not self._calls and not self._idle:
            cause = str(error).strip().splitlines()[-1]
            raise MotsError(f"No Ray worker starts ({cause}). Install this release of mots on every node.") from error
        if turn:
            turn.attempts += 1
            name = turn.task.sequence.name
            if turn.attempts < MAX_ATTEMPTS:
                _log.warning("%s: its worker died. Another goes on from the checkpoint.", name)
                self._waiting.appendleft(turn)
            else:
                message = f"{name}: its worker died {MAX_ATTEMPTS} times ({first_line(error)}). See Ray's logs."
                yield turn.task, Outcome(MotsError(message))

    def stop(self) -> None:
        """Lets those at work close their files. Disconnecting then ends every actor."""
        if busy := self._busy():
            for actor in busy.values():
                actor.stop.remote()
            ray.wait(list(busy), num_returns=len(busy), timeout=_PATIENCE_SECONDS)
