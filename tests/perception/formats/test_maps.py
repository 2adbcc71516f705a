"""Depth maps in each format, as other programs write them."""

import cv2
import numpy as np
import OpenEXR
import pytest
import tifffile

from benchgate.model.errors import InputError
from benchgate.perception.formats.maps import read_depth, read_stored

DEPTH_M = (1 + np.arange(192, dtype=np.float32).reshape(12, 16)) / 8  # exact in half precision


def opencv(dtype):
    return lambda path: cv2.imwrite(str(path), (8 * DEPTH_M).astype(dtype))


def tiff(dtype, **options):
    return lambda path: tifffile.imwrite(path, (8 * DEPTH_M).astype(dtype), **options)


def exr(**channels):
    arrays = {name: (8 * factor * DEPTH_M).astype("f2") for name, factor in channels.items()}
    return lambda path: OpenEXR.File({}, arrays).write(str(path))


def npz(*names):
    arrays = {name: 8 * DEPTH_M * (n + 1) for n, name in enumerate(names)}
    return lambda path: np.savez_compressed(path, **arrays)


def big_endian_pfm(path):
    path.write_bytes(b"Pf\n16 12\n1.0\n" + (8 * DEPTH_M)[::-1].astype(">f4").tobytes())


WRITERS = {
    "opencv's 16 bits.tif": opencv(np.uint16),
    "opencv's floats.TIFF": opencv(np.float32),
    "doubles.tif": tiff("f8"),
    "big-endian and deflated.tif": tiff(">f4", compression="zlib"),
    "opencv.pfm": opencv(np.float32),
    "big-endian.pfm": big_endian_pfm,
    "one channel.exr": exr(Y=1),
    "blender's grey.exr": exr(R=1, G=1, B=1, A=0),
    "colour and z.exr": exr(R=2, G=3, B=4, Z=1),
    "layers.exr": exr(**{"ViewLayer.Depth.Z": 1, "ViewLayer.Normal.Z": 2}),
    "depth pro.npz": npz("depth", "focallength_px"),
    "unnamed.npz": npz("arr_0"),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_map_and_refuses_a_file_cut_short(tmp_path, name):
    WRITERS[name](path := tmp_path / name)
    assert np.array_equal(read_depth(path, None, 1 / 8, "z").values, DEPTH_M)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    with pytest.raises(InputError, match=name):
        read_stored(path)


@pytest.mark.parametrize(
    ("name", "write", "cause"),
    [
        ("a.tif", opencv(np.uint8), "only a picture"),
        ("a.pfm", lambda path: path.write_bytes(b"P5 4 4 255\n" + bytes(16)), "only a picture"),
        ("a.exr", exr(R=1, G=2, B=3), "the channels B, G, R, which differ"),
        ("a.npz", npz("first", "second"), "the arrays first, second"),
        ("a.npz", npz("depth", "valid_mask"), "the array 'valid_mask'"),
        ("a.npz", lambda path: np.savez(path, depth=np.ones((3, 4, 5))), r"shape \(3, 4, 5\)"),
    ],
)
def test_what_is_not_one_map_is_refused(tmp_path, name, write, cause):
    write(tmp_path / name)
    with pytest.raises(InputError, match=cause):
        read_stored(tmp_path / name)


@pytest.mark.parametrize("far_m", [152, 1000, 1e4, 1e10])
def test_a_far_plane_is_not_taken_for_millimetres(tmp_path, far_m):
    depth_m = np.where(DEPTH_M < 2, DEPTH_M, far_m)
    np.save(tmp_path / "m.npy", depth_m)
    np.save(tmp_path / "mm.npy", 1000 * depth_m)
    assert read_depth(tmp_path / "m.npy", None, None, "z").values[0, 0] == 1 / 8
    with pytest.raises(InputError, match=r"map_unit_m = 0\.001"):
        read_depth(tmp_path / "mm.npy", None, None, "z")
