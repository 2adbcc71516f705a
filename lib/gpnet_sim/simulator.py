"""The module that older scripts run or import."""

import sys
from functools import partial

from benchgate.cli.grasp import simulate as command
from benchgate.cli.main import guarded
from gpnet_sim._calls import default_conf, simulate, simulate_direct

__all__ = ["default_conf", "simulate", "simulate_direct"]


def main() -> None:
    sys.exit(guarded(partial(command.main, prog="python -m gpnet_sim")))


if __name__ == "__main__":
    main()
