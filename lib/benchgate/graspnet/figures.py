"""A case's tables by scene and by object, its curves and pictures, and the table of all splits."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from benchgate.graspnet.data import (
    DEPTH,
    FRICTIONS,
    MAX_WIDTH_M,
    ROTATION,
    TEST_SPLITS,
    TRANSLATION,
    WIDTH,
    Outcome,
    RankedScene,
    Ranking,
)
from benchgate.graspnet.formats.dump import read_view, view_path
from benchgate.graspnet.formats.models import read_model
from benchgate.graspnet.formats.scenes import object_poses
from benchgate.graspnet.metrics.accuracy import accuracy
from benchgate.graspnet.metrics.specs import METRICS, scene_values
from benchgate.model.arrays import Floats, Ints
from benchgate.model.figures import Cell, Curve, Picture, Table
from benchgate.model.track import Row
from benchgate.runtime.cache import Cache

LABELS = {
    "scenes": "The scenes scored; partial unless the split has all 30, of 256 views each.",
    "scene": "The scene's folder in the dataset.",
    "object": "The object's number in the dataset.",
    "ranked grasps": "The grasps on it that are among their view's best 50, over all views.",
    "share that holds": "The share of those that hold at some friction up to 1.2.",
    "method": "The suite's entry, and the camera.",
    "seen": "The AP on scenes 100 to 129, whose objects are in the training set.",
    "similar": "The AP on scenes 130 to 159, whose objects resemble those in the training set.",
    "novel": "The AP on scenes 160 to 189, whose objects are new.",
    "all": "The mean AP of the three splits, if each is whole.",
    Outcome.HOLDS.label: "Ranked grasps in force closure at some friction up to 1.2.",
    Outcome.EMPTY.label: "Ranked grasps with too few of the scene's points between the fingers.",
    Outcome.COLLISION.label: "Ranked grasps whose gripper is inside an object or the table.",
    Outcome.NO_CONTACT.label: "Ranked grasps whose fingers do not both meet the object.",
    Outcome.TOO_SLIPPERY.label: "Ranked grasps that would need a friction above 1.2.",
}

_COLOURS = {
    Outcome.HOLDS: "green",
    Outcome.EMPTY: "blue",
    Outcome.COLLISION: "red",
    Outcome.NO_CONTACT: "purple",
    Outcome.TOO_SLIPPERY: "orange",
}
_LABELS = [outcome.label for outcome in _COLOURS]


def by_scene(scenes: Sequence[RankedScene]) -> Table:
    values = sorted(((scene_values(s), s) for s in scenes), key=lambda pair: pair[0]["ap"])
    rows: list[list[Cell]] = [
        [ranked.scene.name, *(own[name] for name in METRICS), *_counts(ranked.ranking.outcomes)]
        for own, ranked in values
    ]
    columns = ["scene", *(spec.heading for spec in METRICS.values()), *_LABELS]
    return Table(title="By scene, worst first", columns=columns, rows=rows)


def by_object(scenes: Sequence[RankedScene]) -> Table:
    counts: dict[int, Ints] = defaultdict(lambda: np.zeros(len(_COLOURS), np.int64))
    for ranked in scenes:
        for place, number in enumerate(ranked.scene.object_ids):
            counts[number] += _counts(ranked.ranking.outcomes[ranked.ranking.objects == place])
    shares = {number: own[0] / max(1, own.sum()) for number, own in counts.items()}
    rows: list[list[Cell]] = [
        [f"{number:03d}", counts[number].sum(), shares[number], *counts[number]]
        for number in sorted(counts, key=lambda number: (shares[number], number))
    ]
    columns = ["object", "ranked grasps", "share that holds", *_LABELS]
    return Table(title="By object, worst first", columns=columns, rows=rows)


def curves(scenes: Sequence[RankedScene]) -> list[Curve]:
    ranking = Ranking.joined([ranked.ranking for ranked in scenes])
    precision = np.mean([accuracy(s.ranking.friction).mean(axis=0) for s in scenes], axis=0)
    counts, ranks = np.array(_counts(ranking.outcomes)), np.arange(1.0, len(precision) + 1)
    share = "share of ranked grasps"
    return [
        Curve(
            title="Why grasps failed",
            x_label="outcome",
            y_label=share,
            x=_LABELS[1:],
            y=counts[1:] / counts.sum(),
        ),
        Curve(
            title="Precision by rank",
            x_label="rank",
            y_label="precision",
            x=ranks,
            y=precision.mean(axis=1),
        ),
        Curve(
            title="AP by friction",
            x_label="friction",
            y_label="AP",
            x=FRICTIONS,
            y=precision.mean(axis=0),
        ),
    ]


def by_split(rows: Sequence[Row]) -> list[Table]:
    """AP as papers give it, for the entries that have several splits."""
    methods: dict[str, dict[str, Row]] = defaultdict(dict)
    for row in rows:
        methods[f"{row.name}/{row.parts[0]}"][row.parts[1]] = row
    table: list[list[Cell]] = []
    for method, splits in methods.items():
        values = [splits[s].values.get("ap") if s in splits else None for s in TEST_SPLITS]
        partial = any("partial" in row.labels.get("scenes", "") for row in splits.values())
        known = [value for value in values if value is not None]
        mean = sum(known) / len(known) if len(known) == len(values) and not partial else None
        if len(known) > 1:
            table.append([f"{method} (partial)" if partial else method, *values, mean])
    return [Table(title="AP by split", columns=["method", *TEST_SPLITS, "all"], rows=table)]


def worst_views(scenes: Sequence[RankedScene], cache: Cache, names: Sequence[str]) -> list[Picture]:
    """A picture of the worst view of each named scene, or else of the worst of all."""
    by_name = {ranked.scene.name: ranked for ranked in scenes}
    aps = {n: accuracy(r.ranking.friction).mean(axis=(1, 2)) for n, r in by_name.items()}
    return [
        _picture(by_name[name], int(aps[name].argmin()), aps[name].min(), cache)
        for name in names or [min(aps, key=lambda name: aps[name].min())]
    ]


def _counts(outcomes: Ints) -> list[int]:
    return [int((outcomes == outcome).sum()) for outcome in _COLOURS]


def _picture(ranked: RankedScene, view: int, ap: float, cache: Cache) -> Picture:
    from matplotlib.figure import Figure

    scene, rows = ranked.scene, ranked.ranking.rows[view]
    to_table = scene.camera_to_table[view]

    def from_above(points_m: Floats, pose: Floats) -> Floats:
        moved: Floats = points_m @ (to_table @ pose)[:2, :3].T + (to_table @ pose)[:2, 3]
        return moved

    figure = Figure(figsize=(4.6, 4.4), dpi=90, layout="constrained")
    axes = figure.subplots()
    for number, pose in zip(scene.object_ids, object_poses(scene, view), strict=True):
        points_m = from_above(read_model(scene.root, number, cache).samples_m, pose)
        axes.plot(*points_m.T, ".", color="0.78", markersize=4)
        axes.annotate(f"{number:03d}", points_m.mean(axis=0), ha="center", size=8, zorder=9)
    grasps = read_view(view_path(ranked.dump, scene, view), MAX_WIDTH_M).grasps[rows[rows >= 0]]
    rotations = grasps[:, ROTATION].reshape(-1, 3, 3)
    tips_m = grasps[:, TRANSLATION] + grasps[:, [DEPTH]] * rotations[..., 0]
    half_m = grasps[:, [WIDTH]] / 2 * rotations[..., 1]
    ends_m = from_above(np.stack([tips_m - half_m, tips_m + half_m]), np.eye(4))
    for outcome, colour in _COLOURS.items():
        if (chosen := ranked.ranking.outcomes[view, : len(grasps)] == outcome).any():
            lines = axes.plot(*ends_m[:, chosen].transpose(2, 0, 1), ".-", color=colour, lw=1)
            lines[0].set_label(f"{outcome.label} ({chosen.sum()})")
    axes.set(xlabel="x (m)", ylabel="y (m)", aspect="equal", adjustable="datalim")
    if len(grasps):
        figure.legend(loc="outside lower center", ncols=3, frameon=False, fontsize=8)
    caption = (
        f"{scene.name}, its worst view ({view}, AP {ap:.3f}), from above. Grey: the objects. "
        "Each line joins a ranked grasp's open fingertips, in the colour of its outcome."
    )
    return Picture.of(caption, figure, item=scene.name)
