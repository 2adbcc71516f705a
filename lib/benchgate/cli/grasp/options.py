"""Options and messages that the grasp commands share."""

import argparse
import sys
from collections.abc import Callable, Iterable, Sequence

from benchgate.cli.arguments import at_least
from benchgate.grasp import Gripper
from benchgate.grasp.engines.engine import RETREAT_M
from benchgate.grasp.engines.gpnet import GpnetEngine
from benchgate.model.errors import CrashError
from benchgate.runtime.context import Context
from benchgate.runtime.executor import available_cores

_FAULTS_SHOWN = 10


def add_number(add: Callable[..., object], flag: str, default: float, summary: str) -> None:
    """An option whose name ends in its unit. `add` is an `add_argument` method."""
    unit = flag.rpartition("-")[2].upper()
    add(flag, type=float, default=default, metavar=unit, help=f"{summary}; default: {default}")


def add_simulator_options(add: Callable[..., object]) -> None:
    """The gripper, the cache and the cluster."""
    add_number(add, "--opening-m", Gripper.opening_m, "the gap between the open pads")
    pads, sides = Gripper.pad_size_m, ("THICK", "WIDE", "LONG")
    add("--pad-size-m", type=float, nargs=3, default=pads, metavar=sides, help=f"default: {pads}")
    add("--bg-no-cache", action="store_true", help="neither read nor write the cache")
    add("--bg-cluster", metavar="ADDRESS", help="simulate on this Dask scheduler's workers")


def add_simulation_options(parser: argparse.ArgumentParser, *, own_names: bool = True) -> None:
    """Without `own_names`, leave out the options that GPNet-simulator has other names for."""
    add = parser.add_argument_group("simulation").add_argument
    add_simulator_options(add)
    if own_names:
        add("--gripper-urdf", metavar="FILE", help="a gripper with GPNet's joint names")
        add_number(add, "--retreat-m", RETREAT_M, "how far behind a centre the gripper starts")
        add("--workers", type=at_least(1), metavar="N", help="default: one for each core")
    add("--no-shortcuts", action="store_true", help="run every attempt to its last step")


def engine_of(options: argparse.Namespace) -> GpnetEngine:
    gripper = gripper_of(options, options.gripper_urdf)
    return GpnetEngine(gripper, options.retreat_m, not options.no_shortcuts)


def gripper_of(options: argparse.Namespace, urdf: str | None) -> Gripper:
    return Gripper(options.opening_m, options.pad_size_m, urdf)


def context_of(options: argparse.Namespace, workers: int | None) -> Context:
    cores = min(workers, available_cores()) if workers else None
    return Context.for_command(
        cache=not options.bg_no_cache, workers=cores, cluster=options.bg_cluster
    )


def warn(notes: Iterable[str]) -> None:
    for note in notes:
        print(f"warning: {note}", file=sys.stderr)


def raise_faults(faults: Sequence[str]) -> None:
    """Call once the results are written: a run with crashes is kept, but does not end well."""
    if faults:
        heading = f"the simulator crashed or hung on {len(faults):,} grasps, counted as failures:"
        raise CrashError("\n  ".join([heading, *faults[:_FAULTS_SHOWN]]))
