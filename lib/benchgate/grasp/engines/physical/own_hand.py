"""A hand from a user's model file, measured by closing it once on air."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from benchgate.grasp.engines.physical.model import SOLREF, STEP_S, solimp
from benchgate.grasp.formats.gripper_model import read_hand
from benchgate.grasp.geometry.gripper import AXES, ModelKeys
from benchgate.grasp.geometry.hands import STAGES, Hand, Jaw, Mechanism
from benchgate.grasp.geometry.pieces import Piece, joined, primitive, split
from benchgate.model.arrays import Floats, Ints
from benchgate.model.digest import digest
from benchgate.model.errors import InputError, bad_input, suggest

_TIP_M = 0.01  # a finger's tip is what lies ahead of this far behind the centre
_STILL_M = 0.0005
_LEAST_TRAVEL_M = 0.002
_SETTLE_S = 3.0
_JOINT = mujoco.mjtTrn.mjTRN_JOINT
_SIZES = {"box": 3, "sphere": 1, "cylinder": 2, "capsule": 2}


def perform(path: Path, keys: ModelKeys) -> Hand:
    try:
        spec, files = read_hand(path, keys.root)
        return _measured(spec, path, keys, digest(files, keys))
    except InputError:
        raise
    except (ValueError, mujoco.FatalError) as error:
        found = f"a model that MuJoCo refuses ({' '.join(str(error).split())})"
        raise bad_input(path, found, "a gripper's MJCF or URDF") from None


def _measured(spec: Any, path: Path, keys: ModelKeys, fingerprint: str) -> Hand:
    spec.option.gravity, spec.option.disableflags = [0, 0, 0], mujoco.mjtDisableBit.mjDSBL_CONTACT
    spec.option.integrator, spec.option.iterations = mujoco.mjtIntegrator.mjINT_IMPLICITFAST, 100
    for number, element in enumerate([*spec.bodies, *spec.joints]):
        element.name = element.name or f"unnamed{number}"
    for joint in spec.joints:
        if joint.type not in (mujoco.mjtJoint.mjJNT_SLIDE, mujoco.mjtJoint.mjJNT_HINGE):
            raise bad_input(path, f"the loose joint {_own(joint)!r}", "hinges and slides")
        joint.actfrclimited = mujoco.mjtLimited.mjLIMITED_FALSE  # a URDF's `effort` would cap it
    actuated = {own.target for own in spec.actuators if own.trntype == _JOINT}
    ends = _replace_drive(spec, path, keys)
    model = spec.compile()
    geared = _geared(spec, model, actuated, path)
    stages = _sweep(spec.copy(), *ends)

    pieces = [_piece(model, geom) for geom in range(model.ngeom)]
    opened, shut = (_placed(model, pieces, qpos) for qpos in stages[[0, -1]])
    root = _grasp_frame(
        model, stages, joined(opened).vertices_m, joined(shut).vertices_m, path, keys
    )
    inverse = np.linalg.inv(root).astype(np.float64)
    opened, shut = ([piece.moved(inverse) for piece in own] for own in (opened, shut))
    jaws = _jaws(joined(opened).vertices_m, joined(shut).vertices_m, path, keys)
    travel_m = jaws[0].travel_m + jaws[1].travel_m
    moves = model.body_weldid[model.geom_bodyid] > model.body("hand").id

    by_body: dict[str, list[Piece]] = {}
    for body, piece in zip(model.geom_bodyid, pieces, strict=True):
        by_body.setdefault(model.body(body).name, []).append(piece)
    mjcf = _skeleton(spec, model, inverse)
    mechanism = Mechanism(mjcf, by_body, travel_m / (ends[1] - ends[0]), geared, stages)
    fixed = [piece for piece, own in zip(opened, moves, strict=True) if not own]
    fixed.sort(key=lambda piece: -piece.crossing(np.zeros((1, 3)), np.eye(3)[2:])[0][0])
    moving = [piece for piece, own in zip(opened, moves, strict=True) if own]
    tip_m = -joined(opened + shut).vertices_m[:, 2].min()
    return Hand(fixed, moving, jaws, round(float(tip_m), 5), mechanism, fingerprint, root)


def _own(element: Any) -> str:
    return str(element.name).removeprefix("own/")


def _replace_drive(spec: Any, path: Path, keys: ModelKeys) -> list[float]:
    """Replace the actuators by one motor. Returns its joint's or tendon's length, open and shut."""
    model, values = spec.compile(), {"open_at": keys.open_at, "closed_at": keys.closed_at}
    followers = {own.name1 for own in spec.equalities if own.type == mujoco.mjtEq.mjEQ_JOINT}
    usual = spec.actuators or [own for own in spec.joints if own.name not in followers]
    named = {_own(own): own for own in (*spec.joints, *spec.actuators)}
    if not named:
        raise bad_input(path, "a hand that cannot close, as it has no joint", "moving fingers")
    if keys.drive is None and len(usual) != 1:
        found = f"the drives {', '.join(map(_own, usual))}"
        raise bad_input(path, found, "one: name it as drive, and as root the hand's body")
    if keys.drive is not None and keys.drive not in named:
        expected = f"an actuator or a joint of the hand: {suggest(keys.drive, named)}"
        raise bad_input(path, f"no drive {keys.drive!r}", expected)
    drive = usual[0] if keys.drive is None else named[keys.drive]
    if is_joint := isinstance(drive, mujoco.MjsJoint):
        kind, target = _JOINT, drive.name
        limited, (low, high) = model.jnt_limited[drive.id], model.jnt_range[drive.id]
    else:
        kind, target = drive.trntype, drive.target
        limited, (low, high) = (
            model.actuator_ctrllimited[drive.id],
            model.actuator_ctrlrange[drive.id],
        )
    if kind not in (_JOINT, mujoco.mjtTrn.mjTRN_TENDON):
        raise bad_input(path, f"the actuator {_own(drive)!r}", "one that moves a joint or a tendon")
    for key, value in values.items():
        if limited and not abs(value - np.clip(value, low, high)) <= 0.01 * (high - low):
            expected = f"{low:g} to {high:g}, the range of {_own(drive)!r}"
            raise bad_input(path, f"{key} = {value:g}", expected)
    ends = [value if is_joint else _settled(model, drive.id, value) for value in values.values()]
    for actuator in spec.actuators:
        spec.delete(actuator)
    spec.add_actuator(name="drive", trntype=kind, target=target)
    return ends


def _settled(model: Any, actuator: int, control: float) -> float:
    """The length of an actuator's joint or tendon, once it has obeyed a control."""
    data = mujoco.MjData(model)
    data.ctrl[actuator] = control
    mujoco.mj_step(model, data, round(_SETTLE_S / model.opt.timestep))
    data.qpos[:] = np.where(model.jnt_limited, np.clip(data.qpos, *model.jnt_range.T), data.qpos)
    mujoco.mj_fwdPosition(model, data)
    return float(data.actuator_length[actuator] / model.actuator_gear[actuator, 0])


