"""The pytest plugin's entry point: options and markers.

It loads in every pytest run of the environment, so it imports pytest alone and does nothing until
a suite is named. Then `benchgate.plugin.session` takes over.
"""

import os

import pytest

from benchgate.tracks import TRACKS

_VALUES = {
    "--bg-suite": ("FILE", "the suite file"),
    "--bg-out": ("DIR", "where results.json and the reports go (default: benchgate-results)"),
    "--bg-baseline": (
        "FILE",
        "the baseline (default: <suite name>.baseline.json beside the suite)",
    ),
    "--bg-shard": ("I/N", "run part I of the suite's N parts; `benchgate merge` joins them"),
    "--bg-cluster": ("ADDRESS", "run simulation on the Dask cluster with this scheduler"),
}
_SWITCHES = {
    "--bg-update-baseline": "accept the selected cases' results into the baseline",
    "--bg-strict": "fail a case that is skipped, not run, not in the baseline or not in the suite",
    "--bg-tolerance-only": "call any worsening beyond the tolerance a regression, with no test",
    "--bg-download": "allow model weights to be downloaded",
    "--bg-no-cache": "neither read nor write the cache",
}


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("benchgate")
    for option, (metavar, text) in _VALUES.items():
        group.addoption(option, metavar=metavar, help=text)
    for option, text in _SWITCHES.items():
        group.addoption(option, action="store_true", help=text)
    parser.addini("bg_suite", "benchgate's suite file, relative to this configuration file")


def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """Remove the last run's reports, before pytest can refuse an option or a conftest.py."""
    option = early_config.known_args_namespace
    if option.bg_suite and "PYTEST_XDIST_WORKER" not in os.environ:
        from benchgate.plugin.stale import remove_earlier_reports

        remove_earlier_reports(early_config, option)


def pytest_configure(config: pytest.Config) -> None:
    for name in TRACKS:
        config.addinivalue_line("markers", f"{name}: a benchgate case of the {name} track")
    config.addinivalue_line(
        "markers", "bg_cases(*patterns, suite=FILE): run on these benchgate cases only"
    )
    if not (config.getoption("bg_suite") or config.getini("bg_suite")):
        return
    if hasattr(config, "workerinput"):
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # xdist already fills the cores
        if os.environ.get("PYTHONSAFEPATH") == "benchgate":  # it was for the start-up only
            del os.environ["PYTHONSAFEPATH"]

    from benchgate.plugin.session import start

    start(config)
    for name in (*TRACKS, "custom"):
        config.pluginmanager.import_plugin(f"benchgate.fixtures.{name}")
