"""Waymo's two tasks: the official answers, closed forms, and input that must be refused."""

import json
import pickle
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pytest

from benchgate.model.errors import InputError
from benchgate.model.measurement import Aside
from benchgate.runtime.context import Context
from benchgate.sample import waymo as traffic
from benchgate.trajectory import evaluate
from benchgate.trajectory.benchmarks import waymo as benchmark
from benchgate.trajectory.formats.waymo.forecasts import MTR_STATE, MTR_TYPES
from benchgate.trajectory.formats.waymo.messages import messages
from benchgate.trajectory.formats.waymo.states import decoded
from benchgate.trajectory.metrics.waymo import average_precision
from benchgate.trajectory.track import TRACK

OFFICIAL = json.loads(Path(__file__).with_name("official_waymo.json").read_text())
NAMES = OFFICIAL["metrics"]


def write_crowded(folder, task, seed=1, count=60):
    """Scenarios of every type, with gaps. Modes vary in number, and their confidences are odd."""
    rng, forecasts = np.random.RandomState(seed), []
    for number in range(count):
        scene = traffic.simulate(rng, f"s{number}", rng.randint(1, 9) if task == "motion" else 2, 5)
        scene.states["valid"][0, 10] &= number % 7 > 0
        paths, confidences = traffic.forecast(rng, scene, rng.choice([0.5, 1, 2]))
        modes = rng.randint(0, 6, rng.choice([1, 3, 6, 6, 8]))
        confidences = [confidences, np.log(confidences), 0 * confidences][
            rng.choice([0, 0, 0, 1, 2])
        ]
        jitter = rng.normal(0, 0.05, (len(modes), 1, 2)).round(2)
        forecasts.append((scene, paths[:, modes] + jitter, confidences[:, modes]))
    traffic.write_split(folder / "validation", [traffic.serialised(f[0]) for f in forecasts], 3)
    (folder / f"{task}.binproto").write_bytes(
        traffic.submission(task, forecasts[::-1]).SerializeToString()
    )
    return folder


def score(folder, task="motion", **keys):
    keys = {"tracks": folder, "predictions": folder / f"{task}.binproto"} | keys
    return evaluate("validation", format="waymo", task=task, **keys)


def assert_official(result, cells):
    assert result.by_cell.keys() == cells.keys()
    for cell, values in cells.items():
        assert [result.by_cell[cell][name] for name in NAMES] == pytest.approx(values, abs=1e-6)
    means = np.mean(list(cells.values()), axis=0)
    assert [result.metrics[name] for name in NAMES] == pytest.approx(means, abs=1e-6)


@pytest.mark.parametrize("task", ["motion", "interaction"])
def test_the_official_answers(sample, tmp_path, task):
    result = score(sample / "waymo", task)
    assert_official(result, OFFICIAL["sample"][task])
    assert (result.notes, result.copied) == ([], None)
    result = score(write_crowded(tmp_path, task), task)
    assert_official(result, OFFICIAL["crowded"][task])
    assert [note.split(",")[0] for note in sorted(result.notes)] == [
        "Only the first six modes are scored",
        "Some agents' confidences are all 0",
        "Some confidences have a negative sum",
    ]


@pytest.mark.parametrize(
    "run", ["motion", "interaction", "motion_sharded", "many_agents", "mtr_pickle_as_submission"]
)
def test_files_that_waymos_own_classes_wrote(data, expected, run):
    official = json.loads((expected / "trajectory" / "waymo.json").read_text())[run]
    paths = {
        key: data / "waymo" / official[name]
        for key, name in (("tracks", "truth"), ("predictions", "submission"))
    }
    cells = {
        f"{kind}, {horizon[0]} s": [values[name.removeprefix("waymo_")] for name in NAMES]
        for kind, by_horizon in official["by_type"].items()
        for horizon, values in by_horizon.items()
    }
    assert_official(score(data, run if run == "interaction" else "motion", **paths), cells)


class Project:
    """A copy of the sample, with its submission as a message to change."""

    def __init__(self, folder, task):
        self.folder, self.task, self.file = folder, task, folder / f"{task}.binproto"
        self.shards = sorted(folder.glob("validation/*"))
        self.message = messages().Submission.FromString(self.file.read_bytes())
        self.first = self.message.scenarios[0]

    def score(self, **keys):
        self.file.write_bytes(self.message.SerializeToString())
        return score(self.folder, **{"task": self.task, "predictions": self.file} | keys)

    def edit_truth(self, change):
        data = self.shards[0].read_bytes()
        end = 12 + int.from_bytes(data[:8], "little")
        scenario = messages().Scenario.FromString(data[12:end])
        change(scenario)
        self.shards[0].write_bytes(traffic.framed(scenario.SerializeToString()) + data[end + 4 :])


