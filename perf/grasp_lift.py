"""The lift and the hold beside the makers' models, slowly simulated. It needs BENCHGATE_DATA.

python perf/grasp_lift.py [speed] [agreement] [holds]

`speed` takes a minute, `holds` one, and `agreement` ten.
"""

import json
import sys
import time

import numpy as np
from grasp_makers import DATA, MODELS, Reference
from timing import cpu_s

from benchgate.grasp import Gripper, ObjectModel, Physics, Status
from benchgate.grasp.engines.choice import choose_engine
from benchgate.grasp.engines.physical import batch, sampler, world
from benchgate.grasp.poses import axes_of
from benchgate.runtime.context import Context

# Nothing in the engine was chosen on these three.
MASSES_KG = {"power_drill": 0.895, "scissors": 0.082, "tomato_soup_can": 0.349}
COLLISIONS = Status.COLLISION_WITH_GROUND, Status.COLLISION_WITH_OBJECT


def maker(name):
    file, centre_m, approach, closing, open_at, closed_at = MODELS[name]
    keys = {"approach": approach, "closing": closing, "open_at": open_at, "closed_at": closed_at}
    return Gripper.from_model(DATA / "grippers" / file, centre_m=centre_m, **keys)


def loaded(gripper, shape, mass_kg, **physics):
    engine = choose_engine(gripper, Physics(**physics))
    model = ObjectModel.from_mesh(DATA / f"ycb/{shape}.obj", mass_kg=mass_kg)
    return engine, engine.load([model], Context())[0]


def candidates(gripper, shape, mass_kg, count):
    """Poses on lines within 40 degrees of both normals, up to 10 mm too deep or too shallow."""
    engine, body = loaded(gripper, shape, mass_kg, friction=0.84)
    poses = sampler.perform(engine, body, count, 0)
    poses[:, :3] += axes_of(poses)[:, 2] * np.random.default_rng(0).uniform(
        -0.01, 0.01, (len(poses), 1)
    )
    return poses, [piece.vertices_m for piece in body.pieces]


def hard_set(name, gripper, shape, mass_kg):
    """80 grasps with the reference's labels: 10 that collide, and up to 34 chosen for failing."""
    poses, clouds_m = candidates(gripper, shape, mass_kg, 160)
    reference, random = Reference(name, clouds_m, mass_kg), np.random.default_rng(0)
    collides, lifted = np.array([reference.labels(pose) for pose in poses]).T
    failing = np.flatnonzero(~collides & ~lifted)[:34]
    rows = np.r_[np.flatnonzero(collides)[:10], failing, np.flatnonzero(lifted)][:80]
    stable = []
    for row in rows:
        step = np.r_[0.0002 * (way := random.normal(size=3)) / np.linalg.norm(way), np.zeros(4)]
        labels = collides[row], lifted[row]
        stable.append(all(reference.labels(poses[row] + k * step) == labels for k in (1, -1)))
    return poses[rows], collides[rows], lifted[rows], np.array(stable)


def agreement():
    for name in MODELS:
        own = maker(name)
        sets = {shape: hard_set(name, own, shape, kg) for shape, kg in MASSES_KG.items()}
        _, collides, lifted, stable = map(np.concatenate, zip(*sets.values(), strict=True))
        judged = stable & ~collides
        for gripper, test in (
            (own, "lift"),
            (Gripper.named(name), "lift"),
            (own, "hold"),
            (Gripper.named(name), "hold"),
        ):
            found = b"".join(
                batch.perform(*loaded(gripper, shape, MASSES_KG[shape], test=test), sets[shape][0])
                for shape in sets
            )
            statuses = np.frombuffer(found, np.uint8)
            lifts = np.mean(((statuses == Status.SUCCESS) == lifted)[judged])
            struck = np.mean(np.isin(statuses, COLLISIONS) == collides)
            print(
                f"  {gripper.name}, {test}: {lifts:.1%} of {judged.sum()} lifts, "
                f"{struck:.1%} of {len(statuses)} collisions"
            )


def holds():
    """How many successes of the hold are lost when it always lasts 2 s."""
    at_rest, counts = world.World.at_rest, np.zeros(2, int)
    for name in MODELS:
        for shape, mass_kg in MASSES_KG.items():
            poses, _ = candidates(Gripper.named(name), shape, mass_kg, 200)
            scene = loaded(Gripper.named(name), shape, mass_kg)
            held = poses[np.frombuffer(batch.perform(*scene, poses), np.uint8) == Status.SUCCESS]
            world.World.at_rest = lambda self: False
            counts += np.count_nonzero(list(batch.perform(*scene, held))), len(held)
            world.World.at_rest = at_rest
    print(f"  {counts[0]} of {counts[1]:,} successes are lost")


def speed():
    """The 360 labelled grasps. The engine's time includes reading, measuring and compiling."""
    labelled = json.loads((DATA.parent / "expected/grasp/real_grippers.json").read_text())
    for name, own in labelled["grippers"].items():
        start = cpu_s()
        gripper, plain_s = maker(name), 0.0
        for shape, grasps in own["objects"].items():
            poses = np.c_[grasps["centres_m"], grasps["quaternions"]]
            engine, body = loaded(gripper, shape, grasps["mass_kg"], test="lift")
            batch.perform(engine, body, poses)
            plain_s -= time.process_time()
            reference = Reference(name, [p.vertices_m for p in body.pieces], grasps["mass_kg"])
            for pose in poses:
                reference.labels(pose)
            plain_s += time.process_time()
        ours_s = cpu_s() - start - plain_s
        print(f"  {name}: {plain_s:.1f} s and {ours_s:.1f} s, {plain_s / ours_s:.1f}x")


if __name__ == "__main__":
    for part in sys.argv[1:] or ["speed"]:
        print(part)
        {"speed": speed, "agreement": agreement, "holds": holds}[part]()
