"""What a run costs beyond its measuring, in CPU time beside 100 empty pytest tests.

python perf/suites.py          100 and 1,000 constant-velocity cases on ETH, and the warm sample
"""

import os
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

EMPTY = """import numpy, pytest
@pytest.mark.parametrize("index", range(100))
def test_empty(index): pass
"""
ENTRY = """[trajectory.method{}]
method = "constant_velocity"
datasets = "eth"
tracks = "${{BENCHGATE_DATA}}/ethucy"
"""
ROUNDS = 3


def cpu_s(folder, *words):
    def used():
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    env, start = os.environ | {"BENCHGATE_CACHE": str(folder / "cache")}, used()
    command = [sys.executable, "-m", *words, "-q"]
    subprocess.run(command, cwd=folder, env=env, check=True, capture_output=True)
    return used() - start


def main(folder):
    (folder / "test_empty.py").write_text(EMPTY)
    for count in (100, 1000):
        (folder / f"{count}.toml").write_text("".join(map(ENTRY.format, range(count))))
    runs = {
        "100 empty tests": ("pytest", "test_empty.py"),
        "100 cases": ("benchgate", "run", "100.toml", "--bg-out=hundred"),
        "the sample, warm": ("benchgate", "run", "sample"),
    }
    for words in runs.values():  # fills the cache, and Python's own
        cpu_s(folder, *words)
    rounds = [[cpu_s(folder, *words) for words in runs.values()] for _ in range(ROUNDS)]
    times_s = dict(zip(runs, map(statistics.median, zip(*rounds, strict=True)), strict=True))
    for name, time_s in times_s.items():
        print(f"{name}: {time_s:.2f} s, {time_s / times_s['100 empty tests']:.1f} times")
    print(f"the page of 100 cases: {(folder / 'hundred/report.html').stat().st_size / 1e6:.2f} MB")
    thousand_s = cpu_s(folder, "benchgate", "run", "1000.toml")
    print(f"1,000 cases: {thousand_s:.1f} s, {thousand_s / times_s['100 cases']:.1f} times 100")


if __name__ == "__main__":
    os.environ["BENCHGATE_DATA"] = str(Path(os.environ["BENCHGATE_DATA"]).resolve())
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
