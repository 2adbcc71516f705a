"""`benchgate graspnet`: GraspNet-1Billion's AP from the shell."""

import argparse
from collections.abc import Sequence

from benchgate.cli.arguments import dispatch

_COMMANDS = {
    "evaluate": "print a dump's AP on each split, and save ap_<camera>.npy",
    "compare": "check a dump's accuracies against an ap_<camera>.npy that you already have",
}


def main(argv: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(prog="benchgate graspnet", description="GraspNet-1Billion.")
    return dispatch(parser, __name__, _COMMANDS, argv)