def _geared(spec: Any, model: Any, actuated: set[str], path: Path) -> list[str]:
    """The joints that the drive moves, with their mimics. No other may be left dangling."""
    data = mujoco.MjData(model)
    mujoco.mj_fwdPosition(model, data)
    geared = {model.joint(dof).name for dof in data.moment_colind[: data.moment_rownnz[0]]}
    ties = [{e.name1, e.name2} for e in spec.equalities if e.type == mujoco.mjtEq.mjEQ_JOINT]
    for _ in ties:
        geared = geared.union(*(tie for tie in ties if tie & geared))
    has_loops = len(ties) < len(spec.equalities)
    for joint in spec.joints:
        held = has_loops or model.jnt_stiffness[joint.id] or any(joint.name in t for t in ties)
        if joint.name not in geared and (joint.name in actuated or not held):
            found = f"the joint {_own(joint)!r}, which does not follow the drive"
            expected = (
                "a mimic or an equality for it or, if it is the arm's, the hand's body as root"
            )
            raise bad_input(path, found, expected)
    return [joint.name for joint in spec.joints if joint.name in geared]


def _sweep(spec: Any, opened: float, shut: float) -> Floats:
    """(STAGES, J): the joints' positions as a constraint takes the drive from open to shut."""
    drive, kinds = spec.actuator("drive"), mujoco.mjtEq
    kind = kinds.mjEQ_JOINT if drive.trntype == _JOINT else kinds.mjEQ_TENDON
    spec.add_equality(type=kind, name1=drive.target)
    for tie in spec.equalities:
        tie.solref, tie.solimp = SOLREF, solimp(0.9999)
    spec.option.timestep = STEP_S
    data = mujoco.MjData(model := spec.compile())
    mujoco.mj_forward(model, data)
    start, stages = data.actuator_length[0], []
    for length in np.r_[
        np.linspace(start, opened, 100), [opened] * 20, np.linspace(opened, shut, STAGES)
    ]:
        model.eq_data[-1, 0] = length - start
        mujoco.mj_step(model, data, 10)
        stages.append(data.qpos.copy())
    return np.array(stages[-STAGES:])


