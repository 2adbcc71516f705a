"""Time the trajectory track on all of ETH/UCY with 20 samples, and on ten times as much.

    BENCHGATE_DATA=data python perf/trajectory.py [--scaling] [--keep FOLDER]

The predictions are those of constant_velocity_sampled, written as text: 73,656 files.
"""

import argparse
import os
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
from tabulate import tabulate
from timing import cost_of, take_turns

from benchgate.runtime.context import Context
from benchgate.trajectory import PredictionWriter, windows
from benchgate.trajectory.datasets import ETH_UCY
from benchgate.trajectory.evaluation import evaluate_scenes
from benchgate.trajectory.methods.constant_velocity import with_noise
from benchgate.trajectory.methods.query import Query
from benchgate.trajectory.settings import Settings
from benchgate.trajectory.sources.saved import saved_scenes

FIVE_METRICS = ["ade", "fde", "joint_ade", "joint_fde", "col_pred"]
BENCHGATE = Path(sys.executable).with_name("benchgate")


def export(tracks, dataset, folder, form="text"):
    with PredictionWriter(folder, form) as writer:
        for window in windows(tracks, dataset):
            query = Query(f"{window.sequence}/{window.frame}", window.observed, 12, 20, 0, 1.0)
            writer.write(window, with_noise(query)[0])


def command(work, *words):
    folders = ["--trajectories_dir", work / "trajectories", "--output_dir", work / "evaluations"]
    return [BENCHGATE, "trajectory", *words, *folders, "--no_tqdm"]


def speed(tracks, work):
    folder = work / "trajectories" / "sampled"
    if not folder.exists():
        for dataset in ETH_UCY:
            export(tracks, dataset, folder)
    files = [str(path) for path in folder.rglob("*.txt")]

    def read():
        for path in files:
            with open(path, "rb") as file:  # noqa: PTH123
                file.read()

    def loadtxt():
        for path in files:
            np.loadtxt(path, delimiter=" ", dtype="float32")

    def score(settings, **how):
        for dataset in ETH_UCY:
            evaluate_scenes(saved_scenes(folder, dataset, settings, Context(), past=False), **how)

    five, verified = {"wanted": (), "groups": lambda scenes: {}}, Settings(tracks=tracks)
    evaluate_all = command(work, "evaluate-all", "-m", "sampled", "-mr", *FIVE_METRICS)
    commands = {
        "starting the command": [BENCHGATE, "trajectory", "--help"],
        "evaluate-all, five metrics": evaluate_all,
        "evaluate-all, verified": [*evaluate_all, "--tracks", tracks],
        "evaluate-all, verified, by category": [
            *[*evaluate_all, "--tracks", tracks],
            *["--evaluate_category", "false", "true"],
        ],
        "masks, all eight sequences": [
            *[BENCHGATE, "trajectory", "masks"],
            *["--dataset_dir", tracks, "--result_dir", work / "masks"],
        ],
    }
    times = take_turns(
        {
            "reading the files": read,
            "numpy.loadtxt on each file": loadtxt,
            "five metrics, in process": lambda: score(Settings(), **five),
            "five metrics, verified": lambda: score(verified, **five),
            "a suite's 21 metrics and categories": lambda: score(verified),
            **{name: lambda words=words: cost_of(words) for name, words in commands.items()},
        },
        rounds=9,  # a shared machine's speed can halve from one second to the next
    )
    plain = times["numpy.loadtxt on each file"]
    rows = [[name, seconds, seconds / plain] for name, seconds in times.items()]
    print(f"{len(files):,} files")
    print(tabulate(rows, ["", "CPU s", "× loadtxt"], floatfmt=".2f"))


def scaling(tracks, work):
    """One sequence, and the same recording ten times over, end to end."""
    original = np.loadtxt(tracks / "crowds_zara02.txt")
    period = [original[:, 0].max() + 1000, original[:, 1].max(), 0, 0]
    rows = []
    for times in (1, 10):
        raw = work / f"long{times}.txt"
        np.savetxt(
            raw, np.vstack([original + np.multiply(period, n) for n in range(times)]), "%.4f"
        )
        for form in ("text", "npz", "archive"):
            folder = work / "trajectories" / f"{form}{times}"
            if not folder.exists():
                cost_of([sys.executable, __file__, "--export", raw, folder, form])
            words = command(work, "evaluate", "--method", folder.name, "--dataset", raw.stem)
            cost = cost_of([*words, "--tracks", raw, "--evaluate_category", "false", "true"])
            rows.append([form, f"{times}×", 998 * times, cost.cpu_s, cost.peak_mb])
    print(tabulate(sorted(rows), ["format", "size", "scenes", "CPU s", "peak MB"], floatfmt=".1f"))


def export_apart(raw, folder, form):
    """In a process of its own, because a child's peak memory is at least its parent's."""
    if form == "archive":
        text = folder.with_name(folder.name.replace("archive", "text"))
        shutil.make_archive(folder / raw.stem, "gztar", text)
    else:
        export(raw, raw.stem, folder, form)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--scaling", action="store_true", help="measure growth instead")
    parser.add_argument("--keep", type=Path, help="keep the predictions here, for the next run")
    parser.add_argument("--export", nargs=3, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.export:
        raw, folder, form = arguments.export
        export_apart(Path(raw), Path(folder), form)
        return
    if "BENCHGATE_DATA" not in os.environ:
        parser.error("set BENCHGATE_DATA to the folder that `benchgate fetch` filled")
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    with tempfile.TemporaryDirectory() as scratch:
        work = arguments.keep or Path(scratch)
        work.mkdir(parents=True, exist_ok=True)
        measure = scaling if arguments.scaling else speed
        measure(Path(os.environ["BENCHGATE_DATA"]).resolve() / "ethucy", work)


if __name__ == "__main__":
    main()
