"""`evaluation_results.npy`: one record for each prediction, by epoch, view, shape and rank."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchgate.grasp.data import ByShape, Dataset, Outcomes, Status
from benchgate.grasp.formats.dataset import SHAPE_LIST
from benchgate.io.arrays import load_npy, save_npy
from benchgate.model.errors import bad_input
from benchgate.model.wording import listing

RESULTS = "evaluation_results.npy"

Results = Mapping[tuple[int, int], ByShape]
"""Every listed shape's outcomes, by epoch and view."""

_COVERAGE = "rule_based_coverage"
_KINDS = {
    "epoch": "iu",
    "view": "iu",
    "shape": "S",
    "prediction_confidence": "f",
    "simulation_result": "iu",
    "rule_based_success": "b",
}


def write_results(path: Path, results: Results, with_coverage: bool) -> None:
    """Write grasp-evaluator's records. A field is wider only if its values need that."""
    number = np.promote_types(np.min_scalar_type(max(map(max, results))), "<u2")
    longest = max(len(shape.encode()) for view in results.values() for shape in view)
    types = [number, number, f"S{max(32, longest)}", "<f8", "u1", "?"]
    fields: list[Any] = list(zip(_KINDS, types, strict=True))
    if with_coverage:
        fields.append((_COVERAGE, "<f8"))
    blocks = []
    for (epoch, view), shapes in results.items():
        for shape, own in shapes.items():
            block = np.zeros(own.count, dtype=fields)
            block["epoch"], block["view"], block["shape"] = epoch, view, shape.encode()
            block["prediction_confidence"] = _or(own.scores, 0)
            block["simulation_result"] = _or(own.statuses, int(Status.NOT_SIMULATED))
            block["rule_based_success"] = _or(own.matched, False)
            if with_coverage:
                block[_COVERAGE] = _or(own.coverage, np.nan)
            blocks.append(block)
    save_npy(path, np.concatenate(blocks))


def read_results(path: Path, dataset: Dataset) -> tuple[Results, bool, list[str]]:
    """The outcomes, whether the file has coverage, and notes for the user.

    A boolean cannot say "not measured", and grasp-evaluator stores True there. NaN coverage tells
    such shapes apart; in a file without coverage, the dataset's annotations do.
    """
    records = _checked(load_npy(path), path)
    with_coverage = _COVERAGE in (records.dtype.names or ())
    names = {shape.encode(): shape for shape in dataset.shapes}
    listed = np.isin(records["shape"], list(names))
    if not listed.any():
        raise bad_input(
            path, "no record of a listed shape", f"those of {dataset.root / SHAPE_LIST}"
        )
    strays = [repr(s.decode(errors="replace")) for s in np.unique(records["shape"][~listed])]
    notes = [f"Ignored, as {SHAPE_LIST} does not list them: {listing(strays)}."] if strays else []
    records = records[listed]
    if not np.isin(records["simulation_result"], list(Status)).all():
        raise bad_input(path, "an unknown simulation_result", f"codes from 0 to {max(Status):d}")
    if with_coverage:
        unmeasured = np.isnan(records[_COVERAGE])
        bare = {names[shape] for shape in np.unique(records["shape"][unmeasured])}
        bare = set(dataset.shapes) if unmeasured.all() else bare
    else:
        bare = {shape for shape in dataset.shapes if not len(dataset.annotations(shape))}
    simulated = bool((records["simulation_result"] != Status.NOT_SIMULATED).any())

    def outcomes(rows: NDArray[Any], shape: str) -> Outcomes:
        scores = rows["prediction_confidence"]
        statuses = rows["simulation_result"].astype(np.uint8) if simulated else None
        own = Outcomes(len(rows), scores if scores.any() else None, statuses)
        if shape in bare:
            return own
        coverage = rows[_COVERAGE] if with_coverage else None
        return replace(own, matched=rows["rule_based_success"], coverage=coverage)

    records = records[np.lexsort([records[key] for key in ("shape", "view", "epoch")])]
    keys = records[["epoch", "view", "shape"]]
    results: dict[tuple[int, int], dict[str, Outcomes]] = {}
    for rows in np.split(records, np.flatnonzero(keys[1:] != keys[:-1]) + 1):
        view, shape = (int(rows["epoch"][0]), int(rows["view"][0])), names[rows["shape"][0]]
        if view not in results:
            results[view] = {name: outcomes(rows[:0], name) for name in dataset.shapes}
        results[view][shape] = outcomes(rows, shape)
    return results, with_coverage, notes


def _checked(records: NDArray[Any], path: Path) -> NDArray[Any]:
    found = {name: records.dtype[name].kind for name in records.dtype.names or ()}
    fits = all(found.get(name, "-") in kinds for name, kinds in _KINDS.items())
    if records.ndim != 1 or not fits or found.get(_COVERAGE, "f") != "f":
        raise bad_input(path, f"an array of {records.dtype}", f"the fields {', '.join(_KINDS)}")
    return records


def _or(values: NDArray[Any] | None, absent: float) -> NDArray[Any] | float:
    return absent if values is None else values
