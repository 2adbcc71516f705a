"""Rule-based success with coverage: one large shape, then the whole command on many.

python perf/grasp_rule.py [--plain-shapes 30]
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from grasp_plain import benchmark_data, disturbed, plain_rule
from timing import cost_of, take_turns

from benchgate.grasp import match
from benchgate.grasp.formats.dataset import annotation_files
from benchgate.io.arrays import save_npy

ANNOTATIONS, PREDICTIONS, SHAPES = 100_000, 5_000, 30


def make_shape(index):
    """Annotations crowd round a real object's good grasps; predictions stray further."""
    dataset, _ = benchmark_data()
    good = dataset.annotations(dataset.shapes[index % len(dataset.shapes)]).poses
    random = np.random.default_rng(index)
    annotations = disturbed(good, ANNOTATIONS, random, 0.01, 0.4)
    return disturbed(good, PREDICTIONS, random, 0.025, 0.8).astype(np.float32), annotations


def write_shapes(root, count):
    view = root / "test/epoch1/view0"
    view.mkdir(parents=True)
    for index in range(count):
        files = annotation_files(root, f"s{index}")
        targets = (*files, view / f"s{index}.npz")
        if index >= SHAPES:  # links keep the larger set small on disk
            for target in targets:
                target.hardlink_to(
                    target.with_stem(target.stem.replace(str(index), str(index % SHAPES)))
                )
            continue
        ours, theirs = make_shape(index)
        arrays = (theirs[:, :3], theirs[:, 3:], np.ones(len(theirs), dtype=bool))
        for file, array in zip(files, arrays, strict=True):
            save_npy(file, array)
        scores = np.linspace(1, 0.5, len(ours), dtype=np.float32)
        np.savez(targets[-1], centers=ours[:, :3], quaternions=ours[:, 3:], scores=scores)
    (root / "test_set.csv").write_text("".join(f"s{index}\n" for index in range(count)))


def command_cost(count):
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        write_shapes(root, count)
        command = [
            sys.executable,
            "-m",
            "grasp_eval",
            "-DR",
            root,
            "-TD",
            root / "test",
            "--no_sim",
        ]
        cost_of(command)  # numba compiles once after installation
        cost = cost_of(command)
        print(f"command on {count} shapes: {cost.cpu_s:.1f} CPU s, {cost.peak_mb:.0f} MB")
        return cost, np.load(root / "test/evaluation_results.npy")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plain-shapes", type=int, default=SHAPES, help="fewer are scaled up")
    timed = parser.parse_args().plain_shapes
    cost, records = command_cost(SHAPES)
    command_cost(10 * SHAPES)

    plain_s, ours_s = [], []
    for index in range(timed):
        ours, theirs = make_shape(index)
        start = time.process_time()
        success, coverage = plain_rule(ours.astype(np.float64), theirs)
        plain_s.append(time.process_time() - start)
        arrays = (ours[:, :3], ours[:, 3:], theirs[:, :3], theirs[:, 3:])
        ours_s.append(take_turns({"ours": lambda arrays=arrays: match(*arrays)})["ours"])
        written = records[records["shape"] == f"s{index}".encode()]
        assert np.array_equal(written["rule_based_success"], success)
        assert np.array_equal(written["rule_based_coverage"], coverage)
    plain, ours = np.mean(plain_s), np.mean(ours_s)
    print(
        f"one shape (mean of {timed}, equal results): plain {plain:.1f} s, benchgate {ours:.3f} s"
    )
    print(f"one shape: {plain / ours:.0f}x; whole command: {plain * SHAPES / cost.cpu_s:.0f}x")


if __name__ == "__main__":
    main()
