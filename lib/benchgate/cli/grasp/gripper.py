"""`benchgate grasp gripper`: print what was derived from a gripper's model, and draw it."""

import argparse
import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from tabulate import tabulate

from benchgate.cli.grasp import options as shared
from benchgate.grasp import Physics
from benchgate.grasp.engines.engine import call_in_worker
from benchgate.grasp.entry import GripperSection
from benchgate.grasp.geometry.drawing import draw_hand
from benchgate.grasp.geometry.hands import hand_of
from benchgate.io.files import read_text, unpacking, write_atomic
from benchgate.model.errors import InputError, bad_input
from benchgate.model.wording import listing


def main(argv: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="benchgate grasp gripper",
        description="Close a gripper on air and on a test box, print what that shows, and draw it.",
    )
    add = parser.add_argument
    add("gripper", help=shared.GRIPPERS)
    add("--force-n", type=float, default=Physics.force_n, metavar="N", help="default: %(default)s")
    add("--out", type=Path, default=Path("gripper.png"), metavar="PNG", help="default: %(default)s")
    options = parser.parse_args(argv, argparse.Namespace(engine="mujoco"))

    engine = shared.engine_of(options)
    engine.version()
    hand = hand_of(engine.gripper)
    write_atomic(options.out, draw_hand(hand, engine.gripper.name))
    open_tip_m = -min(piece.vertices_m[:, 2].min() for piece in hand.pieces)
    rows = [
        ("opening", f"{_mm(hand.opening_m)} at the tips"),
        ("reach", f"{_mm(open_tip_m)} beyond the centre when open, {_mm(hand.tip_m)} at the most"),
        ("palm", f"{_mm(hand.palm_m)} behind the centre"),
    ]
    for side, (face_m, travel_m) in zip(("-x", "+x"), hand.jaws, strict=True):
        motion = f"moves {_mm(travel_m)}" if travel_m else "is fixed"
        rows.append((f"jaw at {side}", f"starts at x = {_mm(face_m)}, and {motion}"))
    if hand.root is not None:
        x, _, z, centre_m = (hand.root[:3].T.round(4) + 0).tolist()
        rows.append(("in the root", f"the centre is {centre_m}, the grasp's x {x} and its z {z}"))
    print(tabulate(rows, tablefmt="plain"), f"Picture: {options.out}", sep="\n", flush=True)
    module = f"{type(engine).__module__}.calibration"
    force_n, width_m = call_in_worker(module, hand, options.force_n)
    print(f"Each jaw presses with {force_n:.3g} N on a box {_mm(width_m)} wide.")
    return 0


def read_table(path: Path, entry: str) -> GripperSection:
    """The one `gripper` table with a model in a TOML file, or in an entry such as "grasp.mine"."""
    with unpacking(path, "a TOML file"):
        found = dict(_tables(tomllib.loads(read_text(path)), ""))
    chosen = [own for place, own in found.items() if place.startswith(entry and f"{entry}.")]
    if not chosen or any(own != chosen[0] for own in chosen):
        places = f"the gripper models {listing([*found])}" if found else "no gripper with a model"
        raise bad_input(path, places, f"one, or its entry's name, as in {path.name}:grasp.mine")
    try:
        return GripperSection.model_validate(chosen[0], context={"folder": path.parent})
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, ["gripper", *first["loc"][:1]]))
        raise InputError(f"{path}, {place}: {first['msg'].removeprefix('Value error, ')}") from None


def _tables(table: dict[str, Any], place: str) -> Iterator[tuple[str, dict[str, Any]]]:
    for key, inner in table.items():
        if isinstance(inner, dict):
            if key == "gripper" and "model" in inner:
                yield place + key, inner
            yield from _tables(inner, f"{place}{key}.")


def _mm(length_m: float) -> str:
    return f"{1000 * length_m:.1f} mm"
