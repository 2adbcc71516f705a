"""Results files as they are really written: each gives the clean answer, an error or a note."""

import re

import numpy as np
import pytest

from benchgate.model.errors import InputError

GL = np.diag([1, -1, -1])


def printed(line):
    """R as Python prints a list of lists, in quotes."""
    cells = line.split(",")
    if cells[4] != "R":
        cells[4] = f'"{np.array(cells[4].split(), float).reshape(3, 3).tolist()}"'
    return ",".join(cells)


ALIKE = {
    "no header": lambda text: text.partition("\n")[2],
    "a mark and CRLF": lambda text: "\ufeff" + text.replace("\n", "\r\n") + "\r\n",
    "spaces": lambda text: text.replace(",", ", "),
    "semicolons": lambda text: text.replace(",", ";"),
    "no time": lambda text: re.sub(r",(time|-1)\n", "\n", text),
    "ids as floats": lambda text: re.sub(r"(?m)^1,(\d),", r"1.0,\1.0,", text),
    "lists": lambda text: "\n".join(map(printed, text.splitlines())),
    "an index": lambda text: "\n".join(f"{n or ''},{x}" for n, x in enumerate(text.splitlines())),
}


@pytest.mark.parametrize("form", ALIKE)
def test_another_spelling_gives_the_clean_answer(scored, values, parts, tmp_path, form):
    text = ALIKE[form]((parts / "results.csv").read_text())
    (path := tmp_path / "my_results.csv").write_bytes(text.encode())
    assert values(scored(poses=path)) == values(scored())


def test_the_clean_file_is_suspected_of_nothing(scored):
    assert scored().notes[0] == "5 of 50 targets have no estimate, and are misses"
    assert not any("would" in note for note in scored(task="detection").notes)


def test_metres_are_read_where_the_column_says_so(scored, values, rewritten):
    path = rewritten(lambda row: {"t": row["t"] / 1000})
    path.write_text(path.read_text().replace(",t,", ",t (m),"))
    assert values(scored(poses=path)) == pytest.approx(values(scored()))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda row: {"t": row["t"] / 1000}, "by 1000 from metres"),
        (lambda row: {"R": GL @ row["R"], "t": GL @ row["t"]}, "OpenGL's axes"),
        (lambda row: {"R": -row["R"], "t": -row["t"]}, "negated"),
        (lambda row: {"R": 1.1 * row["R"]}, "no rotation"),
        (lambda row: {"R": 0 * row["R"]}, "no rotation"),
        (lambda row: {"t": np.nan * row["t"]}, "NaN"),
        (lambda row: {"scene_id": 7}, "scene_id is 7, where the targets have 1"),
        (lambda row: {"im_id": row["im_id"] + 100}, "image is 100, 101"),
        (lambda row: {"obj_id": row["obj_id"] + 10}, "renumbered.*1(\\d) on \\1"),
        (lambda row: {"obj_id": 1.5}, "line 2.*a whole number"),
        (lambda row: {"R": row["R"][0]}, "line 2.*9 numbers"),
    ],
)
def test_a_file_with_no_pose_is_an_error_with_its_cause(scored, rewritten, change, cause):
    with pytest.raises(InputError, match=cause):
        scored(poses=rewritten(change))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda row: {"t": row["t"] / 10}, "from centimetres"),
        (lambda row: {"t": row["t"] * 1000}, "by 0.001"),
        (lambda row: {"R": row["R"].T}, "R were transposed"),
        (lambda row: {"R": row["R"] @ np.eye(3)[[1, 2, 0]]}, "a mesh with other axes"),
        (lambda row: {"obj_id": row["obj_id"] - 1}, "renumbered"),
        (lambda row: {"t": row["t"] * (np.nan if row["im_id"] == 3 else 1)}, "NaN.*are misses"),
        (lambda row: {"im_id": row["im_id"] + 10 * (row["im_id"] % 2)}, "5 images had no row"),
    ],
)
def test_a_mistake_lowers_the_score_and_is_named(scored, rewritten, change, cause):
    measured = scored(poses=rewritten(change))
    assert measured.metrics["ar_mssd"].value < scored().metrics["ar_mssd"].value
    assert re.search(cause, " ".join(note for note in measured.notes if type(note) is str))


def test_an_inverted_pose_is_named(scored, rewritten):
    """Each inverse of a resting object lies in front of the camera or behind it, as it falls."""
    path = rewritten(lambda row: {"R": row["R"].T, "t": -row["t"] @ row["R"]})
    try:
        said = " ".join(scored(poses=path).notes)
    except InputError as error:
        said = str(error)
    assert "the pose were inverted" in said


def test_a_pose_behind_the_camera_earns_nothing_by_its_projection(scored, rewritten):
    path = rewritten(lambda row: {"R": -row["R"], "t": -row["t"]} if row["obj_id"] == 2 else {})
    (table,) = scored(poses=path).tables
    assert table.rows[1][:3] == ["2", 0, 0]


@pytest.mark.parametrize("task", ["localisation", "detection"])
def test_a_cost_as_the_score_is_named(scored, rewritten, parts, task):
    """Each row has a wild second guess, which its cost puts first."""
    wild = rewritten(lambda row: {"t": 2 * row["t"], "score": row["score"] + 1})
    wild.write_text(
        wild.read_text() + "\n" + (parts / "results.csv").read_text().partition("\n")[2]
    )
    assert "higher for a surer estimate" in scored(poses=wild, task=task).notes[0]


def test_rounded_rotations_are_scored(scored, rewritten):
    rounded = scored(poses=rewritten(lambda row: {"R": row["R"].round(2)})).metrics["ar_mssd"]
    assert rounded.value == pytest.approx(scored().metrics["ar_mssd"].value, abs=0.01)


def test_copies_and_unranked_rows_are_counted(scored, rewritten):
    path = rewritten(lambda row: {"score": np.nan} if row["im_id"] == 0 else {})
    path.write_text(path.read_text() + "\n" + path.read_text().partition("\n")[2])
    notes = " ".join(scored(poses=path).notes)
    assert "rank last" in notes
    assert "estimates repeat another" in notes


def test_a_time_is_reported_only_if_each_image_has_one(scored, rewritten):
    def timed(time_s):
        return scored(poses=rewritten(lambda row: {"time": time_s(row)}))

    assert timed(lambda row: 1 + row["im_id"]).metrics["time_per_image_s"].value == 5.5
    assert "time_per_image_s" not in timed(lambda row: row["im_id"]).metrics
    by_object = timed(lambda row: row["obj_id"])
    assert "time_per_image_s" not in by_object.metrics
    assert "`time` is for the whole image" in by_object.notes[-1]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda text: text.partition("\n")[0], "no pose"),
        (lambda text: text.replace(" ", ","), "line 2: found 17 cells"),
        (lambda text: text.replace("time", "valid"), "the column 'valid'"),
        (lambda text: text.replace("score", "rank"), "a `score` column"),
        (lambda text: text.replace(",R,", ",quaternion,"), "the columns"),
    ],
)
def test_a_table_that_cannot_be_read_says_why(scored, parts, tmp_path, change, cause):
    (path := tmp_path / "r.csv").write_text(change((parts / "results.csv").read_text()))
    with pytest.raises(InputError, match=cause):
        scored(poses=path)
