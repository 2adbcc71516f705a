"""What the commands share in reading their arguments."""

import argparse
import gc
import importlib
import sys
from collections.abc import Callable, Mapping, Sequence
from types import ModuleType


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
    """Imports make many objects and no garbage. Sparing them the collector saves a quarter."""
    if name not in sys.modules:
        gc.disable()
        try:
            importlib.import_module(name)
        finally:
            gc.freeze()
            gc.enable()
    return sys.modules[name]


def at_least(lowest: int) -> Callable[[str], int]:
    def count(text: str) -> int:
        if not text.isdecimal() or int(text) < lowest:
            expected = f"a whole number of at least {lowest}"
            raise argparse.ArgumentTypeError(f"found {text!r}; expected {expected}")
        return int(text)

    return count
