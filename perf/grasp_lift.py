"""The lift and the hold beside the makers' models, slowly simulated. It needs BENCHGATE_DATA.

python perf/grasp_lift.py [speed] [labels] [holds] [controls] [fresh]

Each takes about a minute, but `fresh` ten.
"""

import json
import sys
import time
from itertools import product

import numpy as np
from grasp_makers import DATA, MODELS, Reference
from scipy.spatial.transform import Rotation
from timing import cpu_s

from benchgate.grasp import Grasps, Gripper, ObjectModel, Physics, Status
from benchgate.grasp.engines.choice import choose_engine
from benchgate.grasp.engines.physical import batch, sampler, world
from benchgate.grasp.formats import acronym
from benchgate.grasp.poses import axes_of
from benchgate.runtime.context import Context

LABELLED = DATA.parent / "expected/grasp/real_grippers.json"
# Nothing in the engine was chosen on these shapes of GPNet's. They are heavy, so that grasps fail.
FRESH, FRESH_KG = sorted((DATA / "gpnet/processed").glob("*.obj"))[::5], 0.8
COLLISIONS = Status.COLLISION_WITH_GROUND, Status.COLLISION_WITH_OBJECT


def maker(name):
    file, centre_m, approach, closing, open_at, closed_at = MODELS[name]
    keys = {"approach": approach, "closing": closing, "open_at": open_at, "closed_at": closed_at}
    return Gripper.from_model(DATA / "grippers" / file, centre_m=centre_m, **keys)


def loaded(gripper, mesh, mass_kg, **physics):
    model = ObjectModel.from_mesh(mesh, mass_kg=mass_kg)
    engine = choose_engine(gripper, Physics(**physics))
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
    """40 grasps with the reference's labels: 5 that collide, and up to 17 chosen for failing."""
    poses, clouds_m = candidates(gripper, shape, mass_kg, 70)
    reference, random = Reference(name, clouds_m, mass_kg), np.random.default_rng(0)
    collides, lifted = np.array([reference.labels(pose) for pose in poses]).T
    failing = np.flatnonzero(~collides & ~lifted)[:17]
    rows = np.r_[np.flatnonzero(collides)[:5], failing, np.flatnonzero(lifted)][:40]
    stable = []
    for row in rows:
        step = np.r_[0.0002 * (way := random.normal(size=3)) / np.linalg.norm(way), np.zeros(4)]
        labels = collides[row], lifted[row]
        stable.append(all(reference.labels(poses[row] + k * step) == labels for k in (1, -1)))
    return poses[rows], collides[rows], lifted[rows], np.array(stable)


def compare(name, sets):
    """`sets` has each shape's mass, poses, and labels: collides, lifted and stable."""
    collides, lifted, stable = np.hstack([labels for _, _, *labels in sets.values()])
    judged = stable & ~collides
    for gripper, test in product((maker(name), Gripper.named(name)), ("lift", "hold")):
        found = b"".join(
            batch.perform(*loaded(gripper, shape, mass_kg, test=test), poses)
            for shape, (mass_kg, poses, *_) in sets.items()
        )
        statuses = np.frombuffer(found, np.uint8)
        lifts = np.mean(((statuses == Status.SUCCESS) == lifted)[judged])
        struck = np.mean(np.isin(statuses, COLLISIONS) == collides)
        print(
            f"  {gripper.name}, {test}: {lifts:.1%} of {judged.sum()} lifts, "
            f"{struck:.1%} of {len(statuses)} collisions",
            flush=True,
        )


def labels():
    """Agreement with the stored labels, which another program made."""
    for name, own in json.loads(LABELLED.read_text())["grippers"].items():
        sets = {}
        for grasps in own["objects"].values():
            poses = np.c_[grasps["centres_m"], grasps["quaternions"]]
            verdicts = (np.array(grasps[key], bool) for key in ("collides", "lifted", "stable"))
            sets[DATA / grasps["mesh"]] = grasps["mass_kg"], poses, *verdicts
        compare(name, sets)


