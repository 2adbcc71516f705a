"""How often a whole case, with its guards, fails by chance, and how often a real loss is caught.

`pytest -rP` prints the figures of docs/gates.md. A draw is one run of a random method.
"""

from collections import Counter

import numpy as np
import pytest

from benchgate.gate.judging import Judge, is_regression
from benchgate.gate.recording import case_record
from benchgate.gate.terms import Terms
from benchgate.grasp.data import Outcomes
from benchgate.grasp.metrics.specs import score_view
from benchgate.model.measurement import Items, Measurement
from benchgate.model.metrics import Metric
from benchgate.runtime.context import Context
from benchgate.tracks import TRACKS

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def _no_intervals(monkeypatch):
    """No verdict uses a single run's own intervals, and they would take most of the time."""
    monkeypatch.setattr("benchgate.gate.recording.estimate", lambda *_: None)


def record(track, metrics, count, overlapping=False):
    kept = {
        n: m for n, m in metrics.items() if n in {*TRACKS[track].headline, *TRACKS[track].guards}
    }
    return case_record(
        Measurement(Items("item", [f"{i}" for i in range(count)], overlapping), kept, "")
    )


def failing(name, pairs):
    rules = Counter()
    for count, (a, b) in enumerate(pairs, 1):  # noqa: B007
        terms = Terms(
            headlines=dict.fromkeys(TRACKS[name].headline, TRACKS[name].tolerance),
            guards=TRACKS[name].guards,
        )
        failed = [f for f in Judge(b, terms, a).judge() if is_regression(f)]
        rules.update(f"{f.metric} by {f.rule}" for f in failed[:1])
    print(dict(rules))
    return rules.total() / count


def check(name, setting, method, loss, pairs, power=0.0):
    """`method` gives a new method's draws, as a function of how much worse they are."""
    generator = np.random.default_rng(0)
    draws = [method(generator) for _ in range(pairs)]
    alarms = failing(name, ((draw(0), draw(0)) for draw in draws))
    caught = failing(name, ((draw(0), draw(loss)) for draw in draws[: pairs // 4]))
    print(f"{name}, {setting}: {alarms:.1%} of {pairs} alarm; {caught:.0%} catch a loss of {loss}")
    assert alarms <= 0.05
    assert caught >= power


@pytest.mark.parametrize(
    ("shapes", "each", "power"), [(3, 20, 0.3), (10, 20, 0.85), (30, 25, 0.98)]
)
def test_grasps(shapes, each, power):
    def method(generator):
        skill = generator.beta(6, 2, shapes)

        def draw(loss):
            """Grasps on a shape succeed and fail together, which doubles their variance."""
            chance = generator.beta(20 * skill, 20 * (1 - skill)) - loss
            hits = generator.random((shapes, each)) < chance[:, None]
            outcomes = [Outcomes(each, None, None, h, np.cumsum(h) / (2 * each)) for h in hits]
            return record("grasp", score_view(outcomes, False), shapes)

        return draw

    check("grasp", f"{shapes} shapes of {each}", method, 0.2, 800, power)


def test_graspnet_scenes():
    def method(generator):
        skill, specs = generator.beta(4, 6, 30), TRACKS["graspnet"].metrics

        def draw(loss):
            ap = np.clip(skill - loss + generator.normal(0, 0.02, 30), 0, 1)
            values = dict.fromkeys(specs, ap) | {"collision_rate": (1 - ap) / 2}
            return record("graspnet", {n: specs[n].of_items(v) for n, v in values.items()}, 30)

        return draw

    check("graspnet", "30 scenes", method, 0.02, 800, 0.9)


@pytest.mark.parametrize(
    ("name", "frames", "power"), [("depth", 9, 0.3), ("depth", 48, 0.85), ("detection", 48, 0.8)]
)
def test_frames(name, frames, power):
    specs = TRACKS[name].metrics

    def method(generator):
        def draw(loss):
            """Normal errors on each axis, and a miss in one frame of fifty."""
            axes = generator.normal(0, 1 + loss, (frames, 3 if name == "depth" else 2))
            errors = np.where(generator.random(frames) < 0.02, np.inf, np.linalg.norm(axes, axis=1))
            values = {n: errors for n in specs if "error_median" in n or "error_p95" in n}
            values |= {"detection_rate": np.isfinite(errors), "within_basin": errors <= 2}
            return record(
                name, {n: specs[n].of_items(values[n]) for n in values.keys() & specs}, frames
            )

        return draw

    check(name, f"{frames} frames", method, 0.6, 400, power)


def test_depth_maps():
    def method(generator):
        hardness, specs = generator.lognormal(-2.3, 0.4, 50), TRACKS["depth_map"].metrics

        def draw(loss):
            errors = hardness * (1 + loss) * generator.lognormal(0, 0.05, 50)
            values = {"abs_rel": errors, "rmse_m": 4 * errors, "delta1": 1 - errors}
            return record("depth_map", {n: specs[n].of_items(v) for n, v in values.items()}, 50)

        return draw

    check("depth_map", "50 images", method, 0.05, 800, 0.9)


def test_on_hotel_fresh_draws_rarely_fail_and_five_percent_worse_is_caught(data):
    track = TRACKS["trajectory"]

    def draw(seed):
        keys = {"method": "constant_velocity_sampled", "datasets": "hotel", "seed": seed}
        [case] = track.expand("a", track.entry(tracks=data / "ethucy", **keys))
        return track.measure(case, Context()).metrics

    def scaled(metrics, factor):
        lengths = {
            name: Metric.of_items(m.values * factor, m.unit, m.better, weights=m.weights)
            for name, m in metrics.items()
            if m.unit == "m"
        }
        return record("trajectory", metrics | lengths, len(metrics["min_jade"].values), True)

    # Pairs that share a draw are correlated, so it takes hundreds to pin a rate down to a point.
    draws = [draw(seed) for seed in range(250)]
    old, worse = ([scaled(metrics, factor) for metrics in draws] for factor in (1, 1.05))
    alarms, caught = (
        failing("trajectory", ((a, new[i - k]) for i, a in enumerate(old) for k in range(1, 9)))
        for new in (old, worse)
    )
    print(f"trajectory, hotel: {alarms:.1%} of 2000 alarm; 5% worse is caught in {caught:.0%}")
    assert alarms <= 0.05
    assert caught >= 0.9
