"""GraspNet-1Billion's AP on a split of 7,680 views, in CPU time beside the official evaluator.

That evaluator is not run. On these scenes it costs about 8,900 times as much as `numpy.load` of a
view's dump plus `ElementTree.parse` of its annotation, and this script times those in its place.
The split repeats the views of BENCHGATE_DATA/graspnet, with other confidences in each copy.
"""

import os
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from timing import cost_of, take_turns

from benchgate.graspnet.evaluation import evaluate
from benchgate.graspnet.formats.scenes import read_scenes
from benchgate.runtime.context import Context

OFFICIAL_IN_READS = 8900
SCENES, VIEWS = range(100, 130), 256


def write_split(source, root):
    generator = np.random.default_rng(0)
    (root / "models").symlink_to(source / "models")
    for number in SCENES:
        old, new = f"scene_{(100, 160)[number % 2]:04d}/kinect", f"scene_{number:04d}/kinect"
        home = root / "scenes" / new
        (home / "annotations").mkdir(parents=True)
        (root / "dump" / new).mkdir(parents=True)
        cameras = np.load(source / "scenes" / old / "camera_poses.npy")
        np.save(home / "camera_poses.npy", cameras[np.arange(VIEWS) % len(cameras)])
        (home / "cam0_wrt_table.npy").symlink_to(source / "scenes" / old / "cam0_wrt_table.npy")
        for view in range(VIEWS):
            like = f"{view % len(cameras):04d}"
            annotation = source / "scenes" / old / f"annotations/{like}.xml"
            (home / f"annotations/{view:04d}.xml").write_bytes(annotation.read_bytes())
            grasps = np.load(source / "dumps/good" / old / f"{like}.npy")
            grasps[:, 0] += generator.normal(0, 0.01, len(grasps))
            np.save(root / "dump" / new / f"{view:04d}.npy", grasps)


def main(root):
    write_split(Path(os.environ["BENCHGATE_DATA"]).resolve() / "graspnet", root)
    scenes = read_scenes(root, SCENES[:2], "kinect")

    def read():
        for scene in scenes:
            for view in scene.views:
                np.load(root / f"dump/{scene.name}/kinect/{view:04d}.npy")
                ElementTree.parse(root / f"scenes/{scene.name}/kinect/annotations/{view:04d}.xml")

    def score():
        evaluate(scenes, root / "dump", Context())

    def official_s():
        return OFFICIAL_IN_READS * take_turns({"read": read}, 5)["read"] / (2 * VIEWS)

    command = [sys.executable, "-m", "benchgate", "graspnet", "evaluate", "--splits", "seen"]
    command += ["--dataset-root", root, "--predictions", root / "dump"]
    for name, cache in (("with compiling", "first"), ("compiled before", "second")):
        env = {"BENCHGATE_CACHE": str(root / cache), "NUMBA_CACHE_DIR": str(root / "numba")}
        before_s, cost, after_s = official_s(), cost_of(command, env), official_s()
        ratio = (before_s + after_s) / 2 * len(SCENES) * VIEWS / cost.cpu_s
        print(
            f"the command with an empty cache, {name}: {cost.cpu_s:.1f} s of CPU, "
            f"{cost.wall_s:.1f} s of wall time, {cost.peak_mb:.0f} MB; {ratio:,.0f} times"
        )
    score()
    times_s = take_turns({"read": read, "score": score}, 5)
    read_ms, score_ms = (1000 * time_s / (2 * VIEWS) for time_s in times_s.values())
    ratio = OFFICIAL_IN_READS * read_ms / score_ms
    print(f"a warm view: {score_ms:.2f} ms, and {read_ms:.2f} ms to read; {ratio:,.0f} times")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