@pytest.fixture
def motion(sample, tmp_path):
    return Project(shutil.copytree(sample / "waymo", tmp_path / "waymo"), "motion")


@pytest.fixture
def pairs(motion):
    return Project(motion.folder, "interaction")


def cut(path, end):
    path.write_bytes(path.read_bytes()[:end])


def flip(path, at):
    data = bytearray(path.read_bytes())
    data[at] ^= 1
    path.write_bytes(data)


def mode(project):
    return project.first.single.objects[0].modes[0]


def only_the_past(scenario):
    for track in scenario.tracks:
        del track.states[11:]


NAN_STATE = messages().ObjectState(x=np.nan, valid=True).SerializeToString()
FAULTS = {
    "scenario 0000: found a position that is NaN": lambda p: mode(p).trajectory.x.__setitem__(
        3, np.nan
    ),
    "a confidence that is NaN": lambda p: setattr(mode(p), "confidence", np.nan),
    r"15 x and 16 y; expected 16, at 2 Hz": lambda p: mode(p).trajectory.x.pop(),
    r"no forecast for 1 scenario\(s\): 000e": lambda p: p.message.scenarios.pop(),
    "a second set of forecasts": lambda p: p.message.scenarios.append(p.first),
    r"forecasts for the objects \d+; expected each": lambda p: p.first.single.objects.pop(),
    r"forecasts for the objects \d+, \d+, \d+;": lambda p: p.first.single.objects.append(
        p.first.single.objects[0]
    ),
    "no mode for the object": lambda p: p.first.single.objects[0].ClearField("modes"),
    "no submission_type": lambda p: p.message.ClearField("submission_type"),
    "the submission_type of interaction": lambda p: setattr(p.message, "submission_type", 2),
    "no shard 1 of validation.tfrecord; expected all 2": lambda p: p.shards[1].unlink(),
    "00001-of-00002: found a file that is cut short": lambda p: cut(p.shards[1], -3),
    "cut short at byte 0": lambda p: cut(p.shards[1], 0),
    "the tracks do not have: 0003, .* cut short": lambda p: cut(
        p.shards[1], 16 + int.from_bytes(p.shards[1].read_bytes()[:8], "little")
    ),
    "no record's header at byte 0": lambda p: flip(p.shards[0], 0),
    "a wrong checksum": lambda p: flip(p.shards[0], 100),
    "the scenario '0000' 2 times": lambda p: shutil.copy(
        p.shards[0], p.shards[0].with_name("a.tfrecord")
    ),
    "the tf_example form": lambda p: p.shards[0].write_bytes(
        traffic.framed(b"\n\x13\n\x11\n\x0fstate/current/x")
    ),
    "the test split has no future": lambda p: p.edit_truth(only_the_past),
    r"\[0, 1, 9\] to predict": lambda p: p.edit_truth(
        lambda s: s.tracks_to_predict.add(track_index=9)
    ),
    "scenario 0000: found a valid state whose x is not finite": lambda p: p.edit_truth(
        lambda s: s.tracks[1].states.__setitem__(15, NAN_STATE)
    ),
}


@pytest.mark.parametrize("message", FAULTS)
def test_what_is_wrong_is_named(motion, message):
    FAULTS[message](motion)
    with pytest.raises(InputError, match=message):
        motion.score()


@pytest.mark.parametrize("end", [0, 1, 2, 700, -3, -2, -1])
def test_a_submission_that_is_cut_short(motion, end):
    cut(motion.file, end)
    with pytest.raises(InputError, match="cut short"):
        score(motion.folder)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"task": "interaction"}, 'forecasts for task = "motion"'),
        ({"tracks": None}, "without their truth; expected the key tracks"),
        ({"samples": 3}, "samples has no effect"),
        ({"predictions": None, "method": "constant_velocity"}, "expected saved predictions"),
    ],
)
def test_keys_that_do_not_fit(motion, keys, message):
    with pytest.raises(InputError, match=message):
        motion.score(**keys)


def test_a_pair_is_matched_by_id_in_each_mode(pairs):
    clean, objects = pairs.score().metrics, pairs.first.joint.modes[1].objects
    objects.reverse()
    assert pairs.score().metrics == clean
    objects[0].object_id = objects[1].object_id
    with pytest.raises(InputError, match="the same two in every mode"):
        pairs.score()


