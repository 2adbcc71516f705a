"""Agreement with the official evaluators on synthetic data, which needs no download.

`official_answers.json` holds what they answered, and how they were run.
"""

import json
import tarfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from benchgate.trajectory import evaluate
from benchgate.trajectory.datasets import DATASETS
from benchgate.trajectory.legacy.stats_files import Statistic

ANSWERS = json.loads(Path(__file__).with_name("official_answers.json").read_text())
JOINT, AV2 = ANSWERS["joint_metrics_matter"], ANSWERS["av2"]


def assert_matches(metrics, official):
    for metric, values in official.items():
        for aggregation, value in values.items():
            name = Statistic(metric, aggregation).name
            assert metrics[name] == pytest.approx(value, rel=2e-6, abs=1e-9), name


@pytest.mark.parametrize("run", JOINT["runs"], ids=lambda run: f"{run['method']} {run['keys']}")
def test_the_plaza(sample, run):
    folder = sample / "trajectory"
    result = evaluate("plaza", predictions=folder / run["method"], tracks=folder, **run["keys"])
    assert len(result.scene_ids) == JOINT["scenes"]
    assert_matches(result.metrics, run["overall"])
    for category, official in run.get("by_category", {}).items():
        assert_matches(result.by_category[category], official)


def test_every_agents_categories(sample, command, tmp_path):
    command(tmp_path, "masks --dataset_dir", sample / "trajectory" / "plaza.txt")
    files = sorted(tmp_path.glob("results/interactions/plaza/*.txt"))
    flags = np.vstack([np.loadtxt(file, ndmin=2) for file in files])[:, 1:]
    assert (flags @ 2 ** np.arange(6)).tolist() == JOINT["category_bits"]


def test_drone_videos_in_metres_are_pooled_in_pixels(sample, tmp_path):
    with tarfile.open(sample / "trajectory" / "straight" / "plaza.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    scenes, scales = sorted(tmp_path.glob("plaza/*")), {}
    for number, name in enumerate(sorted(DATASETS["trajnet_sdd"])):
        place, video = name.split("_")
        scales.setdefault(place, {})[f"video{video}"] = {"scale": 0.02 + 0.002 * number}
        (tmp_path / name).mkdir()
        for scene in scenes[number::17]:
            scene.rename(tmp_path / name / scene.name)
    (tmp_path / "scales.yaml").write_text(json.dumps(scales))
    keys = {"unit": "m", "scales": tmp_path / "scales.yaml"}
    assert_matches(evaluate("trajnet_sdd", predictions=tmp_path, **keys).metrics, JOINT["sdd"])


def write_traffic(folder):
    """24 scenarios of traffic that turns and brakes, in `val/`, and a submission for each task."""
    rng, times_s = np.random.RandomState(0), np.arange(110) / 10  # this generator's stream is fixed
    forecasts = {"single_agent": [], "multi_world": []}
    for number in range(24):
        name, count = f"s{number:02d}", rng.randint(2, 8)
        angle = rng.uniform(0, 6.3) + rng.normal(0, 0.02, (count, 1)) * times_s
        speed = rng.uniform(1, 15) + rng.normal(0, 0.1, (count, 1)) * times_s
        start = rng.uniform(-5000, 5000, 2) + rng.normal(0, 3, (count, 1, 2))
        steps = np.stack([np.cos(angle), np.sin(angle)], axis=2) * speed[..., None] / 10
        paths, rows = (start + steps.cumsum(axis=1)).round(3), []
        likely = rng.dirichlet(np.ones(rng.choice([1, 3, 6, 6, 6])))
        categories = rng.permutation([3, *rng.choice([0, 1, 2, 2, 2], count - 1)])
        for track, category, path in zip(rng.permutation(200), categories, paths, strict=False):
            ids = {"scenario_id": name, "track_id": str(track)}
            rows += [
                ids
                | {"object_type": "vehicle", "object_category": category, "timestep": step}
                | {"position_x": path[step, 0], "position_y": path[step, 1], "observed": step < 50}
                for step in range(110 if category >= 2 else 70)
            ]
            for probability in likely if category >= 2 else ():
                drift, swerve = rng.normal(0, 1.5, (2, 2, 1))
                share = np.linspace(0, 1, 60)
                x, y = (path[50:].T + drift * share + swerve * np.sin(np.pi * share)).round(3)
                row = {"predicted_trajectory_x": x, "predicted_trajectory_y": y}
                for task in ["multi_world", "single_agent"] if category == 3 else ["multi_world"]:
                    forecasts[task].append(ids | row | {"probability": probability})
        # av2's loader asks for these too, and no metric reads them.
        rest = dict.fromkeys(["heading", "velocity_x", "velocity_y", "start_timestamp"], 0.0)
        rest |= {"end_timestamp": 1.0, "num_timestamps": 110, "focal_track_id": "", "city": ""}
        (folder / "val" / name).mkdir(parents=True)
        table = pa.Table.from_pylist([row | rest for row in rows])
        pq.write_table(table, folder / "val" / name / f"scenario_{name}.parquet")
    for task, rows in forecasts.items():
        pq.write_table(pa.Table.from_pylist(rows), folder / f"{task}.parquet")
    return folder


@pytest.fixture(scope="module")
def traffic(tmp_path_factory):
    return write_traffic(tmp_path_factory.mktemp("traffic"))


@pytest.mark.parametrize("task", ["single_agent", "multi_world"])
def test_argoverse(traffic, task):
    keys = {"format": "av2", "task": task, "tracks": traffic}
    result, official = evaluate("val", predictions=traffic / f"{task}.parquet", **keys), AV2[task]
    found = {name: result.metrics[name] for name in official["metrics"]}
    assert found == pytest.approx(official["metrics"], abs=1e-6)
    by_scenario = result.per_scene["brier_min_jfde"]
    assert by_scenario == pytest.approx(official["brier_min_jfde_by_scenario"], abs=1e-6)
