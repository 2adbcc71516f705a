"""A damaged file gives the right result or benchgate's own error."""

import shutil
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchgate.model.errors import InputError
from benchgate.trajectory.rows import _parse_by_line, _parse_together

pytestmark = pytest.mark.filterwarnings("error")

places = st.floats(0, 1, exclude_max=True)
# Where the damage starts, how many bytes it removes and what it puts there.
splices = st.tuples(places, st.sampled_from([0, 1, 2, 30, 10**9]), st.binary(max_size=3))
words = st.sampled_from(
    [b"nan", b"inf", b"x", b"\0", b"\xff", b"1e999", b"--1", b"1,5", b"1 1", b""]
)


@contextmanager
def damaged(path, change):
    sound = path.read_bytes()
    path.write_bytes(change(sound))
    try:
        yield
    finally:
        path.write_bytes(sound)


def spliced(place, removed, inserted):
    def change(data):
        start = int(place * len(data))
        return data[:start] + inserted + data[start + removed :]

    return change


@pytest.fixture(scope="module")
def text(new_export):
    return new_export().write()


@pytest.fixture(scope="module", params=["gztar", "zip", "npz"])
def packed(request, text, new_export, tmp_path_factory):
    if request.param == "npz":
        return new_export().write(format="npz").folder / "yard.npz"
    base = tmp_path_factory.mktemp("packed") / "yard"
    return Path(shutil.make_archive(base, request.param, text.folder))


@settings(max_examples=120)
@given(splice=splices)
def test_a_damaged_archive_never_changes_a_score(text, packed, clean, splice):
    with damaged(packed, spliced(*splice)), suppress(InputError):
        assert text.score(predictions=packed).metrics == pytest.approx(clean.metrics, rel=1e-3)


@given(places, places, words, st.booleans())
def test_a_spoilt_field_is_always_an_error(text, file, field, word, verified):
    paths = sorted(path for path in text.folder.rglob("*.txt") if path.name != "obs.txt")
    path = paths[int(file * len(paths))]

    def change(data):
        rows = [line.split() for line in data.splitlines()]
        row, column = divmod(int(field * 4 * len(rows)), 4)
        rows[row][column] = word
        return b"\n".join(b" ".join(fields) for fields in rows)

    with damaged(path, change), pytest.raises(InputError, match=path.parent.name):
        text.score(verified)


@given(st.sets(st.integers(0, 35), min_size=1), st.sampled_from(["gt.txt", "sample_002.txt"]))
def test_lost_rows_are_always_an_error(text, lost, name):
    def change(data):
        return b"\n".join(line for n, line in enumerate(data.splitlines()) if n not in lost)

    with damaged(text.file(name), change), pytest.raises(InputError, match="frame_000220"):
        text.score(verified=False)


@settings(max_examples=120)
@given(splices, st.sampled_from(["gt.txt", "obs.txt", None]))
def test_damage_to_the_truth_or_the_tracks_is_caught_or_too_small_to_matter(
    text, clean, splice, name
):
    with damaged(text.file(name) if name else text.tracks, spliced(*splice)), suppress(InputError):
        assert text.score().metrics["min_jade"] == pytest.approx(
            clean.metrics["min_jade"], abs=1e-3
        )


@settings(max_examples=300)
@given(st.sampled_from([" ", "\t", ","]), places, st.text(' \t\r\n,;"#.+-e0159naif', max_size=4))
def test_the_bulk_parser_accepts_nothing_that_the_careful_one_reads_otherwise(mark, place, noise):
    sound = "10 1 0.5 -2\n20 1 1e-2 3.25\n".replace(" ", mark).encode()
    data = spliced(place, 0, noise.encode())(sound)
    if tables := _parse_together([sound, data]):
        assert np.array_equal(tables[1], _parse_by_line(data.decode(), "file"))