def test_an_archive_or_a_folder_of_parts_with_the_entrants_details(motion, tmp_path):
    (folder := tmp_path / "parts").mkdir()
    details = b"\x1a\x02me" + b"\x48\x01" + b"\x82\x01\x00"  # the fields 3, 9 and 16
    for part in (0, 1):
        half = messages().Submission(scenarios=motion.message.scenarios[part::2], submission_type=1)
        (folder / f"part{part}").write_bytes(half.SerializeToString() + details)
    (folder / ".DS_Store").write_text("clutter")
    with tarfile.open(tmp_path / "mine.tar.gz", "w:gz") as archive:
        archive.add(folder, "mine")
    for path in (folder, tmp_path / "mine.tar.gz"):
        assert motion.score(predictions=path).metrics == motion.score().metrics


def test_states_in_any_order_of_fields_and_with_unknown_ones():
    state = messages().ObjectState
    parts = [
        state(**{key: value}).SerializeToString()
        for key, value in {"x": 1.5, "width": 2, "valid": True}.items()
    ]
    usual, reverse, blank = b"".join(parts), b"".join(parts[::-1]), state(z=1).SerializeToString()
    for more in ([], [usual + b"\x62\x50" + bytes(80)]):
        found = decoded([usual, blank, reverse, b"", parts[0], *more])[["x", "width", "valid"]]
        whole, empty = (1.5, 2, True), (0, 0, False)
        assert found.tolist() == [whole, empty, whole, empty, (1.5, 0, False)] + [whole] * len(more)


def test_average_precision_takes_the_best_precision_from_each_hit_on():
    hits = np.array([0, 1, 1, 0, 0, 1], dtype=bool)
    assert average_precision(hits, 4) == pytest.approx((2 / 3 + 2 / 3 + 1 / 2) / 4)
    assert average_precision(hits[:1], 1) == 0


def write_cars(folder, task, offsets_m, confidences):
    """Two cars 10 m apart that drive along x at 11 m/s, and modes that are off to the left."""
    scene = traffic.simulate(np.random.RandomState(0), "cars", 2, 0, kind=1)
    states = scene.states
    states["x"], states["y"], states["vx"] = 1.1 * np.arange(91), [[0], [10]], 11
    states["heading"], states["vy"], states["valid"] = 0, 0, True
    truth = np.stack([states["x"], states["y"]], axis=2)[:, None, 15::5]
    paths = truth + np.array(offsets_m)[..., None, None] * [0, 1]
    traffic.write_split(folder / "validation", [traffic.serialised(scene)])
    message = traffic.submission(task, [(scene, paths, np.array(confidences))])
    (folder / f"{task}.binproto").write_bytes(message.SerializeToString())
    return folder


def test_empty_cells_are_absent_and_left_out_of_the_mean(tmp_path, measure):
    result = score(write_cars(tmp_path, "motion", [[1.5], [0.5]], [[1], [1]]))
    misses = {cell: values["waymo_miss_rate"] for cell, values in result.by_cell.items()}
    assert misses == {"vehicle, 3 s": 0.5, "vehicle, 5 s": 0, "vehicle, 8 s": 0}
    assert result.metrics["waymo_min_fde"] == pytest.approx(1)
    assert result.metrics["map"] == pytest.approx((1 / 4 + 1 + 1) / 3)
    assert "(pedestrian, 3 s)" in result.notes[0]
    keys = {"format": "waymo", "task": "motion", "tracks": ".", "datasets": "validation"}
    case = measure(tmp_path, predictions="motion.binproto", **keys)
    assert case.tables[0].rows[-1] == ["cyclist, 8 s"] + [None] * 6
    assert "min_jade" not in case.metrics  # the agents' modes do not belong together
    assert [picture.item for picture in case.draw(())] == ["cars"]


def test_a_pair_has_jade_and_collisions_over_the_modes_that_it_has(tmp_path):
    offsets_m = [[9.5, 1, 2], [0, 3, -1]]  # the first mode drives one car into the other
    result = score(write_cars(tmp_path, "interaction", offsets_m, [[3, 2, 1]] * 2), "interaction")
    wanted = {"min_jade": 1.5, "min_ade": 0.5, "collision_rate_mean": 1 / 3, "overlap_rate": 1}
    assert {name: result.metrics[name] for name in wanted} == pytest.approx(wanted)


def test_a_copy_of_the_truth_is_known(tmp_path):
    assert score(write_cars(tmp_path, "motion", [[3, 0]] * 2, [[1, 2]] * 2)).copied


