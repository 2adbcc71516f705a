"""What the commands share in reading their arguments."""

import argparse
import importlib
from collections.abc import Callable, Mapping, Sequence


def dispatch(
    parser: argparse.ArgumentParser, package: str, commands: Mapping[str, str], argv: Sequence[str]
) -> int:
    """Import only the named command, a module of `package`, and call its `main(argv)`."""
    choices = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in commands.items():
        choices.add_parser(name, help=summary)
    command = parser.parse_args(argv[:1]).command
    return int(importlib.import_module(f"{package}.{command}").main(argv[1:]))


def at_least(lowest: int) -> Callable[[str], int]:
    def count(text: str) -> int:
        if not text.isdecimal() or int(text) < lowest:
            expected = f"a whole number of at least {lowest}"
            raise argparse.ArgumentTypeError(f"found {text!r}; expected {expected}")
        return int(text)

    return count
