"""The gate's error rates on a forecaster that was really trained 60 times.

`pytest -rP` prints the figures of docs/gates.md.
"""

from dataclasses import replace

import numpy as np
import pytest

from benchgate.gate.judging import Judge, is_regression
from benchgate.gate.recording import case_record
from benchgate.gate.terms import Terms
from benchgate.model.seeds import pooled
from benchgate.runtime.context import Context
from benchgate.tracks import TRACKS
from benchgate.trajectory.track import load_scenes, score

pytestmark = pytest.mark.slow

TRACK = TRACKS["trajectory"]
TERMS = Terms(headlines={"min_jade": "2%"}, guards=TRACK.guards)
PAIRS = 400


@pytest.fixture(scope="module", params=["hotel", "zara1", "zara2"])
def trainings(request, data):
    """The dataset's name, and for each recipe the measurement of each training."""
    weights, context = np.load(data / "retrained/weights.npz"), Context()
    entry = TRACK.entry(method="constant_velocity", datasets=request.param, tracks=data / "ethucy")
    [case] = TRACK.cases("a", entry)
    scenes = load_scenes(case, context)

    def forecast(batch, w1, b1, w2, b2):
        steps = np.diff(batch.observed, axis=1).reshape(-1, 14)
        ahead = (np.maximum(steps @ w1 + b1, 0) @ w2 + b2).reshape(-1, 12, 2)
        return replace(batch, samples=(batch.observed[:, -1:] + ahead)[None])

    def measured(layers):
        batches = [forecast(batch, *layers) for batch in scenes.batches()]
        whole = score(case, context, replace(scenes, stream=batches))
        gated = {n: m for n, m in whole.metrics.items() if n in {*TERMS.headlines, *TERMS.guards}}
        return replace(whole, metrics=gated, tables=(), curves=())

    def recipe(name):
        layers = (weights[f"{name}_{part}"] for part in ("w1", "b1", "w2", "b2"))
        return [measured(one) for one in zip(*layers, strict=True)]

    return request.param, {name: recipe(name) for name in ("full", "short")}


@pytest.fixture(autouse=True)
def _quick_records(monkeypatch):
    """No verdict uses a run's own intervals, or needs its values rounded."""
    monkeypatch.setattr("benchgate.gate.recording.estimate", lambda *_: None)
    monkeypatch.setattr("benchgate.gate.recording._rounded", np.ndarray.tolist)


def failing(runs, recipe, seeds):
    """The share of pairs that fail, with `full` as the baseline and no training on both sides."""
    generator, failed = np.random.default_rng(0), 0
    for _ in range(PAIRS):
        order = generator.permutation(len(runs["full"]))
        later = order[seeds[0] :] if recipe == "full" else generator.permutation(len(runs[recipe]))
        old = case_record(pooled({i: runs["full"][i] for i in order[: seeds[0]]}))
        new = case_record(pooled({i: runs[recipe][i] for i in later[: seeds[1]]}))
        failed += any(map(is_regression, Judge(new, TERMS, old).judge()))
    return failed / PAIRS


@pytest.mark.parametrize("seeds", [(3, 3), (5, 1)])
def test_training_again_rarely_fails_and_a_shorter_training_is_caught(trainings, seeds):
    dataset, runs = trainings
    alarms, caught = failing(runs, "full", seeds), failing(runs, "short", seeds)
    print(f"{dataset}, {seeds}: {alarms:.1%} of {PAIRS} alarm; `short` fails in {caught:.0%}")
    assert alarms <= 0.05
    if dataset != "hotel":  # there the shorter training is the better one
        assert caught >= (0.9 if seeds == (3, 3) else 0.55)


def test_one_seed_on_each_side_often_fails(trainings):
    dataset, runs = trainings
    alarms = failing(runs, "full", (1, 1))
    print(f"{dataset}, (1, 1): {alarms:.1%} of {PAIRS} alarm")
    assert alarms > 0.05
