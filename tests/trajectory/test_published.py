"""Agreement with the answers of the Joint Metrics Matter evaluator on the public data."""

import csv
import pickle
import tarfile
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from benchgate.model.errors import InputError
from benchgate.trajectory import PredictionWriter, evaluate, windows
from benchgate.trajectory.datasets import DATASETS, PUBLISHED
from benchgate.trajectory.legacy.stats_files import Statistic

PREDICTED = ["eth", "hotel", "zara1", "gates_2"]


@pytest.fixture(scope="module")
def stgcnn(data):
    @cache
    def run(dataset, method="social_stgcnn", **keys):
        keys = {"tracks": data} | keys
        return evaluate(dataset, predictions=data / "predictions" / method, **keys)

    return run


@pytest.fixture(scope="module")
def known(answers):
    return answers["datasets"] | answers["sequences"]


def close_to(value, metric):
    return (
        pytest.approx(value, abs=1e-8) if metric == "col_pred" else pytest.approx(value, rel=1e-5)
    )


def assert_matches(metrics, reference):
    for metric, values in reference.items():
        for aggregation, value in values.items():
            name = Statistic(metric, aggregation).name
            assert metrics[name] == close_to(value, metric), name


def as_the_reference(dataset):
    """On SDD, its collision radius is 0.1 pixel."""
    return {"radius_m": 0.1 * PUBLISHED[dataset].m_per_px} if dataset in PUBLISHED else {}


def test_windows_and_scales(data, answers):
    assert set(answers["windows"]) == set(PUBLISHED)
    for sequence, counts in answers["windows"].items():
        scenes = list(windows(data, sequence))
        sizes = np.array([len(window.agents) for window in scenes])
        assert (len(sizes), (sizes > 1).sum()) == (counts["windows"], counts["windows_min2"])
        assert (sizes.sum(), sizes.max()) == (counts["agents"], counts["max_agents"])
        assert (scenes[0].frame, scenes[-1].frame) == (counts["first_frame"], counts["last_frame"])
        scale = answers["sdd_scales"].get(sequence)
        assert PUBLISHED[sequence] == (counts["windows"], counts["windows_min2"], scale)


@pytest.mark.parametrize("dataset", PREDICTED)
def test_social_stgcnn(stgcnn, known, dataset):
    result, reference = stgcnn(dataset, **as_the_reference(dataset)), known[dataset]
    assert_matches(result.metrics, reference["social_stgcnn"])
    assert result.metrics["kde_nll"] == close_to(reference["social_stgcnn_kde_nll"], "nll")
    truth = reference["ground_truth_col_pred"]["from_gt_txt"]
    assert result.metrics["truth_collision_rate"] == close_to(truth, "col_pred")
    assert (len(result.scene_ids), result.notes) == (reference["scenes"], [])
    for category, agents in reference["category_agents"].items():
        assert result.by_category.get(category, {"agents": 0})["agents"] == agents
        if agents:
            by_category = reference["social_stgcnn_by_category"][category]
            assert_matches(result.by_category[category], by_category)


@pytest.mark.parametrize("dataset", PREDICTED)
def test_scenes_of_two_agents_or_more(stgcnn, known, dataset):
    result = stgcnn(dataset, min_agents=2, **as_the_reference(dataset))
    assert_matches(result.metrics, known[dataset]["social_stgcnn_min_2_agents"])


@pytest.mark.parametrize("dataset", PREDICTED[:2])
def test_fewer_samples_and_a_wider_radius_without_tracks(stgcnn, known, dataset):
    fewer = stgcnn(dataset, samples=5, tracks=None)
    assert_matches(fewer.metrics, known[dataset]["social_stgcnn_first_5_samples"])
    assert_matches(
        stgcnn(dataset, radius_m=0.2).metrics, known[dataset]["social_stgcnn_radius_0.2"]
    )


def test_sdd_in_pixels_and_metres(stgcnn, known):
    reference = known["gates_2"]
    assert_matches(stgcnn("gates_2").metrics, reference["social_stgcnn_radius_converted_to_pixels"])
    in_pixels = stgcnn("gates_2", "social_stgcnn_metres", unit="m", **as_the_reference("gates_2"))
    assert_matches(in_pixels.metrics, reference["social_stgcnn_metres_divided_by_scale"])
    in_metres = stgcnn("gates_2", "social_stgcnn_metres", unit="m", report_unit="m")
    assert_matches(in_metres.metrics, reference["social_stgcnn_metres_as_written"])
    assert (in_pixels.unit, in_metres.unit) == ("px", "m")


