"""Frames, masks and maps as people save them, and as they get damaged."""

import struct
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image

from benchgate.model.errors import InputError
from benchgate.perception import Camera
from benchgate.perception.formats.images import (
    image_size,
    png_bytes,
    read_frame,
    read_mask,
)
from benchgate.perception.formats.maps import read_depth, read_stored

SMALL = Camera.orbit(width=16, height=12)
NOISE = np.random.default_rng(0).integers(0, 256, (12, 16, 3), dtype=np.uint8)


def test_maps_in_any_precision_shape_and_unit_are_the_same(tmp_path):
    depth_m = np.arange(192).reshape(12, 16) / 8
    millimetres = (1000 * depth_m).astype(np.uint16)
    (tmp_path / "map.PNG").write_bytes(png_bytes(millimetres))
    maps = [read_depth(tmp_path / "map.PNG", SMALL, 0.001, "z")]
    for array, unit_m in [
        (depth_m.astype(np.float16), None),
        (np.asfortranarray(depth_m, ">f4")[None, None], None),
        (millimetres[..., None], 0.001),
    ]:
        np.save(tmp_path / "map.npy", array)
        maps.append(read_depth(tmp_path / "map.npy", SMALL, unit_m, "z"))
    depth_m[0, 0] = np.nan
    for depth in maps:
        assert depth.values == pytest.approx(depth_m, nan_ok=True)


@pytest.mark.parametrize(
    ("name", "array", "cause"),
    [
        ("a.npy", np.ones((6, 8)), r"shape \(6, 8\); expected the camera's \(12, 16\)"),
        ("a.npy", np.full((12, 16), 950.0), "map_unit_m = 0.001"),
        ("a.npy", np.full((12, 16), None), "pickles are never loaded"),
        ("a.png", np.ones((12, 16), np.uint16), "no stated unit"),
        ("a.png", np.ones((12, 16), np.uint8), "only a picture of depth"),
        ("a.png", np.ones((16, 12), np.uint16), r"shape \(16, 12\); expected the camera's"),
    ],
)
def test_an_ambiguous_map_names_the_cause(tmp_path, name, array, cause):
    path = tmp_path / name
    np.save(path, array) if name.endswith("npy") else path.write_bytes(png_bytes(array))
    with pytest.raises(InputError, match=cause):
        read_depth(path, SMALL, None, "z")


@pytest.mark.parametrize("mode", ["1", "L", "RGB", "RGBA", "LA"])
def test_masks_in_any_mode_are_the_same(tmp_path, mode):
    mask = np.arange(192).reshape(12, 16) % 7 == 0
    Image.fromarray(mask).convert(mode).save(tmp_path / "mask.png")
    assert (read_mask(tmp_path / "mask.png", SMALL.shape) == mask).all()


@pytest.mark.parametrize("side", [11_000, 1_000_000])
def test_a_huge_image_is_refused_from_its_header(tmp_path, side):
    data = bytearray(png_bytes(np.zeros((12, 16, 3), np.uint8)))
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    (tmp_path / "huge.png").write_bytes(data)
    with pytest.raises(InputError, match="pixels"):
        read_frame(tmp_path / "huge.png", SMALL.shape)


@pytest.mark.parametrize("at", [0, 14, 20, 45, 300, -20])
def test_a_png_with_a_flipped_byte_or_cut_short_is_refused(tmp_path, at):
    image = np.random.default_rng(0).integers(0, 255, (12, 16, 3), dtype=np.uint8)
    data, path = bytearray(png_bytes(image)), tmp_path / "a.png"
    path.write_bytes(data + b"trailing bytes")
    assert (read_frame(path, SMALL.shape) == image).all()
    data[at] ^= 0x55
    for content in (data, data[:at]):
        path.write_bytes(content)
        with pytest.raises(InputError, match=r"a\.png"):
            read_frame(path, SMALL.shape)


def test_a_map_cut_short_is_refused_and_a_garbled_value_is_a_hole(tmp_path):
    path = tmp_path / "a.npy"
    np.save(path, np.ones((12, 16), np.float32))
    data = path.read_bytes()
    for content in (data[:-1], data[:40], b"", data.replace(b"<f4", b"<x4")):
        path.write_bytes(content)
        with pytest.raises(InputError, match=r"a\.npy"):
            read_depth(path, SMALL, None, "z")
    path.write_bytes(data[:-4] + b"\xff" * 4)
    values = read_depth(path, SMALL, None, "z").values.ravel()
    assert values.tolist() == pytest.approx([1] * 191 + [np.nan], nan_ok=True)


