"""TrajNet++: the official answers, closed forms, and input that must earn nothing."""

import json
from pathlib import Path

import numpy as np
import pytest

from benchgate.model.errors import InputError
from benchgate.sample import trajnetpp as crowd
from benchgate.sample import waymo
from benchgate.trajectory import evaluate
from benchgate.trajectory.metrics.trajnetpp import collides
from benchgate.trajectory.track import TRACK

OFFICIAL = json.loads(Path(__file__).with_name("official_trajnetpp.json").read_text())


def score(tracks, predictions, dataset="square", **keys):
    return evaluate(dataset, format="trajnetpp", tracks=tracks, predictions=predictions, **keys)


def by_group(result):
    return {"all": {"agents": len(result.scene_ids), **result.metrics}, **result.by_type}


@pytest.mark.parametrize("run", ["sample", "fifty_modes"])
def test_the_official_answers(sample, tmp_path, run):
    truth, saved = sample / "trajnetpp/test_private/square.ndjson", sample / "trajnetpp/test_pred"
    if run == "fifty_modes":
        saved = crowd.write_lines(tmp_path, crowd.forecast(np.random.RandomState(1), truth, 52, 3))
    assert by_group(score(truth, saved)) == {
        group: pytest.approx(dict(zip(OFFICIAL["columns"], values, strict=False)), abs=1e-8)
        for group, values in OFFICIAL[run].items()
    }


@pytest.mark.parametrize("run", ["three_modes", "fifty_modes"])
def test_real_scenes_and_the_official_writer(data, expected, run):
    official = json.loads((expected / "trajectory" / "trajnetpp.json").read_text())[run]
    truth, saved = (data / "trajnetpp" / official[key] for key in ("truth", "predictions"))
    files = sorted(path.stem for path in truth.iterdir())
    found = by_group(score(truth, saved, "all", datasets={"all": files}))
    found |= {name: by_group(score(truth, saved, name))["all"] for name in files}
    wanted = {"all": official["metrics"]}
    for key in ("by_type", "by_sub_type", "by_file"):
        wanted |= official.get(key, {})
    names = {"scenes": "agents", "nll": "log_likelihood"}
    for group, values in wanted.items():
        assert found[group] == pytest.approx({names.get(k, k): v for k, v in values.items()})


@pytest.mark.parametrize(
    ("other", "there", "hit"),
    [
        ([[0, 0.2], [9, 9], [9, 9]], [1, 1, 1], True),
        ([[0, 0.21], [9, 9], [9, 9]], [1, 1, 1], False),
        ([[1, 0], [0, 0], [9, 9]], [1, 1, 1], True),
        ([[0.5, 0], [-0.5, 0], [9, 9]], [1, 1, 1], False),
        ([[2, 0], [9, 9], [0, 0]], [1, 0, 1], True),
        ([[9, 9], [1, 0], [9, 9]], [0, 1, 0], False),
    ],
    ids=["touching", "apart", "midpoint", "off the midpoint", "across a gap", "one frame"],
)
def test_collisions(other, there, hit):
    path = np.array([[0.0, 0], [1, 0], [2, 0]])
    assert collides(path, np.array([other], float), np.array([there], bool), 0.1) is hit


class HeadOn:
    """1 and 2 pass 1 m apart, and their forecasts meet. 3 has left by then, and 4 comes late."""

    def __init__(self, folder):
        self.folder = folder
        self.scenes = [{"id": 7, "p": 1, "s": 0, "e": 20, "tag": [3, [2, 4]]}]
        frames = {1: range(21), 2: range(21), 3: range(5), 4: range(9, 21)}
        self.truth = [self.row(p, f, p == 2) for p in frames for f in frames[p]]
        self.truth = [row | {"y": 0.5} if row["p"] == 4 else row for row in self.truth]
        self.saved = [
            self.row(p, f, np.nan if p == 3 else 0.5) | {"prediction_number": 0, "scene_id": 7}
            for p in (1, 2, 3)
            for f in range(9, 21)
        ]

    @staticmethod
    def row(p, f, y):
        return {"f": f, "p": p, "x": 15 - f / 2 if p == 2 else f / 2, "y": y + 0}

    def of(self, person):
        return [row for row in self.saved if row["p"] == person]

    def change(self, person, **values):
        for row in self.of(person):
            row.update(values)

    def score(self, **keys):
        scenes = [{"scene": scene} for scene in self.scenes]
        for name, rows in (("truth", self.truth), ("saved", self.saved)):
            crowd.write_lines(self.folder / name, scenes + [{"track": row} for row in rows])
        return score(self.folder / "truth", self.folder / "saved", **keys)


@pytest.fixture
def pair(tmp_path):
    return HeadOn(tmp_path)


