import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from benchgate.model.errors import InputError
from benchgate.trajectory import evaluate

# Each track's category and y. All drive along x at 1 m a step.
TRACKS = {"7": (3, 4000.0), "12": (2, 4003.0), "AV": (1, 4020.0)}
# Each world's probability, and how far off in y it puts the two scored tracks.
WORLDS = [(0.25, {"7": 2.5, "12": 0}), (0.5, {"7": 4, "12": 4}), (0.25, {"7": 0, "12": 3})]


@pytest.fixture
def split(tmp_path):
    def write(name, steps=110):
        rows = [
            {"track_id": track, "object_category": category, "timestep": t}
            | {"position_x": 2000.0 + t, "position_y": y}
            for track, (category, y) in TRACKS.items()
            for t in range(steps)
        ]
        (tmp_path / "val" / name).mkdir(parents=True, exist_ok=True)
        pq.write_table(
            pa.Table.from_pylist(rows[::-1]), tmp_path / f"val/{name}/scenario_{name}.parquet"
        )

    write("a"), write("b")
    return write


@pytest.fixture
def submit(tmp_path, split):
    def run(change=lambda rows: rows, task="multi_world", **keys):
        rows = [
            {"scenario_id": name, "track_id": track, "probability": probability}
            | {"predicted_trajectory_x": [2050.0 + t for t in range(60)]}
            | {"predicted_trajectory_y": [TRACKS[track][1] + off] * 60}
            for probability, offsets in WORLDS
            for name in "ab"
            for track, off in offsets.items()
        ]
        pq.write_table(pa.Table.from_pylist(change(rows)), tmp_path / "mine.parquet")
        keys |= {"format": "av2", "task": task, "tracks": tmp_path}
        return evaluate("val", predictions=tmp_path / "mine.parquet", **keys)

    return run


def test_worlds_by_hand(submit):
    expected = {"min_jfde": 1.25, "brier_min_jfde": 1.25 + 0.75**2, "top1_jade": 4, "min_fde": 0}
    expected |= {"miss_rate_best_jfde": 0.5, "miss_rate_top1": 1, "actor_collision_rate": 1}
    metrics = submit().metrics
    assert {name: metrics[name] for name in expected} == expected
    assert submit(samples=1).metrics["min_jfde"] == 4


def test_the_single_agent_task_scores_the_focal_track(submit):
    result = submit(task="single_agent")
    assert (result.metrics["min_jfde"], result.metrics["actor_collision_rate"]) == (0, 0)
    assert result.notes == ["Left out: 2 track(s) that single_agent does not score."]
    assert result.fingerprint != submit().fingerprint


def test_scenarios_may_differ_in_their_number_of_worlds(submit):
    def one_world_in_b(rows):
        only = [row | {"probability": 1.0} for row in rows[6:8]]
        return [row for row in rows if row["scenario_id"] == "a"] + only

    assert submit(one_world_in_b).per_scene["brier_min_jfde"].tolist() == [1.8125, 4]


def changed(index, **cells):
    return lambda rows: [row | cells if n == index else row for n, row in enumerate(rows)]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: [r for r in rows if r["scenario_id"] == "a"], r"1 scenario\(s\): b"),
        (lambda rows: [*rows, rows[0] | {"scenario_id": "c"}], "do not have: c"),
        (lambda rows: [r for r in rows if r["track_id"] == "7"], "scenario a: .* scored track 12"),
        (changed(3, probability=0.2), "scenario b, track 12: .* sum of 1, not 0.95"),
        (changed(3, probability=float("nan")), "scenario b, track 12: .* not nan"),
        (lambda rows: [rows[4], *rows[:4], *rows[5:]], "scenario a, track 7: .* in world k"),
        (lambda rows: rows[1:], "scenario a, track 7: found 2 rows"),
        (lambda rows: rows * 3, "found 9 rows; expected at most 6"),
        (changed(2, predicted_trajectory_x=[0.0] * 59), "scenario b, track 7: found 59 numbers"),
        (changed(2, predicted_trajectory_y=[None] * 60), "scenario b, track 7: .* not finite"),
        (lambda rows: [{"scenario_id": "a"}], "no column track_id"),
    ],
)
def test_a_bad_submission_is_an_error_that_names_the_place(submit, change, message):
    with pytest.raises(InputError, match=message):
        submit(change)


@pytest.mark.parametrize("column", ["valid", "origin_x", "logits", "world_id", "mode"])
def test_a_column_that_may_change_the_answer_is_refused(submit, column):
    with pytest.raises(InputError, match=f"the column '{column}', which may change the answer"):
        submit(lambda rows: [row | {column: 1} for row in rows])


def test_other_columns_are_listed(submit):
    result = submit(lambda rows: [row | {"model": "m", "__index_level_0__": 0} for row in rows])
    assert result.notes == ["These columns of mine.parquet are not used: model."]
    assert result.metrics == submit().metrics


def test_a_bad_split(submit, split, tmp_path):
    split("b", steps=50)
    with pytest.raises(InputError, match=r"scenario_b\.parquet: .* test split has no future"):
        submit()
    (tmp_path / "val/b/scenario_b.parquet").write_bytes(b"PAR1")
    with pytest.raises(InputError, match=r"scenario_b\.parquet: found a damaged"):
        submit()


def test_a_method_sees_fifty_steps_of_the_scored_tracks(split, tmp_path):
    def standing(observed, samples):
        assert (observed.shape, samples) == ((2, 50, 2), 6)
        return {"samples": [observed[:, [-1] * 60]] * 2, "probabilities": [0.5, 0.5]}

    keys = {"format": "av2", "task": "multi_world", "tracks": tmp_path}
    assert evaluate("val", method=standing, **keys).metrics["brier_min_jfde"] == 60.25
    assert evaluate("val", method="constant_velocity", **keys).metrics["brier_min_jfde"] == 0


def test_worse_probabilities_alone_fail_the_baseline(submit, bench):
    submit(
        lambda rows: [r | {"probability": [0.9, 0.05, 0.05][n // 4]} for n, r in enumerate(rows)]
    )
    suite = '[trajectory.mine]\nformat = "av2"\ntask = "multi_world"\ntracks = "."\n'
    suite += 'datasets = "val"\npredictions = "mine.parquet"\n'
    assert bench(suite, "--bg-update-baseline").status == 0
    submit()
    case = bench(None).cases["trajectory/mine/val"]
    assert (case["outcome"], case["item_noun"], case["item_ids"]) == (
        "failed",
        "scenario",
        ["a", "b"],
    )
    assert case["pictures"][0]["item"] in ("a", "b")


@pytest.mark.parametrize("task", ["single_agent", "multi_world"])
def test_the_toolkits_answers(data, expected, task):
    known = json.loads((expected / "trajectory" / "av2.json").read_text())[task]
    submission = data / "av2" / "predictions" / f"{task}.parquet"
    result = evaluate("val", format="av2", task=task, tracks=data / "av2", predictions=submission)
    assert {n: result.metrics[n] for n in known["metrics"]} == pytest.approx(
        known["metrics"], abs=1e-6
    )
    for name in ("min_jade", "jade_at_best_jfde", "brier_min_jfde", "top1_jfde"):
        values = [known["scenarios"][scenario][name] for scenario in result.scene_ids]
        assert np.allclose(result.per_scene[name], values, rtol=0, atol=1e-6)
