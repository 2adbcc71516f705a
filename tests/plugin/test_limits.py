"""Input past the stated limits, in a run whose memory is capped below what it would need."""

import io
import json
import sys
import zipfile

import numpy as np
import pytest

SUITE = """
[grasp.huge_pose_list]
dataset_root = "${SAMPLE}/grasp/dataset"
predictions = "text"
format = "text"

[grasp.bomb]
dataset_root = "${SAMPLE}/grasp/dataset"
predictions = "npz"

[trajectory.bomb]
predictions = "plaza.zip"
datasets = "plaza"

[trajectory.crowd]
method = "constant_velocity"
datasets = "crowd"
tracks = "."

[detection.huge_image]
manifest = "manifest.json"
prompt = "red"
detector = "hsv"
"""


def write_bomb(path, member):
    """An archive whose directory says that its member expands to 20 GB."""
    path.parent.mkdir(parents=True, exist_ok=True)
    content = io.BytesIO()
    np.save(content, np.zeros(3))
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(member, content.getvalue())
        archive.getinfo(member).file_size = 20 * 10**9


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_each_is_refused_by_its_limit_within_a_gigabyte(run_in, sample, tmp_path):
    (tmp_path / "text/epoch1").mkdir(parents=True)
    with (tmp_path / "text/epoch1/nms_poses_view0.txt").open("wb") as file:
        file.truncate(20 * 10**9)
    write_bomb(tmp_path / "npz/epoch1/view0/can.npz", "centers.npy")
    write_bomb(tmp_path / "plaza.zip", "plaza/frame_000070/gt.txt")
    rows = (f"{frame} {agent} {agent} {frame}\n" for frame in range(20) for agent in range(20_000))
    (tmp_path / "crowd.txt").write_text("".join(rows))
    manifest = json.loads((sample / "perception/cube/manifest.json").read_text())
    manifest["camera"] |= {"width": 100_000, "height": 100_000}
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    (tmp_path / "suite.toml").write_text(SUITE)

    env = {"SAMPLE": str(sample), "OPENBLAS_NUM_THREADS": "1"}
    capped = "ulimit -d 1000000 && benchgate run suite.toml"
    ran = run_in(tmp_path, "bash", "-c", capped, env=env)
    assert list(ran.outcomes.values()) == ["error"] * 5
    assert all("expected at most the limit of" in case["reason"] for case in ran.cases.values())
