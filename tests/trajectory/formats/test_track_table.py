"""A tracker's CSV as it is, and SDD's own annotations."""

from datetime import datetime, timedelta

import numpy as np
import pytest

from benchgate.model.errors import InputError
from benchgate.trajectory import PredictionWriter, evaluate, windows

STEPS = {"observed_steps": 2, "predicted_steps": 3}
# Constant velocity is exact on the walker, and k(k + 1) / 100 short of the bike after k steps.
BIKE_ADE = (0.02 + 0.06 + 0.12) / 3
TRACKS = {
    ("walker", "pedestrian"): [(t, 1 + 0.1 * t, 1) for t in range(10)],
    ("bike 2", "cyclist"): [(t, t**2 / 100, 4) for t in range(3, 10)],
    ("passer", "pedestrian"): [(t, 5, 5) for t in range(4)],
}
ADE = 3 * BIKE_ADE / 9


@pytest.fixture
def scored(tmp_path):
    def run(header, line, **keys):
        rows = [
            line(t=t, name=name, number=number, kind=kind, x=x, y=y)
            for number, ((name, kind), path) in enumerate(TRACKS.items())
            for t, x, y in path
        ]
        (tmp_path / "yard.csv").write_text("\n".join([header, *rows[::-1]]))
        return evaluate("yard", method="constant_velocity", tracks=tmp_path, **STEPS, **keys)

    return run


def usual(time=lambda t, number: t / 10, more=lambda t, number: ""):
    def line(t, name, number, kind, x, y):
        return f"{time(t, number)},{name},{x},{y},{kind}{more(t, number)}"

    return line


HEADER = "timestamp,track_id,x,y,class"


@pytest.mark.parametrize(
    "time",
    [
        lambda t, n: t / 10,
        lambda t, n: 1.7e9 + t / 30,
        lambda t, n: round(t / 30, 2),
        lambda t, n: 100 * t + 3 * n,
        lambda t, n: t / 10 + 0.018 * np.sin(7 * t + 3 * n),
        lambda t, n: 1_700_000_000_000_000_000 + 10**8 * t + n,
        lambda t, n: datetime(2024, 5, 1, 23, 59, 59) + timedelta(seconds=0.4 * t),
    ],
    ids=["seconds", "epoch", "rounded", "late clock", "jitter", "nanoseconds", "dates"],
)
def test_clocks(scored, time):
    result = scored(HEADER, usual(time))
    assert (len(result.scene_ids), result.metrics["min_ade"]) == (6, pytest.approx(ADE))


@pytest.mark.parametrize(
    ("header", "form"),
    [
        ("Class;Y (m);X (m);Track ID;Time (s)", "{kind};{y};{x};{name};0.{t}"),
        ("frame_id,timestamp_ms,agent_type,track_id,vx,x,y", "{t},{t}00,{kind},{number},9,{x},{y}"),
        ("t\tid\tlabel\tx_vel\tpos_x\tpos_y\tz", "0.{t}\t{name}\t{kind}\t0\t{x}\t{y}\t0.9"),
        ("Run 3\n\n,time,uuid,type,easting,northing", '0,0.{t},"{name}, a",{kind},{x},{y}'),
    ],
)
def test_columns_in_any_order_and_words(scored, header, form):
    result = scored(header, form.format)
    by_class = {name: (one["agents"], one["min_ade"]) for name, one in result.by_class.items()}
    assert by_class == {
        "cyclist": pytest.approx((3, BIKE_ADE)),
        "pedestrian": pytest.approx((6, 0)),
    }
    assert result.left_out == {"tracks without 5 consecutive steps": 1}


def test_what_is_left_out_is_counted(scored):
    lost = usual(more=lambda t, number: f",{int((t, number) == (0, 0))},0.9")
    result = scored(HEADER + ",lost,score", lost, classes="pedestrian", stride=2)
    assert result.scene_ids == ["yard/3", "yard/5"]
    assert result.notes == [
        "These columns of yard are not used: score.",
        "Left out of yard: 1 rows flagged lost; 7 rows of other classes; 1 tracks without 5 "
        "consecutive steps (4 rows, of passer); 3 scenes between the strides.",
    ]


