"""A case's estimates, from a results file or a user's callable, and which of them take part."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from benchgate.model.arrays import Bools, Floats, Ints
from benchgate.model.errors import InputError, bad_input
from benchgate.model.measurement import Aside
from benchgate.model.track import Case
from benchgate.model.wording import counted, listing
from benchgate.perception.backends.runner import Model
from benchgate.perception.data import View
from benchgate.perception.formats.bop_layout import NEAREST_MM, ROUGH_ROTATION
from benchgate.perception.formats.maps import read_depth
from benchgate.perception.formats.poses import SavedPoses, read_poses
from benchgate.perception.formats.results import Image, Name, frames_named, kinds_named
from benchgate.perception.geometry.camera import OPENCV_AXES
from benchgate.perception.metrics.boxes import MOST_PER_IMAGE
from benchgate.perception.pose.data import Poses, Rows, Targets
from benchgate.perception.pose.entry import PoseEntry
from benchgate.perception.pose.metrics.symmetry import rigid
from benchgate.perception.pose.mistakes import likely_mistakes
from benchgate.runtime.context import Context

_FARTHEST_MM = 1e9
_SAME_TIME_S = 0.001


def load_poses(case: Case[PoseEntry], context: Context, targets: Targets) -> Poses:
    """The estimates that take part. It is an error if none of them is a pose."""
    entry = case.entry
    if entry.poses:
        saved = read_poses(entry.poses)
        times_s, notes = _saved_times(saved)
        poses = _taking_part(saved, targets, entry, entry.poses, False)
        return replace(poses, times_s=times_s, notes=[*poses.notes, *notes])
    saved, times_s, faults = _estimated(entry, context, targets)
    poses = _taking_part(saved, targets, entry, f"the estimator {entry.estimator!r}", bool(faults))
    return replace(poses, times_s=times_s, faults=faults)


def _estimated(
    entry: PoseEntry, context: Context, targets: Targets
) -> tuple[SavedPoses, list[float], list[str]]:
    """The callable's rows, its time on each image, and its crashes. It sees no label or world."""
    assert entry.estimator is not None
    images, things, found = list[Image](), list[Name | None](), list[tuple[Floats, float]]()
    times_s = []
    with (
        Model(entry.estimator, entry, entry.python, context) as model,
        context.progress(entry.estimator, len(targets.shots), "image") as advance,
    ):
        for shot in targets.shots:
            frame, sensor, depth_m = shot.frame, shot.frame.sensor_depth, None
            camera = replace(shot.camera, cam_pos=np.zeros(3), R_cw=OPENCV_AXES)
            if sensor and sensor.path.exists():
                depth_m = read_depth(sensor.path, camera, sensor.unit_m, "z").values
            objects: dict[Name, int | None] = dict.fromkeys(targets.names.values())
            if not entry.detects:
                objects = {targets.names[k]: len(own.names) for k, own in shot.instances.items()}
            if objects and (
                answer := model.poses(View(frame.main.image, camera), depth_m, objects)
            ):
                times_s.append(answer.facts["time_s"])
                for thing, pose, score in answer.poses():
                    images.append((frame.scene, frame.id))
                    things.append(thing)
                    found.append((pose, score))
            advance(1)
    poses, scores = np.reshape([p for p, _ in found], (-1, 4, 4)), np.array([s for _, s in found])
    saved = SavedPoses(images, things, poses[:, :3, :3], 1000 * poses[:, :3, 3], scores, None)
    return saved, times_s, model.faults


def _saved_times(saved: SavedPoses) -> tuple[list[float], list[str]]:
    """The time of each image in the file, if all are known, and a note on any that disagree."""
    if saved.times_s is None or not (np.isfinite(saved.times_s) & (saved.times_s > 0)).all():
        return [], []
    first: dict[Image, float] = {}
    for image, time_s in zip(saved.images, saved.times_s.tolist(), strict=True):
        if abs(first.setdefault(image, time_s) - time_s) > _SAME_TIME_S:
            expected = "`time` is for the whole image, not for each object"
            return [], [f"image {image[1]} has several times, so none is reported: {expected}"]
    return [*first.values()], []