@pytest.fixture
def mtr(tmp_path):
    """A split, a submission, and the same forecasts as MTR's entries."""
    rng = np.random.RandomState(2)
    scenes = [traffic.simulate(rng, f"s{n}", 4, 2) for n in range(12)]
    forecasts = [(scene, *traffic.forecast(rng, scene)) for scene in scenes]
    traffic.write_split(tmp_path / "validation", map(traffic.serialised, scenes))
    (tmp_path / "motion.binproto").write_bytes(
        traffic.submission("motion", forecasts).SerializeToString()
    )
    return [
        {
            "scenario_id": np.str_(scene.name),
            "object_id": scene.ids[n],
            "object_type": np.str_(MTR_TYPES[scene.types[n]]),
            "pred_trajs": np.float32(
                paths[n].repeat(5, axis=1) + np.tile([9, 9, 9, 9, 0], 16)[:, None]
            ),
            "pred_scores": np.float32(confidences[n]),
            "gt_trajs": np.stack([scene.states[n][key] for key in MTR_STATE], axis=1),
            "track_index_to_predict": np.array(n),
        }
        for scene, paths, confidences in forecasts
        for n in range(4)
    ]


def score_pickle(folder, value, protocol=4, **keys):
    (folder / "result.pkl").write_bytes(pickle.dumps(value, protocol))
    return score(folder, predictions=folder / "result.pkl", **keys)


@pytest.mark.parametrize("protocol", [3, 4, 5])
def test_mtrs_pickle_scores_as_its_submission(mtr, tmp_path, protocol):
    clean = score(tmp_path).metrics
    assert score_pickle(tmp_path, [mtr[:4], mtr[4:]], protocol).metrics == clean
    mtr[0]["lanes"] = [1]
    alone = score_pickle(tmp_path, mtr[::-1], protocol, tracks=None)
    del clean["overlap_rate"]
    assert alone.metrics == pytest.approx(clean)
    assert not alone.verified
    assert [n for n in alone.notes if isinstance(n, Aside)] == [
        "These keys of result.pkl are not used: lanes."
    ]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda entries: entries.pop(), "each track to predict once"),
        (lambda entries: entries.append(dict(entries[0])), "each track to predict once"),
        (lambda entries: entries[0].pop("pred_scores"), "an agent without pred_scores"),
        (lambda entries: entries[0]["pred_trajs"].fill(np.nan), "a position that is NaN"),
        (lambda entries: entries[0].update(pred_trajs=np.ones((6, 30, 2))), r"\(6, 80, 2\)"),
        (lambda entries: entries[0].update(object_id=Path("x")), "a pickle that calls pathlib"),
        (lambda entries: entries.clear(), "no forecasts"),
    ],
)
def test_a_pickle_that_is_wrong(mtr, tmp_path, change, message):
    change(mtr)
    with pytest.raises(InputError, match=message):
        score_pickle(tmp_path, mtr)


def test_workers_give_the_same_truth_and_seeds_read_it_once(motion, monkeypatch, measure):
    keys = {"format": "waymo", "task": "motion", "tracks": ".", "datasets": "validation"}
    alone = measure(motion.folder, predictions="motion.binproto", **keys)
    reads, read = [], benchmark._read_split
    monkeypatch.setattr(benchmark, "_WORTH_A_WORKER_BYTES", 0)
    monkeypatch.setattr(benchmark, "_BATCH_SCENARIOS", 3)
    monkeypatch.setattr(benchmark, "_read_split", lambda *how: reads.append(how) or read(*how))
    shutil.copy(motion.file, motion.folder / "0")
    motion.first.single.objects[0].modes[5].confidence = 9
    (motion.folder / "1").write_bytes(motion.message.SerializeToString())
    entry = TRACK.entry.model_validate(
        keys | {"predictions": "{seed}", "seeds": [0, 1]}, context={"folder": motion.folder}
    )
    spread = pickle.loads(pickle.dumps(TRACK.measure(TRACK.cases("mine", entry)[0], Context())))
    assert (len(reads), spread.truth, spread.items) == (1, alone.truth, alone.items)
    first, second = (run.value for run in spread.metrics["soft_map"].by_seed.values())
    assert first == alone.metrics["soft_map"].value != second


def test_a_metric_on_some_scenarios_is_that_of_a_split_of_those(motion, measure):
    keys = {"format": "waymo", "task": "motion", "tracks": ".", "datasets": "validation"}
    whole = measure(motion.folder, predictions="motion.binproto", **keys)
    motion.shards[0].rename(motion.shards[0].with_name("part.tfrecord"))
    motion.shards[1].unlink()
    del motion.message.scenarios[1::2]
    part, kept = motion.score().metrics, np.arange(15) < 8
    assert {n: whole.metrics[n].only(kept).value for n in part} == pytest.approx(part)
