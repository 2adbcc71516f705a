"""What the commands share in reading their arguments."""

import argparse
import gc
import importlib
import sys
from collections.abc import Callable, Mapping, Sequence
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from benchgate.runtime.context import Context


def dispatch(
    parser: argparse.ArgumentParser, package: str, commands: Mapping[str, str], argv: Sequence[str]
) -> int:
    """Import only the named command, a module of `package`, and call its `main(argv)`."""
    choices = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in commands.items():
        choices.add_parser(name, help=summary)
    command = parser.parse_args(argv[:1]).command
    return int(_imported(f"{package}.{command}").main(argv[1:]))


def _imported(name: str) -> ModuleType:
    """Import a module with the garbage collector off, which saves a quarter of the time."""
    if name not in sys.modules:
        gc.disable()
        try:
            importlib.import_module(name)
        finally:
            gc.freeze()
            gc.enable()
    return sys.modules[name]


def at_least(lowest: int) -> Callable[[str], int]:
    """An argument's type: a whole number from `lowest` up."""

    def count(text: str) -> int:
        if not text.isdecimal() or int(text) < lowest:
            expected = f"a whole number of at least {lowest}"
            raise argparse.ArgumentTypeError(f"found {text!r}; expected {expected}")
        return int(text)

    return count


def add_run_options(add: Callable[..., object], *worker_flags: str) -> None:
    """The cache, the cluster and, under any flags given, the workers. `add` is `add_argument`."""
    if worker_flags:
        add(*worker_flags, type=at_least(1), metavar="N", help="default: one for each core")
    add("--bg-no-cache", action="store_true", help="neither read nor write the cache")
    add("--bg-cluster", metavar="ADDRESS", help="compute on this Dask scheduler's workers")


def context_of(options: argparse.Namespace, workers: int | None) -> "Context":
    """The context that the run options ask for, with no more workers than cores."""
    from benchgate.runtime.context import Context
    from benchgate.runtime.executor import available_cores

    cache, cores = not options.bg_no_cache, workers and min(workers, available_cores())
    return Context.for_command(cache=cache, workers=cores, cluster=options.bg_cluster)
