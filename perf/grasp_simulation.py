"""Simulation: speed on one core, growth over cores and over size, and the warm cache.

python perf/grasp_simulation.py [core] [cores] [cache]
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from grasp_plain import SAMPLE, benchmark_data, disturbed, plain_status
from timing import cost_of

from benchgate.grasp import Grasps, Gripper
from benchgate.grasp.engines.engine import RETREAT_M
from benchgate.grasp.engines.gpnet import GpnetEngine
from benchgate.grasp.engines.gpnet.batch import perform
from benchgate.grasp.engines.gpnet.checks import inspect
from benchgate.grasp.formats.models import read_model
from benchgate.grasp.formats.pose_list import format_pose_list, read_pose_list
from benchgate.grasp.poses import retreated
from benchgate.runtime.executor import available_cores


def one_core(folder):
    """GPNet's own predictions, or the sample's. The sides take turns shape by shape."""
    dataset, objects = benchmark_data()
    name = "hasty/epoch1" if dataset.root == SAMPLE else "predictions_nms/epoch440"
    shapes, _ = read_pose_list(dataset.root.parent / name / "nms_poses_view0.txt")
    setups = {"without shortcuts": GpnetEngine(shortcuts=False), "benchgate": GpnetEngine()}
    gripper_file = Gripper().model().unpack(folder)
    times_s, count = dict.fromkeys(["plain", *setups], 0.0), 0
    for shape, grasps in [*shapes.items()] * 3:
        poses, file = retreated(grasps.poses, RETREAT_M), objects / f"{shape}.urdf"
        start = time.process_time()
        plain = bytes(plain_status(file, gripper_file, pose) for pose in poses.tolist())
        times_s["plain"] += time.process_time() - start
        for side, setup in setups.items():
            start = time.process_time()
            assert perform(setup, inspect(read_model(objects, shape)), poses) == plain
            times_s[side] += time.process_time() - start
        count += len(poses)
    for side, time_s in times_s.items():
        print(f"{side}: {time_s / count * 1e3:.1f} ms a grasp, {times_s['plain'] / time_s:.2f}x")


def evaluation(folder, count):
    """The command that evaluates `count` fresh grasps."""
    dataset, objects = benchmark_data()
    random = np.random.default_rng(count)
    shapes = {}
    for shape, rows in zip(
        dataset.shapes, np.array_split(range(count), len(dataset.shapes)), strict=True
    ):
        poses = disturbed(dataset.annotations(shape).poses, len(rows), random)
        shapes[shape] = Grasps(poses, np.linspace(1, 0.5, len(rows)))
    (folder / f"{count}/epoch1").mkdir(parents=True, exist_ok=True)
    (folder / f"{count}/epoch1/nms_poses_view0.txt").write_text(format_pose_list(shapes))
    paths = ["-DR", dataset.root, "-TD", folder / str(count), "-OMD", objects]
    return [sys.executable, "-m", "grasp_eval", "--nms", *paths]


def over_cores(folder):
    command, cores = [*evaluation(folder, 2000), "--bg-no-cache", "--workers"], available_cores()
    one, many = (cost_of([*command, workers]) for workers in (1, cores))
    print(f"2,000 grasps: 1 worker {one.wall_s:.1f} s, {cores} workers {many.wall_s:.1f} s")
    print(f"{one.wall_s / many.wall_s:.2f}x, for {many.cpu_s / one.cpu_s:.2f}x the CPU time")


def warm_cache(folder):
    for count in (1000, 10_000):
        command, env = evaluation(folder, count), {"BENCHGATE_CACHE": str(folder / "cache")}
        cold = cost_of(command, env)
        warm = sorted(cost_of(command, env) for _ in range(3))[1]
        for name, cost in (("cold", cold), ("warm", warm)):
            print(
                f"{count:,} {name}: {cost.wall_s:.2f} s, {cost.cpu_s:.2f} CPU s, "
                f"{cost.peak_mb:.0f} MB"
            )
        print(
            f"warm is {cold.wall_s / warm.wall_s:.0f}x, {cold.cpu_s / warm.cpu_s:.0f}x in CPU time"
        )


if __name__ == "__main__":
    parts = {"core": one_core, "cores": over_cores, "cache": warm_cache}
    with tempfile.TemporaryDirectory() as scratch:
        for part in sys.argv[1:] or parts:
            parts[part](Path(scratch))
