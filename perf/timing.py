"""Timing that holds on a noisy machine: sides take turns in one run, and ratios are reported."""

import os
import statistics
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float
    peak_mb: float


def cpu_s() -> float:
    """CPU time of this process and of the children that it has waited for."""
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def take_turns(
    sides: Mapping[str, Callable[[], object]], rounds: int = 3, clock: Callable[[], float] = cpu_s
) -> dict[str, float]:
    """Each side's median time over interleaved rounds."""
    times: dict[str, list[float]] = {name: [] for name in sides}
    for _ in range(rounds):
        for name, side in sides.items():
            start = clock()
            side()
            times[name].append(clock() - start)
    return {name: statistics.median(values) for name, values in times.items()}


def cost_of(command: Sequence[object], env: Mapping[str, str] | None = None) -> Cost:
    """Run a command. Its peak memory is that of its largest process, and at least this one's."""
    start = time.perf_counter()
    process = subprocess.Popen(
        [str(word) for word in command], stdout=subprocess.DEVNULL, env=os.environ | dict(env or {})
    )
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return Cost(
        time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024
    )