def test_no_window_spans_a_dropout(scored):
    result = scored(HEADER, usual(lambda t, number: t / 10 + 2 * (t > 4)))
    assert result.scene_ids == ["yard/1", "yard/26"]


@pytest.mark.parametrize(
    ("header", "line", "message"),
    [
        (HEADER, usual(lambda t, n: 100 * t + 50 * n), "timestamps on one grid"),
        (HEADER, usual(lambda t, n: t / 10 / (1 + n)), "rows 0.1 apart .* one grid"),
        (HEADER, usual(lambda t, n: "noon"), "line 2: found the time 'noon'"),
        (HEADER, usual(lambda t, n: t or "#N/A"), "found the time '#N/A'"),
        ("time,id,lon,lat,class", usual(), "longitude and latitude"),
        ("time,id,x_mm,y_mm,class", usual(), "positions in mm"),
        ("time,id,x (feet),y (feet),class", usual(), "positions in feet"),
        ("time,id,left,top,class", usual(), "one column for x"),
        (HEADER + ",z", usual(more=lambda t, n: f",{t}"), "motion in the column z"),
        (HEADER + ",scene", usual(more=lambda t, n: f",s{n}"), "several recordings"),
    ],
)
def test_what_is_ambiguous_is_refused(scored, header, line, message):
    with pytest.raises(InputError, match=message):
        scored(header, line)


def test_named_columns_and_one_recording_of_several(scored):
    result = scored(
        "when,who,a,b,class", usual(), columns={"time": "when", "agent": "who", "x": "a", "y": "b"}
    )
    assert result.metrics["min_ade"] == pytest.approx(ADE)
    result = scored(HEADER + ",scene", usual(more=lambda t, n: ",yard" if n else ",lane"))
    assert result.metrics["min_ade"] == pytest.approx(BIKE_ADE)


@pytest.mark.parametrize("form", ["text", "npz"])
def test_forecasts_of_text_ids_are_saved_and_verified(scored, tmp_path, form):
    scored(HEADER, usual())
    with PredictionWriter(tmp_path / "out", form) as writer:
        for window in windows(tmp_path / "yard.csv", **STEPS):
            writer.write(window, window.truth + np.array([0, 1]))
    assert window.agents.tolist() == ["bike 2", "walker"]
    result = evaluate("yard", predictions=tmp_path / "out", tracks=tmp_path / "yard.csv", **STEPS)
    assert result.by_class["cyclist"]["min_ade"] == pytest.approx(1)


@pytest.mark.parametrize(
    ("scale", "shift", "unit"), [(1e-5, 47, "degrees"), (40, 200, "pixels"), (40, -10, "pixels")]
)
def test_degrees_and_pixels_are_suspected(scored, measure, tmp_path, scale, shift, unit):
    def line(t, number, x, y, **_):
        return f"{t},{number},{shift + scale * x},{shift + scale * y}"

    assert f"look like {unit}" in scored("t,id,x,y", line).notes[-1]
    case = measure(tmp_path, method="constant_velocity", tracks=".", datasets="yard", **STEPS)
    assert case.labels["unit"] == f"{unit}?"


def test_sdd_annotations_at_30_hz(tmp_path):
    path = tmp_path / "annotations" / "quad" / "video0" / "annotations.txt"
    path.parent.mkdir(parents=True)
    rows = [
        f'{track} {x - 10} 380 {x + 10} 420 {frame} {int(track == 2)} 0 1 "{label}"\n'
        for track, label in enumerate(["Pedestrian", "Biker", "Pedestrian"])
        for frame in range(5, 245)
        for x in [300 + frame + (track == 1) * (frame // 12) ** 2]
    ]
    path.write_text("".join(rows))
    result = evaluate("quad_0", method="constant_velocity", tracks=tmp_path)
    assert (result.scene_ids, result.unit) == (["quad_0/96"], "px")
    by_class = {name: one["min_ade"] for name, one in result.by_class.items()}
    assert by_class == pytest.approx({"Biker": 182 / 3, "Pedestrian": 0})
    assert result.left_out == {"rows flagged lost": 240, "rows between the steps": 440}
