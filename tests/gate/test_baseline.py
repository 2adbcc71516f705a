import json
import math
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchgate.gate.baseline import load_baseline, update_baseline
from benchgate.io.documents import as_text
from benchgate.model.errors import InputError, StorageError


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
def test_a_baseline_that_is_cut_short_is_refused(tmp_path_factory, scores, data):
    path = tmp_path_factory.mktemp("damage") / "b.json"
    update_baseline(path, {"a": scores([1, 2], weights=[1, 2])})
    content = path.read_bytes().rstrip()
    path.write_bytes(content[: data.draw(st.integers(0, len(content) - 1))])
    with pytest.raises(InputError, match="not JSON"):
        load_baseline(path)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"values":0', '"values":7', "series"),
        ('"i0",', "", "2 values for 1"),
        ("lower", "low", "better"),
    ],
)
def test_a_baseline_that_contradicts_itself_is_refused(tmp_path, scores, old, new, message):
    path = tmp_path / "b.json"
    update_baseline(path, {"a": scores([1, 2])})
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        load_baseline(path)


def values(path):
    return {key: case.metrics["m"].value for key, case in load_baseline(path).items()}


def test_a_symbolic_link_stays_one_and_its_target_gets_every_case(tmp_path, scores):
    (tmp_path / "shared").mkdir()
    link, target = tmp_path / "b.json", tmp_path / "shared/team.json"
    link.symlink_to("shared/team.json")
    update_baseline(link, {"a": scores([1])})
    update_baseline(link, {"a": scores([2]), "b": scores([3])})
    assert link.is_symlink()
    assert values(link) == values(target) == {"a": 2, "b": 3}


def test_an_added_case_can_be_changed_and_dropped_and_goes_with_a_deleted_file(tmp_path, scores):
    path = tmp_path / "b.json"
    update_baseline(path, {"a": scores([1])})
    update_baseline(path, {"x/é": scores([2]), "x/É": scores([3]), "c": scores([4])})
    update_baseline(path, {"x/é": scores([5])}, dropped={"c"})
    assert values(path) == {"a": 1, "x/é": 5, "x/É": 3}
    path.unlink()
    update_baseline(path, {"new": scores([6])})
    assert values(path) == {"new": 6}


def test_a_folder_of_other_files_with_the_same_name_is_refused_and_kept(tmp_path, scores):
    (tmp_path / "conf.d").mkdir()
    (tmp_path / "conf.d/mine.json").write_text("{}")
    with pytest.raises(InputError, match="mine"):
        update_baseline(tmp_path / "conf.json", {"a": scores([1])})
    assert (tmp_path / "conf.d/mine.json").exists()


@pytest.mark.parametrize("released_layout", [False, True])
def test_branches_that_accept_and_add_neighbouring_cases_merge(tmp_path, scores, released_layout):
    def git(*words):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
        return subprocess.check_output(["git", *identity, *words], cwd=tmp_path, text=True)

    def commit(accepted):
        update_baseline(path, {key: scores([value, value]) for key, value in accepted.items()})
        git("add", "-A")
        git("commit", "-qm", "Accept")

    path = tmp_path / "b.json"
    update_baseline(path, {key: scores([1, 1]) for key in "abc"})
    if released_layout:
        path.write_text(as_text(json.loads(path.read_text()), sort=True))
    git("init", "-qb", "main")
    commit({})
    git("checkout", "-qb", "other")
    commit({"a": 2.5, "c": 1, "d": 4})
    assert '+    "m": {"value":2.5,"unit":"m"' in git("diff", "main")
    git("checkout", "-q", "main")
    commit({"a": 1, "b": 3, "e": 5})
    git("merge", "-q", "--no-edit", "other")
    assert values(path) == {"a": 2.5, "b": 3, "c": 1, "d": 4, "e": 5}


def test_two_files_that_disagree_about_a_case_are_refused(tmp_path, scores):
    path, other = tmp_path / "b.json", tmp_path / "other.json"
    update_baseline(path, {"a": scores([1])})
    update_baseline(path, {"new": scores([2])})
    update_baseline(other, {"a": scores([1]), "new": scores([2])})
    other.replace(path)
    update_baseline(path, {"new": scores([3])})  # equal copies do no harm, and become one
    assert values(path) == {"a": 1, "new": 3}
    update_baseline(path, {"later": scores([4])})
    update_baseline(other, {"later": scores([5])})
    other.replace(path)
    with pytest.raises(InputError, match="disagree about later"):
        load_baseline(path)


@pytest.mark.parametrize("failing_write", [1, 2])
def test_an_update_that_cannot_write_one_file_changes_none(
    tmp_path, scores, monkeypatch, failing_write
):
    path, writes = tmp_path / "b.json", []
    update_baseline(path, {"a": scores([1])})
    update_baseline(path, {"b": scores([1])})

    def fsync(_):
        writes.append(1)
        if len(writes) == failing_write:
            raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", fsync)
    with pytest.raises(StorageError, match="No space"):
        update_baseline(path, {"a": scores([2]), "b": scores([2])})
    assert values(path) == {"a": 1, "b": 1}
