"""Mistakes of convention in a method's poses, found by trying what would undo each.

This only writes notes. No score is computed from a mended pose.
"""

import itertools
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from benchgate.model.arrays import Bools, Floats
from benchgate.model.wording import listing
from benchgate.perception.geometry.camera import OPENCV_AXES
from benchgate.perception.pose.data import Body, Rows, Shot, Targets
from benchgate.perception.pose.metrics.symmetry import Axis, products, rigid

_TRIED = 200  # pairs of an image and an object, spread evenly over all
_RANKED = 10  # rows of each such pair
_NEAR = 0.3  # of the diameter, at the corners of the object's box
_SYMMETRIES = 70
_FLIP = rigid(OPENCV_AXES, np.zeros(3))[0]
_QUARTER_TURNS = products([Axis(x, np.zeros(3)).turns(np.pi / 2)[0] for x in np.eye(3)[:2]])
_COST = "the order of the scores were reversed: `score` must be higher for a surer estimate"


def likely_mistakes(rows: Mapping[tuple[str, str], Rows], targets: Targets) -> list[str]:
    """Notes on what would bring far more of the rows, by frame id and object, near the truth."""
    shots = {shot.frame.id: shot for shot in targets.shots}
    keys = sorted(rows)
    keys = [keys[n * len(keys) // _TRIED] for n in range(_TRIED)] if len(keys) > _TRIED else keys
    tried = [(shots[name], kind, rows[name, kind]) for name, kind in keys]
    with np.errstate(all="ignore"):
        found = _conventions([x for x in tried if x[1] in x[0].instances], targets)
        return found + _renumbering(tried, targets)


def _conventions(tried: list[tuple[Shot, str, Rows]], targets: Targets) -> list[str]:
    table, scores, right = [], list[float](), list[bool]()
    for shot, kind, rows in tried:
        body, trues = targets.bodies[kind], shot.instances[kind].poses
        causes, poses = zip(*_mended(rows, shot, body), strict=True)
        spread = np.unique(np.linspace(0, len(rows.scores) - 1, _RANKED).round().astype(int))
        near = _near(np.array([*poses, *rows.poses[spread]]), trues, body)
        table.append(near[: len(poses) + 1])
        scores += rows.scores[spread].tolist()
        right += near[len(poses) :].tolist()
    if not table:
        return []
    mended, given = np.array(table)[:, :-1], np.array(table)[:, -1:]
    gains, losses = (mended & ~given).sum(axis=0), (given & ~mended).sum(axis=0)
    best = int((gains - losses).argmax())
    if gains[best] > 3 * losses[best] and gains[best] >= max(min(2, len(table)), len(table) / 20):
        counts = f"{mended[:, best].sum()} of {len(table)} estimates tried, not {given.sum()},"
        return [f"{counts} would be near the truth if {causes[best]}"]
    if _ranks_backwards(np.array(scores), np.array(right)):
        return [f"the right estimates would mostly come first if {_COST}"]
    return []


def _mended(rows: Rows, shot: Shot, body: Body) -> Iterator[tuple[str, Floats]]:
    """The best row as it would be without each mistake."""
    pose = rows.poses[0]
    turn, shift = pose[:3, :3], pose[:3, 3]
    units = "a file's `t` is in millimetres (or call the column `t_m`), and a callable's in metres"
    for factor, unit in ((1000, " from metres"), (10, " from centimetres"), (0.001, "")):
        yield f"t were multiplied by {factor:g}{unit}: {units}", rigid(turn, factor * shift)[0]
    yield "R were transposed: it is written by rows", rigid(turn.T, shift)[0]
    yield (
        "the pose were inverted: it takes the model to the camera",
        rigid(turn.T, -shift @ turn)[0],
    )
    opengl = "OpenGL's axes were changed to OpenCV's, with y down and z forward"
    yield opengl, _FLIP @ pose
    yield f"{opengl}, in the model too", _FLIP @ pose @ _FLIP
    yield "R and t were negated, which projects alike", rigid(-turn, -shift)[0]
    yield "the pose were in the camera's frame, not the world's", shot.world_to_camera @ pose
    yield "t were the mesh's origin, not its middle", rigid(turn, shift - turn @ body.centre[:3])[0]
    yield _COST, rows.poses[-1]
    for other in _QUARTER_TURNS:
        yield (
            "each were turned alike: is it upside down, or for a mesh with other axes?",
            pose @ other,
        )


def _near(poses: Floats, trues: Floats, body: Body) -> Bools:
    """Whether each of the poses (N, 4, 4) is roughly one of the true ones (G, 4, 4)."""
    corners = np.array([*itertools.product(*body.box_mm.T, [1.0])]).T
    symmetries = body.symmetries.transforms
    symmetries = symmetries[:: 1 + len(symmetries) // _SYMMETRIES]
    wanted = (trues[:, None, :3] @ (symmetries @ corners)).reshape(-1, 3, 8)
    squares = np.square((poses[:, None, :3] @ corners) - wanted).sum(axis=2).max(axis=2)
    return np.asarray((squares < (_NEAR * body.diameter_mm) ** 2).any(axis=1))


def _ranks_backwards(scores: Floats, right: Bools) -> bool:
    """Whether wrong rows outscore right ones by three standard errors of a rank-sum test."""
    wins = np.sign(scores[right, None] - scores[~right])
    return bool(np.nansum(wins) < -3 * np.sqrt(wins.size * (len(scores) + 1) / 3))


def _renumbering(tried: list[tuple[Shot, str, Rows]], targets: Targets) -> list[str]:
    """A note on the objects whose rows mostly lie on instances of another."""
    pairs = Counter[tuple[Any, Any]]()
    for shot, named, rows in tried:
        for kind in sorted(shot.instances, key=named.__ne__):  # its own first
            if _near(rows.poses[:1], shot.instances[kind].poses, targets.bodies[kind])[0]:
                pairs[named, kind] += 1
                break
    wrong = Counter({(a, b): n for (a, b), n in pairs.items() if n > 2 * pairs[a, a]})
    if wrong.total() < max(2, pairs.total() / 10):
        return []
    name = targets.names
    swaps = [f"{name.get(a, a)} on {name[b]}" for (a, b), _ in wrong.most_common()]
    return [f"the objects seem renumbered, as estimates lie on other objects: {listing(swaps, 3)}"]
