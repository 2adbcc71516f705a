import numpy as np
import pytest

from benchgate.model.errors import BenchgateError, InputError
from benchgate.trajectory import evaluate

METHODS = """
import os, signal, time
import numpy as np

def still(observed):
    return np.repeat(observed[:, -1:], 12, axis=1)

def raises(observed):
    return 1 / 0

def exits(observed):
    raise SystemExit(0)

def crashes(observed):
    os.kill(os.getpid(), signal.SIGKILL)

def hangs(observed):
    time.sleep(60)

def short(observed):
    return observed

def blank(observed):
    return still(observed) * np.nan

def varies(observed):
    return [still(observed)] * len(observed)
"""


@pytest.fixture
def run(export, measure):
    (export.root / "mine.py").write_text(METHODS)
    return lambda method, **keys: measure(
        export.root, method=method, tracks="raw", datasets="yard", **keys
    )


def test_constant_velocity_on_a_parabola(tmp_path):
    """With x = t^2 / 100, it is k(k + 1) / 100 short after k steps."""
    np.savetxt(tmp_path / "a.txt", [(t, 1, t**2 / 100, 0) for t in range(9)])
    keys = {"observed_steps": 2, "predicted_steps": 3}
    result = evaluate("a", method="constant_velocity", tracks=tmp_path, **keys)
    assert result.per_scene["min_ade"] == pytest.approx([(0.02 + 0.06 + 0.12) / 3] * 5)
    assert result.scores.horizon[0] == pytest.approx([0.02, 0.06, 0.12])


def test_draws_depend_on_the_seed_and_the_scene_alone(export):
    def draw(**keys):
        result = evaluate("yard", method="constant_velocity_sampled", tracks=export.tracks, **keys)
        assert result.samples == 20
        return result.per_scene["min_jade"].tolist()

    assert draw() == draw(seed=0) != draw(seed=1)
    assert draw(min_agents=2) == draw()[2:]


def test_ground_truth_has_no_error_and_can_meet_no_threshold(run):
    measurement = run("ground_truth")
    assert measurement.metrics["max_jade"].value == 0
    assert measurement.ineligible


def test_a_method_gets_the_observed_steps_and_the_keywords_that_it_names(export):
    def method(observed, steps, samples, rng):
        assert (observed.shape[1:], observed.base, steps, samples) == ((8, 2), None, 12, 3)
        forecast = observed[:, -1:] + 0 * rng.normal(size=(samples, len(observed), steps, 2))
        observed[:] = np.nan
        return forecast

    result = evaluate("yard", method=method, tracks=export.tracks, samples=3)
    assert result.metrics["min_fde"] > 4.8
    assert result.by_category["linear"]["agents"] == 17


def test_a_named_method_is_found_beside_the_suite(run, export):
    inline = evaluate("yard", method=lambda past: past[:, [-1] * 12], tracks=export.tracks)
    assert run("mine:still").metrics["min_jade"].value == pytest.approx(inline.metrics["min_jade"])


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("raises", r"mine:raises on scene yard/170 raised ZeroDivisionError.*mine\.py, line 9"),
        ("exits", "raised SystemExit"),
        ("crashes", "mine:crashes on scene yard/170: .* killed by signal 9"),
        ("hangs", "mine:hangs on scene yard/170: .* gave no answer in 1 s"),
        ("short", r"found the shape \(1, 8, 2\); expected \(samples, 1, 12, 2\)"),
        ("blank", "scene yard/170: found nan"),
        ("varies", "scene yard/190: found 2 samples; expected 1, as in scene yard/170"),
        ("absent", "importing mine:absent raised AttributeError"),
    ],
)
def test_a_failing_method_is_an_error_of_its_case(run, name, message):
    with pytest.raises(BenchgateError, match=message):
        run(f"mine:{name}", timeout_s=1 if name == "hangs" else 60)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({}, "found neither; expected predictions or method"),
        ({"method": "constant_velocty"}, "did you mean 'constant_velocity'"),
        ({"method": "constant_velocity"}, "expected the raw tracks of eth"),
        ({"method": "constant_velocity", "sample": 3}, "did you mean 'samples'"),
        ({"method": "constant_velocity", "radius_m": -1}, "radius_m: found -1"),
    ],
)
def test_bad_calls(keys, message):
    with pytest.raises(InputError, match=message):
        evaluate("eth", **keys)
