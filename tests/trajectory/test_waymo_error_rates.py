"""How often a Waymo case, with its guards, fails by chance, and how often a real loss is caught.

`pytest -rP` prints the figures. A draw is one run of a random forecaster on simulated traffic.
"""

from itertools import permutations, product

import numpy as np
import pytest

from benchgate.gate.judging import Judge, is_regression
from benchgate.gate.recording import case_record
from benchgate.gate.terms import Terms
from benchgate.model.measurement import Items, Measurement
from benchgate.sample import waymo as traffic
from benchgate.trajectory.benchmarks.waymo import WAYMO, _traffic
from benchgate.trajectory.formats.waymo.forecasts import FORECAST
from benchgate.trajectory.formats.waymo.scenarios import read_scenarios
from benchgate.trajectory.formats.waymo.shards import record_spans
from benchgate.trajectory.track import TRACK


def forecaster(folder, task, count, seed):
    rng, agents = np.random.RandomState(seed), 4 if task == "motion" else 2
    scenes = [traffic.simulate(rng, f"s{n}", agents, 1) for n in range(count)]
    scenes = [scene._replace(ids=np.sort(scene.ids)) for scene in scenes]
    traffic.write_split(folder, map(traffic.serialised, scenes))
    (shard,) = folder.iterdir()
    truth = read_scenarios(shard, record_spans(shard))
    motions = np.concatenate([scene.motions[:agents] for scene in scenes])
    everyone = scenes[0]._replace(wanted=len(motions), motions=motions)

    def draw(error):
        paths, confidences = traffic.forecast(rng, everyone, error)
        modes = np.zeros(len(paths), FORECAST)
        modes["paths"], modes["modes"], modes["total"] = paths.swapaxes(2, 3), 6, 1
        modes["confidences"] = confidences if task == "motion" else confidences[::2].repeat(2, 0)
        scores = WAYMO.score(_traffic(truth, modes, task != "motion"), 0.5, 2, {}, (), ())
        metrics = {
            n: TRACK.metrics[n].of_items(v[:, 0], weights=scores.weights(n)[:, 0])
            for n, v in scores.values.items()
        }
        metrics |= WAYMO.pool([scores], truth.names).metrics
        guards = {name: metric for name, metric in metrics.items() if name in TRACK.guards}
        return case_record(Measurement(Items("scenario", truth.names), guards, ""))

    return draw


def failing(task, pairs):
    terms = Terms(headlines={WAYMO.headlines[task]: WAYMO.tolerance}, guards=TRACK.guards)
    return [
        any(map(is_regression, Judge(new.model_copy(deep=True), terms, old).judge()))
        for old, new in pairs
    ]


def rates(folder, task, count, error, splits, draws):
    alarms, caught, losses, name = [], [], [], WAYMO.headlines[task]
    for seed in range(splits):
        draw = forecaster(folder / str(seed), task, count, seed)
        usual, worse = [draw(1) for _ in range(draws)], [draw(error) for _ in range(draws // 3)]
        alarms += failing(task, permutations(usual, 2))
        caught += failing(task, product(usual, worse))
        losses += [a.metrics[name].value - b.metrics[name].value for a, b in product(usual, worse)]
    print(
        f"{task}, {count} scenarios: {np.mean(alarms):.1%} of {len(alarms)} pairs alarm; "
        f"{np.mean(caught):.0%} of {len(caught)} catch a loss of {np.mean(losses):.3f} in {name}"
    )
    return np.mean(alarms), np.mean(caught)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("task", "count", "error"), [("motion", 300, 1.5), ("interaction", 300, 1.5)]
)
def test_false_alarms_and_power(tmp_path, task, count, error):
    alarms, caught = rates(tmp_path, task, count, error, splits=3, draws=15)
    assert alarms <= 0.05
    assert caught >= 0.8
