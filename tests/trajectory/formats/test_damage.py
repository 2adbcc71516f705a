"""A damaged file gives the right result or benchgate's own error."""

import shutil
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from benchgate.model.errors import InputError
from benchgate.trajectory.formats.rows import parse_alone, parse_together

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


def flipped(index):
    return lambda data: data[:index] + bytes([data[index] ^ 4]) + data[index + 1 :]


def outcome(read):
    try:
        return read()
    except InputError:
        return None


@pytest.fixture(scope="module")
def text(new_export):
    return new_export().write()


@pytest.fixture(scope="module", params=["gztar", "zip", "npz"])
def packed(request, text, new_export, tmp_path_factory):
    if request.param == "npz":
        return new_export().write(format="npz").folder / "yard.npz"
    base = tmp_path_factory.mktemp("packed") / "yard"
    return Path(shutil.make_archive(base, request.param, text.folder))


def test_an_archive_is_read_only_where_its_content_survives(text, packed, clean):
    """Every file is checksummed, so a changed byte is either in no file or refused."""
    sound = text.score(predictions=packed).metrics
    assert sound == pytest.approx(clean.metrics, rel=1e-3)
    size = packed.stat().st_size
    # Byte 4 of a gzip file and byte 10 of a zip file are the time that it was made.
    time = 4 if packed.suffix == ".gz" else 10
    with damaged(packed, flipped(time)):
        assert text.score(predictions=packed).metrics == sound
    with (
        damaged(packed, lambda data: data[: size // 2]),
        pytest.raises(InputError, match="damaged"),
    ):
        text.score(predictions=packed)
    outcomes = []
    for index in range(0, size, size // 60):
        with damaged(packed, flipped(index)):
            outcomes.append(outcome(lambda: text.score(predictions=packed).metrics))
    assert all(metrics in (None, sound) for metrics in outcomes)
    assert outcomes.count(None) >= 20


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


@settings(max_examples=60)
@given(splices)
def test_no_damage_to_the_observed_steps_touches_a_verified_score(text, clean, splice):
    with damaged(text.file("obs.txt"), spliced(*splice)):
        assert text.score().metrics == clean.metrics


@settings(max_examples=60)
@given(places, st.sampled_from([0.0004, 0.005, 0.02, 3]), st.booleans())
def test_a_moved_true_point_is_read_within_a_centimetre_and_refused_beyond(
    text, clean, place, shift_m, in_tracks
):
    def change(data):
        rows = np.loadtxt(data.splitlines())
        future = np.flatnonzero(rows[:, 0] >= 230)
        rows[future[int(place * len(future))], 2] += shift_m
        return "".join("{:.0f} {:.0f} {:.4f} {:.4f}\n".format(*row) for row in rows).encode()

    with damaged(text.tracks if in_tracks else text.file("gt.txt"), change):
        jade = outcome(lambda: text.score().metrics["min_jade"])
    assert jade == (pytest.approx(clean.metrics["min_jade"], abs=3e-4) if shift_m < 0.01 else None)


@settings(max_examples=120)
@given(splices, st.booleans())
@example((0.5, 0, b""), True)
@example((0.0, 0, b"\n\n"), False)
def test_random_damage_to_the_truth_never_changes_a_score_in_silence(
    text, clean, splice, in_tracks
):
    path = text.tracks if in_tracks else text.file("gt.txt")
    lines = path.read_bytes().strip().splitlines()
    with damaged(path, spliced(*splice)):
        must_be_read = path.read_bytes().strip().splitlines() == lines
        result = outcome(text.score)
    if must_be_read or (result and "gap in time" not in " ".join(result.notes)):
        assert result.metrics["min_jade"] == pytest.approx(clean.metrics["min_jade"], abs=1e-3)


@settings(max_examples=300)
@given(st.sampled_from([" ", "\t", ","]), places, st.text(' \t\r\n,;"#.+-e0159naif', max_size=4))
def test_the_bulk_parser_accepts_nothing_that_the_careful_one_reads_otherwise(mark, place, noise):
    sound = "10 1 0.5 -2\n20 1 1e-2 3.25\n".replace(" ", mark).encode()
    data = spliced(place, 0, noise.encode())(sound)
    assert parse_together([sound, sound])[1].T.tolist() == [[10, 1, 0.5, -2], [20, 1, 0.01, 3.25]]
    if tables := parse_together([sound, data]):
        assert np.array_equal(tables[1], parse_alone(data, "file"))
