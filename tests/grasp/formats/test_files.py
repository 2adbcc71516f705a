"""Files as people save them, and damaged ones."""

from contextlib import suppress

import numpy as np
import pytest

from benchgate.grasp import ObjectModel
from benchgate.grasp.formats.dataset import annotation_files, read_dataset
from benchgate.grasp.formats.npz import read_npz
from benchgate.grasp.formats.pose_list import MAX_TEXT_BYTES, read_pose_list
from benchgate.grasp.formats.reading import Reading
from benchgate.model.errors import InputError

CLEAN = "red mug\n0.01,0,0.02,1,0,0,0,0.9\n-0.5,0,0.02,0.6,0,0,0.8,0.7\n002\n0,0,0,1,0,0,0,1\n"
HEADER = "x,y,z,qw,qx,qy,qz,score\n"
SAMPLE = {"dataset_root": "dataset", "predictions": "careful"}


@pytest.fixture
def read(tmp_path):
    def rows_of(text, **options):
        (tmp_path / "poses.txt").write_bytes(text.encode())
        shapes, _ = read_pose_list(tmp_path / "poses.txt", **options)
        return {shape: np.c_[own.poses, own.scores].tolist() for shape, own in shapes.items()}

    return rows_of


def values(measurement):
    return {name: metric.value for name, metric in measurement.metrics.items()}


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(CLEAN, id="clean"),
        pytest.param(CLEAN.replace("\n", "\r\n"), id="CRLF"),
        pytest.param("\ufeff" + CLEAN, id="byte-order mark"),
        pytest.param(CLEAN.replace(",", "\t"), id="tabs"),
        pytest.param(CLEAN.replace(",", "   "), id="runs of spaces"),
        pytest.param(CLEAN.replace(",", ", "), id="spaces after commas"),
        pytest.param(CLEAN.replace(",", ";"), id="semicolons"),
        pytest.param("\n" + CLEAN.replace("\n", "\n \n"), id="blank lines"),
        pytest.param(CLEAN.rstrip(), id="no last newline"),
        pytest.param(HEADER + CLEAN, id="header"),
        pytest.param((HEADER + CLEAN).replace(",", " "), id="header with spaces"),
        pytest.param("sep=,\n# epoch 3, view 0\n" + CLEAN, id="comments"),
        pytest.param(CLEAN.replace("0.02", "2E-2"), id="exponents"),
        pytest.param(CLEAN.replace("red mug", '"red mug",,,,,,,') + ",,,,,,,\n", id="spreadsheet"),
    ],
)
def test_pose_lists(read, text):
    assert read(text) == {
        "red mug": [[0.01, 0, 0.02, 1, 0, 0, 0, 0.9], [-0.5, 0, 0.02, 0.6, 0, 0, 0.8, 0.7]],
        "002": [[0, 0, 0, 1, 0, 0, 0, 1]],
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a\n0,01;0;0,02;1;0;0;0\n", "line 2: found decimal commas"),
        ("a\n0,01 0,0 0,02 1 0 0 0\n", "line 2: found decimal commas"),
        ('a\n"0,01","0,0","0,02","1,0",0,0,0\n', "line 2: found decimal commas"),
        ("a\n10.0,5,40,1,0,0,0\n", "millimetres"),
        ("0.1,0,0,1,0,0,0\na\n", "line 1: found a grasp before any shape"),
        ("a\n0.1,0,0,1,0,0,0\n0.1,0,0,1,0,0,0,0.9\n", "line 3: found 8 values; .* line 2"),
        ("a\n0.1,0,0,1,0,0\n", "line 2: found 6 values"),
        ("a\n0.1,0,0,1,0,0,0\n-0.01", "line 3: found 1 values"),
        ("a\n\nnan,0.0,0,1,0,0,0\n", "line 3: .*finite"),
        ("a\nnan,nan,nan,nan,nan,nan,nan\n", "line 2: .*finite"),
        ("a\n#DIV/0!,0.0,0,1,0,0,0\n", "line 2: found '#DIV/0!'"),
        ("a\n0.1,0,0,1,0,0,0,inf\n", "line 2: .*finite score"),
        ("a\n0.1,0,0,0,0,0,0\n", "line 2: .*not zero"),
        ("a\n0.04,0.1,0,0.02,0.6,0,0,0.8\n", "starts with a width"),
        ("a\n0.04,0.1,0,0.02,1,0,0,0\n", "starts with a width"),
        ("a\n0.04,0.1,0,0.02,1,0,0,0,0.9\n", "starts with a width"),
        ("x,y,z,qx,qy,qz,qw\na\n0.1,0,0,0,0,0,1\n", "line 1: .*the order x,y,z,qw"),
        ("../a\n0.1,0,0,1,0,0,0\n", "line 1: .*not a path"),
        pytest.param("a\n" + "0.1," * 5000, "line 2: .*limit", id="endless line"),
    ],
)
def test_ambiguous_pose_lists_name_the_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_a_declared_leading_width_is_dropped(read):
    rows = read("a\n0.04,0.1,0,0.02,1,0,0,0,0.9\n", leading_width=True)
    assert rows == {"a": [[0.1, 0, 0.02, 1, 0, 0, 0, 0.9]]}


