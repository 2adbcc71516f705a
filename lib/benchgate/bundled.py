"""Where the shipped tests and suites are, in a checkout and in an installed wheel alike."""

from importlib.resources import files
from pathlib import Path


def bundled_benchmarks() -> Path:
    return Path(str(files("benchgate.benchmarks"))).resolve()
