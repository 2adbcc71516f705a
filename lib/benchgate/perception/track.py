"""The registrations of the detection and depth tracks."""

from functools import partial

from benchgate.model.entry import Gate
from benchgate.model.metrics import undeclared
from benchgate.model.track import Track
from benchgate.perception import detecting, scoring
from benchgate.perception.entries import DepthEntry, DetectionEntry
from benchgate.perception.exhibits import quoted
from benchgate.perception.targets import expand

DETECTION: Track[DetectionEntry] = Track(
    name="detection",
    entry=DetectionEntry,
    expand=partial(expand, "detection"),
    steps=(detecting.measure,),
    metrics=undeclared(
        detecting.METRICS,
        {
            "detection_rate": "found",
            "pixel_error_median_px": "median",
            "pixel_error_p95_px": "p95",
        },
    ),
    headline=("pixel_error_median_px",),
    tolerance=0.1,
)

DEPTH: Track[DepthEntry] = Track(
    name="depth",
    entry=DepthEntry,
    expand=partial(expand, "depth"),
    steps=(scoring.measure,),
    metrics=undeclared(
        scoring.METRICS,
        {
            "error_median_mm": "median",
            "error_p95_mm": "p95",
            "within_basin": "in basin",
            "uncorrected_error_median_mm": "uncorr.",
        },
    ),
    headline=("error_median_mm",),
    tolerance=0.1,
    summarise=quoted,
    default_gates=lambda entry: {"error_median_mm": Gate(max=entry.basin_mm)},
)
