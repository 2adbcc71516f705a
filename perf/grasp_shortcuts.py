"""Count the statuses that the shortcuts change on fresh grasps, and time both sides on one core.

python perf/grasp_shortcuts.py [--grasps 5000] [--seed 0] [--sample]
"""

import argparse
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
from grasp_plain import SAMPLE, benchmark_data, disturbed, plain_status

from benchgate.grasp import Status
from benchgate.grasp.engines.engine import RETREAT_M
from benchgate.grasp.engines.gpnet import GpnetEngine
from benchgate.grasp.engines.gpnet.batch import perform
from benchgate.grasp.engines.gpnet.checks import inspect
from benchgate.grasp.formats.dataset import read_dataset
from benchgate.grasp.formats.models import read_model
from benchgate.grasp.poses import retreated

TURN = 25


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--grasps", type=int, default=5000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--sample", action="store_true", help="use the bundled objects")
    options = parser.parse_args()
    dataset, objects = (
        (read_dataset(SAMPLE), SAMPLE / "urdf") if options.sample else benchmark_data()
    )
    random, setup = np.random.default_rng(options.seed), GpnetEngine()
    pairs, plain_s, ours_s = Counter(), 0.0, 0.0
    with tempfile.TemporaryDirectory() as folder:
        gripper_file = setup.hand.unpack(Path(folder))
        for turn in range(options.grasps // TURN):
            shape = dataset.shapes[turn % len(dataset.shapes)]
            poses = retreated(disturbed(dataset.annotations(shape).poses, TURN, random), RETREAT_M)
            start = time.process_time()
            plain = [
                plain_status(objects / f"{shape}.urdf", gripper_file, p) for p in poses.tolist()
            ]
            middle = time.process_time()
            ours = perform(setup, inspect(read_model(objects, shape)), poses)
            plain_s, ours_s = plain_s + middle - start, ours_s + time.process_time() - middle
            pairs.update(zip(plain, ours, strict=True))

    for (plain, ours), count in sorted(pairs.items()):
        change = "" if plain == ours else f"  CHANGED to {Status(ours).label}"
        print(f"{count:7,} {Status(plain).label}{change}")
    total, changed = pairs.total(), sum(n for (plain, ours), n in pairs.items() if plain != ours)
    print(f"{changed} of {total:,} statuses changed, on {len(dataset.shapes)} shapes")
    print(f"plain {plain_s / total * 1e3:.1f} ms a grasp, benchgate {ours_s / total * 1e3:.1f} ms")
    print(f"{plain_s / ours_s:.2f}x")


if __name__ == "__main__":
    main()
