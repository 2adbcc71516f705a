"""The simulation log: `shape,index,status,0.0,x,y,z,qx,qy,qz,qw` for each grasp."""

import csv
import io
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from benchgate.grasp.data import Simulation, Status
from benchgate.io.files import read_text, write_atomic
from benchgate.io.spreadsheet import spreadsheet_text
from benchgate.io.table import split_rows
from benchgate.model.arrays import Floats

_LAYOUT = "shape,index,status,0.0,x,y,z,qx,qy,qz,qw"


def log_path(pose_list: Path) -> Path:
    return pose_list.with_name(f"{pose_list.stem}_log.csv")


def write_log(path: Path, simulations: Mapping[str, Simulation]) -> None:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    for shape, simulation in simulations.items():
        name = spreadsheet_text(shape)
        rows = zip(simulation.statuses.tolist(), simulation.poses.tolist(), strict=True)
        for index, (status, pose) in enumerate(rows):
            writer.writerow([name, index, status, 0.0, *pose[:3], *pose[4:], pose[3]])
    write_atomic(path, text.getvalue())


def read_log(path: Path) -> dict[str, Floats]:
    """By shape, (N, 10) rows in index order: the pose with w first, index, status and success."""
    shapes: dict[str, list[list[float]]] = {}
    for row in split_rows(read_text(path), path, separator=","):
        try:
            name, *cells = row.cells
            index, status, _, x, y, z, qx, qy, qz, qw = map(float, cells)
            success = Status(int(cells[1])) == Status.SUCCESS
        except ValueError:
            raise row.error(path, repr(row.text[:80]), _LAYOUT) from None
        shape = name[1:] if spreadsheet_text(name[1:]) == name else name
        shapes.setdefault(shape, []).append([x, y, z, qw, qx, qy, qz, index, status, success])
    return {shape: np.array(sorted(rows, key=lambda row: row[7])) for shape, rows in shapes.items()}
