"""`benchgate graspnet compare`: benchgate's accuracies beside a saved array. It writes nothing."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchgate.cli.arguments import context_of
from benchgate.cli.graspnet.options import is_own, parser_for, usual_file
from benchgate.graspnet.entry import scenes_by_split
from benchgate.graspnet.evaluation import evaluate, notes_on
from benchgate.graspnet.formats.scenes import read_scenes
from benchgate.graspnet.legacy.evaluator import stacked
from benchgate.io.arrays import load_npy
from benchgate.model.errors import bad_input
from benchgate.model.wording import listing

_EQUAL = 1e-6  # an array saved in single precision is that close; one grasp moves an entry by 0.02


def main(argv: Sequence[str]) -> int:
    parser = parser_for(
        "compare", "Exit with 1 if any view's accuracies differ from the saved ones."
    )
    parser.add_argument("--saved", type=Path, help="default: ap_<camera>.npy in the dump")
    options = parser.parse_args(argv)
    path = options.saved or usual_file(options)
    saved = load_npy(path)
    if is_own(path):
        expected = (
            f"the official evaluator's, with --saved; evaluate keeps one as {path.stem}.kept1.npy"
        )
        raise bad_input(path, "an array that benchgate itself saved", expected)
    numbers = [n for own in scenes_by_split(options.splits, options.scenes).values() for n in own]
    scenes = read_scenes(options.dataset_root, numbers, options.camera)
    shape = (len(scenes), len(scenes[0].views), 50, 6)
    if saved.shape != shape or saved.dtype.kind != "f":
        expected = f"floats of shape {shape}; say with --splits which scenes it holds"
        raise bad_input(path, f"{saved.dtype} of shape {saved.shape}", expected)

    ranked = evaluate(scenes, options.predictions, context_of(options, options.workers))
    ours = stacked(ranked)
    differing = np.argwhere(~(np.abs(ours - saved) <= _EQUAL).all(axis=(2, 3)))
    print(f"AP {ours.mean():.6f} here, and {saved.mean():.6f} in {path}")
    places = [f"{scenes[scene].name} view {view}" for scene, view in differing]
    print(f"{len(places):,} of {shape[0] * shape[1]:,} views differ. {listing(places)}".strip())
    print("".join(f"note: {note}\n" for note in notes_on(ranked)), end="")
    return 1 if places else 0