def test_an_oversized_pose_list_is_refused_unread(tmp_path):
    with (tmp_path / "huge.txt").open("wb") as file:
        file.truncate(MAX_TEXT_BYTES + 1)
    with pytest.raises(InputError, match="limit"):
        read_pose_list(tmp_path / "huge.txt")


@pytest.mark.parametrize(
    "text",
    [
        "a\r\nb",
        "a,1\nb,1\nTotal,2\n",
        "id\na\nb\n\nTOTAL:\n",
        "\ufeffa\n\nb\n\n",
        "shape_id,kind\na,x\nb,y\n",
        '"a"\t1\n"b"\t2\n',
        "a 1\nb   2\n",
    ],
)
def test_shape_lists(toy, text):
    (toy / "dataset/test_set.csv").write_bytes(text.encode())
    assert read_dataset(toy / "dataset").shapes == ("a", "b")


def test_a_shape_may_be_named_like_a_heading(copied):
    (copied / "dataset/urdf/can.urdf").rename(copied / "dataset/urdf/object.urdf")
    (copied / "dataset/test_set.csv").write_text("object\nred mug\n")
    assert read_dataset(copied / "dataset").shapes == ("object", "red mug")


@pytest.mark.parametrize(("text", "message"), [("a\n../b\n", "line 2.*path"), ("\n", "no shape")])
def test_bad_shape_lists(toy, text, message):
    (toy / "dataset/test_set.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_dataset(toy / "dataset")


def test_precision_column_scores_and_clutter_change_nothing(copied, measure):
    clean = measure(copied, **SAMPLE)
    for file in (copied / "careful/epoch1/view0").iterdir():
        arrays = {key: array.astype(np.float64)[::-1] for key, array in np.load(file).items()}
        np.savez_compressed(file, **arrays | {"scores": arrays["scores"][:, None], "extra": [None]})
    for file in (copied / "dataset/annotations").glob("*/*.npy"):
        np.save(file, np.load(file).astype(np.float32))
    for folder in ("careful", "careful/epoch1", "careful/epoch1/view0"):
        (copied / folder / ".ipynb_checkpoints").mkdir()
        for name in (".DS_Store", "._can.npz"):
            (copied / folder / name).write_bytes(b"\0\5")
    saved = measure(copied, **SAMPLE)
    assert values(saved) == pytest.approx(values(clean))
    assert saved.truth == clean.truth
    assert [note.partition(".")[0] for note in saved.notes] == [
        "block: these arrays are not read: extra"
    ]


def test_empty_arrays_are_a_shape_without_predictions(copied, measure):
    np.savez(copied / "careful/epoch1/view0/can.npz", centers=[], quaternions=[], scores=[])
    assert values(measure(copied, **SAMPLE))["shapes_without_predictions"] == 1


def test_tied_scores_keep_the_files_order(tmp_path):
    centres, scores = np.arange(300).reshape(100, 3) / 1000, np.tile([0.5, 0.9], 50)
    np.savez(tmp_path / "a.npz", centers=centres, quaternions=[[1, 0, 0, 0]] * 100, scores=scores)
    assert read_npz(tmp_path / "a.npz", "a", Reading()).ranking().tolist() == [
        *range(1, 100, 2),
        *range(0, 100, 2),
    ]


@pytest.mark.parametrize(
    ("change", "message"),
    [({"scores": np.array([None])}, "pickle"), ({"scores": [1, 1]}, "2 rows"), ({}, "'scores'")],
)
def test_bad_npz_files(tmp_path, change, message):
    np.savez(tmp_path / "a.npz", centers=[[0, 0, 0]], quaternions=[[1, 0, 0, 0]], **change)
    with pytest.raises(InputError, match=f"a.npz.*{message}"):
        read_npz(tmp_path / "a.npz", "a", Reading())


def test_half_of_a_shapes_annotation_files_is_an_error(toy):
    annotation_files(toy / "dataset", "a")[1].unlink()
    with pytest.raises(InputError, match=r"a_q\.npy: is missing"):
        read_dataset(toy / "dataset").annotations("a")


def test_a_model_is_the_same_however_it_was_saved(copied):
    urdf, mesh = copied / "dataset/urdf/can.urdf", copied / "dataset/meshes/can.obj"
    clean = ObjectModel.from_urdf(urdf).fingerprint
    visual = '<!-- hi --><visual><geometry><mesh filename="gone.obj"/></geometry></visual></link>'
    text = urdf.read_text().replace("</link>", visual).replace("../", "package://")
    urdf.write_text('\ufeff\n<?xml version="1.0"?>\n' + text, "utf-8", newline="\r\n")
    mesh.write_text("\ufeff" + mesh.read_text(), "utf-8", newline="\r\n")
    assert ObjectModel.from_urdf(urdf).fingerprint == clean
    mesh.unlink()
    with pytest.raises(InputError, match=r"can\.urdf: found the mesh"):
        ObjectModel.from_urdf(urdf)


def test_an_npz_cut_anywhere_is_refused_and_a_changed_byte_never_changes_a_grasp(sample, tmp_path):
    clean, file = sample / "grasp/careful/epoch1/view0/can.npz", tmp_path / "can.npz"
    content, wanted, read = clean.read_bytes(), read_npz(clean, "a", Reading()), []
    for at in range(0, len(content), 5):
        file.write_bytes(content[:at])
        with pytest.raises(InputError, match=r"can\.npz"):
            read_npz(file, "a", Reading())
        file.write_bytes(content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :])
        with suppress(InputError):
            grasps = read_npz(file, "a", Reading())
            assert np.array_equal(grasps.poses, wanted.poses)
            assert np.array_equal(grasps.scores, wanted.scores)
            read.append(at)
    assert 10 in read  # the first member's time stamp
    assert 300 not in read  # among its centres


