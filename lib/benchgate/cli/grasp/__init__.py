"""`benchgate grasp`: evaluate, simulate, annotate and draw grasps, and check a gripper."""

import argparse
from collections.abc import Sequence

from benchgate.cli.arguments import dispatch

_COMMANDS = {
    "evaluate": "score a folder of predictions, like python -m grasp_eval",
    "simulate": "simulate a pose list, like python -m gpnet_sim",
    "annotate": "sample grasps on your objects and label them by simulation",
    "draw": "save a picture of one grasp on its object",
    "gripper": "print what was derived from a gripper's model, and draw it",
}


def main(argv: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(prog="benchgate grasp", description="Parallel-jaw grasps.")
    return dispatch(parser, __name__, _COMMANDS, argv)
