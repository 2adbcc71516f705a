"""Options and messages that the grasp commands share."""

import argparse
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from benchgate.cli.arguments import add_run_options
from benchgate.cli.arguments import context_of as context_of
from benchgate.grasp import Gripper, ObjectModel, Physics
from benchgate.grasp.engines.choice import choose_engine
from benchgate.grasp.engines.engine import RETREAT_M, Engine
from benchgate.grasp.formats.models import read_model_file
from benchgate.grasp.geometry.gripper import NAMES, gripper_of
from benchgate.io.meshes import SUFFIXES
from benchgate.model.errors import CrashError, InputError, bad_input

GRIPPERS = f"{', '.join(NAMES)}, or a suite that has a gripper's model, as FILE.toml[:TRACK.ENTRY]"

_FAULTS_SHOWN = 10


def add_simulator_options(add: Callable[..., object], *worker_flags: str) -> None:
    """Add the gripper's dimensions and the run options."""
    add("--opening-m", type=float, metavar="M", help="between the open pads; GPNet's is 0.085")
    pads, sides = f"GPNet's are {Gripper.pad_size_m}", ("THICK", "WIDE", "LONG")
    add("--pad-size-m", type=float, nargs=3, metavar=sides, help=pads)
    add_run_options(add, *worker_flags)


def add_simulation_options(parser: argparse.ArgumentParser, *, own_names: bool = True) -> None:
    """Add a simulation's options. Without `own_names`, GPNet-simulator's names are kept."""
    add = parser.add_argument_group("simulation").add_argument
    add_simulator_options(add, *(["--workers"] if own_names else ["-p", "--processNum"]))
    if own_names:
        add("--gripper-urdf", metavar="FILE", help="a gripper with GPNet's joint names")
        behind = f"how far behind a centre the gripper starts; GPNet's default is {RETREAT_M}"
        add("--retreat-m", type=float, metavar="M", help=behind)
    add("--no-shortcuts", action="store_true", help="run every attempt to its last step")


def add_physics_options(parser: argparse.ArgumentParser, *, meshes: bool = True) -> None:
    add = parser.add_argument_group("physical simulation").add_argument
    add("--engine", choices=("gpnet", "mujoco"), default="gpnet", help="default: %(default)s")
    add("--gripper", default="gpnet", help=f"{GRIPPERS}; default: %(default)s")
    add("--test", choices=("hold", "lift"), help=f"default: {Physics.test}")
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
    """The engine that the options ask for. One that the command lacks has its default."""
    get = vars(options).get
    gripper = _gripper_of(options)
    return choose_engine(gripper, physics_of(options), get("retreat_m"), not get("no_shortcuts"))


def _gripper_of(options: argparse.Namespace) -> Gripper:
    get = vars(options).get
    sizes = {
        "opening_m": get("opening_m"),
        "pad_size_m": get("pad_size_m"),
        "urdf": get("gripper_urdf"),
    }
    name, suffix, entry = (get("gripper") or "gpnet").partition(".toml")
    if not suffix:
        if name.endswith((".xml", ".urdf")):
            raise bad_input("--gripper", name, GRIPPERS)
        return gripper_of(name, **sizes)

    from benchgate.cli.grasp.gripper import read_table

    table = read_table(Path(name + suffix), entry.removeprefix(":"))
    return table.model_copy(update={key: own for key, own in sizes.items() if own}).build()


def physics_of(options: argparse.Namespace) -> Physics | None:
    given = _given(options, *(own.name for own in fields(Physics)))
    if getattr(options, "engine", None) == "mujoco":
        return Physics(**given)
    if given:
        raise InputError(f"setting {next(iter(given))} needs --engine mujoco")
    return None


def model_of(options: argparse.Namespace, path: Path) -> ObjectModel:
    mesh = _given(options, "scale", "mass_kg", "density_kg_m3")
    if mesh and path.suffix.lower() not in SUFFIXES:
        raise InputError(f"{path}: a URDF has its own scale and mass; those options are for meshes")
    return read_model_file(path, mesh)


def _given(options: argparse.Namespace, *names: str) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(options, name, None)) is not None}


def warn(notes: Iterable[str]) -> None:
    for note in notes:
        print(f"warning: {note}", file=sys.stderr)


def raise_faults(faults: Sequence[str]) -> None:
    """Raise if any grasp crashed the simulator. Call this once the results are written."""
    if faults:
        heading = f"the simulator crashed or hung on {len(faults):,} grasps, counted as failures:"
        raise CrashError("\n  ".join([heading, *faults[:_FAULTS_SHOWN]]))
