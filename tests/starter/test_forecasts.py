import pickle
import shutil
import tarfile
import tomllib

import numpy as np

from benchgate.cli.main import main


def entries(folder):
    assert main(["init", str(folder)]) == 0
    return tomllib.loads((folder / "suite.toml").read_text())["trajectory"]


def test_each_form_of_a_waymo_submission_gets_its_task_and_split(sample, tmp_path):
    for split in ("old/validation", "training", "validation", "validation_interactive"):
        shutil.copytree(sample / "waymo/validation", tmp_path / "womd" / split)
    (tmp_path / "parts").mkdir()
    shutil.copy(sample / "waymo/motion.binproto", tmp_path / "parts/a.binproto-00000-of-00001")
    with tarfile.open(tmp_path / "pairs.tar.gz", "w:gz") as archive:
        archive.add(sample / "waymo/interaction.binproto", "anything")
    (tmp_path / "result.pkl").write_bytes(pickle.dumps([{"pred_trajs": np.zeros(3)}]))
    (tmp_path / "other.pkl").write_bytes(pickle.dumps({"loss": 1}))
    (tmp_path / "weights.bin").write_bytes(bytes(range(256)))
    found = entries(tmp_path).values()
    assert {e["predictions"]: (e["task"], e["tracks"], e["datasets"]) for e in found} == {
        "parts": ("motion", "womd", "validation"),
        "result.pkl": ("motion", "womd", "validation"),
        "pairs.tar.gz": ("interaction", "womd", "validation_interactive"),
    }


def test_trajnetpp_files_are_pooled_against_the_folder_that_has_their_future(sample, tmp_path):
    places = {"test_private": "test_private", "test_pred/lstm": "test_pred", "test": "test_private"}
    for folder, source in places.items():
        (tmp_path / folder).mkdir(parents=True)
        lines = (sample / "trajnetpp" / source / "square.ndjson").read_text().splitlines(True)
        text = "".join(lines[:40] if folder == "test" else lines)
        for name in ("a", "b", "collision_test"):
            (tmp_path / folder / f"{name}.ndjson").write_text(text)
    assert entries(tmp_path) == {
        "lstm": {
            "format": "trajnetpp",
            "tracks": "test_private",
            "datasets": {"all": ["a", "b"], "collision_test": "collision_test"},
            "predictions": "test_pred/lstm",
        }
    }
