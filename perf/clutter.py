"""A whole `benchgate run` of clutter with the oracle, beside MuJoCo's own stepping and ray casting.

The same rounds are played again in this process, with a clock round those two calls. The objects
are the sample's, or those of the folder that is given. `--memory` runs ten times the rounds too.
"""

import argparse
import json
import sys
import tempfile
import time
import tomllib
from pathlib import Path

import mujoco
from timing import cost_of

from benchgate.runtime.context import Context
from benchgate.tracks import TRACKS

SAMPLE = Path(__file__).parents[1] / "fixtures/sample/grasp/dataset/meshes"


class InThisProcess:
    def map(self, function, tasks, *, timeout_s):
        yield from ((index, function(task)) for index, task in enumerate(tasks))


def inside_mujoco_s(suite):
    spent_s, originals = 0.0, {name: getattr(mujoco, name) for name in ("mj_step", "mj_multiRay")}

    def clocked(function):
        def call(*arguments):
            nonlocal spent_s
            start = time.process_time()
            function(*arguments)
            spent_s += time.process_time() - start

        return call

    track, table = TRACKS["clutter"], tomllib.loads(suite.read_text())["clutter"]["timed"]
    vars(mujoco).update({name: clocked(function) for name, function in originals.items()})
    for case in track.cases("timed", track.entry.model_validate(table)):
        track.measure(case, Context(executor=InThisProcess()))
    vars(mujoco).update(originals)
    return spent_s


def write_suite(folder, objects, planner, rounds):
    keys = {"objects": str(objects), "planner": planner, "scenes": "pile", "rounds": rounds}
    keys["layouts"] = str(folder / f"{rounds}.json")
    lines = (f"{key} = {json.dumps(value)}" for key, value in keys.items())
    (folder / "suite.toml").write_text("\n".join(["[clutter.timed]", *lines, ""]))
    return folder / "suite.toml"


def run(suite):
    with tempfile.TemporaryDirectory() as cache:
        out = f"--bg-out={suite.parent / 'out'}"
        command = [sys.executable, "-m", "benchgate", "run", suite, out]
        return cost_of(command, {"BENCHGATE_CACHE": cache})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("objects", nargs="?", type=Path, default=SAMPLE)
    parser.add_argument("--planner", default="oracle")
    parser.add_argument("--rounds", type=int, default=100)
    parser.add_argument("--memory", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder, objects, rounds = Path(name), options.objects.absolute(), options.rounds
        if options.memory:
            for count in (rounds, 10 * rounds):
                peak_mb = run(write_suite(folder, objects, options.planner, count)).peak_mb
                print(f"{count} rounds: {peak_mb:.0f} MB in the largest process")
            return
        suite = write_suite(folder, objects, options.planner, rounds)
        for label in ("making the layouts too", "with saved layouts"):
            whole = run(suite)
            if label.startswith("making"):
                (folder / f"{rounds}.json").unlink()
            inside_s = inside_mujoco_s(suite)
            print(
                f"{rounds} piles, {label}: {whole.cpu_s:.1f} s of CPU, "
                f"{inside_s:.1f} s in MuJoCo: {whole.cpu_s / inside_s:.2f} times"
            )


if __name__ == "__main__":
    main()
