"""The metrics of a depth case."""

from dataclasses import replace

import numpy as np

from benchgate.model.arrays import Floats
from benchgate.model.measurement import Measurement
from benchgate.model.metrics import Metric
from benchgate.model.track import Case
from benchgate.perception.dense import DENSE
from benchgate.perception.detecting import PRIORS, describe_misses, time_metric
from benchgate.perception.entries import GEOMETRIC, DepthEntry
from benchgate.perception.exhibits import distribution, overlay, worst
from benchgate.perception.locating import Located, locate
from benchgate.runtime.context import Context

_SHARES_MM = (2, 5, 10)
_DENSE = DENSE | {f"object_{name}": meaning for name, meaning in DENSE.items()}
_ANCHOR_PRIORS = {"raw": [], "base": ["base"], "oracle": ["true depth"]}

METRICS = (
    "error_median_mm",
    "error_p95_mm",
    "within_basin",
    *(f"within_{limit}mm" for limit in _SHARES_MM),
    *(f"error_{axis}_median_mm" for axis in "xyz"),
    "raised_error_median_mm",
    "resting_error_median_mm",
    "detection_rate",
    "uncorrected_error_median_mm",
    "surface_error_median_mm",
    "surface_abs_error_median_mm",
    *_DENSE,
    "time_per_frame_s",
)


def measure(case: Case[DepthEntry], context: Context) -> Measurement:
    return score(case, locate(case, context))


def score(case: Case[DepthEntry], located: Located) -> Measurement:
    entry, target = case.entry, located.target
    offsets_mm = 1000 * np.abs(located.centres_m - located.true_centres_m)
    offsets_mm[~np.isfinite(offsets_mm).all(axis=1)] = np.inf
    errors_mm = np.linalg.norm(offsets_mm, axis=1)
    metrics = {
        "error_median_mm": _median_mm(errors_mm),
        "error_p95_mm": Metric.of_items(errors_mm, "mm", "lower", statistic="p95"),
        "within_basin": Metric.of_items(errors_mm <= entry.basin_mm, "", "higher"),
        "detection_rate": Metric.of_items(located.hit, "", "higher"),
        "time_per_frame_s": time_metric(located.time_s),
    }
    for limit in _SHARES_MM:
        metrics[f"within_{limit}mm"] = Metric.of_items(errors_mm <= limit, "", "higher")
    for axis, offsets in zip("xyz", offsets_mm.T, strict=True):
        metrics[f"error_{axis}_median_mm"] = _median_mm(offsets)
    for name, chosen in (("raised", located.raised), ("resting", ~located.raised)):
        if chosen.any():
            metrics[f"{name}_error_median_mm"] = _median_mm(errors_mm, chosen.astype(float))
    metrics |= _map_metrics(located)

    notes = describe_misses(located.detections, located.hit)
    if lost := int((located.hit & np.isinf(errors_mm)).sum()):
        notes.append(f"{lost} of {len(errors_mm)} frames have a detection but no estimate of depth")
    labels = target.labels
    return Measurement(
        target.items,
        metrics,
        target.truth,
        settings={"basin_mm": entry.basin_mm, "match_radius_m": entry.match_radius_m},
        labels={"priors": ", ".join(_priors(case, located)) or "none"},
        notes=notes,
        curves=[distribution("Localisation error", errors_mm, "mm", entry.basin_mm)],
        pictures=[
            overlay(
                target.frames[index],
                labels[index],
                located.detections.found[index][0],
                errors_mm[index],
                "mm",
                located.estimates_m[index],
                located.worst_maps.get(index),
            )
            for index in worst(errors_mm)
        ],
        faults=located.faults,
        ineligible=_ineligible(case),
    )


def _map_metrics(located: Located) -> dict[str, Metric]:
    """Each over the frames that have the truth it needs, and absent if none has."""

    def column(name: str) -> tuple[Floats, Floats]:
        values = np.array([scores.get(name, np.nan) for scores in located.map_scores])
        return np.where(np.isnan(values), 0.0, values), (~np.isnan(values)).astype(float)

    metrics = {}
    if located.map_scores:
        metrics["uncorrected_error_median_mm"] = _median_mm(*column("uncorrected"))
    signed_mm, known = column("surface")
    if known.any():
        metrics["surface_error_median_mm"] = replace(_median_mm(signed_mm, known), better="neither")
        metrics["surface_abs_error_median_mm"] = _median_mm(np.abs(signed_mm), known)
    for name, (unit, better) in _DENSE.items():
        values, known = column(name)
        if known.any():
            metrics[name] = Metric.of_items(values, unit, better, weights=known)
    return metrics


def _median_mm(values_mm: Floats, weights: Floats | None = None) -> Metric:
    weights = None if weights is None or weights.all() else weights
    return Metric.of_items(values_mm, "mm", "lower", statistic="median", weights=weights)


def _priors(case: Case[DepthEntry], located: Located) -> list[str]:
    backend, (detector, anchor, _) = case.entry.backend, case.detail
    priors = list(PRIORS.get(detector, []))
    if backend == "plane" or (backend == "silhouette" and located.plane_z_m is not None):
        priors.append("plane")
    if backend not in {"plane", "triangulation"} and located.solid is not None:
        priors += ["size"] if located.solid.yaw_deg is None else ["size", "yaw"]
    return priors + _ANCHOR_PRIORS.get(anchor, ["floor"])


def _ineligible(case: Case[DepthEntry]) -> str | None:
    if case.detail.anchor == "oracle":
        return "the anchor 'oracle' takes its scale from the labels"
    if case.detail.detector == "truth" and case.entry.backend in GEOMETRIC:
        return f"from the labelled pixel, {case.entry.backend!r} returns the label"
    return None
