"""A child process that runs native code, so that a crash or a hang costs one call."""

import os
import pickle
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from multiprocessing import Pipe
from pathlib import Path
from typing import Any, Self, TypeVar

from benchgate.model.errors import CrashError, InputError
from benchgate.runtime import worker_main

T = TypeVar("T")

_ECHO_EVERY_S = 0.1

# Neither the current folder nor the file's own, with their module names, is on the import path.
_START = (
    "import sys; sys.path[:] = filter(None, sys.path); "
    "import runpy; runpy.run_path(sys.argv.pop(1), run_name='__main__')"
)


class Worker:
    """Calls module-level functions in a child that starts on first use and again after a crash.

    State that a function keeps in its module lasts from call to call. What the child prints is
    passed on as it comes, unless it is `quiet`. It ends with the thread that started it, even
    after `kill -9`.

    With `python`, the child is another environment's interpreter, which needs no benchgate of its
    own. Pass it built-in types only: its numpy may not read this one's pickles.
    """

    def __init__(
        self,
        python: Path | None = None,
        env: Mapping[str, str] | None = None,
        *,
        quiet: bool = False,
    ) -> None:
        self._quiet = quiet
        self._python = python
        self._env = dict(env or {})
        self._process: subprocess.Popen[bytes] | None = None

    def call(self, function: Callable[..., T], *arguments: Any, timeout_s: float) -> T:
        """Call a function in the child. Raises CrashError, or its error as a BenchgateError."""
        process = self._process or self._start()
        try:
            self._channel.send_bytes(pickle.dumps((function, arguments), worker_main.PROTOCOL))
            deadline = time.monotonic() + timeout_s
            while not self._channel.poll(min(timeout_s, _ECHO_EVERY_S)):
                self._pass_on_output()
                if time.monotonic() > deadline:
                    raise self._crash(f"gave no answer in {timeout_s:g} s and was stopped")
            succeeded, value = pickle.loads(self._channel.recv_bytes())
        except (EOFError, OSError):
            with suppress(subprocess.TimeoutExpired):
                process.wait(5)
            raise self._crash(_ending(process.returncode)) from None
        self._pass_on_output()
        if not succeeded:
            raise value
        result: T = value
        return result

    def kill(self) -> None:
        """End the child and whatever it started. Safe from any thread."""
        process = self._process
        if process is not None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)

    def close(self) -> None:
        if self._process is not None:
            self.kill()
            self._process.wait()
            self._process = None
            self._channel.close()
            self._output.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _start(self) -> subprocess.Popen[bytes]:
        python = str(self._python or sys.executable)
        paths = [] if self._python else [path for path in sys.path if path]
        self._channel, theirs = Pipe()
        self._output = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as the child)
        self._shown = 0
        try:
            with theirs:
                self._process = subprocess.Popen(
                    [python, "-uc", _START, worker_main.__file__, str(theirs.fileno()), *paths],
                    stdin=subprocess.DEVNULL,
                    stdout=self._output,
                    stderr=self._output,
                    pass_fds=[theirs.fileno()],
                    env=os.environ | self._env,
                    process_group=0,
                )
        except OSError as error:
            self._channel.close()
            self._output.close()
            raise InputError(f"{python}: cannot be started: {error.strerror}") from None
        return self._process

    def _pass_on_output(self) -> None:
        descriptor = self._output.fileno()
        if not self._quiet and (count := os.fstat(descriptor).st_size - self._shown):
            print(
                os.pread(descriptor, count, self._shown).decode(errors="replace"),
                end="",
                flush=True,
            )
            self._shown += count

    def _crash(self, what: str) -> CrashError:
        self._pass_on_output()
        self._output.seek(max(0, os.fstat(self._output.fileno()).st_size - 2000))
        lines = self._output.read().decode(errors="replace").strip().splitlines()
        self.close()
        last = f"; its last output: {lines[-1]}" if lines else ""
        return CrashError(f"the worker process {what}{last}")


def _ending(status: int | None) -> str:
    if status is None:
        return "closed its connection"
    if status < 0:
        return f"was killed by signal {-status} ({signal.strsignal(-status)})"
    return f"exited with status {status}"
