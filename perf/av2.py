"""Time Argoverse 2's evaluation on a split of the validation set's size, and take its memory.

    BENCHGATE_DATA=data python perf/av2.py [--scenarios 25000] [--keep FOLDER]

The split repeats the scenarios of `av2/val` under new ids, as links, and the submissions likewise.
"""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from tabulate import tabulate
from timing import cost_of

BENCHGATE = Path(sys.executable).with_name("benchgate")
COLUMNS = ["track_id", "object_category", "timestep", "position_x", "position_y"]
TASKS = ("single_agent", "multi_world")
SUITE = """[trajectory.mine]
format = "av2"
task = "{task}"
tracks = "."
datasets = "val"
predictions = "{task}.parquet"
"""


def build(source, work, count):
    files = sorted(source.glob("val/*/*.parquet"))
    copies = [f"-{number:05d}" for number in range(count // len(files))]
    for file in files:
        for copy in copies:
            folder = work / "val" / (file.parent.name + copy)
            folder.mkdir(parents=True)
            (folder / f"scenario_{folder.name}.parquet").symlink_to(file)
    for task in TASKS:
        table = pq.read_table(source / "predictions" / f"{task}.parquet")
        ids = table["scenario_id"].cast(pa.string())
        renamed = (pc.binary_join_element_wise(ids, copy, "") for copy in copies)
        whole = pa.concat_tables(table.set_column(0, "scenario_id", new) for new in renamed)
        pq.write_table(whole, work / f"{task}.parquet", use_dictionary=False)
        (work / f"{task}.toml").write_text(SUITE.format(task=task))


def read_columns(work):
    start = time.process_time()
    for path in work.glob("val/*/*.parquet"):
        pq.ParquetFile(path).read(COLUMNS, use_threads=False)
    return time.process_time() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--scenarios", type=int, default=25_000)
    parser.add_argument("--keep", type=Path, help="keep the split here, for the next run")
    parser.add_argument("--build", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if "BENCHGATE_DATA" not in os.environ:
        parser.error("set BENCHGATE_DATA to a folder that holds av2/val and av2/predictions")
    if arguments.build:
        build(
            Path(os.environ["BENCHGATE_DATA"]).resolve() / "av2",
            arguments.keep,
            arguments.scenarios,
        )
        return
    with tempfile.TemporaryDirectory() as scratch:
        work = arguments.keep or Path(scratch)
        if not (work / "val").exists():
            # In a process of its own, because a child's peak memory is at least its parent's.
            cost_of(
                [
                    sys.executable,
                    __file__,
                    "--build",
                    "--keep",
                    work,
                    "--scenarios",
                    arguments.scenarios,
                ]
            )
        rows = []
        for task in TASKS:
            reading_s = read_columns(work)
            cost = cost_of([BENCHGATE, "run", work / f"{task}.toml", f"--bg-out={work / task}"])
            rows.append([task, reading_s, cost.cpu_s, cost.cpu_s / reading_s, cost.peak_mb])
    print(
        tabulate(
            rows, ["", "five columns, s", "benchgate run, s", "ratio", "peak MB"], floatfmt=".2f"
        )
    )


if __name__ == "__main__":
    main()
