"""The committed baselines and gates of the two bundled suites."""

from dataclasses import replace

import numpy as np
import pytest

from benchgate.gate.baseline import load_baseline
from benchgate.gate.result import Result
from benchgate.gate.terms import Terms
from benchgate.grasp import Status
from benchgate.grasp import track as grasp
from benchgate.grasp.metrics.specs import score_view
from benchgate.runtime.context import Context
from benchgate.suite.reader import load_suite
from benchgate.tracks import TRACKS


@pytest.mark.slow
@pytest.mark.parametrize("suite", ["suite", "published"])
def test_the_gates_survive_one_status_in_a_hundred_flipping(checkout, request, monkeypatch, suite):
    pytest.importorskip("pybullet")
    if suite == "published":
        request.getfixturevalue("data")
    baseline = load_baseline(checkout / f"benchmarks/{suite}.baseline.json")
    cases = load_suite(checkout / f"benchmarks/{suite}.toml", TRACKS)
    simulated = [case for case in cases if case.track == "grasp" and case.entry.objects]
    assert simulated
    views, generator = [], np.random.default_rng(0)
    monkeypatch.setattr(grasp, "score_view", lambda *a: views.append(a[0]) or score_view(*a))

    def flipped(shape):
        """Only lifts flip, and they are about half of all grasps."""
        statuses = shape.statuses.copy()
        lifts = np.isin(statuses, (Status.SUCCESS, Status.OBJECT_FALLEN))
        statuses[lifts & (generator.random(len(lifts)) < 0.02)] ^= np.uint8(Status.OBJECT_FALLEN)
        return replace(shape, statuses=statuses)

    for case in simulated:
        measured, failures = grasp.TRACK.measure(case, Context()), 0
        for _ in range(200):
            metrics = score_view([flipped(shape) for shape in views[-1]], False)
            terms = Terms.of_entry(grasp.TRACK, case.entry, measured)
            again = replace(measured, metrics={**measured.metrics, **metrics})
            result = Result(case.key, again, terms, baseline=baseline[case.key])
            failures += bool(result.missed_thresholds or result.regressions)
        print(f"{case.key}: {failures} of 200 fail")
        assert failures <= 2
