"""`benchgate grasp`: evaluate, simulate, annotate and draw grasps."""

import argparse
import importlib
from collections.abc import Sequence

_COMMANDS = {
    "evaluate": "score a folder of predictions, like python -m grasp_eval",
    "simulate": "simulate a pose list, like python -m gpnet_sim",
    "annotate": "sample grasps on your objects and label them by simulation",
    "draw": "save a picture of one grasp on its object",
}


def main(argv: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(prog="benchgate grasp", description="Parallel-jaw grasps.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in _COMMANDS.items():
        commands.add_parser(name, help=summary)
    command = parser.parse_args(argv[:1]).command
    return int(importlib.import_module(f"{__name__}.{command}").main(argv[1:]))