def _taking_part(
    saved: SavedPoses, targets: Targets, entry: PoseEntry, source: object, crashed: bool
) -> Poses:
    frames = frames_named(set(saved.images), targets.dataset, source)
    kinds = kinds_named(set(saved.things), targets.dataset, source)
    poses = rigid(saved.rotations, saved.translations_mm)
    scores = np.zeros(len(poses)) if saved.scores is None else saved.scores
    ranked: dict[str, list[int]] = {shot.frame.id: [] for shot in targets.shots}
    for row in np.argsort(-scores, kind="stable").tolist():  # NaN comes last
        if (frame := frames[saved.images[row]]) and frame.id in ranked:
            ranked[frame.id].append(row)

    named: dict[tuple[str, str], list[int]] = defaultdict(list)
    for name, rows in ranked.items():
        for row in rows[: MOST_PER_IMAGE if entry.detects else None]:
            kind = kinds[saved.things[row]]
            named[name, f"{saved.things[row]}" if kind is None else kind].append(row)
    every = {key: Rows(poses[rows], scores[rows]) for key, rows in named.items()}
    mistakes = likely_mistakes(every, targets)

    kept, flaws = dict[tuple[str, str], Rows](), Counter[str]()
    is_rotation, copies = _is_rotation(poses), 0
    for shot, kind, instances in targets.groups():
        rows = named.get((shot.frame.id, kind), [])
        if saved.scores is None and (entry.detects or len(rows) > len(instances.names)):
            found = f"no scores to rank the estimates in {shot.frame.id} by"
            raise bad_input(source, found, "a `score` column")
        if rows := rows[: None if entry.detects else len(instances.names)]:
            own, centre = poses[rows], targets.bodies[kind].centre
            copies += len(rows) - len({pose.tobytes() for pose in own})
            for place, flaw in enumerate(map(_flaw, own, is_rotation[rows], [centre] * len(rows))):
                if flaw:
                    own[place], flaws[flaw] = np.nan, flaws[flaw] + 1
            kept[shot.frame.id, kind] = Rows(own, scores[rows])

    total = sum(len(rows.scores) for rows in kept.values())
    notes = [f"{n:,} of {total:,} estimates {flaw}" for flaw, n in flaws.most_common()]
    if flaws.total() == total and not crashed:
        causes = mistakes + notes or [_strangers(saved, targets)]
        raise InputError(f"{source} has no pose to score: {'; '.join(causes)}")
    notes = [*mistakes, *(f"{note}, and are misses" for note in notes)]
    if unranked := int(np.isnan(scores).sum()):
        notes.append(f"the score is empty or NaN in {counted(unranked, 'row')}, which rank last")
    if copies:
        cost = "counts as false" if entry.detects else "takes the place of another instance's"
        notes.append(f"{copies:,} of {total:,} estimates repeat another, and a copy {cost}")
    return Poses(kept, notes=notes + _counts(saved, kept, named, targets, entry))


def _is_rotation(poses: Floats) -> Bools:
    turns = np.nan_to_num(poses[:, :3, :3]).clip(-9, 9)
    skew = np.abs(turns.swapaxes(1, 2) @ turns - np.eye(3)).max(axis=(1, 2))
    return np.asarray((skew <= ROUGH_ROTATION) & (np.linalg.det(turns) > 0))


def _flaw(pose: Floats, is_rotation: bool, centre: Floats) -> str:
    """Why a matrix is no pose, if it is none. BOP's MSPD would give some of these a score."""
    if not np.abs(pose).max() < _FARTHEST_MM:
        return "hold NaN or infinity"
    if (depth_mm := pose[2] @ centre) <= NEAREST_MM:
        return "lie behind the camera" if depth_mm < 0 else "lie within 10 mm of the camera"
    return "" if is_rotation else "have an R that is no rotation, but scaled, mirrored or empty"


def _strangers(saved: SavedPoses, targets: Targets) -> str:
    """What the rows name, beside what is scored, where the two do not meet."""
    if not saved.images:
        return "it gave none"
    frames = [shot.frame for shot in targets.shots]
    sides: Mapping[str, tuple[Sequence[object], Sequence[object]]] = {
        "scene_id": ([s for s, _ in saved.images if s is not None], [f.scene for f in frames]),
        "object": (saved.things, [*targets.names.values()]),
        "image": ([n for _, n in saved.images], [frame.number for frame in frames]),
    }
    apart = (what for what, (own, true) in sides.items() if own and not {*own} & {*true} - {None})
    what = next(apart, "image")
    own, true = (listing(dict.fromkeys(side)) for side in sides[what])
    return f"no row is of a target. Its {what} is {own}, where the targets have {true}"


def _counts(
    saved: SavedPoses,
    kept: Mapping[tuple[str, str], Rows],
    named: Mapping[tuple[str, str], Sequence[int] | Ints],
    targets: Targets,
    entry: PoseEntry,
) -> list[str]:
    """Notes on the targets that have no estimate, and on the rows that have no target."""
    wanted = missing = 0
    for shot, kind, instances in targets.groups():
        rows = kept.get((shot.frame.id, kind))
        wanted += sum(instances.counted)
        missing += max(0, sum(instances.counted) - (len(rows.scores) if rows else 0))
    notes, answered = list[str](), {name for name, _ in named}
    if missing:
        notes.append(f"{missing:,} of {wanted:,} targets have no estimate, and are misses")
        if blank := [
            s.frame.id for s in targets.shots if s.instances and s.frame.id not in answered
        ]:
            notes[0] += f"; {counted(len(blank), 'image')} had no row at all: {listing(blank, 3)}"
    absent = [
        kind for key, rows in named.items() if key not in kept for kind in key[1:] * len(rows)
    ]
    if unknown := sorted(set(absent) - {*targets.dataset.kinds.values(), ""}):
        notes.append(f"rows for objects that the dataset lacks are left out: {listing(unknown)}")
    if entry.detects and absent:
        free = f"{len(absent):,} of {len(saved.things):,} rows are of an object that is not there"
        notes.append(f"{free}, and BOP does not count those as false")
    elif spare := len(saved.things) - sum(len(rows.scores) for rows in kept.values()):
        others = "are not among a target's best, or have no target"
        notes.append(Aside(f"{spare:,} of {len(saved.things):,} rows {others}"))
    return notes
