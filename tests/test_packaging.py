"""benchgate installed outside its checkout."""

import shutil
import site
import subprocess
import sys
import venv

import pytest

pytestmark = pytest.mark.slow

SUITE = '[trajectory.mine]\nmethod = "constant_velocity"\ndatasets = "plaza"\ntracks = "."\n'


@pytest.fixture(scope="module")
def clone(checkout, tmp_path_factory):
    """A repository of the files that git would keep."""
    folder = tmp_path_factory.mktemp("clone")
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=checkout, text=True).split("\0"):
        if (checkout / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(checkout / name, folder / name)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for step in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Copy"]):
        subprocess.run([*git, *step], cwd=folder, check=True)
    return folder


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_benchgate_runs_the_sample_and_a_users_suite(
    clone, sample, run_in, tmp_path, source
):
    # The environment lies in a project whose own pytest settings must not reach benchgate's tests.
    (tmp_path / "pytest.ini").write_text("[pytest]\naddopts = --no-such-option")
    (tmp_path / "conftest.py").write_text("raise SystemExit('not for benchgate')")
    venv.create(tmp_path / "env")
    python, pip = tmp_path / "env/bin/python", (sys.executable, "-m", "pip")
    target = f"git+{clone.as_uri()}"
    if source == "wheel":
        assert run_in(tmp_path, *pip, "wheel", "-q", "--no-deps", clone).status == 0
        [target] = tmp_path.glob("*.whl")
    assert (
        run_in(tmp_path, *pip, "--python", python, "install", "-q", "--no-deps", target).status == 0
    )
    # Dependencies come from this environment. Its editable benchgate, a .pth hook, does not.
    [packages] = tmp_path.glob("env/lib/*/site-packages")
    (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    where = run_in(
        tmp_path, python, "-c", "import benchgate, gpnet_sim, grasp_eval; print(benchgate)"
    )
    assert str(packages) in where.output

    benchgate = tmp_path / "env/bin/benchgate"
    ran = run_in(
        tmp_path, benchgate, "run", "-n", "2", "-k", "" if source == "wheel" else "hsv_plane"
    )
    assert ran.status == 0
    assert ran.cases["depth/hsv_plane/hsv/raw"]["baseline"] == "compared"
    shutil.copy(sample / "trajectory/plaza.txt", tmp_path)
    (tmp_path / "mine.toml").write_text(SUITE)
    assert run_in(tmp_path, benchgate, "run", "mine.toml").outcomes == {
        "trajectory/mine/plaza": "passed"
    }


def test_the_sample_is_under_3_mb(sample):
    assert sum(path.stat().st_size for path in sample.rglob("*") if path.is_file()) < 3e6
