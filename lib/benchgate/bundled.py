"""Where the shipped tests and suites are, in a checkout and in an installed wheel alike."""

from importlib.resources import files
from pathlib import Path

_SUITES = {"sample": "suite.toml", "published": "published.toml"}


def bundled_benchmarks() -> Path:
    return Path(str(files("benchgate.benchmarks"))).resolve()


def suite_path(name: str) -> Path:
    """The suite that a command's argument names: a file, or else `sample` or `published`."""
    if name in _SUITES and not Path(name).is_file():
        return bundled_benchmarks() / _SUITES[name]
    return Path(name).expanduser()


def bundled_name(path: Path) -> str | None:
    """`sample` or `published`, if that is the suite at `path`."""
    return next((name for name in _SUITES if suite_path(name) == path.resolve()), None)
