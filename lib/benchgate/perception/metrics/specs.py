"""The metrics of the perception tracks. A miss is an infinite error."""

from dataclasses import replace

from benchgate.model.metrics import MetricSpec, by_name

SHARES_MM = (2, 5, 10)


def _rate(name: str, heading: str, definition: str) -> MetricSpec:
    return MetricSpec(name, heading, "", "higher", f"The share of {definition}.")


def _median(name: str, heading: str, definition: str) -> MetricSpec:
    unit = name.rpartition("_")[2]
    return MetricSpec(name, heading, unit, "lower", f"The median {definition}.", "median")


def _p95(median: MetricSpec) -> MetricSpec:
    name, text = median.name.replace("median", "p95"), median.definition
    text = text.replace("median", "95th percentile of the")
    return replace(median, name=name, heading="p95", definition=text, statistic="p95", guard=True)


_FOUND = _rate("detection_rate", "found", "labelled objects with a detection on them")
_TIME = replace(_median("time_per_frame_s", "time", "time for one frame"), volatile=True)
_PIXEL = _median("pixel_error_median_px", "median", "distance from the labelled pixel")
_ERROR = _median("error_median_mm", "median", "distance from the estimated centre to the true one")
_BASIN = _rate("within_basin", "in basin", "frames whose error is within `basin_mm`")
_OLD = _median(
    "uncorrected_error_median_mm", "uncorr.", "distance from one map point to the centre"
)
_SIGNED = _median("surface_error_median_mm", "bias", "of map less truth at the detected pixel")
_AP = MetricSpec(
    "ap", "AP", "", "higher", "COCO's average precision of boxes, at IoU 0.50 to 0.95."
)
_SCALE = "The median factor by which the anchor multiplied a map."
_SPREAD = "The standard deviation of that factor over frames, as a share of its median."
_DENSE = (
    MetricSpec("abs_rel", "AbsRel", "", "lower", "The mean of |depth - truth| / truth."),
    MetricSpec("rmse_mm", "RMSE", "mm", "lower", "The root mean square of depth less truth."),
    _rate("delta1", "δ1", "pixels whose depth is within a factor of 1.25 of the truth"),
    MetricSpec(
        "silog", "SILog", "100 ln", "lower", "100 times the deviation of ln(depth / truth)."
    ),
    _rate("map_coverage", "coverage", "pixels with a true depth that the map answers for"),
)


def _on_object(spec: MetricSpec) -> MetricSpec:
    text = f"{spec.definition[:-1]}, on the object alone."
    return replace(
        spec, name=f"object_{spec.name}", heading=f"obj. {spec.heading}", definition=text
    )


DETECTION_METRICS = by_name(
    replace(_FOUND, column=True, guard=True),
    *(replace(spec, column=True) for spec in (_PIXEL, _p95(_PIXEL))),
    replace(_AP, column=True, guard=True),
    *(
        replace(_AP, name=f"ap{n}", heading=f"AP{n}", definition=f"AP at IoU 0.{n}.")
        for n in (50, 75)
    ),
    _TIME,
)
DEPTH_METRICS = by_name(
    *(replace(s, column=True) for s in (_ERROR, _p95(_ERROR), replace(_BASIN, guard=True), _OLD)),
    *(_rate(f"within_{n}mm", f"≤{n} mm", f"frames within {n} mm of the centre") for n in SHARES_MM),
    *(_median(f"error_{x}_median_mm", f"{x} error", f"error along the world's {x}") for x in "xyz"),
    _median("raised_error_median_mm", "raised", "error with the object in the air"),
    _median("resting_error_median_mm", "resting", "error with the object on the floor"),
    replace(_FOUND, guard=True),
    replace(_SIGNED, better="neither"),
    _median("surface_abs_error_median_mm", "surface", "of |map - truth| at the detected pixel"),
    *_DENSE,
    *map(_on_object, _DENSE),
    replace(_rate("hole_rate", "holes", "a map's pixels that have no depth"), better="lower"),
    MetricSpec("anchor_scale", "scale", "", "neither", _SCALE, "median"),
    MetricSpec("anchor_scale_spread", "spread", "", "neither", _SPREAD),
    _TIME,
)
# Those that compare a map with the true one.
MAP_ERRORS = {"surface_error_median_mm", "surface_abs_error_median_mm"}
MAP_ERRORS |= {prefix + spec.name for spec in _DENSE for prefix in ("", "object_")}

_ABS_REL, _, _DELTA, _SILOG, _COVERAGE = _DENSE
DEPTH_MAP_METRICS = by_name(
    replace(_ABS_REL, column=True),
    MetricSpec("sq_rel", "SqRel", "m", "lower", "The mean of (depth - truth)² / truth."),
    replace(_DENSE[1], name="rmse_m", unit="m", column=True, guard=True),
    MetricSpec("rmse_log", "RMSE log", "ln", "lower", "The root mean square of ln(depth / truth)."),
    replace(_SILOG, column=True, guard=True),
    replace(_DELTA, column=True, guard=True),
    _rate("delta2", "δ2", "pixels whose depth is within a factor of 1.25² of the truth"),
    _rate("delta3", "δ3", "pixels whose depth is within a factor of 1.25³ of the truth"),
    replace(_COVERAGE, column=True, guard=True),
)
