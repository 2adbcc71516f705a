"""`benchgate grasp draw`: save a picture of one grasp on its object."""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from benchgate.cli.arguments import at_least
from benchgate.cli.grasp import options as shared
from benchgate.grasp import Status
from benchgate.grasp.data import NO_GRASPS, Grasps
from benchgate.grasp.engines.simulation import simulate_batches
from benchgate.grasp.figures import render
from benchgate.grasp.formats.npz import read_npz
from benchgate.grasp.formats.pose_list import read_pose_list
from benchgate.grasp.formats.reading import Reading
from benchgate.grasp.geometry.drawing import LEGEND
from benchgate.grasp.poses import to_six_decimals
from benchgate.io.files import write_atomic
from benchgate.model.errors import bad_input, check_limit

_MAX_HEIGHT_PX = 2000


def main(argv: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="benchgate grasp draw",
        description="Simulate one grasp and save a picture of its starting pose, with no display.",
    )
    add = parser.add_argument
    add(
        "object", type=Path, metavar="MODEL", help="a URDF or mesh; its file name is the shape's id"
    )
    source = parser.add_mutually_exclusive_group(required=True).add_argument
    source("--pose", type=float, nargs=7, metavar=("X", "Y", "Z", "QW", "QX", "QY", "QZ"))
    source("--predictions", type=Path, metavar="FILE", help="an .npz file or a pose list")
    add("--rank", type=int, default=0, help="which prediction, from 0 for the best; default: 0")
    add("--width", action="store_true", help="each line of the pose list starts with a width")
    add("--out", type=Path, default=Path("grasp.png"), metavar="PNG", help="default: %(default)s")
    add("--height-px", type=at_least(1), default=480, metavar="N", help="default: %(default)s")
    shared.add_simulation_options(parser)
    shared.add_physics_options(parser)
    options = parser.parse_args(argv)
    check_limit("--height-px", options.height_px, _MAX_HEIGHT_PX, "pixels")

    engine, context = shared.engine_of(options), shared.context_of(options, options.workers)
    model, grasp = shared.model_of(options, options.object), _grasp(options, Reading(engine=engine))
    batch = model, replace(grasp, poses=to_six_decimals(grasp.poses))
    simulation = simulate_batches(engine, {0: batch}, context)[0]
    picture = render(engine, model, simulation.poses[0], options.height_px, context)
    write_atomic(options.out, picture)
    print(f"{options.out}: {Status(simulation.statuses[0]).label}")
    print(LEGEND)
    shared.warn([*grasp.notes, *simulation.notes])
    shared.raise_faults(simulation.faults)
    return 0


def _grasp(options: argparse.Namespace, reading: Reading) -> Grasps:
    path: Path | None = options.predictions
    if path is None:
        return Grasps.of(options.pose[:3], options.pose[3:], where="--pose")
    if path.suffix == ".npz":
        grasps = read_npz(path, path.stem, reading)
    else:
        shapes, _ = read_pose_list(path, leading_width=options.width)
        grasps = shapes.get(options.object.stem, NO_GRASPS)
    if not 0 <= options.rank < len(grasps):
        found = f"{len(grasps)} grasps on {options.object.stem!r}"
        raise bad_input(path, found, f"one of rank {options.rank}, counting from 0")
    return grasps.take(grasps.ranking()[[options.rank]])
