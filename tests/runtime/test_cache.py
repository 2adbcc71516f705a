import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchgate.model.errors import InputError, StorageError
from benchgate.runtime.cache import Cache

ENTRIES = {f"key{i}": f"value{i}".encode() * 20 for i in range(40)}


def test_entries_are_kept_by_kind_and_clearing_spares_other_files(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    cache = Cache(tmp_path)
    cache.put("a", {"k": b"1", "empty": b""})
    assert cache.get("a", ["k", "empty", "other"]) == {"k": b"1", "empty": b""}
    assert cache.get("b", ["k"]) == {}
    cache.clear()
    assert cache.contents() == {}
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_without_a_folder_nothing_is_kept():
    cache = Cache(None)
    cache.put("a", ENTRIES)
    assert cache.get("a", ENTRIES) == {}


@given(st.floats(0, 1), st.binary(min_size=1, max_size=64), st.booleans())
def test_damage_never_gives_a_wrong_value_and_heals(tmp_path_factory, where, junk, cut):
    cache = Cache(tmp_path_factory.mktemp("damaged"))
    cache.put("a", ENTRIES)
    [file] = cache.folder.glob("*.sqlite")
    content = file.read_bytes()
    at = int(where**3 * len(content))
    file.write_bytes(content[:at] + (b"" if cut else junk + content[at + len(junk) :]))
    assert cache.get("a", ENTRIES).items() <= ENTRIES.items()
    cache.put("a", {"fresh": b"1"})
    assert cache.get("a", ["fresh"]) == {"fresh": b"1"}


def test_concurrent_writers_lose_nothing(tmp_path):
    program = (
        "import sys, pathlib; from benchgate.runtime.cache import Cache\n"
        "for i in range(50): Cache(pathlib.Path(sys.argv[1])).put('a', {f'{sys.argv[2]}{i}': b'x'})"
    )
    writers = [subprocess.Popen([sys.executable, "-c", program, tmp_path, name]) for name in "abc"]
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    assert Cache(tmp_path).contents()["a"][0] == 150


def test_a_folder_that_cannot_be_made_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(StorageError, match="cannot be written"):
        Cache(tmp_path / "file" / "cache").put("a", ENTRIES)


def test_past_its_limit_the_least_recently_used_of_all_kinds_go(tmp_path, monkeypatch):
    monkeypatch.setenv("BENCHGATE_CACHE_GB", "0.001")
    cache, value = Cache(tmp_path), bytes(100_000)
    cache.put("a", {"loved": value, "forgotten": value})
    for index in range(30):
        cache.put("b", {str(index): value})
        assert cache.get("a", ["loved"]) == {"loved": value}
        assert sum(size for _, size in cache.contents().values()) <= 1e6
    assert cache.get("a", ["forgotten"]) == {}
    assert list(cache.get("b", ["0", "15", "27", "28", "29"])) == ["27", "28", "29"]


@pytest.mark.parametrize("limit", ["ten", "0", "nan"])
def test_a_limit_that_is_no_size_is_refused(tmp_path, monkeypatch, limit):
    monkeypatch.setenv("BENCHGATE_CACHE_GB", limit)
    with pytest.raises(InputError, match="BENCHGATE_CACHE_GB"):
        Cache(tmp_path).put("a", ENTRIES)
