"""Spreading tasks over a Dask cluster whose workers share no disk with the client."""

import queue
import threading
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeVar

from benchgate import __version__
from benchgate.model.errors import BenchgateError, CrashError
from benchgate.runtime.executor import ONE_THREAD
from benchgate.runtime.worker import Worker

T = TypeVar("T")
R = TypeVar("R")

_IN_FLIGHT = 2000
_thread = threading.local()


@dataclass(frozen=True)
class ClusterExecutor:
    """An Executor on the scheduler at `address`. Each worker thread runs one task at a time."""

    address: str
    connect_timeout_s: float = 15.0
    no_worker_timeout_s: float = 1800.0
    queued_per_thread: int | None = None  # for large tasks, which the scheduler must hold

    def map(
        self, function: Callable[[T], R], tasks: Sequence[T], *, timeout_s: float
    ) -> Generator[tuple[int, R | CrashError], None, None]:
        if not tasks:
            return
        with self._connect() as client:
            import distributed

            waiting = enumerate(tasks)
            running: dict[Any, int] = {}
            finished: queue.SimpleQueue[Any] = queue.SimpleQueue()
            while True:
                try:
                    most = _IN_FLIGHT
                    if self.queued_per_thread:
                        most = self.queued_per_thread * max(1, sum(client.nthreads().values()))
                    for index, task in islice(waiting, max(0, most - len(running))):
                        arguments = (function, _Sealed(task), timeout_s, __version__)
                        future = client.submit(_run_isolated, *arguments, pure=False)
                        running[future] = index
                        future.add_done_callback(finished.put)
                    if not running:
                        return
                    future = self._next(client, finished)
                    outcome = running.pop(future), _result(future)
                except (OSError, distributed.CancelledError) as error:
                    raise BenchgateError(
                        f"lost the Dask cluster at {self.address}: {error}"
                    ) from None
                yield outcome

    def _next(self, client: Any, finished: "queue.SimpleQueue[Any]") -> Any:
        """Wait for a result, but not for ever on a cluster that has no workers."""
        while True:
            try:
                return finished.get(timeout=5)
            except queue.Empty:
                if client.status != "running":
                    raise ConnectionError("the scheduler stopped answering") from None
                client.wait_for_workers(1, timeout=self.no_worker_timeout_s)

    def _connect(self) -> Any:
        try:
            import distributed
        except ImportError:
            raise BenchgateError(
                "a cluster needs Dask: in benchgate's checkout, run pip install '.[cluster]'"
            ) from None
        try:
            return distributed.Client(
                self.address, timeout=self.connect_timeout_s, set_as_default=False
            )
        except (OSError, ValueError) as error:
            raise BenchgateError(f"no Dask scheduler answers at {self.address}: {error}") from None


class _Sealed:
    """Keeps Dask from reading the tuples and lists inside a task as parts of its own graph."""

    def __init__(self, task: Any) -> None:
        self.task = task


def _result(future: Any) -> Any:
    import distributed

    try:
        return future.result()
    except distributed.KilledWorker as error:
        return CrashError(str(error))


def _run_isolated(
    function: Callable[[Any], R], sealed: _Sealed, timeout_s: float, version: str
) -> R | CrashError:
    if version != __version__:
        raise BenchgateError(f"a Dask worker has benchgate {__version__}; the client has {version}")
    if not hasattr(_thread, "worker"):
        _thread.worker = Worker(env=ONE_THREAD, quiet=True)
    worker: Worker = _thread.worker
    try:
        return worker.call(function, sealed.task, timeout_s=timeout_s)
    except CrashError as crash:
        return crash
