"""Pictures of the pieces that collide, cast as rays, so that they need no display or simulator."""

import io
import math
from collections.abc import Sequence

import numpy as np

from benchgate.grasp.geometry.hands import Hand
from benchgate.grasp.geometry.objects import Body
from benchgate.grasp.geometry.pieces import Piece
from benchgate.grasp.poses import to_matrices
from benchgate.model.arrays import Floats, Ints

STYLE = 1  # raise this with any change to the pictures: it is part of their cache key
LEGEND = "Orange: the object's convex pieces. Blue: the open gripper. Red: any overlap."

_OBJECT, _HAND, _OVERLAP = np.array([(242, 166, 64), (77, 128, 217), (220, 30, 30)])
_PITCH_RAD = math.radians(18)
_FARTHEST_M = 0.2
_RAYS_AT_ONCE = 512


def draw(body: Body, hand: Sequence[Piece], pose: Floats, height_px: int) -> bytes:
    """A PNG of the open gripper at a (7,) pose, from the front of its jaws and from their side."""
    from PIL import Image

    [placement] = to_matrices(pose[None])
    hand = [piece.moved(placement) for piece in hand]
    points_m = np.vstack([piece.vertices_m for piece in (*body.pieces, *hand)])
    points_m = np.clip(points_m, pose[:3] - _FARTHEST_M, pose[:3] + _FARTHEST_M)
    centre_m = (points_m.min(axis=0) + points_m.max(axis=0)) / 2
    radius_m = 1.05 * np.linalg.norm(points_m - centre_m, axis=1).max()
    front_rad = math.atan2(placement[1, 0], placement[0, 0])
    views = [
        _view(body, hand, centre_m, radius_m, front_rad + math.radians(turn), height_px)
        for turn in (12, 70)
    ]
    buffer = io.BytesIO()
    Image.fromarray(np.hstack(views).astype(np.uint8)).quantize(128).save(buffer, format="png")
    return buffer.getvalue()


def draw_hand(hand: Hand, title: str) -> bytes:
    """A PNG of an open hand in the grasp's frame, from the front and from the side."""
    from matplotlib.figure import Figure
    from scipy.spatial import ConvexHull

    figure, buffer = Figure(figsize=(9, 5), layout="constrained"), io.BytesIO()
    figure.suptitle(
        f"{title}: blue parts move, and the arrow approaches the centre", parse_math=False
    )
    labels = "x (mm), along which the jaws close", "y (mm)"
    for axis, panel in enumerate(figure.subplots(1, 2, sharex=True, sharey=True)):
        for pieces, colour in ((hand.fixed, "grey"), (hand.moving, "tab:blue")):
            for piece in pieces:
                flat_mm = 1000 * piece.vertices_m[:, [axis, 2]]
                outline_mm = flat_mm[ConvexHull(flat_mm, qhull_options="QJ").vertices]
                panel.fill(*outline_mm.T, facecolor=colour, edgecolor="black", alpha=0.4)
        panel.annotate("", (0, 0), (0, 30), arrowprops={"arrowstyle": "->", "color": "red"})
        panel.plot(0, 0, "r+", markersize=14)
        panel.set(xlabel=labels[axis], ylabel="z (mm)", aspect="equal")
    figure.savefig(buffer, format="png")
    return buffer.getvalue()


def _view(
    body: Body, hand: Sequence[Piece], centre_m: Floats, radius_m: float, yaw_rad: float, size: int
) -> Floats:
    right = np.array([math.cos(yaw_rad), math.sin(yaw_rad), 0])
    ahead = np.cross((0, 0, 1), right) * math.cos(_PITCH_RAD) - (0, 0, math.sin(_PITCH_RAD))
    screen = np.array([np.cross(ahead, right), right])
    steps_m = np.linspace(-radius_m, radius_m, size)
    offsets_m = np.stack(np.meshgrid(steps_m, steps_m, indexing="ij"), axis=-1).reshape(-1, 2)
    origins_m, light = centre_m + offsets_m @ screen, -0.6 * ahead - 0.64 * screen[0] - 0.48 * right

    def cast(piece: Piece) -> tuple[Ints, Floats, Floats, Floats]:
        """The pixels that it covers, where their rays enter and leave, and the brightness there."""
        seen_m = (piece.vertices_m - centre_m) @ screen.T
        spans = (steps_m[:, None] >= seen_m.min(axis=0)) & (steps_m[:, None] <= seen_m.max(axis=0))
        rays, (normals, ends_m) = np.flatnonzero(np.outer(*spans.T)), piece.planes
        slopes = np.where(np.abs(normals @ ahead) < 1e-6, 1e-6, normals @ ahead)
        # A plane's depth is linear in the pixel's place, as the rays are parallel.
        planes = np.vstack([-screen @ normals.T, ends_m - normals @ centre_m]) / slopes
        front, back = (planes[:, side].astype(np.float32) for side in (slopes < 0, slopes > 0))
        found, shades = np.empty((3, len(rays))), 0.72 + 0.28 * normals[slopes < 0] @ light
        for start in range(0, len(rays), _RAYS_AT_ONCE):
            some = places[rays[(part := slice(start, start + _RAYS_AT_ONCE))]]
            first = (depths_m := some @ front).argmax(axis=1)
            enter_m = depths_m[np.arange(len(some)), first]
            found[:, part] = enter_m, (back.T @ some.T).min(axis=0), shades[first]
        hit = found[0] < found[1]
        return rays[hit], found[0, hit], found[1, hit], found[2, hit]

    places = np.c_[offsets_m, np.ones(size * size)].astype(np.float32)
    image, depths_m = np.full((size * size, 3), 255.0), np.full(size * size, np.inf)
    jaws = np.tile([[np.inf], [-np.inf], [0.0]], (len(hand), 1, size * size))
    for jaw, (hit, *values) in zip(jaws, map(cast, hand), strict=True):
        jaw[:, hit] = values
    overlap = np.zeros(size * size, dtype=bool)
    if body.ground_m is not None:
        ground_m = (body.ground_m - origins_m[:, 2]) / ahead[2]
        spots_m = origins_m + ground_m[:, None] * ahead - centre_m
        image[np.hypot(*spots_m.T[:2]) < radius_m] = 228
        overlap |= jaws[:, 1].max(axis=0) > ground_m
    for number, piece in enumerate(body.pieces):
        hit, enter_m, leave_m, shade = cast(piece)
        overlap[hit] |= ((enter_m < jaws[:, 1, hit]) & (jaws[:, 0, hit] < leave_m)).any(axis=0)
        nearer = enter_m < depths_m[hit]
        image[hit[nearer]] = shade[nearer, None] * _OBJECT * (1 - 0.05 * (number % 4))
        depths_m[hit[nearer]] = enter_m[nearer]
    enter_m, _, shade = jaws[jaws[:, 0].argmin(axis=0), :, np.arange(size * size)].T
    opacity = np.where(enter_m < depths_m, 0.8, 0.25 * np.isfinite(enter_m))[:, None]
    image += opacity * (shade[:, None] * _HAND - image)
    image[overlap] += 0.75 * (_OVERLAP - image[overlap])
    return image.reshape(size, size, 3)
