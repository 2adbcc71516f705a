"""The suite entry, the commands and the drop-in, on whole splits."""

import numpy as np
import pytest

from benchgate.cli.main import main
from benchgate.graspnet import GraspNetEval, evaluation

ENTRY = '[graspnet.mine]\ndataset_root = "data"\npredictions = "data/dump"\n'


@pytest.fixture
def whole(root):
    """All 90 test scenes, as links to the sample's five."""
    for number in range(105, 190):
        for folder in ("scenes", "dump"):
            (root / folder / f"scene_{number:04d}").symlink_to(f"scene_{100 + number % 5:04d}")
    return ["--dataset_root", str(root), "--dump_dir", str(root / "dump")]


def test_a_broken_split_is_an_error_and_the_others_run(whole, root, bench, capsys):
    (root / "dump/scene_0140").unlink()
    ran = bench(ENTRY)
    assert list(ran.outcomes.values()) == ["passed", "passed", "error"]
    assert "scene_0140/kinect: 2 of 2 views are missing" in " ".join(ran.output.split())
    assert main(["graspnet", "evaluate", *whole]) == 2
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()[-2:]] == [
        "seen",
        "novel",
    ]
    assert not (root / "dump/ap_kinect.npy").exists()


def test_repeating_good_grasps_raises_ap_and_fails_a_guard(root, bench):
    suite = ENTRY + "scenes = [100, 101, 102, 103, 104]"
    key, honest = "graspnet/mine/kinect/seen", bench(suite, "--bg-update-baseline")
    before = honest.value(key, "ap")
    for number in range(100, 105):
        _, grasps, scores, _ = GraspNetEval(root, "kinect").eval_scene(
            number, root / "dump", return_list=True
        )
        for view in range(2):
            copies = np.repeat(
                grasps[view][(scores[view] > 0) & (scores[view] < 0.5)][:8], 10, axis=0
            )
            back_m = np.tile(np.arange(10) * 0.031, len(copies) // 10)
            copies[:, 3] += back_m
            copies[:, 13:16] -= back_m[:, None] * copies[:, 4:13:3]
            np.save(root / f"dump/scene_{number:04d}/kinect/{view:04d}.npy", copies)
    ran = bench(None)
    assert ran.value(key, "ap") > before
    assert "distinct_successes collapsed" in ran.cases[key]["reason"]
    assert "repeats inflate AP" in ran.output
    assert "its worst view" in ran.cases[key]["pictures"][0]["caption"]


def test_a_dump_with_no_grasp_at_all_is_an_error(root, bench):
    for path in (root / "dump").rglob("*.npy"):
        np.save(path, np.zeros((0, 17)))
    assert bench(ENTRY + "scenes = 100").outcomes == {"graspnet/mine/kinect/seen": "error"}


def test_the_command_the_drop_in_and_worker_processes_agree(whole, root, capsys, monkeypatch):
    evaluator = GraspNetEval(root=root, camera="kinect", split="test")
    result, aps = evaluator.eval_all(root / "dump", proc=2)
    assert (result.shape, aps[2]) == ((90, 2, 50, 6), result[30:60].mean())
    assert np.array_equal(evaluator.eval_novel(root / "dump")[0], result[60:])
    assert np.array_equal(evaluator.eval_scene(101, root / "dump", TOP_K=7), result[1, :, :7])

    monkeypatch.setattr(evaluation, "_IN_PROCESS_VIEWS", 100)
    monkeypatch.setattr(evaluation, "_PART_BYTES", 1)
    saved = root / "dump/ap_kinect.npy"
    np.save(saved, result)
    assert main(["graspnet", "compare", *whole, "--bg-no-cache"]) == 0
    result[31, 1, 0, 0] -= 1
    np.save(saved, result)
    assert main(["graspnet", "compare", *whole]) == 1
    assert "1 of 180 views differ. scene_0131 view 1" in capsys.readouterr().out

    assert main(["graspnet", "evaluate", *whole]) == 0
    assert f"{100 * aps[0]:.2f}" in capsys.readouterr().out
    assert np.load(saved).mean() == aps[0]
    assert np.array_equal(np.load(root / "dump/ap_kinect.kept1.npy"), result)
    assert main(["graspnet", "compare", *whole]) == 2
    assert "benchgate itself saved" in capsys.readouterr().err


def test_the_cache_does_not_answer_for_a_changed_model(root):
    def ap():
        return np.mean(GraspNetEval(root, "kinect").eval_scene(100, root / "dump"))

    before, grid = ap(), root / "models/000/textured.sdf"
    lines = grid.read_text().splitlines()
    grid.write_text("\n".join(lines[:3] + ["1"] * len(lines[3:])))
    assert ap() < before - 0.05


@pytest.mark.slow
def test_a_dask_cluster_gives_the_same_array(root, tmp_path):
    distributed = pytest.importorskip("distributed")
    options = [
        "--dataset-root",
        str(root),
        "--predictions",
        str(root / "dump"),
        "--scenes",
        "100",
        "101",
        "104",
    ]
    local = [GraspNetEval(root, "kinect").eval_scene(n, root / "dump") for n in (100, 101, 104)]
    np.save(root / "dump/ap_kinect.npy", local)
    with distributed.LocalCluster(
        n_workers=1,
        threads_per_worker=1,
        processes=False,
        protocol="tcp://",
        host="127.0.0.1",
        dashboard_address=None,
    ) as cluster:
        assert (
            main(["graspnet", "compare", *options, f"--bg-cluster={cluster.scheduler_address}"])
            == 0
        )
