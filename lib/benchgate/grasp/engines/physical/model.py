"""The MuJoCo model of one object, one hand and the ground."""

from collections.abc import Iterable
from typing import Any

import mujoco
import numpy as np

from benchgate.grasp.engines.physical import Physics
from benchgate.grasp.geometry.hands import Hand
from benchgate.grasp.geometry.objects import Body
from benchgate.grasp.geometry.pieces import Piece
from benchgate.model.errors import bad_input

STEP_S = 0.002
CLOSING_M_S = 0.1

# MuJoCo's contacts are softer on lighter bodies. This stiffness is given to every object.
_STIFFNESS_N_M = 100_000.0
_TORSION_M = 0.005

# Only the object collides. Its priority makes its friction and softness those of every contact.
_TEMPLATE = """
<mujoco>
  <option timestep="{step_s}" integrator="implicitfast" cone="elliptic" impratio="10">
    <flag multiccd="enable" island="disable" autoreset="disable"/>
  </option>
  <size memory="32M"/>
  <default>
    <mesh inertia="shell"/>
    <geom contype="0" conaffinity="1"/>
    <default class="object">
      <geom contype="1" conaffinity="0" priority="1" condim="4" friction="{mu} {torsion_m} 0"
            solref="{settle_s} 1" solimp="{impedance} {impedance} 0.001"/>
    </default>
  </default>
  <worldbody>
    <body name="hand" mocap="true">{fingers}</body>
    <body name="ground" mocap="true"><geom type="plane" size="0 0 1"/></body>
    <body name="object" childclass="object" pos="{centre_m}">
      <freejoint/>
      <inertial pos="0 0 0" mass="{mass_kg}" fullinertia="{inertia}"/>
    </body>
  </worldbody>
  <equality>{equality}</equality>
</mujoco>
"""
_FINGER = """
<body name="finger{number}" gravcomp="1">
  <joint name="finger{number}" type="{kind}" pos="{pivot_m}" axis="{axis}" damping="{damping}"/>
  <inertial pos="{pivot_m}" mass="{mass_kg}" diaginertia="{inertia} {inertia} {inertia}"/>
</body>
"""
_TIED = '<joint joint1="finger0" joint2="finger1" solref="{} 1" solimp="0.999 0.999 0.001"/>'


def compile_model(body: Body, hand: Hand, physics: Physics) -> Any:
    """The scene's `MjModel`. Its `qpos` has the fingers, at 0 when open, and then the object."""
    settle_s = 2 * STEP_S
    impedance = np.clip(1 / (1 + body.mass_kg / (_STIFFNESS_N_M * settle_s**2)), 0.9, 0.9999)
    spec = mujoco.MjSpec.from_string(
        _TEMPLATE.format(
            step_s=STEP_S,
            settle_s=settle_s,
            impedance=impedance,
            mu=physics.friction,
            torsion_m=_TORSION_M * physics.friction,
            fingers=_fingers(hand, physics.force_n),
            equality=_TIED.format(settle_s) if hand.hinge_m is None else "",
            centre_m=_words(body.centre_m),
            mass_kg=body.mass_kg,
            inertia=_words(body.inertia_kg_m2[[0, 1, 2, 0, 0, 1], [0, 1, 2, 1, 2, 2]]),
        )
    )
    parts = {"hand": hand.fixed} | {f"finger{n}": own for n, own in enumerate(hand.fingers)}
    for name, pieces in (parts | {"object": body.pieces}).items():
        # A body's origin far from its centre of mass spoils the integration.
        origin_m = body.centre_m if name == "object" else np.zeros(3)
        owner = spec.body(name)
        for number, piece in enumerate(pieces):
            _add(spec, owner, f"{name}.{number}", piece, origin_m)
    try:
        return spec.compile()
    except ValueError as error:
        found = f"a model that MuJoCo refuses ({str(error).splitlines()[0]})"
        raise bad_input(body.model.source, found, "a solid object") from None


def _fingers(hand: Hand, force_n: float) -> str:
    """The fingers' MJCF. A constant force against damping closes them at a steady speed.

    Their mass is a numerical device: lighter fingers pass through the object.
    """
    damping = force_n / CLOSING_M_S
    mass_kg, lever_m2 = 2 * damping * STEP_S, hand.lever_m**2
    kind, axes = ("slide", ["-1 0 0", "1 0 0"]) if hand.hinge_m is None else ("hinge", ["0 1 0"])
    return "".join(
        _FINGER.format(
            number=number,
            kind=kind,
            axis=axis,
            pivot_m=_words(np.zeros(3) if hand.hinge_m is None else hand.hinge_m),
            damping=damping * lever_m2,
            mass_kg=mass_kg,
            inertia=mass_kg * lever_m2,
        )
        for number, axis in enumerate(axes)
    )


def _add(spec: Any, owner: Any, name: str, piece: Piece, origin_m: Any) -> None:
    if piece.primitive is None:
        spec.add_mesh(name=name, uservert=(piece.vertices_m - origin_m).ravel().tolist())
        owner.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname=name)
        return
    (kind, half_sizes_m, pose), quaternion = piece.primitive, np.empty(4)
    mujoco.mju_mat2Quat(quaternion, pose[:3, :3].ravel())
    shape, size = getattr(mujoco.mjtGeom, f"mjGEOM_{kind.upper()}"), [*half_sizes_m, 0, 0][:3]
    owner.add_geom(type=shape, size=size, pos=pose[:3, 3] - origin_m, quat=quaternion)


def _words(values: Iterable[float]) -> str:
    return " ".join(repr(float(value)) for value in values)
