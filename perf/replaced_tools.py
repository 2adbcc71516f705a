"""benchgate beside the three tools that it replaces, in CPU time.

Each option names a checkout of that tool, and `--python` an environment that can run it. GPNet's
simulator needs a numpy that still has `np.float`, or that name replaced.
"""

import argparse
import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import trajectory
from grasp_rule import make_shape
from timing import cost_of, take_turns

from benchgate.grasp import match
from benchgate.trajectory.datasets import ETH_UCY

DATA = Path(os.environ["BENCHGATE_DATA"]).resolve()

RULE = """
import runpy, sys, time, numpy as np
rule = runpy.run_path(sys.argv[1] + "/grasp_eval/metrics.py")["rule_based_eval"]
ours, theirs = np.load("shape.npz").values()
start = time.process_time()
success, _ = rule(np.column_stack([np.ones(len(theirs)), theirs]), ours, coverage=True)
print(time.process_time() - start, success.sum())
"""


def report(work, times_s):
    theirs_s, ours_s = times_s["tool"], times_s["benchgate"]
    print(f"{work}: {theirs_s:.1f} s and {ours_s:.3g} s, {theirs_s / ours_s:.2f}x")


def simulator(checkout, python):
    """Whole commands on one worker, on GPNet's 242 grasps."""
    gpnet, sides = DATA / "gpnet", {}
    files = [
        "--objMeshRoot",
        gpnet / "urdf",
        "--gripperFile",
        gpnet / "gripper/parallel_simple.urdf",
    ]
    for side, words, env in (
        ("tool", [python, "-m", "gpnet_sim.simulator"], {"PYTHONPATH": str(checkout)}),
        ("benchgate", [sys.executable, "-m", "gpnet_sim", "--bg-no-cache"], {}),
    ):
        shutil.copyfile(gpnet / "predictions_nms/epoch440/nms_poses_view0.txt", f"{side}.txt")
        sides[side] = partial(cost_of, [*words, "-t", f"{side}.txt", "-p", 1, "-z", 1, *files], env)
    report("simulation", take_turns(sides))
    logs = (Path(f"{side}_log.csv").read_text().splitlines() for side in sides)
    theirs, ours = ([line.split(",")[:3] for line in sorted(log)] for log in logs)
    assert theirs == ours


def evaluator(checkout, python):
    """The rule and coverage on a shape of 100,000 annotations and 5,000 predictions."""
    ours, theirs = make_shape(0)
    np.savez("shape.npz", ours.astype(np.float64), theirs)
    time_s, successes = subprocess.check_output([python, "-c", RULE, checkout]).split()
    ours = partial(match, ours[:, :3], ours[:, 3:], theirs[:, :3], theirs[:, 3:])
    assert ours().success.sum() == int(successes)
    report("the rule", {"tool": float(time_s), **take_turns({"benchgate": ours}, rounds=9)})


def joint_metrics(checkout, python):
    """Whole commands: five metrics on ETH/UCY, from 73,656 text files."""
    for dataset in ETH_UCY:
        trajectory.export(DATA / "ethucy", dataset, Path("trajectories/sgan"))
    masks = ["--dataset_dir", DATA / "ethucy", "--result_dir", "results/interactions"]
    cost_of([trajectory.BENCHGATE, "trajectory", "masks", *masks])  # the tool fails without them
    metrics, times_s = trajectory.FIVE_METRICS, {"tool": 0.0, "benchgate": 0.0}
    ours = trajectory.command(Path(), "evaluate-all", "-m", "sgan", "-mr", *metrics)
    for dataset in ETH_UCY:
        words = ["--method", "sgan", "--dataset", dataset, "--metrics", *metrics, "--no_tqdm"]
        folders = ["--trajectories_dir", "trajectories", "--output_dir", "theirs"]
        command = [python, checkout / "evaluation/evaluate.py", *words, *folders]
        times_s["tool"] += cost_of(command, {"PYTHONPATH": str(checkout)}).cpu_s
        shutil.rmtree("evaluations", ignore_errors=True)
        times_s["benchgate"] += cost_of(ours).cpu_s / len(ETH_UCY)
    report("joint metrics", times_s)


def main():
    parts = {"simulator": simulator, "evaluator": evaluator, "joint_metrics": joint_metrics}
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("python", *parts):
        parser.add_argument(f"--{name.replace('_', '-')}", type=lambda path: Path(path).absolute())
    options = parser.parse_args()
    for name, measure in parts.items():
        if checkout := getattr(options, name):
            with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
                measure(checkout, options.python or sys.executable)


if __name__ == "__main__":
    main()
