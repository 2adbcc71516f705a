"""What the reports show of a pose case: scores by object, recall curves and outlines."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np
from PIL import Image, ImageChops, ImageDraw, ImageFilter

from benchgate.model.arrays import Floats
from benchgate.model.errors import InputError
from benchgate.model.figures import Cell, Curve, Picture, Table
from benchgate.model.metrics import Metric, summarise
from benchgate.perception.figures import PANEL_PX, small_png
from benchgate.perception.formats.images import read_frame
from benchgate.perception.pose.data import Body, Shot, Targets
from benchgate.perception.pose.metrics.scoring import Paired, distance_and_angle

LABELS = {
    "object": "The number of a BOP object, or the name of a manifest's.",
    "targets": "How many instances of it there are to find.",
}

_PICTURES = 3
_OFF_PANEL_PX = 30_000


def by_object(targets: Targets, columns: Mapping[str, Mapping[str, float]]) -> Table:
    """A row for each kind, from the values of each heading by kind."""
    counts = dict.fromkeys(targets.bodies, 0)
    for _, kind, instances in targets.groups():
        counts[kind] += sum(instances.counted)
    rows: list[list[Cell]] = [
        [str(targets.names[kind]), *(values.get(kind) for values in columns.values()), count]
        for kind, count in counts.items()
        if count
    ]
    return Table(title="Scores by object", columns=["object", *columns, "targets"], rows=rows)


def by_kind(targets: Targets, metric: Metric) -> dict[str, float]:
    """A metric that has a value for each instance, on each kind alone."""
    kinds, values = np.array(targets.kinds), metric.values
    assert values is not None
    weights = np.ones(len(kinds)) if metric.weights is None else metric.weights
    return {k: summarise(values, metric.statistic, weights * (kinds == k)) for k in targets.bodies}


def with_column(table: Table, targets: Targets, heading: str, metric: Metric) -> Table:
    """The table by object, with one more metric before its counts."""
    values = {str(targets.names[kind]): x for kind, x in by_kind(targets, metric).items()}
    rows = [[*row[:-1], values[str(row[0])], row[-1]] for row in table.rows]
    return Table(title=table.title, columns=[*table.columns[:-1], heading, "targets"], rows=rows)


def recall_curve(targets: Targets, paired: Sequence[Paired]) -> Curve:
    shares = [x.mssd_mm / targets.bodies[x.kind].diameter_mm for x in paired if x.counted]
    limits = np.linspace(0, 0.5, 51)
    return Curve(
        title="Targets within an MSSD",
        x_label="MSSD, as a share of the diameter",
        y_label="share of targets",
        x=limits.tolist(),
        y=(np.array(shares) <= limits[:, None]).mean(axis=1).tolist(),
    )


def draw(
    targets: Targets, paired: Sequence[Paired], by_image: bool, ids: Sequence[str]
) -> list[Picture]:
    """The items named, or the worst estimates that are at least near their instance."""

    def badness(index: int) -> tuple[bool, float]:
        one, body = paired[index], targets.bodies[paired[index].kind]
        near = distance_and_angle(one, body)[0] < body.diameter_mm
        return one.counted and near, one.mssd_mm / body.diameter_mm

    items = [one.shot.frame.id for one in paired] if by_image else targets.ids
    worst = sorted(range(len(paired)), key=badness, reverse=True)
    named = [i for item in ids[:_PICTURES] for i in [i for i in worst if items[i] == item][:1]]
    pictures = []
    for index in named or worst[:_PICTURES]:
        one, body = paired[index], targets.bodies[paired[index].kind]
        outcome, outlines = "no estimate (white: truth)", {"white": one.true}
        if one.estimate is not None:
            off = "{:.1f} mm and {:.1f}° off".format(*distance_and_angle(one, body))
            outcome = f"{off}, MSSD {one.mssd_mm:.1f} mm (white: truth; orange: estimate)"
            outlines["orange"] = one.estimate
        png = _outlined(one.shot, body, outlines)
        pictures.append(Picture.of(f"{targets.ids[index]}: {outcome}", png, items[index]))
    return pictures


def _outlined(shot: Shot, body: Body, poses: Mapping[str, Floats]) -> bytes:
    """A PNG of the mesh's outline at each pose, by colour. An absent image is left blank.

    A line from the centre along the mesh's z axis shows a flip that the outline would hide.
    """
    size, to_world = np.array(shot.camera.shape[::-1]), np.linalg.inv(shot.world_to_camera)
    axis = body.centre[:, None] + np.outer((0, 0, 0.6 * body.diameter_mm, 0), (0, 1))
    seen = {}
    for colour, pose in poses.items():
        uv, depth_m = shot.camera.project(
            ((to_world @ pose)[:3] @ np.hstack([body.points, axis])).T / 1000
        )
        seen[colour] = np.where(depth_m[:, None] > 0, uv, np.nan)
    spots = np.nan_to_num(np.concatenate([*seen.values()])).clip(0, size)
    side = max(16.0, 1.2 * np.ptp(spots, axis=0).max())
    corner = (spots.min(axis=0) + spots.max(axis=0) - side) / 2
    panel = Image.new("RGB", (PANEL_PX, PANEL_PX), "#333")
    with suppress(InputError):
        photo = Image.fromarray(read_frame(shot.frame.main.image, shot.camera.shape))
        window = (*corner, *(corner + side))
        panel = photo.transform(
            panel.size, Image.Transform.EXTENT, window, Image.Resampling.BILINEAR
        )
    for colour, uv in seen.items():
        placed = ((uv - corner) * PANEL_PX / side).clip(-_OFF_PANEL_PX, _OFF_PANEL_PX)
        triangles = placed[body.faces].reshape(-1, 6)
        pen = ImageDraw.Draw(mask := Image.new("L", panel.size))
        for triangle in triangles[np.isfinite(triangles).all(axis=1)].tolist():
            pen.polygon(triangle, fill=255)
        panel.paste(colour, mask=ImageChops.subtract(mask, mask.filter(ImageFilter.MinFilter(5))))
        if np.isfinite(placed[-2:]).all():
            ImageDraw.Draw(panel).line(placed[-2:].ravel().tolist(), fill=colour, width=2)
    return small_png(panel)