@pytest.mark.parametrize("suffix", [".png", ".npy"])
def test_65535_is_a_counted_hole_except_in_a_relative_map(tmp_path, suffix):
    stored, path = np.full((12, 16), 900, np.uint16), tmp_path / f"a{suffix}"
    stored[0, :5], stored[1, 0] = 65535, 0
    np.save(path, stored) if suffix == ".npy" else path.write_bytes(png_bytes(stored))
    metric = read_depth(path, SMALL, 0.001, "z")
    assert (np.isnan(metric.values).sum(), metric.saturated) == (6, 5)
    assert (read_depth(path, SMALL, None, "relative").values == stored).all()


def exif(orientation, order="<"):
    header = b"II" if order == "<" else b"MM"
    return header + struct.pack(f"{order}HIHHHIHHI", 42, 8, 1, 0x0112, 3, 1, orientation, 0, 0)


def jpeg_with(*segments):
    data = cv2.imencode(".jpg", NOISE)[1].tobytes()
    marked = (b"\xff\xe1" + struct.pack(">H", len(one) + 2) + one for one in segments)
    return data[:2] + b"".join(marked) + data[2:]


def png_with(chunk, at=33):
    data = png_bytes(NOISE)
    size, check = struct.pack(">I", len(chunk) - 4), struct.pack(">I", zlib.crc32(chunk))
    return data[:at] + size + chunk + check + data[at:]


def xmp(orientation):
    return b'<x:xmpmeta><rdf:Description tiff:Orientation="%d"/></x:xmpmeta>' % orientation


XMP, EXIF = b"http://ns.adobe.com/xap/1.0/\0", b"Exif\0\0"
PROFILE = b"tEXtRaw profile type exif\0\nexif\n32\n"
TAGGED = {
    "jpeg": lambda n: jpeg_with(EXIF + exif(n)),
    "jpeg, big-endian": lambda n: jpeg_with(EXIF + exif(n, ">")),
    "jpeg, xmp": lambda n: jpeg_with(XMP + xmp(n)),
    "jpeg, xmp that disagrees": lambda n: jpeg_with(XMP + xmp(3), EXIF + exif(n)),
    "jpeg, xmp and empty exif": lambda n: jpeg_with(EXIF + exif(n)[:8] + bytes(6), XMP + xmp(n)),
    "jpeg, damaged": lambda n: jpeg_with(EXIF + (exif(6)[:n] or b"no TIFF header")),
    "png": lambda n: png_with(b"eXIf" + exif(n, ">")),
    "png, after the pixels": lambda n: png_with(b"eXIf" + exif(n), at=-12),
    "png, xmp": lambda n: png_with(b"iTXtXML:com.adobe.xmp" + bytes(5) + xmp(n)),
    "png, ImageMagick's text": lambda n: png_with(PROFILE + (EXIF + exif(n)).hex().encode()),
}


@pytest.mark.parametrize("name", TAGGED)
def test_every_orientation_is_read_as_opencv_reads_it(tmp_path, name):
    path = tmp_path / "image"
    for orientation in range(10):  # 0 and 9 mean nothing
        path.write_bytes(TAGGED[name](orientation))
        theirs = cv2.imread(str(path))[..., ::-1].astype(int)
        assert image_size(path) == theirs.shape[1::-1]
        assert np.abs(read_frame(path, None) - theirs).max() <= 3  # JPEG decoders round apart


def test_a_size_that_the_orientation_spoils_is_explained(tmp_path):
    (tmp_path / "a.jpg").write_bytes(TAGGED["jpeg"](6))
    with pytest.raises(InputError, match="12×16 pixels once turned by its EXIF orientation 6"):
        read_frame(tmp_path / "a.jpg", SMALL.shape)


@pytest.mark.parametrize(
    "name", ["1.png", "L.png", "LA.png", "P.png", "RGBA.png", "L.jpg", "RGB.jpg", "CMYK.jpg"]
)
def test_every_kind_of_pixel_is_read_as_opencv_reads_it(tmp_path, name):
    image = Image.fromarray(np.dstack([NOISE, NOISE[::-1, :, 0]]))
    image.convert(name.partition(".")[0]).save(tmp_path / name)
    theirs = cv2.imread(str(tmp_path / name))[..., ::-1].astype(int)
    assert np.abs(read_frame(tmp_path / name, SMALL.shape) - theirs).max() <= 3


def test_16_bits_as_opencv_writes_them(tmp_path):
    values, path = (
        np.random.default_rng(0).integers(0, 2**16, (12, 16, 3), np.uint16),
        tmp_path / "a.png",
    )
    cv2.imwrite(str(path), values)
    assert np.array_equal(read_frame(path, SMALL.shape), cv2.imread(str(path))[..., ::-1])
    cv2.imwrite(str(path), values[..., 0])
    assert np.array_equal(read_stored(path), values[..., 0])
