"""`benchgate grasp annotate`."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from tabulate import tabulate

from benchgate.cli.arguments import at_least
from benchgate.cli.grasp import options as shared
from benchgate.grasp import ObjectModel
from benchgate.grasp.annotation import annotate
from benchgate.grasp.formats.dataset import SHAPE_LIST, write_dataset
from benchgate.io.files import list_folder
from benchgate.model.errors import InputError, bad_input


def main(argv: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="benchgate grasp annotate",
        description="Sample antipodal grasps on objects, label them by simulation, and write a "
        "dataset that predictions can be scored against.",
    )
    add = parser.add_argument
    add("objects", nargs="+", type=Path, metavar="URDF", help="object models, or folders of them")
    add("--out", required=True, type=Path, metavar="DIR", help="the dataset's root")
    add("--count", type=at_least(1), default=1000, help="for each object; default: %(default)s")
    add("--seed", type=int, default=0, help="default: %(default)s")
    add("--overwrite", action="store_true", help="replace the shape list and annotations in DIR")
    shared.add_simulation_options(parser)
    options = parser.parse_args(argv)

    for existing in (options.out / SHAPE_LIST, options.out / "annotations"):
        if existing.exists() and not options.overwrite:
            raise InputError(f"{existing}: exists already; pass --overwrite, or another --out")
    engine, context = shared.engine_of(options), shared.context_of(options, options.workers)
    annotations = annotate(engine, _models(options.objects), options.count, options.seed, context)
    write_dataset(options.out, annotations)

    rows = [(shape, len(labels), int(labels.sum())) for shape, (_, labels) in annotations.items()]
    print(tabulate(rows, ["shape", "candidates", "lifted"], disable_numparse=[0]))
    print(f"\nThe dataset is in {options.out}", flush=True)
    shared.warn(
        f"{shape}: the open gripper fits round it in few places or none."
        for shape, count, _ in rows
        if count < options.count
    )
    return 0


def _models(paths: Sequence[Path]) -> dict[str, ObjectModel]:
    models = {}
    for path in paths:
        files = [f for f in list_folder(path) if f.suffix == ".urdf"] if path.is_dir() else [path]
        if not files:
            raise bad_input(path, "no .urdf file", "one for each object")
        for file in files:
            if file.stem in models:
                raise bad_input(file, f"a second object named {file.stem!r}", "distinct names")
            if file.stem != file.stem.strip(' "#') or {*file.stem} & {*",;\t"} or "  " in file.stem:
                raise bad_input(file, "a name with a separator", f"one that {SHAPE_LIST} can hold")
            models[file.stem] = ObjectModel.from_urdf(file)
    return models
