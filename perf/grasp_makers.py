"""The makers' gripper models, lifting an object slowly. It shares no code with the engine.

The hand hangs from a servoed carriage of 100 kg and keeps its own actuator. Steps are 1 ms, every
phase runs to its end, and the drives were set by measuring their force on a box.
"""

import os
from pathlib import Path

import mujoco
import numpy as np

DATA = Path(os.environ.get("BENCHGATE_DATA", "."))

# The keys of `Gripper.from_model`, and the turn from the root body's axes to the grasp's.
MODELS = {
    "panda": ("panda/hand.xml", (0, 0, 0.1034), "+z", "+y", 255, 0),
    "robotiq_2f85": ("robotiq_2f85/2f85.xml", (0, 0, 0.1488), "+z", "+x", 0, 255),
    "so101": ("so101/gripper.xml", (0.012, -0.000218, -0.098127), "-z", "+x", 1.0, -0.17453),
}
TURNS = {"panda": (0, 0.5**0.5, 0.5**0.5, 0), "robotiq_2f85": (0, 1, 0, 0), "so101": (1, 0, 0, 0)}
CONTACT = {"priority": 2, "condim": 4, "friction": [0.5, 0.0025, 0.0001], "solref": [0.004, 1]}
CONTACT["solimp"] = [0.99, 0.999, 0.001, 0.5, 2]


class Reference:
    """One hand and one object, which is the convex hulls of some (V, 3) clouds of points."""

    def __init__(self, name, clouds_m, mass_kg):
        self.name, (file, centre_m, _, _, self.opened, self.shut) = name, MODELS[name]
        spec = mujoco.MjSpec.from_string(
            '<mujoco><option timestep="0.001" integrator="implicitfast" cone="elliptic" '
            'impratio="10"/></mujoco>'
        )
        hand = mujoco.MjSpec.from_file(str(DATA / "grippers" / file))
        hand.option = spec.option
        root, offset_m = hand.worldbody.first_body(), np.empty(3)
        mujoco.mju_rotVecQuat(offset_m, np.array(centre_m, float), np.array(TURNS[name], float))
        root.pos, root.quat = -offset_m, TURNS[name]
        if name == "panda":
            for joint in hand.joints:
                joint.damping[0], joint.armature = 800, 4
            hand.actuators[0].set_to_motor()
            hand.actuators[0].ctrlrange = -80, 80
        elif name == "robotiq_2f85":
            hand.actuators[0].forcerange = -4.55, 4.55

        carriage = spec.worldbody.add_body(
            name="carriage", mass=100, inertia=[1, 1, 1], explicitinertial=True, gravcomp=1
        )
        carriage.add_joint(name="rise", type=mujoco.mjtJoint.mjJNT_SLIDE, axis=[0, 0, 1])
        servo = spec.add_actuator(target="rise", trntype=mujoco.mjtTrn.mjTRN_JOINT)
        servo.set_to_position(kp=1e6, kv=2e3)
        carriage.add_body(name="grasp").add_frame().attach_body(root, "hand/", "")
        spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=[0, 0, 1], **CONTACT)
        body = spec.worldbody.add_body(name="object")
        body.add_freejoint()
        for number, cloud_m in enumerate(clouds_m):
            spec.add_mesh(name=f"piece{number}", uservert=np.ravel(cloud_m))
            body.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname=f"piece{number}", **CONTACT)
        density = 1000 * mass_kg / spec.compile().body("object").mass[0]
        for geom in body.geoms:
            geom.density = density
        self.model = spec.compile()
        self.data = mujoco.MjData(self.model)
        owners = self.model.geom_bodyid
        self.kinds = np.where(owners == 0, 1, np.where(owners == body.id, 2, 4))

    def depths_m(self, kinds):
        """The depth of each contact between two of the ground (1), object (2) and hand (4)."""
        contacts = self.data.contact
        return -contacts.dist[self.kinds[contacts.geom].sum(axis=1) == kinds]

    def collides(self, pose):
        model, data = self.model, self.data
        model.body("carriage").pos, model.body("grasp").quat = pose[:3], pose[3:]
        model.body_sameframe[:] = 0
        mujoco.mj_resetData(model, data)
        data.qpos[1:-7] = {"panda": 0.04, "robotiq_2f85": 0, "so101": 1}[self.name]
        mujoco.mj_forward(model, data)
        return bool((self.depths_m(6) > 0.001).any() or (self.depths_m(5) > 0.002).any())

    def labels(self, pose):
        """Whether the open hand collides at a (7,) pose, and whether it lifts the object."""
        if self.collides(pose):
            return True, False
        model, data, still = self.model, self.data, 0
        ramp_s = {"panda": 0, "robotiq_2f85": 0.8, "so101": 0.9}[self.name]
        while data.time < 3 and (still < 100 or data.time < ramp_s):
            data.ctrl[1] = np.interp(data.time, [0, ramp_s], [self.opened, self.shut])
            if self.name == "panda":
                data.ctrl[1] = -80
            mujoco.mj_step(model, data)
            still = (
                still + 1 if abs(data.qvel[1]) < (0.001 if self.name == "panda" else 0.02) else 0
            )
        for t in np.linspace(0, 1, 1000).tolist():
            data.ctrl[0] = 0.15 * t**3 * (10 - 15 * t + 6 * t**2)
            mujoco.mj_step(model, data)
        mujoco.mj_step(model, data, 1900)
        held = grounded = False
        for _ in range(100):
            mujoco.mj_step(model, data)
            held, grounded = held or len(self.depths_m(6)), grounded or len(self.depths_m(3))
        return False, bool(held and not grounded)
