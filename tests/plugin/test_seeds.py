"""Entries with seeds, from end to end."""

import numpy as np
import pytest

from benchgate.model.errors import InputError
from benchgate.runtime.context import Context
from benchgate.suite.reader import load_suite
from benchgate.tracks import TRACKS

METHODS = """import numpy as np
def forecast(observed, checkpoint, seed):
    assert type(seed) is int
    step = (observed[:, -1] - observed[:, -2]) * float(open(checkpoint).read())
    return observed[:, -1:] + step[:, None] * np.arange(1, 13)[:, None]
def find(image, prompt, shift):
    rows, columns = np.nonzero(image[..., 0] > 2.0 * image[..., 1])
    return columns.mean() + shift + np.random.random() / 100, rows.mean()
"""
LIVE = """
[trajectory.live]
datasets = ["monday", "tuesday"]
tracks = "tracks"
seeds = [3, 7]
method = "methods:forecast"
options = { checkpoint = "checkpoints/{dataset}_{seed}.txt", seed = "{seed}" }

[detection.live]
manifest = "${SAMPLE}/perception/cube/manifest.json"
prompt = "red cube"
frames = [0, 1]
seeds = [1, 2]
detector = "methods:find"
options = { shift = "{seed}" }
cache = true
"""


def test_callables_get_their_options_and_every_report_has_the_spread(run_in, tmp_path, sample):
    project = tmp_path / "project"
    for name in ("tracks", "checkpoints"):
        (project / name).mkdir(parents=True)
    walk = "".join(f"{t} {a} {0.5 * t} {a}\n" for t in range(22) for a in range(2))
    for day, gains in (("monday", (1.1, 1.3)), ("tuesday", (1.5, 1.5))):
        (project / f"tracks/{day}.txt").write_text(walk.replace(" 1\n", f" {len(day)}\n"))
        for seed, gain in zip((3, 7), gains, strict=True):
            (project / f"checkpoints/{day}_{seed}.txt").write_text(str(gain))
    (project / "methods.py").write_text(METHODS)
    (project / "suite.toml").write_text(LIVE)
    ran = run_in(tmp_path, "benchgate", "run", "project/suite.toml", env={"SAMPLE": str(sample)})
    assert ran.status == 0
    # An error of 0.5 m times (gain - 1) a step has a mean of 6.5 steps.
    jade = ran.cases["trajectory/live/monday"]["metrics"]["min_jade"]
    assert jade["by_seed"] == pytest.approx({"3": 0.325, "7": 0.975})
    assert jade["value"] == pytest.approx(0.65)
    assert "seeds 3, 7 give the same figures" in ran.cases["trajectory/live/tuesday"]["notes"][-1]
    by_seed = ran.cases["detection/live/methods:find"]["metrics"]["pixel_error_median_px"][
        "by_seed"
    ]
    assert by_seed["2"] - by_seed["1"] == pytest.approx(1, abs=0.4)
    reports = {
        path.suffix: path.read_text() for path in tmp_path.glob("benchgate-results/report.*")
    }
    assert all("0.6500 ± 0.4596" in text for text in (ran.output, reports[".md"], reports[".html"]))
    assert r"0.6500 $\pm$ 0.4596" in reports[".tex"]
    assert all("no_baseline" in text.replace("\\_", "_") for text in reports.values())


def test_a_seed_that_is_missing_or_has_no_answer_is_an_error(bench, maps):
    for seed, error in enumerate((0.1, 0.2)):
        maps.write([error] * 3, f"runs/{seed}")
    maps.write([np.nan] * 3, "runs/3")
    lists = {"mean": [0, 1], "missing": [0, 2], "first": [2, 0], "empty": [0, 3]}
    gate = "gates.abs_rel = { max = 0.16 }"
    entries = (maps.entry(n, "runs/{seed}", f"seeds = {s}\n{gate}") for n, s in lists.items())
    ran = bench("".join(entries), "-n", "2")
    reasons = {key.split("/")[1]: case.get("reason", "")[:7] for key, case in ran.cases.items()}
    assert reasons == {"mean": "", "missing": "seed 2:", "first": "seed 2:", "empty": "seed 3:"}
    assert sorted(ran.outcomes.values()) == ["error", "error", "error", "passed"]


@pytest.fixture
def cases_of(tmp_path, sample):
    def load(text):
        (tmp_path / "suite.toml").write_text(text.replace("SAMPLE", str(sample)))
        return load_suite(tmp_path / "suite.toml", TRACKS)

    return load


SAMPLED = """[trajectory.a]
method = "constant_velocity_sampled"
datasets = "plaza"
tracks = "SAMPLE/trajectory"
samples = 2
"""
GRASPS = '[grasp.a]\ndataset_root = "SAMPLE/grasp/dataset"\nseeds = [1, 2]\npredictions = '


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (SAMPLED + "seeds = [0, 1]\nseed = 1", "seed or seeds, not both"),
        (SAMPLED + "seeds = [0, 0]", "listed twice"),
        (SAMPLED + "seeds = []", "seeds"),
        (SAMPLED + "seeds = [-1]", "seeds"),
        (SAMPLED + "seeds = 3", "valid list"),
        (SAMPLED + f"seeds = {list(range(101))}", "limit of 100"),
        (SAMPLED + "options = { a = 1 }", "a method of your own"),
        (SAMPLED.replace("/trajectory", "/{seed}"), "needs the key seeds"),
    ],
)
def test_keys_that_would_have_no_effect_are_refused(cases_of, text, words):
    with pytest.raises(InputError, match=words):
        cases_of(text)


def test_each_seed_seeds_the_methods_own_draws(cases_of):
    def jade(keys):
        [case] = cases_of(SAMPLED + keys)
        return TRACKS["trajectory"].measure(case, Context()).metrics["min_jade"]

    by_seed = {seed: metric.value for seed, metric in jade("seeds = [4, 5]").by_seed.items()}
    assert by_seed == {seed: jade(f"seed = {seed}").value for seed in (4, 5)}


def test_a_view_that_one_seed_lacks_is_an_error(cases_of, sample, tmp_path):
    for seed, views in ((1, "01"), (2, "0")):
        for view in views:
            (tmp_path / f"{seed}/epoch1").mkdir(parents=True, exist_ok=True)
            (tmp_path / f"{seed}/epoch1/view{view}").symlink_to(
                sample / "grasp/careful/epoch1/view0"
            )
    [broken] = cases_of(GRASPS + '"{seed}"')
    assert broken.reason.startswith("seed 2: found no grasp/a/epoch1/view1")


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (SAMPLED + "seeds = [1, 2, 3]", "plaza.txt"),
        (GRASPS + '"SAMPLE/grasp/careful/epoch{seed}/view0"', "test_set.csv"),
    ],
)
def test_the_ground_truth_is_read_once_for_all_seeds(cases_of, monkeypatch, tmp_path, text, name):
    [case], opened, real = cases_of(text), [], type(tmp_path).open
    monkeypatch.setattr(
        type(tmp_path),
        "open",
        lambda path, *a, **k: opened.append(path.name) or real(path, *a, **k),
    )
    TRACKS[case.track].measure(case, Context())
    assert opened.count(name) == 1
