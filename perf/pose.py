"""BOP's three errors on MegaPose's LM-O results, as a whole command and alone; ADD-S; memory.

python perf/pose.py [TOOLKIT PYTHON]

It needs BENCHGATE_DATA. LM-O's depth is not there, so the meshes are drawn at their true poses
over a plane. Given a checkout of bop_toolkit and an interpreter that has its packages, the official
script is timed on the same files, which takes a minute or two more.
"""

import json
import os
import shutil
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from tabulate import tabulate
from timing import cost_of, take_turns

from benchgate.perception.formats.images import png_bytes
from benchgate.perception.pose.metrics.errors import Sensed, errors_of
from benchgate.perception.pose.track import TRACK
from benchgate.runtime.context import Context

RESULTS = "megapose_lmo-test.csv"
ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "LP_NUM_THREADS": "1"}
SUITE = '[pose.a]\nbop = "lmo"\nposes = "{}"\nerrors = ["vsd", "mssd", "mspd"]\n{}\n'


def write_set(folder, data):
    """LM-O's scene as scene 2 and, in a split of its own, four times over. Returns what is read."""
    from benchgate.perception.pose.metrics.visible import Drawing

    root = shutil.copytree(data / "bop_poses/lmo", folder / "lmo", copy_function=shutil.copyfile)
    for mesh in (data / "bop/lmo/models").glob("*.ply"):
        if not (root / "models_eval" / mesh.name).exists():
            shutil.copyfile(mesh, root / "models_eval" / mesh.name)
    header, *rows = (data / "bop_poses" / RESULTS).read_text().splitlines()
    (folder / RESULTS).write_text("\n".join([header, *rows]))
    entry = TRACK.entry.model_validate({"bop": root, "poses": folder / RESULTS, "errors": "mssd"})
    (case,) = TRACK.expand("a", entry)
    targets = TRACK.steps[0](case, Context())
    (root / "test/000002/depth").mkdir()
    rng = np.random.default_rng(0)
    for shot in targets.shots:
        inverse = np.repeat(np.linspace(1 / 2200, 1 / 1500, 480)[:, None], 640, axis=1)
        for kind, instances in shot.instances.items():
            body = targets.bodies[kind]
            drawn = Drawing(body.points, body.faces, instances.poses[0], shot.matrix, (480, 640))
            window = inverse[slice(*drawn.window[::2]), slice(*drawn.window[1::2])]
            np.maximum(window, drawn.inverse_depth, out=window)
        noise = rng.normal(0, 1.5, (160, 320)).repeat(3, axis=0).repeat(2, axis=1)  # as it packs
        shot.frame.sensor_depth.path.write_bytes(png_bytes((1 / inverse + noise).astype(np.uint16)))
    (root / "val").mkdir()
    for scene in range(4):
        (root / f"val/{scene:06}").symlink_to(root / "test/000002")
    cells = [row.split(",") for row in rows]  # each scene's differ a little, or they are cached
    repeated = [",".join([f"{n}", *x[1:5], f"{x[5]}{n}", x[6]]) for n in range(4) for x in cells]
    (folder / "four.csv").write_text("\n".join([header, *repeated]))
    (folder / "one.toml").write_text(SUITE.format(RESULTS, ""))
    (folder / "four.toml").write_text(SUITE.format("four.csv", 'split = "val"'))
    return targets, TRACK.steps[1](case, Context(), targets)


def functions_alone(folder):
    """Write the set, and return the errors' CPU seconds with every file already read."""
    from benchgate.perception.pose.metrics.nearest import adds_mm

    targets, poses = write_set(folder, Path(os.environ["BENCHGATE_DATA"]))
    sensed = Sensed(np.full((480, 640), 2000.0), 15.0)
    groups = [
        (targets.bodies[kind], poses.of(shot, kind).poses, instances.poses, shot.matrix)
        for shot, kind, instances in targets.groups()
    ]
    pairs = [(body, e, t) for body, found, true, _ in groups for e in found for t in true]
    adds_mm(*pairs[0])
    errors_of(*groups[0], False, sensed)
    sides = {
        "VSD, MSSD and MSPD alone": lambda: [errors_of(*x, False, sensed) for x in groups],
        "ADD-S alone": lambda: [adds_mm(*x, 100.0) for x in pairs],
    }
    return take_turns(sides)


def official(folder, toolkit, python):
    paths = {"BOP_PATH": folder, "BOP_RESULTS_PATH": folder, "BOP_EVAL_PATH": folder / "eval"}
    env = {name: str(path) for name, path in paths.items()} | ONE_THREAD
    env["EGL_PLATFORM"] = "surfaceless"
    env |= {"PYTHONPATH": toolkit, "PATH": f"{Path(python).parent}{os.pathsep}{os.environ['PATH']}"}
    script = Path(toolkit) / "scripts/eval_bop19_pose.py"
    cost = cost_of([python, script, f"--result_filenames={RESULTS}", "--num_workers=1"], env)
    scores = json.loads(next((folder / "eval").glob("*/scores_bop19.json")).read_text())
    return cost, {n: scores[f"bop19_average_recall_{n}"] for n in ("vsd", "mssd", "mspd")}


def main():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        with ProcessPoolExecutor(1) as pool:  # as a command's peak memory is at least this one's
            alone = pool.submit(functions_alone, folder).result()

        def run(suite, cache):
            command = [sys.executable, "-m", "benchgate", "run", folder / suite]
            env = ONE_THREAD | {"BENCHGATE_CACHE": str(folder / cache)}
            return cost_of([*command, f"--bg-out={folder / 'out'}"], env)

        costs = {"benchgate, 800 images": run("four.toml", "a"), "benchgate": run("one.toml", "b")}
        costs["benchgate, cached"] = run("one.toml", "b")
        (case,) = json.loads((folder / "out/results.json").read_text())["cases"].values()
        if sys.argv[1:]:
            costs["bop_toolkit"], scores = official(folder, *sys.argv[1:])
            gaps = {n: abs(case["metrics"][f"ar_{n}"]["value"] - x) for n, x in scores.items()}
    rows = [[name, cost.cpu_s, cost.peak_mb] for name, cost in costs.items()]
    print(tabulate([*rows, *alone.items()], ["", "CPU s", "peak MB"], floatfmt=".1f"))
    if sys.argv[1:]:
        print(f"{costs['bop_toolkit'].cpu_s / costs['benchgate'].cpu_s:.1f} times as fast")
        print("the recalls differ by", ", ".join(f"{x:.1e} ({n})" for n, x in gaps.items()))


if __name__ == "__main__":
    main()
