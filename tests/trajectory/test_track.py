import base64
import pickle

import numpy as np
import pytest
from pydantic import ValidationError

from benchgate.runtime.cache import Cache
from benchgate.runtime.context import Context
from benchgate.sample.trajectory import write_sample
from benchgate.trajectory import evaluate, plot_scene, score
from benchgate.trajectory.metrics.categories import CATEGORIES
from benchgate.trajectory.track import TRACK, load_scenes


@pytest.fixture
def measured(measure):
    def run(export, **keys):
        return measure(export.root, predictions=export.folder, datasets=export.sequence, **keys)

    return run


def test_a_measurement(saved, measured, clean):
    measurement = measured(saved, tracks="raw")
    assert {k: m.value for k, m in measurement.metrics.items()} == pytest.approx(clean.metrics)
    assert set(measurement.metrics) == set(list(TRACK.metrics)[:22])
    assert (measurement.metrics["min_ade"].n, measurement.metrics["min_jade"].n) == (17, 8)
    assert measurement.items.overlapping
    assert measurement.labels == {"K": "4", "scenes": "8", "future": "unknown"}
    means = [np.mean(curve.y) for curve in measurement.curves]
    assert means == pytest.approx([clean.metrics["min_ade"], clean.metrics["sgan_ade"]])
    (table,) = measurement.tables
    assert [row[:2] for row in table.rows[:2]] == [
        ["agents", 17],
        ["ADE", clean.metrics["min_ade"]],
    ]
    named = ["yard/240", "yard/170"]
    assert [picture.item for picture in measurement.draw(named)] == named
    (picture,) = pickle.loads(pickle.dumps(measurement)).draw(())
    assert picture.item == clean.scene_ids[clean.per_scene["min_jade"].argmax()]
    assert base64.b64decode(picture.png_base64).startswith(b"\x89PNG")


def test_loaded_scenes_wait_on_disk_and_score_any_other_forecast(tmp_path):
    np.savetxt(tmp_path / "a.txt", [(t, n, 0.5 * t, n) for t in range(419) for n in range(30)])
    entry = TRACK.entry(method="constant_velocity_sampled", datasets="a", tracks=tmp_path)
    loaded = load_scenes(*TRACK.expand("mine", entry), Context(run_cache=Cache(tmp_path / "run")))
    shared = pickle.dumps(loaded)
    assert len(shared) < 0.5 * sum(scene.samples.nbytes for scene in loaded)
    scenes = list(pickle.loads(shared))
    assert [scene.id for scene in scenes] == [f"a/{frame}" for frame in range(7, 407)]
    assert (len(loaded), scenes[-1].samples.shape) == (400, (20, 30, 12, 2))
    assert score(scenes[-1].observed[:, [-1] * 12], scenes[-1].truth)["min_jfde"] == 6


def test_unverified_results_are_marked_beside_the_published_count(new_export, measured):
    assert measured(new_export(sequence="biwi_eth").write()).labels["scenes"] == "8/253 unverified"


def test_fingerprints_follow_the_truth_and_the_definitions_alone(saved, new_export, measured):
    def prints(export, **keys):
        measurement = measured(export, tracks="raw", **keys)
        return measurement.truth, measurement.settings

    truth, settings = prints(saved)
    assert prints(new_export().write(lambda w, s: (w, s + 1), format="npz")) == (truth, settings)
    assert prints(new_export(scale=1.01).write())[0] != truth
    assert len({truth, prints(saved, stride=2)[0], prints(saved, min_agents=2)[0]}) == 3
    assert prints(saved, radius_m=0.2)[1] != settings != prints(saved, samples=3)[1]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({}, "either predictions or method"),
        ({"method": "constant_velocity"}, "needs tracks"),
        ({"method": "constant", "tracks": "."}, "did you mean 'constant_velocity'"),
        ({"predictions": ".", "datasets": ["../eth"]}, "a plain name"),
        ({"predictions": ".", "seed": 1}, "seed has no effect"),
        ({"predictions": ".", "stride": 2}, "describe tracks"),
        ({"predictions": ".", "axes": "NK"}, "with N and T"),
        ({"predictions": ".", "gates": {"min_ade_at_13": {"max": 1}}}, "beyond the 12 predicted"),
        ({"predictions": ".", "tracks": ".", "format": "av2"}, "goes with task"),
        ({"predictions": ".", "format": "av2", "min_agents": 2}, "min_agents has no effect"),
    ],
)
def test_bad_entries(table, message):
    with pytest.raises(ValidationError, match=message):
        TRACK.entry.model_validate({"datasets": ["eth"]} | table)


def test_a_copy_of_the_truth_fails_its_gate_and_a_step_can_be_gated(export, new_export, bench):
    copied = new_export().write(lambda w, samples: (w, [samples[0], w.truth]))
    entries = {"honest": (export.write(), 9), "copied": (copied, 9), "strict": (export, 0.01)}
    ran = bench(
        "".join(
            f'[trajectory.{name}]\npredictions = "{saved.folder}"\ntracks = "{saved.tracks}"\n'
            f'datasets = "yard"\ngates.min_ade_at_6 = {{ max = {limit} }}\n'
            for name, (saved, limit) in entries.items()
        )
    )
    assert [ran.outcomes[f"trajectory/{name}/yard"] for name in entries] == [
        "passed",
        "failed",
        "failed",
    ]
    expected = export.score(horizons=6).metrics["min_ade_at_6"]
    assert ran.value("trajectory/honest/yard", "min_ade_at_6") == pytest.approx(expected)


def test_the_plot_shows_the_best_joint_sample_and_its_collisions():
    truth = np.array([[(0, 0), (1, 0)], [(0, 1), (1, 1)], [(0, 5), (1, 5)]], dtype=float)
    best = truth.copy()
    best[1, 1] = (1, 0.1)
    (axes,) = plot_scene([truth + 3, best], truth, title="$costs_").axes
    lines = {line.get_label(): line for line in axes.collections}
    assert np.array_equal(lines["best joint sample, colliding"].get_segments(), best[:2])
    assert np.array_equal(lines["best joint sample"].get_segments(), best[2:])
    assert np.array_equal(lines["truth"].get_segments(), truth)


def test_the_sample_is_what_its_generator_makes(tmp_path, sample):
    write_sample(tmp_path)
    for method in ("social", "straight"):
        made, kept = (
            evaluate("plaza", predictions=folder / method, tracks=folder)
            for folder in (tmp_path, sample / "trajectory")
        )
        assert made.metrics == pytest.approx(kept.metrics, abs=1e-3)
        assert len(kept.scene_ids) >= 300
        assert tuple(kept.by_category) == CATEGORIES
