"""`benchgate init`: a first suite and GitHub Actions workflow for a folder."""

import argparse
import shlex
from collections.abc import Sequence
from pathlib import Path

from benchgate.io.files import write_atomic
from benchgate.model.errors import InputError, bad_input
from benchgate.starter import drafts_for, installed_from, suite_text, workflow_text
from benchgate.starter.survey import MAX_DEPTH, Survey


def main(argv: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="benchgate init",
        description="Write suite.toml and .github/workflows/benchgate.yml for what a folder holds.",
    )
    add = parser.add_argument
    add("folder", nargs="?", type=Path, default=Path(), help="default: the current one")
    add("--prompt", default="red cube", help="a single-object manifest's (default: %(default)s)")
    add("--source", help="what CI gives to pip (default: the git address this was installed from)")
    arguments = parser.parse_args(argv)
    folder: Path = arguments.folder
    suite, workflow = folder / "suite.toml", folder / ".github/workflows/benchgate.yml"
    if suite.exists():
        raise InputError(f"{suite} exists already; move it away to write a new one")

    survey = Survey(folder.resolve(), arguments.prompt)
    drafts = drafts_for(survey)
    for remark in survey.remarks:
        print(f"Left out: {remark}")
    if not drafts:
        raise bad_input(
            folder.resolve(),
            f"nothing to score within {MAX_DEPTH} levels",
            "grasps, a GraspNet dump, forecasts, tracks, labelled frames, detections or depth maps",
        )
    write_atomic(suite, suite_text(drafts, survey.root))
    for ready, words in ((True, "with"), (False, "with comments, for you to complete, on")):
        if names := [name.replace(".", "/") for name, d in drafts.items() if d.ready == ready]:
            print(f"Wrote {suite} {words} {', '.join(names)}")
    if workflow.exists():
        print(f"Kept {workflow}")
    else:
        source = arguments.source or installed_from()
        write_atomic(workflow, workflow_text(source))
        print(f"Wrote {workflow}" + ("" if source else "; it needs the variable BENCHGATE_SOURCE"))
    command = f"benchgate run {shlex.quote(str(suite))} -n auto --bg-update-baseline"
    print(f"Next, check the suite, run this, and commit the baseline with both files:\n  {command}")
    return 0
