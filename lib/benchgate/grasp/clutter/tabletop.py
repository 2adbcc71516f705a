"""A table with objects on it and a hand above it, in the physical engine's world."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from benchgate.grasp.clutter.data import Attempt, Placement
from benchgate.grasp.engines.physical import PhysicalEngine
from benchgate.grasp.engines.physical.batch import HOLD_S
from benchgate.grasp.engines.physical.calibration import effort_for
from benchgate.grasp.engines.physical.model import FINGER, GROUND, OBJECT
from benchgate.grasp.engines.physical.world import FAR_BELOW_M, HAND, World
from benchgate.grasp.geometry.hands import hand_of
from benchgate.grasp.geometry.objects import Body
from benchgate.grasp.poses import axes_of, lengths
from benchgate.model.arrays import Floats, Ints
from benchgate.model.observation import TABLE_Z_M, WORKSPACE_M

APPROACH_M = 0.05
REST_S = 2.0

_STEPS = 25  # of 2 mm
_RETREAT_M, _RETREAT_S = 0.1, 1.0
_FALLEN_M = 0.3  # more than any object can swing in the hand
_AWAY = np.array([0, 0, 10.0, 1, 0, 0, 0])


class Tabletop:
    """One round's world. An object that is not `present` floats far away."""

    def __init__(
        self,
        engine: PhysicalEngine,
        bodies: Sequence[Body],
        amend: Callable[[Any], None] = lambda spec: None,
    ) -> None:
        hand, physics = hand_of(engine.gripper), engine.physics
        effort_n = effort_for(hand, physics.force_n)
        self.world = World(hand, effort_n, physics.friction, bodies, carried=True, amend=amend)
        self.bodies, self.present, model = bodies, set[int](), self.world.model
        self._ids = [model.body(f"object{number}").id for number in range(len(bodies))]
        self._owners = np.full(model.nbody, -1)
        self._owners[self._ids] = range(len(bodies))
        self._owners = self._owners[model.geom_bodyid]
        self._centres_m = np.array([body.centre_m for body in bodies])
        self.world.reset(_AWAY, TABLE_Z_M)
        for number in range(len(bodies)):
            self.take(number)

    def put(self, number: int, pose: Floats) -> None:
        """Place an object's centre of mass at a (7,) pose."""
        self.world.objects[number], self.world.model.body_gravcomp[self._ids[number]] = pose, 0
        self.present.add(number)

    def take(self, number: int) -> None:
        model = self.world.model
        self.world.objects[number] = _AWAY + [2.0 * (number + 1), 0, 0, 0, 0, 0, 0]  # noqa: RUF005
        model.body_gravcomp[self._ids[number]] = 1
        self.world.data.qvel[model.body_dofadr[self._ids[number]] :][:6] = 0
        self.present.discard(number)

    def lay_out(self, layout: Sequence[Placement]) -> None:
        poses = np.array([placement.pose for placement in layout])
        poses[:, 3:] /= lengths(poses[:, 3:])[:, None]
        poses[:, :3] += np.einsum("ni,nij->nj", self._centres_m, axes_of(poses))
        for number, pose in enumerate(poses):
            self.put(number, pose)

    @property
    def poses(self) -> Floats:
        """(N, 7): the poses of the objects' own frames."""
        poses: Floats = self.world.objects.copy()
        poses[:, :3] -= np.einsum("ni,nij->nj", self._centres_m, axes_of(poses))
        return poses

    @property
    def geoms(self) -> Ints:
        """The ids of the present objects' pieces."""
        return np.flatnonzero(np.isin(self._owners, list(self.present)))

    def standing(self, names: Sequence[tuple[str, float]]) -> list[Placement]:
        """The present objects as a layout, to a micrometre. `names` has each shape and scale."""
        poses = (self.poses.round(6) + 0.0).tolist()
        return [Placement(*names[number], tuple(poses[number])) for number in sorted(self.present)]

    def settle(self) -> list[int]:
        """Take the hand away and wait for rest. Returns the objects that left the workspace."""
        self._start(_AWAY)
        gone: list[int] = []
        while self.present:
            for _ in self.world.until_rest(REST_S):
                pass
            centres_m = self.world.objects[:, :3]
            inside = ((centres_m >= 0) & (centres_m <= WORKSPACE_M)).all(axis=1)
            if not (outside := [number for number in sorted(self.present) if not inside[number]]):
                break
            for number in outside:
                self.take(number)
            gone += outside
        return gone

    def touched(self, by: int) -> Ints:
        """The object of each contact between an object and this kind of part."""
        geoms = self.world.data.contact.geom[self.world.contacts(by, OBJECT)]
        return np.asarray(self._owners[geoms].max(axis=1))

    @contextmanager
    def probing(self) -> Iterator[Callable[[Floats], bool]]:
        """Yield a test of whether the open hand touches anything, with its centre at a (7,) pose.

        Meanwhile objects meet the hand alone, which is much quicker.
        """
        world, data = self.world, self.world.data
        affinities = world.model.geom_conaffinity
        before = affinities.copy()
        affinities[(world.kinds & HAND) == 0] &= ~OBJECT

        def touches(pose: Floats) -> bool:
            data.mocap_pos[0], data.mocap_quat[0] = pose[:3], pose[3:]
            return world.collide() > 0

        self._start(_AWAY)
        try:
            yield touches
        finally:
            affinities[:] = before

    def attempt(self, pose: Floats) -> Attempt:
        """Approach a (7,) pose, close, retreat and hold. An object that is held is taken away."""
        world, back = self.world, axes_of(pose[None])[0, 2]
        path = np.tile(pose, (_STEPS + 1, 1))
        path[:, :3] += np.linspace(APPROACH_M, 0, _STEPS + 1)[:, None] * back
        target = min(
            sorted(self.present), key=lambda n: np.linalg.norm(world.objects[n, :3] - pose[:3])
        )
        with self.probing() as touches:
            free = next((step for step, at in enumerate(path) if touches(at)), len(path))
        reached = path[max(free - 1, 0)]
        if not free:
            outcome = "hit table" if world.contacts(HAND, GROUND).any() else "hit object"
            return Attempt(outcome, target, reached.tolist())

        self._start(reached)
        outcome = "missed"
        if world.skip_to_touch() and world.close() and len(gripped := self._gripped()):
            outcome, target = "dropped", int(np.bincount(gripped).argmax())
            # A hand that comes from over 60 degrees off the vertical rises.
            way_m = _RETREAT_M * (back if back[2] >= 0.5 else np.array([0, 0, 1.0]))
            before_m = world.objects[:, :3].copy()
            kept = not any(world.is_shut for _ in world.move(way_m, _RETREAT_S))
            if kept and len(gripped := self._gripped()):
                target = int(np.bincount(gripped).argmax())
                moved = np.flatnonzero(lengths(world.objects[:, :3] - before_m) > _RETREAT_M / 2)
                outcome = "success" if self._holds(target, {*gripped, *moved}) else "dropped"
        if world.diverged:
            outcome = "diverged"
        if outcome == "success":
            self.take(target)
        return Attempt(outcome, target, reached.tolist(), free < len(path))

    def _gripped(self) -> Ints:
        """The objects of the fingers' contacts. These come and go, so it may take a few looks."""
        for _ in self.world.looks(0.05):
            if len(found := self.touched(FINGER)):
                return found
        return np.empty(0, dtype=np.int64)

    def _holds(self, number: int, carried: set[int]) -> bool:
        """Whether the hand bears an object once the table is gone, with all that is not `carried`.

        Afterwards the objects are where they were before this test.
        """
        world, poses, present = self.world, self.world.objects.copy(), sorted(self.present)
        for other in set(present) - carried:
            self.take(other)
        world.set_ground(FAR_BELOW_M)
        lowest_m, own = poses[number, 2] - _FALLEN_M, world.objects[number]
        held = all(own[2] > lowest_m and not world.is_shut for _ in world.until_rest(HOLD_S))
        held = held and number in self._gripped()
        for other in present:
            self.put(other, poses[other])
        return held

    def _start(self, hand: Floats) -> None:
        """Open the hand at a (7,) pose, among objects that stand still where they are."""
        poses = self.world.objects.copy()
        self.world.reset(hand, TABLE_Z_M)
        self.world.objects[:] = poses
