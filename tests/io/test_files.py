import io
import os
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchgate.io import arrays
from benchgate.io.files import MAX_FILE_BYTES, plain_name, read_text
from benchgate.io.spreadsheet import spreadsheet_text
from benchgate.model.arrays import as_array
from benchgate.model.errors import InputError


def test_text_is_utf8_with_or_without_a_mark(tmp_path):
    path = tmp_path / "a.txt"
    path.write_text("é", encoding="utf-8-sig")
    assert read_text(path) == "é"
    path.write_text("é", encoding="utf-16")
    with pytest.raises(InputError, match="saved as UTF-8"):
        read_text(path)


def test_an_oversized_file_and_a_pipe_are_refused_unread(tmp_path):
    (tmp_path / "big").touch()
    os.truncate(tmp_path / "big", MAX_FILE_BYTES + 1)
    os.mkfifo(tmp_path / "pipe")
    for name, message in (("big", "limit"), ("pipe", "regular file"), ("absent", "No such file")):
        with pytest.raises(InputError, match=message):
            read_text(tmp_path / name)


@pytest.mark.parametrize("name", ["..", "a/b", "a\\b", "/abs", ""])
def test_a_name_cannot_leave_its_folder(name):
    with pytest.raises(InputError, match="plain name"):
        plain_name(name, "list")


def test_pickles_are_never_loaded(tmp_path):
    np.save(tmp_path / "a.npy", np.array([{}]))
    with pytest.raises(InputError, match="pickled"):
        arrays.load_npy(tmp_path / "a.npy")


def test_a_header_that_claims_more_than_the_file_holds_allocates_nothing(tmp_path):
    with (tmp_path / "a.npy").open("wb") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": (10**12,)}
        np.lib.format.write_array_header_1_0(file, header)
    with pytest.raises(InputError, match="0 bytes of data"):
        arrays.load_npy(tmp_path / "a.npy")


def test_an_archive_that_expands_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(arrays, "MAX_EXPANDED_BYTES", 10_000)
    with zipfile.ZipFile(tmp_path / "a.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.npy", bytes(10_001))
    with pytest.raises(InputError, match="once expanded"):
        arrays.load_npz(tmp_path / "a.npz")


@given(st.floats(0, 1, exclude_max=True), st.integers(1, 255))
def test_a_damaged_npz_gives_its_arrays_or_an_error(tmp_path_factory, where, flip):
    buffer, path = io.BytesIO(), tmp_path_factory.mktemp("npz") / "a.npz"
    np.savez_compressed(buffer, a=np.arange(50.0))
    content = bytearray(buffer.getvalue())
    content[int(where * len(content))] ^= flip
    path.write_bytes(content)
    try:
        loaded = arrays.load_npz(path)
    except InputError:
        return
    assert all((array == np.arange(50.0)).all() for array in loaded.values())


def test_tensors_become_arrays():
    torch = pytest.importorskip("torch")
    tensor = torch.tensor([1.5, 2.0], dtype=torch.bfloat16, requires_grad=True)
    assert as_array(tensor, "t").tolist() == [1.5, 2.0]


@pytest.mark.parametrize(
    ("text", "cell"), [("=1+1", "'=1+1"), ("\t@x", "' @x"), ("a\tb\nc", "a b c"), ("a-b", "a-b")]
)
def test_spreadsheet_text(text, cell):
    assert spreadsheet_text(text) == cell