def test_a_pose_list_cut_anywhere_gives_its_first_grasps_or_is_refused(read):
    line, found = "0.25,0.5,0.75,0.5,0.5,0.5,0.5,0.75\n", {}
    row = [0.25, 0.5, 0.75, 0.5, 0.5, 0.5, 0.5, 0.75]
    for end in range(1, len(line) + 1):
        with suppress(InputError):
            found[line[:end]] = read(f"a\n{line}{line[:end]}")["a"]
    assert (
        found
        == {
            "0": [row],  # these two could be the name of a shape
            "0.": [row],
            line[:-4]: [row, [*row[:7], 0]],
            line[:-3]: [row, [*row[:7], 0]],
            line[:-2]: [row, [*row[:7], 0.7]],
            line[:-1]: [row, row],
            line: [row, row],
        }
    )


def test_a_changed_annotation_changes_the_truth_and_a_cut_one_is_refused(copied, measure):
    clean, file = measure(copied, **SAMPLE), annotation_files(copied / "dataset", "can")[0]
    np.save(file, np.load(file) + 1e-6)
    assert measure(copied, **SAMPLE).truth != clean.truth
    file.write_bytes(file.read_bytes()[:-1])
    with pytest.raises(InputError, match=r"can_c\.npy: found .* bytes of data"):
        measure(copied, **SAMPLE)
