import numpy as np
import pytest

from benchgate.model.errors import InputError
from benchgate.trajectory import evaluate, windows
from benchgate.trajectory.datasets import read_scale, sequences_of
from benchgate.trajectory.formats.raw_tracks.files import looks_like_tracks


def test_a_window_holds_the_agents_present_in_all_its_frames(tmp_path):
    present = {7: [0, 1, 2, 3], 2: [1, 2, 3, 4], 9: [0, 1, 3, 4]}
    np.savetxt(tmp_path / "a.txt", [(5 * t, n, t, n) for n, ts in present.items() for t in ts])
    found = list(windows(tmp_path / "a.txt", observed_steps=2, predicted_steps=1))
    assert [(w.frame, w.agents.tolist()) for w in found] == [(5, [7]), (10, [2, 7]), (15, [2])]
    assert found[1].observed.tolist() == [[[1, 2], [2, 2]], [[1, 7], [2, 7]]]
    assert found[1].truth.tolist() == [[[3, 2]], [[3, 7]]]


def test_the_splits_leave_the_test_sequences_out():
    others = ["biwi_eth", "biwi_hotel", *(f"crowds_zara0{n}" for n in (1, 2, 3)), "uni_examples"]
    assert sequences_of("univ", "train") == tuple(f"{name}_train" for name in others)
    splits = [sequences_of("trajnet_sdd", split) for split in ("train", "val", "test")]
    assert [len(split) for split in splits] == [30, 10, 17]
    assert len(set().union(*splits)) == 57


def test_a_split_is_read_from_the_sgan_layout(tmp_path, tracks_at):
    for name in sequences_of("eth", "val"):
        for dataset in ("eth", "other"):
            tracks_at(tmp_path / dataset / "val" / f"{name}.txt")
    result = evaluate("eth", split="val", method="constant_velocity", tracks=tmp_path)
    assert (len(result.scene_ids), result.published) == (7 * 8, None)


def test_bad_tracks(tmp_path, tracks_at):
    path = tracks_at(tmp_path / "a" / "yard.txt")
    assert looks_like_tracks(path)
    with pytest.raises(InputError, match=r"expected yarb\.txt; did you mean 'yard'"):
        windows(tmp_path, "yarb")
    with pytest.raises(InputError, match="no agent that is present in 38 consecutive frames"):
        windows(path, predicted_steps=30)
    with pytest.raises(InputError, match="a folder with the sequences of univ"):
        windows(path, "univ")
    tracks_at(tmp_path / "b" / "yard.txt", scale=2)
    with pytest.raises(InputError, match="different tracks for yard"):
        windows(tmp_path, "yard")
    path.write_text(path.read_text() + "100 3 0 0")
    with pytest.raises(InputError, match="two rows for agent 3 in frame 100"):
        windows(path)
    assert not looks_like_tracks(path)


def test_a_scales_file_replaces_the_built_in_scales(new_export, tmp_path, clean):
    scales = tmp_path / "scales.yaml"
    scales.write_text("quad:\n  video0:\n    scale: 0.02\n")
    export = new_export(sequence="quad_0", scale=50).write()
    in_metres = export.score(scales=scales, report_unit="m").metrics["min_ade"]
    assert in_metres == pytest.approx(clean.metrics["min_ade"], rel=1e-3)
    with pytest.raises(InputError, match="no scale for quad_1"):
        read_scale(scales, "quad_1")


@pytest.mark.parametrize(
    "text", ["[", "", "quad: {video0: {scale: .nan}}", "a: !!python/name:id", "a: 2024-13-45"]
)
def test_a_bad_scales_file(tmp_path, text):
    (tmp_path / "scales.yaml").write_text(text)
    with pytest.raises(InputError, match="a positive number at quad: video0: scale"):
        read_scale(tmp_path / "scales.yaml", "quad_0")
