from pathlib import Path
from typing import Literal

import pytest

from benchgate.model.entry import Entry, OneOrMore, SuitePath
from benchgate.model.errors import InputError
from benchgate.model.track import Case, Track
from benchgate.suite.reader import BrokenCase, load_suite


class Toy(Entry):
    predictions: SuitePath
    anchor: OneOrMore[Literal["raw", "floor"]] = ["raw"]  # noqa: RUF012


def expand(name, entry):
    if entry.predictions.name == "absent":
        raise InputError("no such folder")
    return [Case("toy", name, entry, (anchor,)) for anchor in entry.anchor]


TRACKS = {"toy": Track("toy", Toy, expand, None, {"min_ade"}, (), "2%", {})}


@pytest.fixture
def load(tmp_path):
    def write_and_load(text):
        (tmp_path / "suite.toml").write_bytes(text.encode())
        return load_suite(tmp_path / "suite.toml", TRACKS)

    return write_and_load


def test_paths_start_from_the_suite_and_expand(load, tmp_path, monkeypatch):
    monkeypatch.setenv("ROOT", "/data é")
    paths = {"a": "x y", "b": "~/x", "c": "${ROOT}/x"}
    cases = load("".join(f'[toy.{name}]\npredictions = "{path}"\n' for name, path in paths.items()))
    found = [case.entry.predictions for case in cases]
    assert found == [tmp_path / "x y", Path.home() / "x", Path("/data é/x")]


def test_a_suite_saved_on_windows_is_the_same_suite(load):
    cases = load('\ufeff[toy.a]\r\n\r\n\tpredictions = "x"\r\nanchor = ["raw", "floor"]')
    assert [case.key for case in cases] == ["toy/a/raw", "toy/a/floor"]


def test_an_entry_without_its_data_breaks_no_other(load):
    paths = {"a": "${NOT_SET_ANYWHERE}/x", "b": "absent", "c": "x"}
    a, b, c = load("".join(f'[toy.{n}]\npredictions = "{path}"\n' for n, path in paths.items()))
    assert "NOT_SET_ANYWHERE, which is not set" in a.reason
    assert (b, c.key) == (BrokenCase("toy/b", "no such folder"), "toy/c/raw")


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("prediction = 1", "unknown key 'prediction'; did you mean 'predictions'"),
        ("gates.minade = { max = 1 }", "unknown metric 'minade'; did you mean 'min_ade'"),
        ("gates.min_ade = { maxx = 1 }", "did you mean 'max'"),
        ("gates.min_ade = {}", "needs min, max, beats or tolerance"),
        ("gates.min_ade = { max = nan }", "finite"),
        ("gates.min_ade = { max = true }", "found True"),
        ("gates.min_ade = { min = 2, max = 1 }", "above max"),
        ("gates.min_ade = { tolerance = '2,5%' }", 'like "2%"'),
        ("gates.min_ade = { tolerance = inf }", "finite"),
        ("gates.min_ade = { tolerance = true }", "found True"),
        ("gates.min_ade = { max = 0,8 }", "line 3"),
        ("anchor = 'flor'", "did you mean 'floor'"),
        ("anchor = ['raw', 'raw']", "listed twice"),
        ("[tyo.b]", "unknown track 'tyo'; did you mean 'toy'"),
        ("[toy.'a/b']", "without '/'"),
        ("[toy.b]", "'predictions' is required"),
    ],
)
def test_a_mistake_is_named(load, lines, message):
    with pytest.raises(InputError, match=message):
        load(f'[toy.a]\npredictions = "x"\n{lines}')


def test_a_path_that_no_file_can_have_is_refused(load):
    with pytest.raises(InputError, match="predictions: a path cannot hold a NUL"):
        load('[toy.a]\npredictions = "a\\u0000"')
