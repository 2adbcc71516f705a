"""GPNet-simulator's run: simulate a pose list and write the log beside it."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchgate.grasp.data import Simulation, Status
from benchgate.grasp.engines.simulation import Batch
from benchgate.grasp.formats.models import read_model
from benchgate.grasp.formats.pose_list import read_pose_list
from benchgate.grasp.legacy.statistics_files import write_lines
from benchgate.io.files import is_clutter
from benchgate.model.arrays import Bools
from benchgate.model.errors import bad_input
from benchgate.model.wording import listing

Rates = tuple[float, float, float, float]

POSE_LIST = "nms_poses_view0.txt"
SUMMARY = "simulation_log_file.txt"


@dataclass(frozen=True)
class FileRun:
    """The simulations of one pose list, for the shapes that have grasps."""

    path: Path
    simulations: Mapping[str, Simulation]

    @property
    def rates(self) -> Rates:
        """Success in the top 10, 30, 50 and 100%, as means over shapes."""
        by_shape = np.array([simulator_rates(own.success) for own in self.simulations.values()])
        top10, top30, top50, top100 = (float(rates.mean()) for rates in by_shape.T)
        return top10, top30, top50, top100

    @property
    def counts(self) -> dict[str, int]:
        """The number of grasps with each of GPNet-simulator's statuses, and of all grasps."""
        statuses = np.concatenate([own.statuses for own in self.simulations.values()])
        counts = {s.label: int((statuses == s).sum()) for s in Status if s <= Status.TIME_OUT}
        return counts | {"total": len(statuses)}


def simulator_rates(success: Bools) -> list[float]:
    """One shape's rates. Unlike the evaluator, the simulator rounds the counts of 30 and 50%."""
    n = len(success)
    counts = (int(0.1 * n), round(0.3 * n), round(0.5 * n), n)
    return [float(success[: max(1, count)].mean()) for count in counts]


def find_pose_lists(folder: Path) -> list[Path]:
    found = [
        path
        for path in sorted(folder.rglob(POSE_LIST))
        if not any(map(is_clutter, path.relative_to(folder).parts))
    ]
    if not found:
        raise bad_input(folder, f"no {POSE_LIST}", "one in this folder or below it")
    return found


def find_models(given: str | Path | None, near: Path, shape: str | None = None) -> Path:
    """The folder given, or the nearest `urdf` beside or above `near`, or else the fetched one.

    With `shape`, a folder that lacks it is passed over.
    """
    if given is not None:
        return Path(given)
    fetched = Path(os.environ.get("BENCHGATE_DATA") or "benchgate-data").expanduser() / "gpnet"
    for folder in (*near.absolute().parents, fetched):
        if (folder / "urdf").is_dir() and (not shape or (folder / f"urdf/{shape}.urdf").exists()):
            return folder / "urdf"
    wanted = f"urdf/{shape}.urdf" if shape else "folder urdf"
    expected = "objMeshRoot (--objMeshRoot), the object models, or `benchgate fetch gpnet`"
    raise bad_input(near.absolute().parent, f"no {wanted} here, above or in {fetched}", expected)


def read_batches(
    path: Path, objects: Path, leading_width: bool
) -> tuple[dict[str, Batch], list[str]]:
    """A pose list's grasps in file order, which is the ranking here, and notes for the user."""
    shapes, notes = read_pose_list(path, leading_width=leading_width, lenient=True)
    batches = {s: (read_model(objects, s), own) for s, own in shapes.items() if len(own)}
    if not batches:
        raise bad_input(path, "no grasp", "a shape's name, then a line for each grasp")
    if empty := [shape for shape in shapes if shape not in batches]:
        notes.append(f"Left out of the rates of {path}, having no grasps: {listing(empty)}.")
    if unsorted := [shape for shape, grasps in shapes.items() if not grasps.is_ranked()]:
        notes.append(
            f"{path}: the value after the pose does not fall for {listing(unsorted)}. "
            "The simulator ranks by line; the evaluator sorts by score."
        )
    return batches, notes


def write_summary(folder: Path, runs: Sequence[FileRun]) -> None:
    """Write each run's rates and counts. The trailing tabs are part of the format."""
    lines = []
    for run in runs:
        lines += [
            "FILE:",
            str(run.path),
            "Success among the best-ranked grasps:",
            "Top10\tTop30\tTop50\tTop100",
            "\t".join(map(str, run.rates)),
            "Grasps by outcome:",
            "".join(f"{label}\t" for label in run.counts),
            "".join(f"{count}\t" for count in run.counts.values()),
            "",
        ]
    write_lines(folder / SUMMARY, lines)
