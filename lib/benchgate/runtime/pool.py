"""Worker processes that outlive a call, so that many small jobs do not each start their own."""

import atexit
import os
import queue
import threading
from collections.abc import Callable, Generator, Sequence
from functools import cache
from typing import Any, TypeVar

from benchgate.model.errors import CrashError
from benchgate.runtime.executor import ONE_THREAD, available_cores
from benchgate.runtime.worker import Worker

T = TypeVar("T")
R = TypeVar("R")

_IDLE_S = 600.0


class StandingExecutor:
    """An `Executor` with a worker for each core. Each starts when needed, and ends if idle."""

    def __init__(self, quiet: bool) -> None:
        self._quiet = quiet
        # The worker that was used last is used first: it is running, and has the scene compiled.
        self._free: queue.LifoQueue[queue.SimpleQueue[Callable[[Worker], None]]] = queue.LifoQueue()
        for _ in range(available_cores()):
            inbox: queue.SimpleQueue[Callable[[Worker], None]] = queue.SimpleQueue()
            threading.Thread(target=self._serve, args=(inbox,), daemon=True).start()
            self._free.put(inbox)

    def map(
        self, function: Callable[[T], R], tasks: Sequence[T], *, timeout_s: float
    ) -> Generator[tuple[int, R | CrashError], None, None]:
        """As `Executor.map`. If the caller stops early, started tasks run on and no more start."""
        finished: queue.SimpleQueue[tuple[int, Any]] = queue.SimpleQueue()

        def start(index: int) -> None:
            inbox = self._free.get()

            def job(worker: Worker) -> None:
                result: Any
                try:
                    result = [worker.call(function, tasks[index], timeout_s=timeout_s)]
                except Exception as error:
                    result = [error] if isinstance(error, CrashError) else error
                self._free.put(inbox)
                finished.put((index, result))

            inbox.put(job)

        started = 0
        for done in range(len(tasks)):
            while started < len(tasks) and (started == done or not self._free.empty()):
                start(started)
                started += 1
            index, result = finished.get()
            if isinstance(result, Exception):
                raise result
            yield index, result[0]

    def _serve(self, inbox: "queue.SimpleQueue[Callable[[Worker], None]]") -> None:
        """Run one worker's jobs. It has its own thread, as it ends with the one that starts it."""
        worker, owner = Worker(env=ONE_THREAD, quiet=self._quiet), os.getpid()
        atexit.register(lambda: worker.close() if os.getpid() == owner else None)
        while True:
            try:
                inbox.get(timeout=_IDLE_S)(worker)
            except queue.Empty:
                worker.close()


@cache
def _of_process(pid: int, quiet: bool) -> StandingExecutor:
    return StandingExecutor(quiet)


def standing_executor(*, quiet: bool = False) -> StandingExecutor:
    """This process's executor. A forked data loader gets its own, as it inherits no workers."""
    return _of_process(os.getpid(), quiet)
