"""How often a clutter case fails by chance, and how often it catches a worse planner.

`pytest -rP` prints the figures of docs/gates.md.
"""

import json
from itertools import permutations
from pathlib import Path

import numpy as np
import pytest

from benchgate.gate.judging import Judge, is_regression
from benchgate.gate.recording import case_record
from benchgate.gate.terms import Terms
from benchgate.grasp.clutter.metrics import rates
from benchgate.grasp.clutter.track import TRACK
from benchgate.model.measurement import Items, Measurement

pytestmark = pytest.mark.slow

TERMS = Terms(headlines={"declutter_rate": TRACK.tolerance}, guards=TRACK.guards)


def fails(before, after, chaotic=True):
    """Each side is (rounds, 3): the objects present, the attempts, and the objects cleared."""
    items = Items("round", [f"{i}" for i in range(len(before))], chaotic=chaotic)
    old, new = (case_record(Measurement(items, rates(*side.T), "")) for side in (before, after))
    return any(map(is_regression, Judge(new, TERMS, old).judge()))


@pytest.mark.parametrize("rounds", [20, 100])
def test_real_rounds_that_were_shifted_by_a_nanometre(rounds):
    """The antipodal planner on 100 piles of YCB objects, three times. Each digit is a round."""
    saved = json.loads((Path(__file__).parent / "shifted_rounds.json").read_text())
    runs = [np.array([[int(d, 36) for d in digits] for digits in run]).T for run in saved]
    random, orders = np.random.default_rng(0), np.array(list(permutations(range(3), 2)))

    def pair():
        chosen = random.integers(100, size=rounds)
        return [np.array(runs)[run, chosen] for run in random.choice(orders, rounds).T]

    alarms = np.mean([fails(*pair()) for _ in range(600)])
    print(f"{rounds} real rounds: {alarms:.1%} of 600 alarm")
    assert alarms <= 0.05


def play(chances, random):
    """Rounds of five objects by VGN's rules, in which each grasp succeeds with a round's chance."""
    attempts, cleared, failures = np.zeros((3, len(chances)), dtype=int)
    while (going := (cleared < 5) & (failures < 2)).any():
        won = going & (random.random(len(chances)) < chances)
        attempts, cleared, failures = attempts + going, cleared + won, ~won * (failures + going)
    return np.column_stack([np.full(len(chances), 5), attempts, cleared])


@pytest.mark.parametrize(
    ("rounds", "skill", "changed", "power"),
    [(20, 0.7, 0.3, 0.2), (100, 0.7, 0.1, 0.7), (100, 0.7, 1.0, 0.7), (100, 0.93, 0.3, 0.7)],
)
def test_simulated_rounds(rounds, skill, changed, power):
    """Another processor plays a share of the rounds anew. A worse planner loses 0.1 a grasp."""
    random = np.random.default_rng(0)

    def pair(loss, share):
        chances = random.beta(8 * skill, 8 * (1 - skill), rounds)
        before, anew = play(chances, random), random.random((rounds, 1)) < share
        return before, np.where(anew, play(chances - loss, random), before)

    same, worse = [pair(0, changed) for _ in range(600)], [pair(0.1, 1) for _ in range(200)]
    alarms, caught = (np.mean([fails(*each) for each in pairs]) for pairs in (same, worse))
    naive = np.mean([fails(*each, chaotic=False) for each in same[:200]])
    lost = np.mean([(old - new)[:, 2].mean() / 5 for old, new in worse])
    print(
        f"{rounds} rounds at {skill}, {changed:.0%} anew: {alarms:.1%} of 600 alarm "
        f"({naive:.0%} if ties showed that nothing is random); {caught:.0%} catch {lost:.2f}"
    )
    assert alarms <= 0.05
    assert caught >= power
