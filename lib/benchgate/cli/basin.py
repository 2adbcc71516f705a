"""`benchgate basin`: the position error that a gripper tolerates on an object."""

import argparse
import math
from collections.abc import Sequence
from pathlib import Path
from typing import get_args

from tabulate import tabulate

from benchgate.cli.arguments import context_of
from benchgate.cli.grasp import options as shared
from benchgate.io.files import replacing
from benchgate.perception.entry import solid_of
from benchgate.perception.geometry.shapes import Primitive
from benchgate.pick.basin import Ray, plot, sweep


def main(argv: Sequence[str]) -> int:
    parser = _parser()
    arguments = parser.parse_args(argv)
    solid, engine = solid_of(arguments.shape, arguments.size_m), shared.engine_of(arguments)
    gripper, physics = engine.gripper, shared.physics_of(arguments)
    max_mm = arguments.max_mm or 1000 * (gripper.opening_m + max(solid.size_m)) / 2
    if arguments.step_mm > max_mm:
        parser.error(f"--step-mm is longer than the sweep of {max_mm:g} mm")
    context = context_of(arguments, None)
    basin = sweep(solid, gripper, arguments.step_mm, max_mm, context, physics)
    size = " x ".join(f"{1000 * side:g}" for side in solid.size_m)
    title = f"{size} mm {solid.shape}, {1000 * gripper.opening_m:g} mm opening"
    title += f", {gripper.name} in {engine.name}" if physics else ""
    rows = [(name, *_cells(minus), *_cells(plus)) for name, (minus, plus) in basin.axes.items()]
    print(f"Tolerated error for a {title}")
    print(tabulate(rows, ("axis", "- (mm)", "beyond that", "+ (mm)", "beyond that")))
    print(f"\nRadius: {basin.radius_mm:g} mm in each of 26 directions. As a threshold:")
    print(f"  gates.error_p95_mm = {{ max = {basin.radius_mm:g} }}")
    with replacing(arguments.plot) as file:
        plot(basin, title).savefig(file, format="png")
    print(f"Plot: {arguments.plot}")
    return 0


def _cells(ray: Ray) -> tuple[float, str]:
    return ray.tolerated_mm, ray.first_failure or "end of the sweep"


def _positive(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"{text} is not a positive number")
    return float(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="benchgate basin", description=__doc__)
    add = parser.add_argument
    add("--shape", choices=get_args(Primitive), default="box", help="default: box")
    sizes = "x y z of a box, a sphere's diameter, or a cylinder's and its height (default: 0.03)"
    add("--size-m", type=_positive, nargs="+", default=[0.03], metavar="M", help=sizes)
    add("--step-mm", type=_positive, default=1.0, help="default: %(default)s")
    add("--max-mm", type=_positive, help="default: half the opening plus half the object")
    add("--plot", type=Path, default=Path("basin.png"), metavar="PNG", help="default: %(default)s")
    shared.add_simulator_options(add)
    shared.add_physics_options(parser, meshes=False)
    return parser
