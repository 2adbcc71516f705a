"""`benchgate trajectory`: the commands of the Joint Metrics Matter evaluator, and a plot."""

import argparse
from collections.abc import Sequence

from benchgate.cli.trajectory import evaluate, masks, plot, tables

_COMMANDS = {
    "evaluate": ("score one method on one dataset", evaluate.define_one),
    "evaluate-all": ("score every method on every dataset", evaluate.define_all),
    "tables": ("write tables of methods by datasets", tables.define),
    "masks": ("label the agents of raw tracks by interaction category", masks.define),
    "plot": ("draw one scene with its best joint sample", plot.define),
}


def main(argv: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="benchgate trajectory", description="Evaluate and plot trajectory forecasts."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, (summary, define) in _COMMANDS.items():
        define(commands.add_parser(name, help=summary, description=f"{summary.capitalize()}."))
    arguments = parser.parse_args(argv)
    return int(arguments.run(arguments))
