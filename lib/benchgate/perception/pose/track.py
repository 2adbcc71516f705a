"""The pose track: read the targets, get the estimates, compare them, score and illustrate."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from benchgate.model.arrays import Floats
from benchgate.model.digest import digest
from benchgate.model.errors import InputError, suggest
from benchgate.model.measurement import Items, Measurement
from benchgate.model.track import Case, Track
from benchgate.perception.pose import figures
from benchgate.perception.pose.comparing import compare
from benchgate.perception.pose.data import Comparison, Poses, Targets, rounded
from benchgate.perception.pose.entry import PoseEntry, expand
from benchgate.perception.pose.estimates import load_poses
from benchgate.perception.pose.metrics import scoring
from benchgate.perception.pose.metrics.specs import METRICS
from benchgate.perception.pose.truth import read_targets
from benchgate.runtime.context import Context

PoseCase = Case[PoseEntry]

_TARGET_KEYS = ("bop", "manifest", "split", "scenes", "frames", "task", "object", "objects")


def load_targets(case: PoseCase, context: Context) -> Targets:
    source = (getattr(case.entry, key) for key in _TARGET_KEYS)
    return context.once(partial(read_targets, case.entry), *source)


def score(
    case: PoseCase, context: Context, targets: Targets, poses: Poses, comparison: Comparison
) -> Measurement:
    entry, paired = case.entry, scoring.pair(targets, poses, comparison)
    if entry.detects:
        scored = _detection(entry, targets, poses, comparison)
    else:
        scored = _localisation(entry, targets, comparison, paired)
    metrics = {**scored.metrics}
    if poses.times_s:
        time = METRICS["time_per_image_s"].of_value(
            np.mean(poses.times_s).item(), len(poses.times_s)
        )
        metrics["time_per_image_s"] = replace(time, volatile=True)
    notes = [*poses.notes, *comparison.notes, *targets.notes]
    if "mspd" in entry.measured and any(shot.camera.lens for shot in targets.shots):
        notes.append("MSPD is in the pixels of a pinhole, without the lens's distortion")
    return replace(
        scored,
        metrics=metrics,
        notes=notes,
        curves=[figures.recall_curve(targets, paired)],
        draw=partial(figures.draw, targets, paired, entry.detects),
        faults=poses.faults,
    )


def _localisation(
    entry: PoseEntry, targets: Targets, comparison: Comparison, paired: Sequence[scoring.Paired]
) -> Measurement:
    symmetric = _symmetric(entry, targets)
    values: dict[str, Floats] = scoring.recalls(targets, comparison, entry.measured, symmetric)
    errors = [scoring.distance_and_angle(one, targets.bodies[one.kind]) for one in paired]
    values["translation_error_median_mm"], values["rotation_error_median_deg"] = np.array(errors).T
    metrics = {name: METRICS[name].of_items(own) for name, own in values.items()}
    columns = {
        METRICS[name].heading: figures.by_kind(targets, metric)
        for name, metric in metrics.items()
        if not metric.unit
    }
    first = "add_s_recall" if entry.measured[0] == "add" else f"ar_{entry.measured[0]}"
    settings: dict[str, object] = {}
    if entry.symmetric is not None:
        settings["symmetric"] = sorted(symmetric)
    if entry.vsd_delta_mm != PoseEntry.model_fields["vsd_delta_mm"].default:
        settings["vsd_delta_mm"] = entry.vsd_delta_mm
    truths = [truth for shot in _truths(targets) for truth in shot]
    return Measurement(
        Items("instance", targets.ids, truths=truths),
        metrics,
        digest(targets.ids, truths),
        settings,
        tables=[figures.by_object(targets, columns)],
        headline="ar" if "ar" in metrics else first,
    )


def _detection(
    entry: PoseEntry, targets: Targets, poses: Poses, comparison: Comparison
) -> Measurement:
    ids, truths = [shot.frame.id for shot in targets.shots], [*map(digest, _truths(targets))]
    ranked = {
        f"ap_{error}": [scoring.rankings(targets, poses, comparison, error)]
        for error in entry.measured
    }
    if len(ranked) == 2:
        ranked = {"ap": ranked["ap_mssd"] + ranked["ap_mspd"], **dict(sorted(ranked.items())[::-1])}
    columns = {
        METRICS[name].heading: {
            kind: float(np.mean([one[kind].average_precision() for one in own])) for kind in own[0]
        }
        for name, own in ranked.items()
    }
    return Measurement(
        Items("image", ids, truths=truths),
        {
            n: METRICS[n].of_whole(partial(scoring.mean_precision, own), ids)
            for n, own in ranked.items()
        },
        digest(ids, truths),
        tables=[figures.by_object(targets, columns)],
        headline=next(iter(ranked)),
    )


def _symmetric(entry: PoseEntry, targets: Targets) -> set[str]:
    """The kinds that ADD(-S) scores by ADD-S: those that the entry lists, or with a symmetry."""
    if entry.symmetric is None:
        return {kind for kind, body in targets.bodies.items() if body.symmetries}
    known = targets.dataset.kinds or {"object": ""}
    if unknown := [name for name in map(str, entry.symmetric) if name not in known]:
        raise InputError(f"symmetric: no object {unknown[0]!r}; {suggest(unknown[0], known)}")
    return {known[str(name)] for name in entry.symmetric}


def _truths(targets: Targets) -> list[list[str]]:
    """For each image, a digest of each instance's pose, mesh and camera."""
    return [
        [
            digest(targets.bodies[kind].fingerprint, rounded(pose), rounded(shot.matrix), counted)
            for kind, own in shot.instances.items()
            for pose, counted in zip(own.poses, own.counted, strict=True)
        ]
        for shot in targets.shots
    ]


TRACK: Track[PoseEntry] = Track(
    name="pose",
    entry=PoseEntry,
    expand=expand,
    steps=(load_targets, load_poses, compare, score),
    metrics=METRICS,
    headline=("ap", "ar", "ap_mssd", "ap_mspd", "ar_mssd", "ar_mspd", "ar_vsd", "add_s_recall"),
    tolerance=0.005,
    labels=figures.LABELS,
)
