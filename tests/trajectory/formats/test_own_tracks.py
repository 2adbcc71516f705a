"""Files as trackers, robots and published repositories write them."""

import random
from pathlib import Path

import numpy as np
import pytest

from benchgate.model.errors import InputError
from benchgate.runtime.context import Context
from benchgate.trajectory import evaluate, windows
from benchgate.trajectory.track import TRACK

# Frame, agent, x, y. Constant velocity falls k(k + 1) / 100 short after k steps.
WALK = [(f, a, 1 + 0.5 * f, 2 * a + f * f / 100) for a in (1, 2, 3) for f in range(24)]
ADE = np.mean([k * (k + 1) / 100 for k in range(1, 13)])
HEADER = "frame,id,x,y"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def table(header, rows, path="site.csv", separator=","):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    lines = [header] * bool(header) + [separator.join(map(str, row)) for row in rows]
    Path(path).write_text("\n".join(lines))


def scored(header, rows, **keys):
    table(header, rows)
    return evaluate("site", **{"method": "constant_velocity", "tracks": "site.csv"} | keys)


def ade(header, rows, **keys):
    return pytest.approx(scored(header, rows, **keys).metrics["min_ade"])


def cases(**keys):
    entry = TRACK.entry.model_validate(keys, context={"folder": Path.cwd()})
    return [TRACK.measure(case, Context()) for case in TRACK.cases("mine", entry)]


@pytest.mark.parametrize("place", [lambda a: (-1, -1), lambda a: (40 * a, 90)])
def test_tracks_in_which_nobody_moves_are_refused(place):
    with pytest.raises(InputError, match="no agent that ever moves"):
        scored(HEADER, [(f, a, *place(a)) for f, a, _, _ in WALK])


@pytest.mark.parametrize(
    ("rows", "note"),
    [
        ([(f, 9, 0, 0) for f in range(24)], "agent 9 rests at exactly (0, 0)"),
        ([(f, 9, 0.5 * f + 20 * (f > 12), 3) for f in range(24)], "agent 9 jumps by up to 20 m"),
    ],
)
def test_placeholders_and_ids_that_are_used_again_get_a_note(rows, note):
    assert scored(HEADER, WALK).notes == []
    (found,) = scored(HEADER, WALK + rows).notes
    assert note in found


