"""Spreading independent tasks over this machine's cores."""

import os
import queue
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, TypeVar

from benchgate.model.errors import CrashError
from benchgate.runtime.worker import Worker

T = TypeVar("T")
R = TypeVar("R")

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class Executor(Protocol):
    def map(
        self, function: Callable[[T], R], tasks: Sequence[T], *, timeout_s: float
    ) -> Generator[tuple[int, R | CrashError], None, None]:
        """Yield each task's index and result, in the order of completion.

        `function` is module-level, and a task carries all that it needs, file contents too: it may
        run on another machine. A task that kills its process, or outlasts `timeout_s`, yields a
        CrashError and the others go on. An exception from `function` is raised here.
        """


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass(frozen=True)
class LocalExecutor:
    """Runs tasks in up to `workers` child processes, by default one per core.

    Executors that name the same `slots` folder share that number between them, so one large case
    takes the whole machine and many cases at once do not oversubscribe it. What tasks print is
    passed on unless it is `quiet`.
    """

    workers: int | None = None
    slots: Path | None = None
    quiet: bool = True

    def map(
        self, function: Callable[[T], R], tasks: Sequence[T], *, timeout_s: float
    ) -> Generator[tuple[int, R | CrashError], None, None]:
        waiting = deque(enumerate(tasks))
        finished: queue.SimpleQueue[tuple[int, R | CrashError] | Exception] = queue.SimpleQueue()

        def serve(worker: Worker) -> None:
            try:
                with self._slot(lambda: bool(waiting)), worker:
                    for index, task in _drain(waiting):
                        try:
                            finished.put((index, worker.call(function, task, timeout_s=timeout_s)))
                        except CrashError as crash:
                            finished.put((index, crash))
            except Exception as error:
                finished.put(error)

        count = min(self._size, len(tasks))
        workers = [Worker(env=ONE_THREAD, quiet=self.quiet) for _ in range(count)]
        threads = [threading.Thread(target=serve, args=(w,), daemon=True) for w in workers]
        for thread in threads:
            thread.start()
        try:
            for _ in tasks:
                outcome = finished.get()
                if isinstance(outcome, Exception):
                    raise outcome
                yield outcome
        finally:
            waiting.clear()
            for worker, thread in zip(workers, threads, strict=True):
                while thread.is_alive():
                    worker.kill()
                    thread.join(0.05)

    @property
    def _size(self) -> int:
        return self.workers or available_cores()

    @contextmanager
    def _slot(self, wanted: Callable[[], bool]) -> Iterator[None]:
        """Hold one core, or give up waiting once other threads have taken all the work."""
        from filelock import FileLock, Timeout

        number = 0
        while self.slots is not None and wanted():
            number = (number + 1) % self._size
            try:
                held = FileLock(self.slots / f"core-{number}.lock").acquire(
                    timeout=0.02, poll_interval=0.02
                )
            except Timeout:
                continue
            with held:
                yield
            return
        yield


def _drain(waiting: deque[T]) -> Iterator[T]:
    while True:
        try:
            yield waiting.popleft()
        except IndexError:
            return
