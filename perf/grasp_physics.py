"""Physical simulation beside GPNet's engine, in CPU time on one core. The sides take turns.

python perf/grasp_physics.py [few] [many] [whole] [loop]

Each side's time includes reading, checking and compiling the object. Only `whole` includes starting
a worker process and importing the simulator there.
"""

import sys
import tempfile
import time
from pathlib import Path

import mujoco
import numpy as np
from grasp_plain import SAMPLE, benchmark_data, disturbed
from timing import cost_of

from benchgate.grasp import Grasps, ObjectModel, Physics, simulate
from benchgate.grasp.engines.choice import choose_engine
from benchgate.grasp.engines.gpnet import batch as gpnet
from benchgate.grasp.engines.physical import batch as physical
from benchgate.grasp.formats.models import read_model
from benchgate.grasp.formats.pose_list import read_pose_list
from benchgate.runtime.context import Context

SIDES = {
    "gpnet": (choose_engine(), gpnet.perform),
    "mujoco": (choose_engine(physics=Physics(mass_scale=1000)), physical.perform),
}


def timed(function, times_s):
    def call(*arguments):
        start = time.process_time()
        result = function(*arguments)
        times_s.append(time.process_time() - start)
        return result

    return call


def compare(objects, shapes):
    """Also times MuJoCo's own stepping, collision tests and compiling, which bound the ratio."""
    native = {"mj_step": [], "mj_collision": [], "compile": []}
    for name, spent_s in native.items():
        owner = mujoco.MjSpec if name == "compile" else mujoco
        setattr(owner, name, timed(getattr(owner, name), spent_s))
    times_s, statuses = dict.fromkeys(SIDES, 0.0), dict.fromkeys(SIDES, b"")
    for shape, grasps in shapes.items():
        for side, (engine, perform) in SIDES.items():
            start = time.process_time()
            [body] = engine.load([read_model(objects, shape)], Context())
            statuses[side] += perform(engine, body, engine.place(grasps))
            times_s[side] += time.process_time() - start
    theirs, ours = (np.array(list(own)) == 0 for own in statuses.values())
    for side, time_s in times_s.items():
        print(f"  {side}: {time_s / len(ours) * 1e3:.2f} ms a grasp")
    print(f"  {times_s['gpnet'] / times_s['mujoco']:.1f}x on {len(ours):,} grasps")
    shares = (f"{name} {sum(own) / times_s['mujoco']:.0%}" for name, own in native.items())
    bound = times_s["gpnet"] / sum(map(sum, native.values()))
    print(f"  in MuJoCo: {', '.join(shares)}. Were all else free, {bound:.1f}x")
    print(
        f"  lifted {ours.mean():.1%} and {theirs.mean():.1%}, {np.mean(ours == theirs):.1%} alike"
    )


def predictions():
    """GPNet's own, or the sample's."""
    dataset, objects = benchmark_data()
    name = "hasty/epoch1" if dataset.root == SAMPLE else "predictions_nms/epoch440"
    return objects, read_pose_list(dataset.root.parent / name / "nms_poses_view0.txt")[0]


def few():
    compare(*predictions())


def whole():
    """`benchgate run` with an empty cache, less the same run with a full one."""
    dataset, objects = benchmark_data()
    name = "careful" if dataset.root == SAMPLE else "predictions_npz_sim"
    paths = {"dataset_root": dataset.root, "objects": objects}
    paths["predictions"] = dataset.root.parent / name
    entry = "[grasp.it]\nrule = false\n" + "".join(f'{k} = "{v}"\n' for k, v in paths.items())
    own = {"gpnet": "", "mujoco": 'engine = "mujoco"\nphysics = { mass_scale = 1000 }\n'}
    times_s = {side: [] for side in own}
    for side in ("mujoco", "gpnet", "mujoco", "mujoco"):
        with tempfile.TemporaryDirectory() as folder:
            (suite := Path(folder, "suite.toml")).write_text(entry + own[side])
            command = [sys.executable, "-m", "benchgate", "run", suite, f"--bg-out={folder}/out"]
            cold, warm = (cost_of(command, {"BENCHGATE_CACHE": f"{folder}/cache"}) for _ in "ab")
        times_s[side].append(cold.cpu_s - warm.cpu_s)
        print(f"  {side}: {cold.cpu_s:.1f} s, and {warm.cpu_s:.1f} s from the cache")
    print(f"  {np.median(times_s['gpnet']) / np.median(times_s['mujoco']):.1f}x")


def many():
    """200 fresh grasps on every third shape."""
    (dataset, objects), random = benchmark_data(), np.random.default_rng(0)
    poses = {s: disturbed(dataset.annotations(s).poses, 200, random) for s in dataset.shapes[1::3]}
    compare(objects, {shape: Grasps(own) for shape, own in poses.items()})


def loop():
    """The wall time of calling `simulate` again, with eight grasps."""
    cube, times_s = ObjectModel.primitive("box", 0.03), []
    for call in range(21):
        centres_m = [[0.001 * grasp, 0.0001 * call, 0.015] for grasp in range(8)]
        start = time.perf_counter()
        simulate(cube, centres_m, [[1, 0, 0, 0]] * 8, physics=Physics())
        times_s.append(time.perf_counter() - start)
    print(f"  first call {times_s[0] * 1e3:.0f} ms, then {np.median(times_s[1:]) * 1e3:.0f} ms")


if __name__ == "__main__":
    for part in sys.argv[1:] or ("few", "many", "loop"):
        print(part)
        {"few": few, "many": many, "whole": whole, "loop": loop}[part]()
