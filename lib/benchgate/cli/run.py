"""`benchgate run`: the shipped tests on a suite, from any folder."""

import argparse
import os
import re
import sys
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from benchgate.bundled import bundled_benchmarks, suite_path


def main(argv: Sequence[str]) -> NoReturn:
    parser = argparse.ArgumentParser(
        prog="benchgate run",
        usage="%(prog)s [SUITE] [pytest arguments]",
        description="Run a suite through pytest. `pytest --help` lists the --bg-* options.",
    )
    parser.add_argument(
        "suite",
        nargs="?",
        default="sample",
        metavar="SUITE",
        help="a suite file; 'sample' (the default) or 'published' for a bundled one",
    )
    own = 1 if argv and (not argv[0].startswith("-") or argv[0] in ("-h", "--help")) else 0
    name, rest = parser.parse_args(argv[:own]).suite, argv[own:]
    if not own and any(word.endswith(".toml") and not word.startswith("-") for word in rest):
        from benchgate.report import remove_reports

        parser.add_argument("--bg-out", type=Path, default="benchgate-results")
        remove_reports(parser.parse_known_args(rest)[0].bg_out)
        parser.error("the suite file must come before the pytest arguments")
    tests, suite = bundled_benchmarks(), suite_path(name)
    # No configuration file and no conftest.py of a project around the installation may apply.
    isolated = ["-c", os.devnull, f"--rootdir={tests}", f"--confcutdir={tests}"]
    isolated += ["--import-mode=importlib", "--tb=short", "--no-header"]
    if not any(
        re.fullmatch(r"-[a-z]*[vq][a-z]*|--verb.*|--quiet|--co|--collect-only", w) for w in rest
    ):
        isolated.append("-q")
    # A test's id, as it is printed, selects that test.
    ids = [
        w
        for w in rest
        if re.match(r"test_\w+\.py::", w) and rest[rest.index(w) - 1] != "--deselect"
    ]
    rest, targets = (
        [w for w in rest if w not in ids],
        [f"{tests}/{name}" for name in ids] or [str(tests)],
    )
    # What `--lf` remembers stays in the current folder, apart for each suite.
    memory = Path(".pytest_cache", f"benchgate-{zlib.crc32(bytes(suite.resolve())):08x}")
    isolated += ["-o", f"cache_dir={memory.absolute()}"]
    # A fresh interpreter lets pytest load the plugin before anything has imported benchgate.
    # -P keeps the current folder off its import path.
    pytest = [sys.executable, "-P", "-m", "pytest"]
    os.execv(sys.executable, [*pytest, *targets, *isolated, f"--bg-suite={suite}", *rest])
