import shutil
import tomllib

from benchgate.cli.main import main


def pose_entries(folder):
    assert main(["init", str(folder)]) == 0
    return tomllib.loads((folder / "suite.toml").read_text())["pose"]


def test_results_go_with_the_dataset_and_split_that_they_are_named_after(sample, tmp_path):
    for name in ("lmo", "tless"):
        shutil.copytree(sample / "perception/parts", tmp_path / name)
        rows = (tmp_path / name / "results.csv").read_text().partition("\n")[2]
        (tmp_path / name / "results.csv").unlink()
    shutil.copytree(tmp_path / "tless/test", tmp_path / "tless/val")
    shutil.rmtree(tmp_path / "tless/val/000001/depth")
    for name in ("a_lmo-test.csv", "a_tless-val.csv"):
        (tmp_path / name).write_text(rows)
    assert pose_entries(tmp_path) == {
        "a_lmo-test": {"bop": "lmo", "poses": "a_lmo-test.csv"},
        "a_tless-val": {
            "bop": "tless",
            "poses": "a_tless-val.csv",
            "split": "val",
            "errors": ["mssd", "mspd", "add"],
        },
    }


def test_poses_on_a_manifest_wait_for_its_shape(sample, tmp_path):
    shutil.copytree(sample / "perception/cube", tmp_path / "cube")
    (tmp_path / "found.csv").write_text("frame,R,t\n0,1 0 0 0 1 0 0 0 1,0 0 900\n")
    assert main(["init", str(tmp_path)]) == 0
    entry = (tmp_path / "suite.toml").read_text().partition("# [pose.found]\n")[2]
    assert entry.startswith('# manifest = "cube/manifest.json"\n# poses = "found.csv"\n# object = ')
