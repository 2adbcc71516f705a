import numpy as np
import pytest

from benchgate.gate.change import Change
from benchgate.gate.judging import comparison
from benchgate.gate.pairing import Pair
from benchgate.gate.questions import Movement
from benchgate.gate.recording import case_record
from benchgate.model.measurement import Items, Measurement
from benchgate.model.metrics import Metric


@pytest.fixture(scope="session")
def measured():
    """A measurement with one metric, `m`, on items named i0, i1, ..."""

    def build(values, better="lower", unit="m", *, overlapping=False, ids=None, **options):
        extras = {key: options.pop(key) for key in ("settings", "ineligible") if key in options}
        truth = options.pop("truth", "same")
        items = Items("scene", ids or [f"i{i}" for i in range(len(values))], overlapping)
        metric = Metric.of_items(np.asarray(values, float), unit, better, **options)
        return Measurement(items, {"m": metric}, truth, **extras)

    return build


@pytest.fixture(scope="session")
def compare():
    def judge(before, after, tolerance="2%", **options):
        return comparison(Movement(Change(Pair(before, after), "m"), tolerance, **options))

    return judge


@pytest.fixture(scope="session")
def scores(measured):
    return lambda *args, **options: case_record(measured(*args, **options))
