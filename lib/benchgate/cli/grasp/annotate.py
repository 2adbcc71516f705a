"""`benchgate grasp annotate`: sample grasps, label them by simulation, and write a dataset."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from tabulate import tabulate

from benchgate.cli.arguments import at_least
from benchgate.cli.grasp import options as shared
from benchgate.grasp.annotation import annotate
from benchgate.grasp.formats.dataset import SHAPE_LIST, write_dataset
from benchgate.grasp.formats.models import find_models
from benchgate.model.errors import InputError, bad_input


def main(argv: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="benchgate grasp annotate",
        description="Sample antipodal grasps on objects, label them by simulation, and write a "
        "dataset that predictions can be scored against.",
    )
    add = parser.add_argument
    add("objects", nargs="+", type=Path, metavar="MODEL", help="URDFs, meshes, or folders of them")
    add("--out", required=True, type=Path, metavar="DIR", help="the dataset's root")
    add("--count", type=at_least(1), default=1000, help="for each object; default: %(default)s")
    add("--seed", type=int, default=0, help="default: %(default)s")
    add("--overwrite", action="store_true", help="replace the shape list and annotations in DIR")
    shared.add_simulation_options(parser)
    shared.add_physics_options(parser)
    options = parser.parse_args(argv)

    for existing in (options.out / SHAPE_LIST, options.out / "annotations"):
        if existing.exists() and not options.overwrite:
            raise InputError(f"{existing}: exists already; pass --overwrite, or another --out")
    engine, context = shared.engine_of(options), shared.context_of(options, options.workers)
    models, unread = {}, []
    for shape, file in _files(options.objects).items():
        try:
            models[shape] = shared.model_of(options, file)
        except InputError as error:
            unread.append(str(error))
    annotations, notes, faults = annotate(engine, models, options.count, options.seed, context)
    failure = InputError(
        "\n  ".join(["some objects could not be labelled:", *unread, *faults[:10]])
    )
    if not annotations:
        raise failure
    write_dataset(options.out, annotations)

    rows = [(shape, len(labels), int(labels.sum())) for shape, (_, labels) in annotations.items()]
    print(tabulate(rows, ["shape", "candidates", "lifted"], disable_numparse=[0]))
    print(f"\nThe dataset is in {options.out}", flush=True)
    shared.warn(
        f"{shape}: the open gripper fits round it in few places or none."
        for shape, count, _ in rows
        if count < options.count
    )
    shared.warn(notes)
    if unread or faults:
        raise failure
    return 0


def _files(paths: Sequence[Path]) -> dict[str, Path]:
    found = {}
    for path in paths:
        for shape, file in (find_models(path) if path.is_dir() else {path.stem: path}).items():
            if shape in found:
                raise bad_input(file, f"a second object named {shape!r}", "distinct names")
            if shape != shape.strip(' "#') or {*shape} & {*",;\t"} or "  " in shape:
                raise bad_input(file, "a name with a separator", f"one that {SHAPE_LIST} can hold")
            found[shape] = file
    return found