@pytest.mark.parametrize("header", [HEADER, ""])
@pytest.mark.parametrize("each", [1, 3])
def test_detections_of_no_track_are_left_out(header, each):
    places = np.random.default_rng(0).uniform(0, 20, (24 * each, 2))
    result = scored(header, WALK + [(n // each, -1, *place) for n, place in enumerate(places)])
    assert result.metrics["min_ade"] == pytest.approx(ADE)
    assert f"{24 * each} untracked detections, with the id -1" in result.notes[0]


def test_a_ball_with_the_id_minus_one_is_an_agent():
    assert ade(HEADER, WALK + [(f, -1, f, 9) for f in range(24)]) == ADE * 3 / 4


@pytest.mark.parametrize("train", ["site_train.txt", "train/site.txt", "train/site_train.txt"])
def test_a_split_never_gives_the_test_file(train):
    table("", WALK, "data/test/site.txt")
    for tracks in ("data", "data/test/site.txt"):
        with pytest.raises(InputError, match='no tracks for split = "train"'):
            windows(tracks, "site", split="train")
    table("", [row for row in WALK if row[0] < 21], f"data/{train}")
    for tracks in ("data", f"data/{train}"):
        assert len(list(windows(tracks, "site", split="train"))) == 2
    assert len(list(windows("data", "site"))) == 5


def test_one_recording_is_not_two_datasets():
    days = {"method": "constant_velocity", "datasets": ["monday", "tuesday"]}
    doubled = [(f, a, x, 2 * y) for f, a, x, y in WALK]
    table(HEADER, WALK, "monday/all.csv")
    table(HEADER, doubled, "tuesday/all.csv")
    with pytest.raises(InputError, match=r"one recording; expected .* of monday, tuesday"):
        cases(tracks="monday/all.csv", **days)
    rows = [(*row, "monday") for row in WALK] + [(*row, "tuesday") for row in doubled]
    table(HEADER + ",recording", rows)
    for tracks in ("{dataset}/all.csv", "site.csv"):
        found = [case.metrics["min_ade"].value for case in cases(tracks=tracks, **days)]
        assert found == pytest.approx([ADE, 2 * ADE])
    (week,) = cases(tracks="site.csv", **days | {"datasets": {"week": days["datasets"]}})
    assert week.metrics["min_ade"].value == pytest.approx(1.5 * ADE)


def test_one_array_serves_a_pool_and_never_two_cases():
    table(HEADER, WALK, "a.csv")
    table(HEADER, [row for row in WALK if row[1] == 1], "b.csv")
    truth = [w.truth + np.array([0, n]) for n, name in enumerate("ab") for w in windows(".", name)]
    np.save("all.npy", np.concatenate(truth))
    keys = {"predictions": "all.npy", "axes": "NT", "tracks": "."}
    (both,) = cases(datasets={"both": ["a", "b"]}, **keys)
    assert both.metrics["min_ade"].value == pytest.approx(1 / 4)
    with pytest.raises(InputError, match="one array for a, b"):
        cases(datasets=["a", "b"], **keys)


@pytest.mark.parametrize("time", [lambda f: f, lambda f: 400 * f, lambda f: round(f * 1000 / 30)])
def test_no_scene_spans_a_gap(time):
    back = [(f + 600, a, 30 - x, y) for f, a, x, y in WALK]
    result = scored(HEADER, [(time(f), *rest) for f, *rest in WALK + back])
    assert (len(result.scene_ids), result.metrics["min_ade"]) == (10, pytest.approx(ADE))
    assert result.notes == ["Left out of site: 19 scenes across a gap in time."]


def test_saved_forecasts_across_a_gap_are_left_out():
    frames = [*range(22), 30]
    np.savez("site.npz", frame=[7, 8, 9, 10], agent=[1] * 4, samples=np.ones((4, 12, 2)))
    result = scored(HEADER, [(f, 1, f, 0) for f in frames], method=None, predictions="site.npz")
    assert result.scene_ids == ["site/7", "site/8", "site/9"]


@pytest.mark.parametrize("x", ["x [ft]", "pixel_x", "x_mm_world"])
def test_a_unit_anywhere_in_a_heading_is_seen(x):
    with pytest.raises(InputError, match="positions in"):
        scored(
            f"frame,id,{x},{x.replace('x_', 'y_').replace('_x', '_y').replace('x ', 'y ')}", WALK
        )


def test_a_class_is_neither_a_confidence_nor_a_guess():
    rows = [(*row, 0.5 + row[0] / 100, row[1] % 2) for row in WALK]
    assert list(scored(HEADER + ",class_conf,class_id", rows).by_class) == ["0", "1"]
    unclear = scored(HEADER + ",type,label", rows)
    assert (unclear.by_class, "not used: type, label" in unclear.notes[0]) == ({}, True)
    with pytest.raises(InputError, match="the columns 'type', 'label'; expected one for class"):
        scored(HEADER + ",type,label", rows, classes="1")
    assert ade(HEADER + ",type,label", rows, classes="1", columns={"class": "label"}) == ADE


def test_a_role_can_be_turned_off():
    rows = [(*row, 0.7, row[0] // 12) for row in WALK]
    header, off = HEADER + ",visible,clip", {"sequence": "", "valid": ""}
    for role in off:
        with pytest.raises(InputError, match=f'columns = {{ {role} = "" }}'):
            scored(header, rows, columns={other: "" for other in off if other != role})
    assert ade(header, rows, columns=off) == ADE


def test_a_counter_of_messages_names_no_recording():
    assert ade("seq,stamp,id,x,y", [(f, 1.7e9 + 0.4 * f, *rest) for f, *rest in WALK]) == ADE


@pytest.mark.parametrize(
    "others",
    [
        [(f, -1, -1000, -1000, "DontCare") for f in range(24) for _ in range(2)],
        [(f, "", "", "", "DontCare") for f in range(24)],
        [(f, a, 9 * f, 0, "Car") for f, a, _, _ in WALK],
        [(f / 3, 9, f, 0, "Car") for f in range(24)],
    ],
    ids=["no id", "blank", "the same ids", "another clock"],
)
def test_rows_of_other_classes_cannot_spoil_a_file(others):
    rows = others + [(*row, "Pedestrian") for row in WALK]
    assert ade(HEADER + ",type", rows, classes="pedestrian") == ADE


def test_columns_without_a_header():
    assert list(scored("", [(*row, "PLAYER") for row in WALK]).by_class) == ["PLAYER"]
    for last in (0.9, "False"):
        with pytest.raises(InputError, match="5 cells"):
            scored("", [(*row, last) for row in WALK])
    wide = [(f, a, "Pedestrian", *[-1] * 10, x, -1, y, -1) for f, a, x, y in WALK]
    assert ade("", wide, columns={"x": 13, "y": 15, "class": 2}, classes="Pedestrian") == ADE
    places = {"time": 3, "agent": 2, "x": 1, "y": 0}
    for header in ("", "a,b,c,d"):
        assert ade(header, [row[::-1] for row in WALK], columns=places) == ADE
    with pytest.raises(InputError, match="4 columns; expected a column for y"):
        scored("", WALK, columns={"y": 4})
    with pytest.raises(InputError, match="one column two roles"):
        scored("", WALK, columns={"x": 3, "y": 3})


def test_a_motorway_is_not_pixels_once_its_unit_is_said():
    cars = [(f, a, 20 * x, y) for f, a, x, y in WALK]
    assert "look like pixels" in scored(HEADER, cars).notes[0]
    assert scored(HEADER, cars, unit="m").notes == scored("frame,id,x_m,y_m", cars).notes == []


def test_the_seed_reaches_the_global_generators():
    Path("drawing.py").write_text(
        "import numpy as np\nnp.random.seed(0)\n"
        "def forecast(past):\n    return np.random.normal(0, 1, (len(past), 12, 2))\n"
    )
    table(HEADER, WALK)
    keys = {"method": "drawing:forecast", "tracks": "site.csv", "datasets": "site"}
    first, second = (cases(seed=seed, **keys)[0].metrics["min_ade"].value for seed in (1, 2))
    assert first != second

    def forecast(past):
        return np.full((len(past), 12, 2), random.random())

    state = random.getstate()
    one, again, two = (scored(HEADER, WALK, method=forecast, seed=n).metrics for n in (1, 1, 2))
    assert one == again != two
    assert random.getstate() == state


@pytest.mark.parametrize("with_truth", [True, False])
def test_scenes_of_the_sgan_loader_without_their_frames(tracks_at, with_truth):
    scenes = list(windows(tracks_at(Path("yard.txt")), min_agents=2))
    truth = np.concatenate([scene.truth for scene in scenes])
    frame = np.repeat(range(len(scenes)), [len(scene.agents) for scene in scenes])
    more = {"truth": truth} if with_truth else {}
    np.savez("yard.npz", frame=frame, agent=range(len(frame)), samples=truth + 1, **more)
    keys = {"predictions": "yard.npz", "tracks": "yard.txt"}
    with pytest.raises(InputError, match="set min_agents = 2"):
        evaluate("yard", **keys)
    if with_truth:
        assert evaluate("yard", min_agents=2, **keys).metrics["min_ade"] == pytest.approx(2**0.5)
    else:
        with pytest.raises(InputError, match="save their truth"):
            evaluate("yard", min_agents=2, **keys)


def test_a_drone_video_in_metres():
    table("", WALK, "bookstore_0.txt")
    keys = {"method": "constant_velocity", "tracks": ".", "unit": "m"}
    with pytest.raises(InputError, match="tracks_unit and report_unit"):
        evaluate("bookstore_0", **keys)
    result = evaluate("bookstore_0", tracks_unit="m", report_unit="m", **keys)
    assert result.metrics["min_ade"] == pytest.approx(ADE)


@pytest.mark.parametrize("tracks", [".", "site.ndjson"])
def test_json_is_named(tracks):
    Path("site.ndjson").write_text('{"track": {"f": 0, "p": 1, "x": 2.0, "y": 3.0}}\n')
    with pytest.raises(InputError, match=r'found JSON.*format = "trajnetpp"'):
        windows(tracks, "site")
