"""How often AP's gate fails by chance, and how often it catches a loss, on drawn detections.

`pytest -rP` prints the figures of docs/gates.md. The images stay, and a draw is one run of a
detector whose misses, boxes and scores are random.
"""

from pathlib import Path

import numpy as np
import pytest

from benchgate.gate.judging import Judge, is_regression
from benchgate.gate.recording import case_record
from benchgate.gate.terms import Terms
from benchgate.gate.thresholds import against_rival
from benchgate.model.entry import Gate
from benchgate.model.measurement import Items, Measurement
from benchgate.perception.data import Frame, ScoredBox, TrueBox
from benchgate.perception.formats.coco import of_boxes
from benchgate.perception.metrics.boxes import rankings
from benchgate.perception.metrics.scoring import ap_metrics
from benchgate.perception.track import AP_TOLERANCE, DETECTION

pytestmark = pytest.mark.slow

TERMS = Terms(
    tolerances={"ap": AP_TOLERANCE}, headlines={"ap": AP_TOLERANCE}, guards=DETECTION.guards
)


def detector(rng, images, classes):
    """A function that gives a draw's record, with a further share of the objects missed."""
    places = np.repeat(np.arange(images), rng.poisson(3, images))
    shares = 1 / np.arange(1, classes + 1)  # some classes are rare
    kinds = rng.choice(classes, len(places), p=shares / shares.sum()).astype(str)
    true = np.tile(rng.uniform(0, 600, (len(places), 2)), 2) + (0, 0, 50, 50)  # noqa: RUF005
    truth = [[] for _ in range(images)]
    for place, kind, box in zip(places, kinds.tolist(), true.tolist(), strict=True):
        truth[place].append(TrueBox(kind, box))
    listed = [Frame(f"{n:04}", n, [], {}, true_boxes=boxes) for n, boxes in enumerate(truth)]
    frames = of_boxes(Path(), listed, {n: str(n) for n in range(classes)}, ()).select(None, None)

    def draw(loss):
        """All of an image's boxes are off together, as in a blurred one."""
        spread = rng.lognormal(0.7, 0.4, images)[places, None]
        boxes = np.vstack([true + rng.normal(0, spread, true.shape), true + 700])
        scores = np.append(rng.beta(5, 2, len(true)), rng.beta(2, 5, len(true)))
        kept = rng.random(len(boxes)) < np.repeat([0.9 - loss, 0.5], len(true))
        columns = (np.tile(places, 2), np.tile(kinds, 2), boxes, scores)
        found = list(map(ScoredBox, *(column[kept].tolist() for column in columns)))
        metric = ap_metrics(rankings(found, truth), frames)["ap"]
        return case_record(Measurement(Items("image", frames.ids), {"ap": metric}, ""))

    return draw


def share_failing(pairs):
    return np.mean([any(map(is_regression, Judge(b, TERMS, a).judge())) for a, b in pairs])


@pytest.mark.parametrize(
    ("images", "classes", "loss", "power"), [(40, 3, 0.25, 0.8), (500, 10, 0.08, 0.8)]
)
def test_false_alarms_and_power(images, classes, loss, power):
    draw = detector(np.random.default_rng(0), images, classes)
    same, worse = [draw(0) for _ in range(60)], [draw(loss) for _ in range(15)]
    pairs = [(a, same[i - k]) for i, a in enumerate(same) for k in range(1, 21)]
    alarms, caught = share_failing(pairs), share_failing((a, b) for a in same[:20] for b in worse)
    wins = np.mean([against_rival("ap", Gate(beats="b"), a, "b", b).won for a, b in pairs])
    before, after = (np.mean([r.metrics["ap"].value for r in side]) for side in (same, worse))
    print(f"{images} images: {alarms:.1%} of {len(pairs)} alarm and {wins:.1%} beat their like")
    print(f"{caught:.0%} catch a fall of AP from {before:.3f} to {after:.3f}")
    assert max(alarms, wins) <= 0.05
    assert caught >= power
