import pytest

from benchgate.model.errors import InputError
from benchgate.perception.formats.folders import paired
from benchgate.perception.formats.maps import MAPS

DRIVE = "2011_09_26_drive_0002_sync"


@pytest.fixture
def pair(tmp_path):
    def pair(ids, names):
        for name in names:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).touch()
        return [file.relative_to(tmp_path).as_posix() for file in paired(ids, tmp_path, MAPS)]

    return pair


@pytest.mark.parametrize(
    ("ids", "names"),
    [
        (["a/0", "b/0"], ["a/0.npy", "b/0.PNG"]),
        (["sync_depth_10", "sync_depth_9"], ["rgb_10.png", "rgb_9.png"]),
        ([f"{DRIVE}/groundtruth/image_02/05"], [f"2011_09_26/{DRIVE}/image_02/data/05.png"]),
        (["000002/kitchen"], ["kitchen.npy"]),
        (["20", "7"], ["frame_000020.npy", "frame_000007.npy"]),
        (["1/1", "1/2"], ["01/001.tif", "01/002.tif"]),
        (["hall", "kitchen"], ["hall_raw_depth_meter.npy", "kitchen_raw_depth_meter.npy"]),
        (["scan_1/hall_depth"], ["hall_raw_depth_meter.npy"]),
    ],
)
def test_files_are_paired_by_path_numbers_or_name(pair, ids, names):
    assert pair(ids, names) == names


@pytest.mark.parametrize(
    ("ids", "names", "cause"),
    [
        (["d_1", "d_2"], ["p_1.npy"], "no file for d_2"),
        (["d_1"], ["p_1.npy", "q_1.npy"], r"p_1\.npy and q_1\.npy"),
        (["hall"], ["hall.npy", "hall.npz"], r"hall\.npy and hall\.npz"),
        (["1/7", "2/7"], ["7.npy"], "no file for 1/7"),
        (["2/7"], ["1/7.npy"], "no file for 2/7"),
        (["kitchen"], ["hall.npy"], "no file for kitchen"),
    ],
)
def test_a_pairing_that_is_not_one_to_one_is_refused(pair, ids, names, cause):
    with pytest.raises(InputError, match=cause):
        pair(ids, names)
