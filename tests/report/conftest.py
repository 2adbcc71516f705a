import io

import pytest
from PIL import Image

from benchgate.gate.recording import case_record
from benchgate.model.figures import Curve, Picture
from benchgate.model.measurement import Items, Measurement
from benchgate.model.metrics import Metric
from benchgate.model.records import CaseRecord, Definition, Results, Threshold, TrackRecord


@pytest.fixture(scope="session")
def odd():
    """A name with every format's special characters."""
    return "=1|<img src=x onerror=document.title=1>*$\\x_{&}%[a](b)"


@pytest.fixture
def results(odd):
    png = io.BytesIO()
    Image.new("RGB", (8, 8)).save(png, "png")

    def case(error, outcome="passed", truth="same", **extras):
        metric = Metric.of_items([error * 0.9, error * 1.1], "mm", "lower")
        curve = Curve(
            title=odd,
            x_label=odd,
            y_label="y",
            x=[1, 2],
            y=[0, error],
            x_mark=2,
            x_mark_label="basin",
        )
        extras |= {"curves": [curve], "pictures": [Picture.of(odd, png.getvalue())], "notes": [odd]}
        measurement = Measurement(Items("frame", ["a", odd]), {"error_mm": metric}, truth, **extras)
        reason = None if outcome == "passed" else f"because {odd}"
        return case_record(measurement).model_copy(
            update={"outcome": outcome, "reason": reason, "headline": "error_mm"}
        )

    cases = {
        "depth/best": case(2.0),
        "depth/crashed": case(0.2, "error"),
        "depth/elsewhere": case(0.3, truth="other"),
        "depth/oracle": case(0.1, "known_miss", ineligible="it read the labels"),
        "depth/skipped": CaseRecord(outcome="skipped", reason="no weights"),
        f"depth/{odd}": case(10.0, "failed", labels={"priors": odd}),
    }
    cases[f"depth/{odd}"].thresholds["error_mm"] = Threshold(max=5, met=False)
    tracks = {
        "depth": TrackRecord(
            columns=[("error_mm", "error")],
            definitions={"error_mm": Definition(heading="error", text="How far off.")},
        )
    }
    return Results(format=1, run={"suite": odd}, cases=cases, tracks=tracks)
