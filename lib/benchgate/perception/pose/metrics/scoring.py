"""From the errors to BOP's scores: recalls by instance, and BOP 2024's average precision."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchgate.model.arrays import Bools, Floats
from benchgate.perception.metrics.boxes import IGNORED, RIGHT, WRONG, Ranking
from benchgate.perception.pose.data import Body, Comparison, Poses, Shot, Targets
from benchgate.perception.pose.metrics.errors import ADD_SHARE, AUC_LIMIT_MM
from benchgate.perception.pose.metrics.matching import (
    PIXELS,
    STEPS,
    area_under_recall,
    matched,
    nearest_first,
    taken,
)
from benchgate.perception.pose.metrics.symmetry import angle_deg

_WIDTH_PX = 640


class Paired(NamedTuple):
    """An instance, and the estimate that is nearest by MSSD of those that no other is nearer to.

    `offset` (4, 4) is that estimate in the instance's own frame, less what a symmetry allows. With
    no estimate, it and `estimate` are None, and `mssd_mm` is infinite.
    """

    shot: Shot
    kind: str
    true: Floats
    counted: bool
    estimate: Floats | None
    offset: Floats | None
    mssd_mm: float


def _against(error: str, errors: NDArray[np.void], body: Body, shot: Shot) -> tuple[Floats, Floats]:
    """One of BOP's three errors as it is compared, and its thresholds."""
    if error == "vsd":
        return errors["vsd"].repeat(len(STEPS), axis=2), np.tile(STEPS, len(STEPS))
    if error == "mssd":
        return errors["mssd_mm"] / body.diameter_mm, STEPS
    return errors["mspd_px"] * (_WIDTH_PX / shot.camera.width), PIXELS


def recalls(
    targets: Targets, comparison: Comparison, wanted: Collection[str], symmetric: Collection[str]
) -> dict[str, Floats]:
    """By metric, each instance's value (N,): the share of thresholds at which it is taken."""
    parts: dict[str, list[Floats]] = defaultdict(list)
    for shot, kind, _ in targets.groups():
        errors, body = comparison.of(shot, kind), targets.bodies[kind]
        for error in ("vsd", "mssd", "mspd"):
            if error in wanted:
                parts[f"ar_{error}"].append(matched(*_against(error, errors, body, shot)).mean(0))
        if "add" in wanted:
            own = "adds" if kind in symmetric else "add"
            limit = np.array([ADD_SHARE])
            recalled = matched(errors[f"{own}_mm"] / body.diameter_mm, limit)
            parts["add_s_recall"].append(recalled.mean(axis=0))
            for name in ("add", "adds"):
                parts[f"{name}_auc"].append(area_under_recall(errors[f"{name}_mm"], AUC_LIMIT_MM))
            parts["add_s_auc"].append(parts[f"{own}_auc"][-1])
    values = {name: np.concatenate(own) for name, own in parts.items()}
    three = [own for name, own in values.items() if name.startswith("ar_")]
    return ({"ar": np.mean(three, axis=0)} if len(three) == 3 else {}) | values


def pair(targets: Targets, poses: Poses, comparison: Comparison) -> list[Paired]:
    """Each instance with its estimate, in the order of `Targets.ids`."""
    paired = []
    for shot, kind, instances in targets.groups():
        errors, found = comparison.of(shot, kind), poses.of(shot, kind).poses
        for g, e in enumerate(nearest_first(errors["mssd_mm"]).tolist()):
            own = shot, kind, instances.poses[g], instances.counted[g]
            if e < 0:
                paired.append(Paired(*own, None, None, np.inf))
                continue
            symmetries, nearest = targets.bodies[kind].symmetries, int(errors["symmetry"][e, g])
            offset = symmetries.offset(found[e], instances.poses[g], nearest)
            paired.append(Paired(*own, found[e], offset, float(errors["mssd_mm"][e, g])))
    return paired


def distance_and_angle(one: Paired, body: Body) -> tuple[float, float]:
    """How far an estimate moves the object's centre, in millimetres, and turns it, in degrees."""
    if one.offset is None:
        return np.inf, np.inf
    moved = one.true @ (one.offset @ body.centre - body.centre)
    return float(np.linalg.norm(moved)), angle_deg(one.offset)


def rankings(
    targets: Targets, poses: Poses, comparison: Comparison, error: str
) -> dict[str, Ranking]:
    """The ranking of each kind that has an instance to find. Its frames are places in `shots`."""
    rows, wanted = defaultdict(list), defaultdict[str, list[int]](list)
    for place, shot in sorted(enumerate(targets.shots), key=lambda item: item[1].turn):
        for kind, instances in shot.instances.items():
            chosen = taken(*_against(error, comparison.of(shot, kind), targets.bodies[kind], shot))
            outcomes = np.append(np.where(instances.counted, RIGHT, IGNORED), WRONG)[chosen]
            rows[kind].append(
                (np.full(chosen.shape[1], place), poses.of(shot, kind).scores, outcomes)
            )
            wanted[kind] += [place] * sum(instances.counted)
    ranked = {}
    for kind in filter(wanted.__getitem__, targets.bodies):
        frames, scores, outcomes = (
            np.concatenate(x, axis=-1) for x in zip(*rows[kind], strict=True)
        )
        order = np.argsort(-scores, kind="stable")
        outcomes = outcomes[:, order].astype(np.int8)
        places = np.flatnonzero((outcomes != WRONG).any(axis=0))
        ranked[kind] = Ranking(frames[order], places, outcomes[:, places], np.array(wanted[kind]))
    return ranked


def mean_precision(by_error: Collection[Mapping[str, Ranking]], kept: Bools) -> float:
    """The mean AP over errors, kinds and thresholds, on the images that are kept."""
    each = [one.average_precision(kept).mean() for ranked in by_error for one in ranked.values()]
    return float(np.nanmean(each)) if np.isfinite(each).any() else np.nan
