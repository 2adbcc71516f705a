"""The MuJoCo model of a hand, some free objects and the ground."""

from collections.abc import Sequence
from typing import Any

import mujoco
import numpy as np

from benchgate.grasp.geometry.hands import Hand
from benchgate.grasp.geometry.objects import Body
from benchgate.grasp.geometry.pieces import Piece, shifted

STEP_S = 0.002

# The bits of `contype`, which also say what a geom is. A hand's parts never meet each other.
OBJECT, GROUND, PALM, FINGER = 1, 2, 4, 8

# MuJoCo's contacts are softer on lighter bodies. This stiffness is given to every object.
_STIFFNESS_N_M = 100_000.0
_FIRM = 0.99, 0.999  # the least impedance, at first touch and a millimetre deep
_TORSION_M = 0.005
SOLREF = [2 * STEP_S, 1]
# At the usual 10, friction creeps, and a third of the objects that are held never come to rest.
_IMPRATIO = 1000

# Warnings are read from the data. By default they would also be written to a file.
mujoco.set_mju_user_warning(lambda message: None)


def build(
    hand: Hand,
    force_n: float,
    closing_m_s: float,
    friction: float,
    bodies: Sequence[Body],
    firm: bool = False,
) -> Any:
    """The `MjSpec` of a hand that stays where it is put. Its `qpos` ends with the objects'.

    `firm` contacts are as hard as on a light object, whatever the mass.
    """
    spec = mujoco.MjSpec.from_string(hand.mechanism.mjcf)
    option, off = spec.option, mujoco.mjtDisableBit
    option.timestep, option.integrator = STEP_S, mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    option.cone, option.impratio = mujoco.mjtCone.mjCONE_ELLIPTIC, _IMPRATIO
    option.disableflags = off.mjDSBL_ISLAND | off.mjDSBL_AUTORESET
    spec.memory, spec.compiler.usethread = 32 * 2**20, False
    _gear(spec, hand, force_n, closing_m_s)
    for name, pieces in hand.mechanism.pieces.items():
        owner = link = spec.body(name)
        while not link.joints and link.name != "hand":
            link = link.parent
        _add(spec, owner, pieces, contype=FINGER if link.joints else PALM, conaffinity=OBJECT)

    # Priority gives every contact of an object that object's softness.
    surface = {"friction": [friction, _TORSION_M * friction, 0], "condim": 4, "solref": SOLREF}
    spec.worldbody.add_body(name="ground", mocap=True).add_geom(
        name="ground",
        type=mujoco.mjtGeom.mjGEOM_PLANE,
        size=[0, 0, 1],
        contype=GROUND,
        conaffinity=OBJECT,
        priority=1,
        solimp=solimp(0.999),
        **surface,
    )
    for number, body in enumerate(bodies):
        # A body's origin far from its centre of mass spoils the integration.
        owner = spec.worldbody.add_body(name=f"object{number}", pos=body.centre_m)
        owner.explicitinertial, owner.mass, owner.ipos = True, body.mass_kg, np.zeros(3)
        owner.fullinertia = body.inertia_kg_m2[[0, 1, 2, 0, 0, 1], [0, 1, 2, 1, 2, 2]]
        owner.add_freejoint()
        impedance = 1 / (1 + body.mass_kg / (_STIFFNESS_N_M * SOLREF[0] ** 2))
        ends = np.clip(impedance, _FIRM if firm else (0.9, 0.9), 0.9999).tolist()
        contact = {"solimp": ends + solimp(0)[2:], "priority": 2, **surface}
        centred = shifted(-body.centre_m)
        pieces = [_unboxed(piece).moved(centred) for piece in body.pieces]
        _add(spec, owner, pieces, contype=OBJECT, conaffinity=OBJECT, **contact)
    return spec


def add_carriage(spec: Any) -> None:
    """Put the hand on a slide, which is first in `qpos`, and let it meet the ground.

    The last control is the slide's speed.
    A mocap body that is moved has no velocity for friction to follow, and leaves its object behind.
    """
    spec.body("hand").add_joint(name="carriage", type=mujoco.mjtJoint.mjJNT_SLIDE, armature=100)
    servo = spec.add_actuator(trntype=mujoco.mjtTrn.mjTRN_JOINT, target="carriage")
    servo.set_to_intvelocity(kp=1e6, kv=2e4)
    servo.actrange = [-10, 10]
    spec.geom("ground").conaffinity = OBJECT | PALM | FINGER


def _gear(spec: Any, hand: Hand, force_n: float, closing_m_s: float) -> None:
    """Make the drive's unit a metre of gap, and damp it to close at a steady speed.

    The inertia is a numerical device: lighter fingers pass through the object. MuJoCo ignores a
    lone slide's armature when it softens a contact, so a slide gets mass.
    """
    _, _, lever_m, geared, stages = hand.mechanism
    spec.actuator("drive").gear[0] = lever_m
    for joint, travel in zip(spec.joints, stages[-1] - stages[0], strict=True):
        if joint.name in geared:
            damping = force_n / closing_m_s * (hand.travel_m / travel) ** 2 / len(geared)
            joint.damping[0] = damping
            if joint.type == mujoco.mjtJoint.mjJNT_SLIDE:
                joint.parent.mass += 2 * damping * STEP_S
            else:
                joint.armature = 2 * damping * STEP_S
    for tie in spec.equalities:
        if tie.type == mujoco.mjtEq.mjEQ_JOINT:
            tie.solref, tie.solimp = SOLREF, solimp(0.999)
    hand_body = spec.body("hand")
    hand_body.explicitinertial, hand_body.mass, hand_body.inertia = True, 1e-3, [1e-6] * 3
    hand_body.ipos = np.zeros(3)
    for body in (hand_body, *hand_body.find_all("body")):
        body.gravcomp = 1


def solimp(impedance: float) -> list[float]:
    return [impedance, impedance, 0.001, 0.5, 2]


def _unboxed(piece: Piece) -> Piece:
    """A box as a mesh. Between two boxes MuJoCo may find one contact of four, and they chatter."""
    is_box = piece.primitive is not None and piece.primitive.kind == "box"
    return Piece(piece.vertices_m, piece.faces) if is_box else piece


def _add(spec: Any, owner: Any, pieces: Sequence[Piece], **contact: Any) -> None:
    for number, piece in enumerate(pieces):
        if piece.primitive is None:
            name, shell = f"{owner.name}.{number}", mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL
            spec.add_mesh(name=name, uservert=piece.vertices_m.ravel().tolist(), inertia=shell)
            owner.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname=name, **contact)
            continue
        (kind, half_sizes_m, pose), turn = piece.primitive, np.empty(4)
        mujoco.mju_mat2Quat(turn, pose[:3, :3].ravel())
        shape, size = getattr(mujoco.mjtGeom, f"mjGEOM_{kind.upper()}"), [*half_sizes_m, 0, 0][:3]
        owner.add_geom(type=shape, size=size, pos=pose[:3, 3], quat=turn, **contact)