@pytest.mark.parametrize("keys", [{}, {"tracks": None}], ids=["verified", "unverified"])
def test_sdd_in_the_wrong_unit(stgcnn, keys):
    with pytest.raises(InputError, match="metres for pixels"):
        stgcnn("gates_2", "social_stgcnn_metres", **keys)
    with pytest.raises(InputError, match=r"pixels (or millimetres )?for metres"):
        stgcnn("gates_2", unit="m", **keys)


@pytest.mark.parametrize("dataset", DATASETS)
def test_constant_velocity_and_the_categories(data, known, dataset):
    result, reference = evaluate(dataset, method="constant_velocity", tracks=data), known[dataset]
    key = "from_raw_radius_converted_to_pixels" if dataset == "trajnet_sdd" else "from_raw"
    values = reference["constant_velocity"][key]
    assert_matches(result.metrics, {name: {"mean": value} for name, value in values.items()})
    truth = reference["ground_truth_col_pred"][key]
    assert result.metrics["truth_collision_rate"] == close_to(truth, "col_pred")
    assert len(result.scene_ids) == result.published == reference["scenes"]
    counts = {name: found["agents"] for name, found in result.by_category.items()}
    assert counts == pytest.approx(reference["category_agents"], abs=dataset == "trajnet_sdd")


def test_every_mask(data, expected, command, tmp_path):
    for folder in ("ethucy", "sdd"):
        command(tmp_path, "masks --dataset_dir", data / folder)
    with (expected / "trajectory" / "interaction_masks.csv").open() as file:
        rows = list(csv.reader(file))[1:]

    @cache
    def mask(sequence, frame):
        path = tmp_path / "results" / "interactions" / sequence / f"frame_{int(frame):06d}.txt"
        return path.read_text().splitlines()

    wrong = {tuple(r[:3]) for r in rows if " ".join(f"{n}.0" for n in r[2:]) not in mask(*r[:2])}
    assert len(rows) == 26_951
    # This bearing is exactly 315 degrees, so the processor's float32 arctangent decides it.
    assert wrong <= {("nexus_6", "1788", "217")}


def test_the_pickles_of_unpacked_files(data, known, command, tmp_path):
    with tarfile.open(data / "predictions" / "social_stgcnn" / "biwi_eth.tar.gz") as archive:
        archive.extractall(tmp_path / "results" / "trajectories" / "stgcnn", filter="data")
    command(tmp_path, "evaluate --method stgcnn --evaluate_category false true")
    folder = tmp_path / "results" / "evaluations" / "stgcnn" / "eth"
    for metric, values in known["eth"]["reference_command_line"].items():
        for aggregation, value in values.items():
            stats = pickle.loads((folder / f"stats_{metric}_{aggregation}.pkl").read_bytes())
            assert stats.avg == close_to(value, metric)
            assert stats.count == (364 if metric in ("ade", "fde") else 253)
            assert (len(stats.list), stats.frame_ids[0]) == (253, 870)
    stats = pickle.loads((folder / "stats_joint_ade_cat_min.pkl").read_bytes())
    by_category = known["eth"]["social_stgcnn_by_category"].values()
    assert stats.avg == pytest.approx([one["joint_ade"]["min"] for one in by_category], rel=1e-5)


def test_the_papers_exporters_on_hotel(data, tmp_path):
    """Its many standing agents make one convention easy to mistake for another."""
    mean = np.loadtxt(data / "ethucy" / "biwi_hotel.txt")[:, 2:].mean(axis=0)

    def turned(points, window):
        pivot, heading = window.observed[:, -1:], window.observed[:, :1] - window.observed[:, -1:]
        turn = np.exp(-1j * np.angle(heading @ [1, 1j]))
        return pivot + ((points - pivot) @ [1, 1j] * turn)[..., None].view(float)

    exporters = {
        "renumbered": (lambda p, w: p, lambda w: {"agents": np.arange(len(w.agents))[::-1]}),
        "shifted": (lambda p, w: p - mean, lambda w: {}),
        "rotated": (turned, lambda w: {}),
    }
    for name, (move, keys) in exporters.items():
        with PredictionWriter(tmp_path / name, "npz") as writer:
            for w in windows(data, "hotel"):
                changed = replace(w, truth=move(w.truth, w), **keys(w))
                writer.write(changed, move(w.truth + np.array([0.3, 0.4]), w))
        result = evaluate("hotel", predictions=tmp_path / name, tracks=data)
        assert result.metrics["min_jade"] == pytest.approx(0.5, abs=1e-3)
        assert name in result.notes[0]
