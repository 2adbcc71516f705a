"""Dumps and datasets as people save them, and as they break."""

import re

import numpy as np
import pytest

from benchgate.graspnet.evaluation import notes_on
from benchgate.graspnet.formats.models import voxel_means
from benchgate.model.errors import InputError


def same(a, b):
    return all(
        np.array_equal(*pair) for pair in zip(vars(a).values(), vars(b).values(), strict=True)
    )


@pytest.mark.parametrize(
    "change",
    [
        lambda g: g.astype(np.float64),
        lambda g: g.astype(">f4"),
        np.asfortranarray,
        lambda g: g[:, :16],
        lambda g: np.column_stack([g[:, :2], g[:, 2] * np.nan, g[:, 3:], g[:, 0]]),
    ],
)
def test_another_form_of_a_dump_scores_the_same(ranked, view, change):
    before = ranked().ranking
    np.save(view, change(np.load(view)))
    assert same(ranked().ranking, before)


@pytest.mark.parametrize("form", ["float16", "widened", "bfloat16"])
def test_half_precision_is_read_with_a_note(ranked, view, form):
    before, grasps = ranked().ranking, np.load(view)
    grasps[:, 4:13] = grasps[:, 4:13].astype(np.float16)
    if form == "bfloat16":
        grasps[:, 4:13] = ((grasps[:, 4:13].view(np.uint32) + 0x8000) & 0xFFFF0000).view(np.float32)
    np.save(view, grasps.astype(np.float16) if form == "float16" else grasps)
    after = ranked()
    assert abs((after.ranking.friction > 0).sum() - (before.friction > 0).sum()) <= 2
    assert "half precision" in notes_on([after])[0]


@pytest.mark.parametrize(
    ("columns", "factor", "words"),
    [
        (0, np.nan, "confidence nan"),
        (1, np.nan, "width nan"),
        (1, 1000, "width 60; expected a finite length in metres"),
        (3, np.inf, "depth inf"),
        (14, np.nan, "translation"),
        (slice(13, 16), 1000, "not millimetres"),
        (8, np.nan, "a rotation"),
        (slice(4, 13), 0, "a rotation"),
        (slice(4, 13), 1.001, "a rotation"),
        (slice(6, 13, 3), 0.85, "a rotation"),
        (slice(6, 13, 3), -1, "not mirrored"),
    ],
)
def test_a_bad_grasp_is_named_by_file_and_row(ranked, view, columns, factor, words):
    grasps = np.load(view)
    grasps[37, columns] *= factor
    np.save(view, grasps)
    with pytest.raises(InputError, match=f"0001.npy, row 37: .*{words}"):
        ranked()


@pytest.mark.parametrize(
    ("array", "words"),
    [(np.zeros(17), "shape"), (np.zeros((3, 15)), "shape"), (np.array([{}]), "never loaded")],
)
def test_another_array_is_refused(ranked, view, array, words):
    np.save(view, array)
    with pytest.raises(InputError, match=words):
        ranked()


@pytest.mark.parametrize("shape", [(0, 17), (0,)])
def test_an_empty_view_scores_zero(ranked, view, shape):
    np.save(view, np.zeros(shape))
    found = ranked()
    assert (found.ranking.friction > 0).any(axis=1).tolist() == [True, False]
    assert notes_on([found]) == ["1 of 2 views have no grasp, and score 0"]


@pytest.mark.parametrize(
    "name",
    [
        "dump/scene_0100/kinect/0001.npy",
        "models/003/nontextured.ply",
        "models/003/textured.sdf",
        "scenes/scene_0100/kinect/camera_poses.npy",
        "scenes/scene_0100/kinect/annotations/0001.xml",
    ],
)
@pytest.mark.parametrize("fate", ["missing", "cut short"])
def test_a_missing_or_truncated_file_is_named(ranked, root, name, fate):
    ranked()  # what this leaves in memory must not answer for the file
    content = (root / name).read_bytes()
    (root / name).unlink()
    if fate == "cut short":
        (root / name).write_bytes(content[: len(content) // 2])
    with pytest.raises(InputError, match=name.rpartition("/")[2]):
        ranked()


def test_objects_are_found_by_id_in_any_order_and_text_may_come_from_windows(ranked, root):
    before = ranked()
    annotation = root / "scenes/scene_0100/kinect/annotations/0001.xml"
    objects = re.findall("<obj>.*</obj>", annotation.read_text())
    annotation.write_text(f"<scene>\n{''.join(objects[2:] + objects[:2])}</scene>")
    for path in (annotation, root / "models/000/textured.sdf"):
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert same(ranked().ranking, before.ranking)
    assert ranked().truth == before.truth
    annotation.write_text(f"<scene>{''.join(objects[1:])}</scene>")
    with pytest.raises(InputError, match="expected those of view 0"):
        ranked()


def test_a_voxel_gives_the_mean_of_its_vertices():
    vertices = np.array([[0, 0, 0], [0.003, 0, 0], [0.005, 0, 0]])
    assert voxel_means(vertices).tolist() == [[0.0015, 0, 0], [0.005, 0, 0]]