def _piece(model: Any, geom: int) -> Piece:
    """A geom in its body's frame. A mesh is its hull."""
    kind = mujoco.mjtGeom(model.geom_type[geom]).name.removeprefix("mjGEOM_").lower()
    size_m, mesh = model.geom_size[geom], model.geom_dataid[geom]
    if kind in _SIZES:
        piece = primitive(kind, size_m[: _SIZES[kind]].tolist())
    elif kind == "ellipsoid":
        ball = primitive("sphere", [1])
        piece = Piece(ball.vertices_m * size_m, ball.faces)
    elif kind == "mesh":
        graph = model.mesh_graph[model.mesh_graphadr[mesh] :].astype(np.int64)
        faces: Ints = graph[2 + 3 * graph[0] + 3 * graph[1] :][: 3 * graph[1]].reshape(-1, 3)
        vertices_m = model.mesh_vert[model.mesh_vertadr[mesh] :].astype(np.float64)
        [piece] = split(vertices_m, faces, np.zeros(len(faces), np.int64))
    else:
        raise ValueError(f"a hand cannot have a geom of type {kind}")
    return piece.moved(_pose(model.geom_pos[geom], model.geom_quat[geom]))


def _pose(position_m: Floats, quaternion: Floats) -> Floats:
    pose, turn = np.eye(4), np.empty(9)
    mujoco.mju_quat2Mat(turn, quaternion)
    pose[:3, :3], pose[:3, 3] = turn.reshape(3, 3), position_m
    return pose


def _posed(model: Any, qpos: Floats) -> Any:
    data = mujoco.MjData(model)
    data.qpos[:] = qpos
    mujoco.mj_kinematics(model, data)
    return data


def _placed(model: Any, pieces: Sequence[Piece], qpos: Floats) -> list[Piece]:
    """Each geom's piece in the root body's frame."""
    data, owned = _posed(model, qpos), zip(pieces, model.geom_bodyid, strict=True)
    return [piece.moved(_pose(data.xpos[body], data.xquat[body])) for piece, body in owned]


