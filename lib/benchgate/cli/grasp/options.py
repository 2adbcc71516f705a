"""Options and messages that the grasp commands share."""

import argparse
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from benchgate.cli.arguments import at_least
from benchgate.grasp import Gripper, ObjectModel, Physics
from benchgate.grasp.engines.choice import choose_engine
from benchgate.grasp.engines.engine import RETREAT_M, Engine
from benchgate.grasp.formats.models import read_model_file
from benchgate.grasp.geometry.gripper import NAMES
from benchgate.io.meshes import SUFFIXES
from benchgate.model.errors import CrashError, InputError
from benchgate.runtime.context import Context
from benchgate.runtime.executor import available_cores

_FAULTS_SHOWN = 10


def add_number(add: Callable[..., object], flag: str, default: float, summary: str) -> None:
    """An option whose name ends in its unit. `add` is an `add_argument` method."""
    unit = flag.rpartition("-")[2].upper()
    add(flag, type=float, default=default, metavar=unit, help=f"{summary}; default: {default}")


def add_simulator_options(add: Callable[..., object]) -> None:
    """The gripper, the cache and the cluster."""
    add("--opening-m", type=float, metavar="M", help="between the open pads; GPNet's is 0.085")
    pads, sides = f"GPNet's are {Gripper.pad_size_m}", ("THICK", "WIDE", "LONG")
    add("--pad-size-m", type=float, nargs=3, metavar=sides, help=pads)
    add("--bg-no-cache", action="store_true", help="neither read nor write the cache")
    add("--bg-cluster", metavar="ADDRESS", help="simulate on this Dask scheduler's workers")


def add_simulation_options(parser: argparse.ArgumentParser, *, own_names: bool = True) -> None:
    """Without `own_names`, leave out the options that GPNet-simulator has other names for."""
    add = parser.add_argument_group("simulation").add_argument
    add_simulator_options(add)
    if own_names:
        add("--gripper-urdf", metavar="FILE", help="a gripper with GPNet's joint names")
        behind = f"how far behind a centre the gripper starts; GPNet's default is {RETREAT_M}"
        add("--retreat-m", type=float, metavar="M", help=behind)
        add("--workers", type=at_least(1), metavar="N", help="default: one for each core")
    add("--no-shortcuts", action="store_true", help="run every attempt to its last step")


def add_physics_options(parser: argparse.ArgumentParser, *, meshes: bool = True) -> None:
    add = parser.add_argument_group("physical simulation").add_argument
    add("--engine", choices=("gpnet", "mujoco"), default="gpnet", help="default: %(default)s")
    add("--gripper", choices=NAMES, default="gpnet", help="default: %(default)s")
    add("--force-n", type=float, metavar="N", help=f"on each finger; default: {Physics.force_n}")
    add("--friction", type=float, metavar="MU", help=f"default: {Physics.friction}")
    add("--shake", action="store_const", const=True, help="also shake the object")
    add("--no-ground", dest="ground", action="store_const", const=False, help="let it float")
    add("--mass-scale", type=float, metavar="K", help="1000 for GPNet's URDFs; default: 1")
    if meshes:
        add("--scale", type=float, metavar="K", help="from a bare mesh's unit to metres")
        add("--mass-kg", type=float, metavar="KG", help="of a bare mesh")
        add("--density-kg-m3", type=float, metavar="RHO", help="of a bare mesh; default: water's")


def engine_of(options: argparse.Namespace) -> Engine:
    """From whichever of these options a command has."""
    given = vars(options)
    gripper, shortcuts = (
        gripper_of(options, given.get("gripper_urdf")),
        not given.get("no_shortcuts"),
    )
    return choose_engine(gripper, physics_of(options), given.get("retreat_m"), shortcuts)


def physics_of(options: argparse.Namespace) -> Physics | None:
    given = _given(options, *(own.name for own in fields(Physics)))
    if getattr(options, "engine", None) == "mujoco":
        return Physics(**given)
    if given:
        raise InputError(f"setting {next(iter(given))} needs --engine mujoco")
    return None


def gripper_of(options: argparse.Namespace, urdf: str | None) -> Gripper:
    usual = Gripper.named(getattr(options, "gripper", "gpnet"), options.opening_m)
    return Gripper(usual.opening_m, options.pad_size_m or usual.pad_size_m, urdf, usual.name)


def model_of(options: argparse.Namespace, path: Path) -> ObjectModel:
    mesh = _given(options, "scale", "mass_kg", "density_kg_m3")
    if mesh and path.suffix.lower() not in SUFFIXES:
        raise InputError(f"{path}: a URDF has its own scale and mass; those options are for meshes")
    return read_model_file(path, mesh)


def _given(options: argparse.Namespace, *names: str) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(options, name, None)) is not None}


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
