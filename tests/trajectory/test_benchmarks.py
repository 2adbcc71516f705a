"""A benchmark is a reader, its metrics and one record, and scenes pass through it one way."""

import pickle
from dataclasses import FrozenInstanceError, dataclass, replace
from functools import partial

import numpy as np
import pytest

from benchgate.model.errors import InputError
from benchgate.model.metrics import MetricSpec
from benchgate.runtime.context import Context
from benchgate.trajectory import Scenes, SceneSet, evaluate
from benchgate.trajectory.benchmarks import BENCHMARKS, RECORDINGS
from benchgate.trajectory.benchmarks.record import Benchmark
from benchgate.trajectory.data import Findings
from benchgate.trajectory.evaluation import Whole
from benchgate.trajectory.metrics.scores import Scores
from benchgate.trajectory.metrics.scoring import score_scenes
from benchgate.trajectory.settings import RECORDING_KEYS, Settings

WORST = MetricSpec("worst_width", "worst", "", "lower", "The largest FDE, in widths of its agent.")


@dataclass(frozen=True)
class Wide(Scenes):
    BY_AGENT = (*Scenes.BY_AGENT, "widths_m")
    widths_m: np.ndarray = None


@dataclass(frozen=True)
class WideScores(Scores):
    widths_off: np.ndarray = None


def read(path, dataset, settings, context):
    """Three scenes of one agent each, whose forecasts are 1, 2 and 3 m off."""
    truth = np.arange(12.0).reshape(3, 2, 2)
    samples = truth[None] + [[[1, 0]], [[2, 0]], [[3, 0]]]
    batch = Wide(["a", "b", "c"], np.ones(3, int), np.arange(3), samples, truth)
    stream = [replace(batch, widths_m=np.array([1, 0.5, 3])), Findings(fingerprint="toy")]
    return SceneSet(dataset, settings, saved=True, stream=stream)


def score(scenes, *how):
    errors_m = np.linalg.norm(scenes.samples[0, :, -1] - scenes.truth[:, -1], axis=1)
    return WideScores(**vars(score_scenes(scenes, *how)), widths_off=errors_m / scenes.widths_m)


def largest(values, kept):
    return values[kept].max()


def pool(parts, ids):
    values = np.concatenate([part.widths_off for part in parts])
    return Whole({WORST.name: WORST.of_whole(partial(largest, values), ids)})


@pytest.fixture
def toy(monkeypatch, tmp_path):
    record = Benchmark(
        saved=read,
        window={"predicted_steps": 2},
        unused_keys=RECORDING_KEYS,
        metrics=["min_fde"],
        groups=lambda scenes: {("size", "wide"): scenes.widths_m > 0.7},
        score=score,
        pool=pool,
        headlines={"parking": WORST.name},
        tolerance=0.005,
        noun="bay",
    )
    monkeypatch.setitem(BENCHMARKS, "toy", record)
    return {"format": "toy", "task": "parking", "tracks": tmp_path, "predictions": tmp_path}


def test_a_record_with_more_than_positions_and_a_metric_that_is_no_mean(toy, measure, tmp_path):
    assert evaluate("lot", **toy).metrics == {"min_fde": 2, "min_jade": 2, "worst_width": 4}
    case = pickle.loads(pickle.dumps(measure(tmp_path, datasets="lot", **toy)))
    assert (case.headline, case.held) == ("worst_width", {"worst_width": 0.005})
    assert case.metrics["worst_width"].score(np.array([True, False, True])) == 1
    assert (case.items.noun, case.settings["predicted_steps"]) == ("bay", 2)
    assert (case.tables[0].columns, case.tables[0].rows[0]) == (["metric", "wide"], ["agents", 2])
    assert [picture.item for picture in case.draw(())] == ["c"]
    assert evaluate("lot", **toy).shown.widths_m.tolist() == [3]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"format": "tyo"}, "did you mean 'toy'"),
        ({"format": ["toy"]}, "format: found"),
        ({"task": None}, 'goes with task = "parking"'),
        ({"format": None}, "task goes with the key format"),
        ({"predicted_steps": 3}, "predicted_steps has no effect"),
        ({"stride": 2}, "stride has no effect"),
        ({"train_steps": 2}, "a learned method to train"),
        ({"predictions": None, "method": "constant_velocity"}, "expected saved predictions"),
    ],
)
def test_keys_that_do_not_fit_the_record(toy, keys, message):
    with pytest.raises(InputError, match=message):
        evaluate("lot", **toy | keys)


def test_a_submission_without_its_format_names_the_key(tmp_path):
    (tmp_path / "mine.parquet").touch()
    with pytest.raises(InputError, match=r"found a \.parquet file.*the key format"):
        evaluate("val", predictions=tmp_path / "mine.parquet")


def test_reading_and_scoring_change_no_earlier_value(saved):
    unread = RECORDINGS.saved(saved.folder, "yard", Settings(min_agents=2), Context())
    before = replace(unread)
    kept = unread.keep(None)
    assert (unread, unread.fingerprint) == (before, "")
    assert (len(kept), kept.left_out) == (6, {"scenes of fewer than 2 agents": 2})
    first, again = RECORDINGS.evaluate(kept), RECORDINGS.evaluate(kept)
    assert (first.metrics, first.notes) == (again.metrics, again.notes)
    assert first.fingerprint == kept.fingerprint != ""
    with pytest.raises(FrozenInstanceError):
        kept.count = 0


def test_sequences_must_have_as_many_samples(new_export):
    first, second = (new_export(sequence=name) for name in ("students001", "students003"))
    second.folder = first.write(count=4).folder
    second.write(count=3, format="npz")
    with pytest.raises(InputError, match="students003/170: found 3 samples; expected 4"):
        evaluate("univ", predictions=first.folder)
