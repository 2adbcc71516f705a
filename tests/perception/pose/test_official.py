"""Agreement with bop_toolkit: on the bundled sample, and on public data if it is there."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from benchgate.perception.formats.poses import read_poses
from benchgate.perception.pose.metrics.symmetry import rigid
from benchgate.perception.pose.track import TRACK
from benchgate.runtime.context import Context

OFFICIAL = json.loads((Path(__file__).parents[1] / "official.json").read_text())["poses"]["answers"]


@pytest.fixture(scope="module")
def answers(expected):
    return json.loads((expected / "perception/poses.json").read_text())


@pytest.fixture(scope="module")
def public(data, tmp_path_factory):
    """Each set's keys. LM-O's meshes are kept in two places."""
    lmo, results = tmp_path_factory.mktemp("bop") / "lmo", data / "bop_poses/megapose_lmo-test.csv"
    (lmo / "models_eval").mkdir(parents=True)
    for source in (data / "bop/lmo/models", data / "bop_poses/lmo/models_eval"):
        for file in source.iterdir():
            shutil.copyfile(file, lmo / "models_eval" / file.name)
    (four := lmo.with_name("four")).mkdir()
    (four / "models_eval").symlink_to(lmo / "models_eval")
    for name in ("test", "test_targets_bop19.json"):
        (four / name).symlink_to(data / "bop/lmo" / name)
        (lmo / name).symlink_to(data / "bop_poses/lmo" / name)
    generated = data / "bop_poses/gen"
    return {
        "lmo_megapose": {"bop": lmo, "poses": results, "errors": ["mssd", "mspd", "add"]},
        "lmo_megapose_4_images": {"bop": four, "poses": results, "errors": None},
        "generated": {"bop": generated, "poses": generated / "made_gen-test.csv", "errors": None},
    }


def test_the_sample(scored, values):
    ours = values(scored(errors=None)) | values(scored(task="detection"))
    for name, theirs in OFFICIAL.items():
        assert ours[name] == pytest.approx(theirs, abs=1e-3 if name in {"ar", "ar_vsd"} else 1e-6)


@pytest.mark.parametrize("name", ["lmo_megapose", "lmo_megapose_4_images", "generated"])
def test_recalls(scored, values, public, answers, name):
    measured, theirs = scored(**public[name]), answers[name]
    ours, (table,) = values(measured), measured.tables
    assert len(measured.items.ids) == theirs["target_instances"]
    assert {"ar_mssd", "ar_mspd", "time_per_image_s"} <= ours.keys()
    assert ("ar" in ours) == ("ar" in theirs)
    for metric in ours.keys() & theirs.keys():
        assert ours[metric] == pytest.approx(theirs[metric], abs=1e-6), metric
    for error, by_object in theirs["ar_by_object"].items():
        column = table.columns.index(f"AR {error.upper()}")
        assert {row[0]: row[column] for row in table.rows} == pytest.approx(by_object, abs=1e-6)
    if areas := theirs.get("auc_to_100_mm"):
        exact = [areas[error]["exact"] for error in ("add", "adds", "add_or_adds")]
        assert [ours[x] for x in ("add_auc", "adds_auc", "add_s_auc")] == pytest.approx(exact)
        assert "240 of 1,445 targets have no estimate, and are misses" in measured.notes


@pytest.mark.parametrize("name", ["lmo_megapose", "generated"])
def test_detection(scored, values, public, answers, name):
    ours = values(scored(**public[name] | {"errors": None, "task": "detection"}))
    for metric in ("ap", "ap_mssd", "ap_mspd"):
        assert ours[metric] == pytest.approx(answers[name]["detection_bop24"][metric], abs=1e-6)


@pytest.mark.parametrize("name", ["lmo_megapose_4_images", "generated"])
def test_single_errors(pose_entry, public, answers, name):
    case, steps = pose_entry(**public[name]), []
    for step in TRACK.steps[:3]:
        steps.append(step(case, Context(), *steps))
    targets, poses, comparison = steps
    saved, shots = read_poses(case.entry.poses), {s.frame.id: s for s in targets.shots}
    rows = rigid(saved.rotations, saved.translations_mm)
    pairs = [pair for pair in answers[name]["pairs"] if pair["gt_valid"]]
    assert len(pairs) > 20
    for pair in pairs:
        shot, kind = shots["{scene_id:06}/{im_id:06}".format(**pair)], str(pair["obj_id"])
        listed = json.loads((shot.frame.main.image.parents[1] / "scene_gt.json").read_text())
        true_mm = listed[str(pair["im_id"])][pair["gt_index"]]["cam_t_m2c"]
        e = (poses.of(shot, kind).poses == rows[pair["row"]]).all(axis=(1, 2)).argmax()
        g = (shot.instances[kind].poses[:, :3, 3] == true_mm).all(axis=1).argmax()
        ours = comparison.of(shot, kind)[e, g]
        assert np.abs(ours["vsd"] - pair["vsd"]).max() < 0.003
        for error in ("mssd_mm", "mspd_px", "add_mm", "adds_mm"):
            if pair[error] is not None and (error != "adds_mm" or pair[error] < 100):
                assert ours[error] == pytest.approx(pair[error], abs=1e-6)
