"""`benchgate graspnet evaluate`: the usual table, and the array behind it."""

import sys
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from tabulate import tabulate

from benchgate.cli.arguments import context_of
from benchgate.cli.graspnet.options import is_own, parser_for, save_as_own, usual_file
from benchgate.graspnet.data import TEST_SPLITS, RankedScene
from benchgate.graspnet.entry import scenes_by_split
from benchgate.graspnet.evaluation import evaluate, notes_on
from benchgate.graspnet.formats.scenes import read_scenes
from benchgate.graspnet.legacy.evaluator import stacked
from benchgate.graspnet.metrics.specs import METRICS, pooled
from benchgate.graspnet.track import extent
from benchgate.io.files import writing
from benchgate.model.errors import InputError


def main(argv: Sequence[str]) -> int:
    parser = parser_for("evaluate", "Print AP, times 100 as in papers, and save the accuracies.")
    parser.add_argument("--out", type=Path, help="default: ap_<camera>.npy in the dump")
    options = parser.parse_args(argv)
    context, rows, failed = context_of(options, options.workers), [], []
    scored: list[RankedScene] = []
    splits = scenes_by_split(options.splits, options.scenes)
    for split, numbers in splits.items():
        try:
            scenes = read_scenes(options.dataset_root, numbers, options.camera)
            ranked = evaluate(scenes, options.predictions, context)
        except InputError as error:
            print(f"error: {split}: {error}", file=sys.stderr)
            failed.append(split)
        else:
            rows.append(_row(split, extent(scenes, split), ranked))
            scored += ranked
    if tuple(splits) == TEST_SPLITS and not failed:
        whole = not any("partial" in str(row[1]) for row in rows)
        rows.append(_row("all", f"{len(scored)}" + ("" if whole else "/90 partial"), scored))
    if scored:
        headings = [options.camera, "scenes", *(spec.heading for spec in METRICS.values())]
        print(tabulate(rows, headings, floatfmt=".2f"))
        print("".join(f"note: {note}\n" for note in notes_on(scored)), end="")
    if failed:
        raise InputError(f"no array was saved, as it would lack {', '.join(failed)}")

    accuracies, path = stacked(scored), options.out or usual_file(options)
    if path.is_file() and not is_own(path):  # it may have taken the official evaluator a day
        kept = next(p for n in count(1) if not (p := path.with_suffix(f".kept{n}.npy")).exists())
        with writing(kept):
            path.rename(kept)
        print(f"Kept the earlier array as {kept}")
    save_as_own(path, accuracies)
    print(f"Saved {path}, of shape {accuracies.shape}")
    return 0


def _row(name: str, scenes: str, ranked: Sequence[RankedScene]) -> list[object]:
    return [name, scenes, *(m.value * (1 if m.unit else 100) for m in pooled(ranked).values())]