def fresh():
    """Agreement with `Reference`, on grasps of six other objects."""
    for name in MODELS:
        own = maker(name)
        compare(name, {s: (FRESH_KG, *hard_set(name, own, s, FRESH_KG)) for s in FRESH})


def holds():
    """How many successes on GPNet's 30 shapes are lost when the hold always lasts 2 s."""
    models = list(map(ObjectModel.from_urdf, sorted((DATA / "gpnet/urdf").glob("*.urdf"))))
    at_rest = world.World.at_rest
    for name in MODELS:
        engine, counts = choose_engine(Gripper.named(name), Physics(mass_scale=1000)), np.zeros(2)
        for body in engine.load(models, Context()):
            poses = sampler.perform(engine, body, 30, 0)
            kept = poses[np.frombuffer(batch.perform(engine, body, poses), np.uint8) == 0]
            world.World.at_rest = lambda self: False
            counts += np.count_nonzero(list(batch.perform(engine, body, kept))), len(kept)
            world.World.at_rest = at_rest
        print(f"  {name}: {counts[0]:.0f} of {counts[1]:,.0f} successes are lost", flush=True)


def held(name, model, poses, **physics):
    engine = choose_engine(Gripper.named(name), Physics(**physics))
    [body] = engine.load([model], Context())
    return np.frombuffer(batch.perform(engine, body, engine.place(Grasps(poses))), np.uint8) == 0


def controls():
    """The hold against Coulomb's law, on thin plates, and on ACRONYM's positives."""
    shares, sliding = [], ("gpnet", "panda", "robotiq_2f85")
    for name, mass_kg, friction, tilt in product(sliding, (0.01, 5), (0.2, 1), (0, np.pi / 8)):
        box, (low, high) = ObjectModel.primitive("box", (0.04, 0.03, 0.03), mass_kg), (0.8, 1.2)
        pose = np.array([[0, 0, 0.015, np.cos(tilt), np.sin(tilt), 0, 0]])
        while high - low > 0.004:
            force_n = (share := (low + high) / 2) * mass_kg * 9.81 / 2 / friction
            [kept] = held(name, box, pose, force_n=force_n, friction=friction, ground=False)
            low, high = (low, share) if kept else (share, high)
        shares.append(high)
    print(f"  the least force that holds is {min(shares):.2f} to {max(shares):.2f} of Coulomb's")
    random, plates = np.random.default_rng(0), []
    for name, thickness_m in product((*sliding, "so101"), (0.0005, 0.001, 0.003, 0.007)):
        centres_m = random.uniform((-0.01, -0.01, 0.062), (0.01, 0.01, 0.074), (50, 3))
        turns = Rotation.from_rotvec(random.uniform(-5, 5, (50, 3)), degrees=True).as_quat()
        plate = ObjectModel.primitive("box", (thickness_m, 0.06, 0.08))
        plates += [*held(name, plate, np.c_[centres_m, np.roll(turns, 1, axis=1)])]
    print(f"  {sum(plates)} of {len(plates)} plates are held")
    dataset, kept = acronym.read_dataset(DATA / "acronym", DATA / "acronym"), []
    for shape, model in dataset.models.items():
        kept += [*held("panda", model, dataset.annotations(shape).poses, friction=1, ground=False)]
    print(f"  {np.mean(kept):.1%} of ACRONYM's {len(kept):,} positives are held")


def speed():
    """The 360 labelled grasps. The engine's time includes reading, measuring and compiling."""
    for name, own in json.loads(LABELLED.read_text())["grippers"].items():
        start = cpu_s()
        gripper, plain_s = maker(name), 0.0
        for grasps in own["objects"].values():
            poses = np.c_[grasps["centres_m"], grasps["quaternions"]]
            engine, body = loaded(gripper, DATA / grasps["mesh"], grasps["mass_kg"], test="lift")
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
        {"speed": speed, "labels": labels, "fresh": fresh, "holds": holds, "controls": controls}[
            part
        ]()
