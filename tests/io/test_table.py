import csv
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchgate.grasp.formats.dataset import read_dataset
from benchgate.grasp.formats.pose_list import read_pose_list
from benchgate.io.table import column_name, parse_table, split_rows, unit_of
from benchgate.model.errors import InputError

CLEAN = "name,x,y\na,1.5,-2\nb,0,3e1\n"


def table(text, usual=()):
    return parse_table(text, "it", lambda names: {"x", "y"} <= set(names), usual)


@pytest.mark.parametrize(
    "text",
    [
        *(CLEAN.replace(",", mark) for mark in (",", ";", "\t", " ", "   ", ", ", ",\t", "\t\t")),
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", "\n \n", ",,\n", "\n,,\n")),
        *(top + CLEAN for top in ("sep=,\n", "Run 3 of 4\n\nBy me\n", "# x and y, in metres\n")),
        "# " + CLEAN,
        CLEAN + "# the end",
        f"```csv\n{CLEAN}```",
        'Name;"X";" Y"\n"a";"1.5";-2\nb;0;3e1',
        "name x y\na\t1.5\t-2\n\tb,0,3e1",
        "name,x,y,\na,1.5,-2,a remark\nb,0,3e1",
    ],
)
def test_a_table_as_people_save_it(text):
    found = table(text)
    name, x, y = map(found.names.index, ("name", "x", "y"))
    assert found.texts(name) == ["a", "b"]
    assert [found.numbers(x, "x").tolist(), found.numbers(y, "y").tolist()] == [[1.5, 0], [-2, 30]]


CELL = st.text('ab1.,;\t" \n', max_size=6).map(str.strip)


@given(
    st.lists(st.tuples(CELL, CELL), max_size=4),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_the_csv_module_writes_is_read_back(cells, mark, quoting):
    text, rows = io.StringIO(), [[str(n), *row] for n, row in enumerate(cells)]
    csv.writer(text, delimiter=mark, quoting=quoting).writerows([["x", "y", "note"], *rows])
    assert [row.cells for row in table(text.getvalue()).rows] == rows


def test_a_header_as_numpy_writes_it():
    text = io.StringIO()
    np.savetxt(text, [[1, 2]], header="y x")
    assert table(text.getvalue()).header == ["y", "x"]


def test_other_names_are_a_header_and_numbers_are_not():
    assert table("a,b\n1,2", "xy").header == ["a", "b"]
    assert [row.line for row in table("1,2\n\nc,d", "xy").rows] == [1, 3]
    assert [row.line for row in table("NA,NA\n1,2", "xy").rows] == [1, 2]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header"),
        ("1,2,3\n", "no header"),
        (CLEAN + "c,1\n", "line 4: found 2 cells in 'c,1'; expected 3: name, x, y"),
        (CLEAN + "c,1,5,2,5\n", "line 4: found 5 cells"),
        (CLEAN + "c,1_0,2\n", "line 4: found x = '1_0'; expected a number"),
        ("x,y\n#N/A,1\n", "line 2: found x = '#N/A'"),
        ("a;b;x;y\n1;2;0,5;1,5\n", "line 2: found decimal commas"),
        (CLEAN + 'c,1,"2\nd,3,4\n', "line 4: .*quotes in pairs"),
        ('x,y,note\n1,2,"a\n3,4,"b\n', "line 2: .*quotes in pairs"),
        pytest.param("x,y\n" + "1," * 2**20, "line 2: .*limit", id="endless line"),
    ],
)
def test_a_fault_names_its_line(text, message):
    with pytest.raises(InputError, match=message):
        table(text).numbers(0 if text.startswith("x") else -2, "x")


def test_empty_cells_keep_their_place():
    assert [row.cells for row in split_rows("\t1\t\t2\t\t\n", "it")] == [["", "1", "", "2"]]
    assert np.isnan(table("n,x,y\na,,\n").numbers(2, "y")).all()


@pytest.mark.parametrize(
    ("heading", "unit"),
    [("X (m)", "m"), ("x_metres", "m"), ("x [feet]", "feet"), ("Pos.X/mm", "mm"), ("x_min", None)],
)
def test_the_unit_of_a_heading(heading, unit):
    assert unit_of(column_name(heading)) == unit


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("# x,y,z,qx,qy,qz,qw", "the order x,y,z,qw"),
        ("x_cm,y_cm,z_cm,qw,qx,qy,qz", "in metres"),
        ("x_m,y_m,z_m,q_x,q_y,q_z,q_w", "the order x,y,z,qw"),
        ("NA,NA,NA,NA,NA,NA,NA", "'NA'"),
    ],
)
def test_a_pose_list_passes_over_no_line_that_matters(tmp_path, line, message):
    (tmp_path / "poses.txt").write_text(f"a\n{line}\n0.1,0,0,1,0,0,0\n")
    with pytest.raises(InputError, match=f"line 2: .*{message}"):
        read_pose_list(tmp_path / "poses.txt")


def test_a_list_of_shapes_may_have_a_title(tmp_path):
    (tmp_path / "test_set.csv").write_text('Test set 1/2\n\nShape ID;kind\n"mug; red";1\nb;2\n')
    assert read_dataset(tmp_path).shapes == ("mug; red", "b")