def test_one_mode_has_no_top_3_and_late_arrivals_are_no_neighbours(pair):
    wanted = {"ade": 0.5, "fde": 0.5, "col_1": 1, "col_2": 0}
    pair.saved.reverse()
    result = pair.score()
    assert (result.metrics, result.notes) == (wanted, [])
    types = ["interacting", "collision_avoidance", "other"]
    assert result.by_type == dict.fromkeys(types, {"agents": 1} | wanted)
    assert pair.score(radius_m=0.25).metrics["col_2"] == 1


EVASIONS = {
    "no forecast for the neighbour 2": lambda p: p.change(2, prediction_number=1),
    "no forecast for the neighbour 2.": lambda p: p.change(2, p=9),
    "4, who is no neighbour": lambda p: p.saved.extend([r | {"p": 4} for r in p.of(2)]),
    "NaN": lambda p: p.change(2, x=np.nan),
    "a gap": lambda p: p.saved.remove(p.of(2)[6]),
    "a leap": lambda p: p.change(2, y=999),
}


@pytest.mark.parametrize("note", EVASIONS)
def test_col_1_is_never_earned_by_leaving_a_neighbour_out(pair, note):
    EVASIONS[note](pair)
    result = pair.score()
    assert list(result.metrics) == ["ade", "fde", "col_2"]
    assert note in result.notes[0]


def test_equal_modes_have_no_likelihood(pair):
    pair.saved += [row | {"prediction_number": k} for k in range(1, 50) for row in pair.of(1)]
    result = pair.score()
    assert ("log_likelihood" in result.metrics, result.metrics["top3_ade"]) == (False, 0.5)
    assert "log_likelihood is not measured" in result.notes[0]


FAULTS = {
    "NaN for its primary": lambda p: p.saved[3].update(y=np.nan),
    "11 rows in 1 mode": lambda p: p.saved.pop(0),
    "the 12 frames from 9 to 20": lambda p: p.saved[0].update(f=8),
    "modes from 1 to 1": lambda p: p.change(1, prediction_number=1),
    "two rows for 1 in frame 9": lambda p: p.saved.append(p.saved[0]),
    "without a whole prediction_number": lambda p: p.saved[0].pop("prediction_number"),
    r"no forecast for 1 scene\(s\): 8": lambda p: p.scenes.append(p.scenes[0] | {"id": 8}),
    "the tracks do not have: 8": lambda p: p.change(3, scene_id=8),
    "the scene 7 2 times": lambda p: p.scenes.append(p.scenes[0]),
    "give test_private": lambda p: setattr(p, "truth", [r for r in p.truth if r["f"] < 9]),
    "found forecasts": lambda p: p.truth.extend(p.saved),
    "a position that is NaN": lambda p: p.truth[0].update(x=np.nan),
    "without a whole frame": lambda p: p.truth[0].pop("f"),
    "something else": lambda p: p.truth[0].update(p="one"),
    "scene.tag": lambda p: p.scenes[0].update(tag=[9, []]),
}


@pytest.mark.parametrize("message", FAULTS)
def test_what_is_wrong_is_named(pair, message):
    FAULTS[message](pair)
    with pytest.raises(InputError, match=message):
        pair.score()


def test_files_that_are_cut_missing_or_no_part_of_a_mean(pair):
    clean, path = pair.score().metrics, pair.folder / "saved" / "square.ndjson"
    text = path.read_text()
    path.write_text("\n" + text.replace("\n", "\r\n").strip(), encoding="utf-8-sig")
    assert score(pair.folder / "truth", path).metrics == clean
    path.write_text(text[:-9])
    with pytest.raises(InputError, match="cut short"):
        score(pair.folder / "truth", path)
    with pytest.raises(InputError, match=r"elsewhere.square\.ndjson"):
        score(pair.folder / "truth", pair.folder / "elsewhere")
    with pytest.raises(InputError, match="a case of its own"):
        pair.score(dataset="all", datasets={"all": ["square", "collision_test"]})


def test_a_case_defines_every_heading_and_draws_its_worst_scene(sample, measure):
    keys = {"format": "trajnetpp", "tracks": "test_private", "predictions": "test_pred"}
    case = measure(sample / "trajnetpp", datasets="square", **keys)
    assert (case.headline, case.held, case.ineligible) == ("ade", {"ade": "2%"}, None)
    assert set(case.tables[0].columns) <= TRACK.labels.keys()
    worst = case.items.ids[case.metrics["ade"].values.argmax()]
    assert [picture.item for picture in case.draw(())] == [worst]


@pytest.mark.parametrize("maker", [crowd, waymo])
def test_the_samples_are_what_their_generators_make(sample, tmp_path, maker):
    maker.write_sample(tmp_path)
    bundled = sample / maker.__name__.rpartition(".")[2]
    made = [path.relative_to(tmp_path) for path in tmp_path.rglob("*.*")]
    assert len(made) == len(list(bundled.rglob("*.*")))
    assert all((bundled / path).read_bytes() == (tmp_path / path).read_bytes() for path in made)
