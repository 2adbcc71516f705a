"""The `benchgate` command."""

import argparse
import sys
from collections.abc import Callable, Sequence

from benchgate import __version__
from benchgate.cli.arguments import dispatch
from benchgate.cli.output import stop_printing
from benchgate.model.errors import BenchgateError

COMMANDS = {
    "run": "run a suite through pytest",
    "init": "write a suite and a CI workflow for a folder",
    "fetch": "download the public datasets",
    "report": "render the reports again from results.json",
    "compare": "paired differences between two runs or two methods",
    "accept": "make saved results the baseline, measuring nothing",
    "merge": "join the results of a suite's shards",
    "history": "each case's accepted values, from git",
    "cache": "show or clear the cache",
    "grasp": "evaluate, simulate, annotate and draw grasps",
    "graspnet": "score a GraspNet-1Billion dump",
    "trajectory": "evaluate and plot trajectory forecasts",
    "depth": "render labelled frames and record depth maps",
    "basin": "measure the position error that a gripper tolerates",
}


def guarded(command: Callable[[Sequence[str]], int], argv: Sequence[str] | None = None) -> int:
    """Run a command, showing benchgate's own errors and Ctrl-C without a traceback."""
    try:
        status = command(sys.argv[1:] if argv is None else argv)
        sys.stdout.flush()
        return status
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        stop_printing()
        return 141
    except BenchgateError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return 130


def _dispatch(argv: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="benchgate", description="Robot-learning benchmarks as pytest tests."
    )
    parser.add_argument("--version", action="version", version=f"benchgate {__version__}")
    return dispatch(parser, "benchgate.cli", COMMANDS, argv)


def main(argv: Sequence[str] | None = None) -> int:
    return guarded(_dispatch, argv)
