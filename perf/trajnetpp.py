"""Time TrajNet++'s evaluation of a simulated crowd, beside only parsing its lines as JSON.

python perf/trajnetpp.py
"""

import json
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from tabulate import tabulate
from timing import take_turns

from benchgate.sample import trajnetpp as crowd
from benchgate.trajectory import evaluate


def parse(*paths):
    for path in paths:
        for line in path.read_text().splitlines():
            json.loads(line)


def main():
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        lines = crowd.simulate(np.random.default_rng(0), 2500)
        truth = crowd.write_lines(Path(scratch, "truth"), lines)
        for modes in (3, 50):
            lines = crowd.forecast(np.random.RandomState(0), truth, modes)
            saved = crowd.write_lines(Path(scratch, "saved"), lines)
            keys = {"format": "trajnetpp", "tracks": truth, "predictions": saved}
            score = partial(evaluate, crowd.NAME, **keys)
            count = len(score().scene_ids)
            parse_s, score_s = take_turns({"a": partial(parse, truth, saved), "b": score}).values()
            each_ms = [1000 * seconds / count for seconds in (parse_s, score_s)]
            rows.append([count, modes, *each_ms, score_s / parse_s])
    columns = ["scenes", "modes", "json.loads, ms a scene", "benchgate, ms a scene", "ratio"]
    print(tabulate(rows, columns, floatfmt=".2f"))


if __name__ == "__main__":
    main()
