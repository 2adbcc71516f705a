"""Time Waymo's evaluation on scenarios of real size, and take its memory.

    python perf/waymo.py [--scenarios 44097] [--mtr] [--keep FOLDER]

A scenario has 83 tracks, 1 to 8 of them to predict, and a map of 20,000 points: about 950 kB, as
the dataset's own. The references parse each `Scenario` whole, and then also copy its states to
arrays, which is the official route without its TensorFlow op. The split takes 1 MB of disk for
each scenario. A run on one scenario gives the cost of starting, which is taken off.
"""

import argparse
import os
import pickle
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from tabulate import tabulate
from timing import cost_of

from benchgate.sample import waymo as sample
from benchgate.trajectory.formats.waymo.forecasts import MTR_STATE, MTR_TYPES
from benchgate.trajectory.formats.waymo.messages import SCHEMA, classes_of
from benchgate.trajectory.formats.waymo.shards import record_spans, records

BENCHGATE = Path(sys.executable).with_name("benchgate")
SUITE = """[trajectory.mine]
format = "waymo"
task = "motion"
tracks = "."
datasets = "validation"
predictions = "{}"
"""
WHOLE = classes_of(
    {
        **SCHEMA,
        "Scenario": {**SCHEMA["Scenario"], "map_features": (8, "Feature*")},
        "Track": {**SCHEMA["Track"], "states": (3, "ObjectState*")},
        "Feature": {"id": (1, "int64"), "lane": (3, "Lane")},
        "Lane": {"polyline": (8, "Point*")},
        "Point": {"x": (1, "double"), "y": (2, "double"), "z": (3, "double")},
    }
)
SHARD_SCENARIOS = 294


def build(work, count, mtr):
    """Every shard has the same 294 scenarios under other ids, each with forecasts of its own."""
    rng, lane = np.random.RandomState(0), {"polyline": [{"x": 1.5, "y": 2.5, "z": 3.5}] * 67}
    roads = WHOLE.Scenario(map_features=[{"id": 1, "lane": lane}] * 300).SerializeToString()
    wanted = rng.randint(1, 9, min(count, SHARD_SCENARIOS))
    scenes = [sample.simulate(rng, "", n, 83 - n) for n in wanted]
    bodies, shards = [*map(sample.serialised, scenes)], -(-count // SHARD_SCENARIOS)
    (work / "validation").mkdir(parents=True)
    (work / "submission").mkdir()
    entries = []
    for shard in range(shards):
        numbers = range(shard * SHARD_SCENARIOS, min(count, (shard + 1) * SHARD_SCENARIOS))
        named = [s._replace(name=f"{n:016x}") for s, n in zip(scenes, numbers, strict=False)]
        ending = f"-{shard:05d}-of-{shards:05d}"
        with (work / "validation" / f"validation.tfrecord{ending}").open("wb") as file:
            for scene, body in zip(named, bodies, strict=False):
                name = WHOLE.Scenario(scenario_id=scene.name.encode()).SerializeToString()
                file.write(sample.framed(body + roads + name))
        forecasts = [(scene, *sample.forecast(rng, scene)) for scene in named]
        message = sample.submission("motion", forecasts)
        (work / "submission" / f"mine.binproto{ending}").write_bytes(message.SerializeToString())
        entries += [as_mtr(*forecast) for forecast in forecasts if mtr]
    with (work / "result.pkl").open("wb") as file:
        pickle.dump(entries, file)


def as_mtr(scene, paths, confidences):
    return [
        {
            "scenario_id": np.str_(scene.name),
            "pred_trajs": paths[n].repeat(5, axis=1).astype(np.float32),
            "pred_scores": confidences[n].astype(np.float32),
            "object_id": scene.ids[n],
            "object_type": np.str_(MTR_TYPES[scene.types[n]]),
            "gt_trajs": np.stack([scene.states[n][key] for key in MTR_STATE], 1, dtype=np.float32),
            "track_index_to_predict": np.array(n),
        }
        for n in range(scene.wanted)
    ]


def reference_ms(work, copy):
    shard, start = min(work.glob("validation/*")), time.process_time()
    spans = record_spans(shard)
    for record in records(shard, spans):
        scenario = WHOLE.Scenario.FromString(record)
        for track in scenario.tracks if copy else ():
            np.array(
                [
                    [s.x, s.y, s.length, s.width, s.heading, s.vx, s.vy, s.valid]
                    for s in track.states
                ]
            )
    return 1000 * (time.process_time() - start) / len(spans)


def run(work, predictions):
    (work / "suite.toml").write_text(SUITE.format(predictions))
    return cost_of([BENCHGATE, "run", work / "suite.toml", f"--bg-out={work / 'out'}"])


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--scenarios", type=int, default=5000)
    parser.add_argument("--mtr", action="store_true", help="also score MTR's result.pkl")
    parser.add_argument("--keep", type=Path, help="keep the split here, for the next run")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        work, tiny, count = (
            arguments.keep or Path(scratch),
            Path(scratch, "one"),
            arguments.scenarios,
        )
        if not os.fork():  # apart, because a child's peak memory is at least its parent's
            build(tiny, 1, False)
            if not (work / "validation").exists():
                build(work, count, arguments.mtr)
            os._exit(0)
        os.wait()
        parsing_ms, copying_ms = reference_ms(work, False), reference_ms(work, True)
        rows = [
            ["parsing whole", parsing_ms, 1],
            ["and copying", copying_ms, copying_ms / parsing_ms],
        ]
        start_s = run(tiny, "submission").cpu_s
        for predictions in ["submission", "result.pkl"] if arguments.mtr else ["submission"]:
            cost = run(work, predictions)
            each_ms = 1000 * (cost.cpu_s - start_s) / count
            rows.append([f"benchgate run, {predictions}", each_ms, each_ms / parsing_ms, *cost])
    columns = ["", "ms a scenario", "to parsing", "wall, s", "CPU, s", "peak MB"]
    print(tabulate(rows, columns, floatfmt=".2f"))


if __name__ == "__main__":
    main()
