import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchgate.gate.baseline import load_baseline, update_baseline
from benchgate.gate.comparison import compare
from benchgate.model.errors import InputError


def test_scores_come_back_whole_and_equal_series_are_stored_once(tmp_path, scores):
    path, case = tmp_path / "b.json", scores([1.5, math.inf], weights=[1, 2], statistic="median")
    case.metrics["twin"] = case.metrics["m"]
    case.metrics["time"] = case.metrics["m"].model_copy(update={"volatile": True})
    update_baseline(path, {"a": case})
    assert json.loads(path.read_text())["cases"]["a"]["series"] == [[1.5, None], [1, 2]]
    loaded = load_baseline(path)["a"]
    assert list(loaded.metrics) == ["m", "twin"]
    assert (loaded.metrics["m"].values, loaded.metrics["m"].weights) == ([1.5, None], [1, 2])


def test_an_update_touches_only_its_own_cases_and_is_repeatable(tmp_path, scores):
    path = tmp_path / "b.json"
    update_baseline(path, {"c": scores([3]), "b": scores([2]), "a": scores([1])})
    update_baseline(path, {"b": scores([7])}, dropped={"c"})
    assert {k: c.metrics["m"].value for k, c in load_baseline(path).items()} == {"a": 1, "b": 7}
    text = path.read_text()
    update_baseline(path, {"a": scores([1])})
    assert path.read_text() == text


def test_an_update_keeps_the_metrics_of_a_users_unselected_test(tmp_path, scores):
    path, case = tmp_path / "b.json", scores([1])
    case.metrics["own"] = case.metrics["m"].model_copy(update={"custom": True})
    update_baseline(path, {"a": case})
    update_baseline(path, {"a": scores([2])})
    assert {n: m.value for n, m in load_baseline(path)["a"].metrics.items()} == {"m": 2, "own": 1}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("<<<<<<< HEAD", "not JSON"),
        ('{"format": 2}', "newer"),
        ('{"format": 1, "cases": {}}', "kind"),
        ("[]", "top level"),
    ],
)
def test_a_file_that_is_no_baseline_is_refused_and_left_alone(tmp_path, scores, text, message):
    path = tmp_path / "b.json"
    path.write_text(text)
    with pytest.raises(InputError, match=message):
        update_baseline(path, {"a": scores([1])})
    assert path.read_text() == text


@given(st.data())
def test_a_damaged_baseline_is_usable_or_refused(tmp_path_factory, scores, data):
    path, case = tmp_path_factory.mktemp("damage") / "b.json", scores([1, 2], weights=[1, 2])
    update_baseline(path, {"a": case})
    content = bytearray(path.read_bytes())
    content[data.draw(st.integers(0, len(content) - 1))] = data.draw(
        st.sampled_from(b'09-",[x \xff')
    )
    path.write_bytes(content)
    try:
        loaded = load_baseline(path)
    except InputError:
        return
    for old in loaded.values():
        assert "m" not in old.metrics or compare("m", old, case).verdict