def _grasp_frame(
    model: Any, stages: Floats, opened_m: Floats, shut_m: Floats, path: Path, keys: ModelKeys
) -> Floats:
    """The grasp's 4×4 pose in the root body, given the hand's (V, 3) corners, open and shut."""
    centre_m, ahead = np.array(keys.centre_m), AXES[keys.approach]
    if isinstance(name := keys.centre_m, str):
        data = _posed(model, stages[0])
        places_m = {_own(model.body(n)): data.xpos[n] for n in range(3, model.nbody)}
        places_m |= {_own(model.site(n)): data.site_xpos[n] for n in range(model.nsite)}
        if name not in places_m:
            raise bad_input(path, f"no site or link {name!r}", f"one: {suggest(name, places_m)}")
        centre_m = places_m[name]
    outwards_m = centre_m - (shut_m.min(axis=0) + shut_m.max(axis=0)) / 2
    if outwards_m @ ahead < 0.25 * np.linalg.norm(outwards_m):
        likely = max(AXES, key=lambda axis: AXES[axis] @ outwards_m)
        found = f"a centre towards {likely} from the middle of the hand"
        raise bad_input(path, found, f"it towards {keys.approach}: check approach and centre_m")
    tips = (shut_m - centre_m) @ ahead > -_TIP_M
    if not tips.any():
        found = f"fingers that end {-((shut_m - centre_m) @ ahead).max():.3g} m short of the centre"
        raise bad_input(path, found, "it between their tips: check centre_m")
    moves_m = (shut_m - opened_m)[tips]
    moves_m -= np.outer(moves_m @ ahead, ahead)
    closing = moves_m[np.linalg.norm(moves_m, axis=1).argmax()]
    if not np.linalg.norm(closing) > _LEAST_TRAVEL_M / 2:
        found = "a hand that cannot close: its tips stay put from open_at to closed_at"
        raise bad_input(path, found, "fingers that the drive moves, with collision geometry")
    closing = closing / np.linalg.norm(closing)
    nearest = max(("+x", "+y", "+z"), key=lambda axis: abs(AXES[axis] @ closing))
    if keys.closing is not None:
        if abs(AXES[keys.closing] @ closing) < 0.9:
            raise bad_input(
                path, f"jaws that close along {nearest[1]}", f"closing = {keys.closing!r}"
            )
        nearest = keys.closing
    along = AXES[nearest] @ closing
    closing = AXES[nearest] if abs(along) > 0.999 else closing * np.sign(along)
    pose = np.eye(4)
    pose[:3] = np.column_stack([closing, np.cross(closing, ahead), -ahead, centre_m])
    return pose


def _jaws(opened_m: Floats, shut_m: Floats, path: Path, keys: ModelKeys) -> tuple[Jaw, Jaw]:
    """The jaws at -x and +x, given the hand's (V, 3) corners in the grasp's frame."""
    tips = shut_m[:, 2] < _TIP_M
    before_m, after_m = opened_m[tips, 0], shut_m[tips, 0]
    # One jaw's corners move more towards +x than the other's, if the hand closes.
    moves_m = after_m - before_m
    low = moves_m > (moves_m.min() + moves_m.max()) / 2
    if np.ptp(moves_m) < _LEAST_TRAVEL_M or before_m[low].mean() > before_m[~low].mean():
        found = (
            "a hand that cannot close: its jaws do not near each other from open_at to closed_at"
        )
        raise bad_input(path, found, "two jaws that do. Are the values swapped?")
    faces_m = np.array([[own[low].max(), own[~low].min()] for own in (before_m, after_m)]).round(5)
    travels_m = np.abs(faces_m[1] - faces_m[0])
    travels_m[travels_m < _STILL_M] = 0
    if keys.closing is None and np.ptp(travels_m) > 2 * _STILL_M:
        expected = "the key closing, as a half turn is then another grasp"
        raise bad_input(path, "jaws that do not move alike", expected)
    return Jaw(float(faces_m[0, 0]), float(travels_m[0])), Jaw(
        float(faces_m[0, 1]), float(travels_m[1])
    )


def _skeleton(spec: Any, model: Any, root_pose: Floats) -> str:
    """The MJCF without geoms, with the root body at a 4×4 pose in the grasp's frame."""
    for body in spec.bodies[3:]:
        own = model.body(body.name)
        body.mass, body.inertia, body.ipos, body.iquat = (
            own.mass[0],
            own.inertia,
            own.ipos,
            own.iquat,
        )
        body.explicitinertial, body.fullinertia = True, [np.nan] * 6
    for element in (*spec.geoms, *spec.meshes):
        spec.delete(element)
    root, turn = spec.bodies[3], np.empty(4)
    mujoco.mju_mat2Quat(turn, root_pose[:3, :3].ravel())
    root.pos, root.quat = root_pose[:3, 3], turn
    spec.option = mujoco.MjSpec().option
    spec.compile()
    return str(spec.to_xml())
