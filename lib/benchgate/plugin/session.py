"""A pytest run that has a suite: parametrization, measuring, and the collection of results."""

import pytest

from benchgate.bundled import bundled_benchmarks
from benchgate.model.errors import BenchgateError
from benchgate.plugin.collection import Collection
from benchgate.plugin.collector import Collector
from benchgate.plugin.outcomes import Outcomes
from benchgate.plugin.run import RUN, Run
from benchgate.plugin.stale import remove_earlier_reports
from benchgate.runtime.worker_main import die_with_parent


def start(config: pytest.Config) -> None:
    """Load the suite and the baseline, and register the hooks of this process."""
    try:
        run = config.stash[RUN] = Run(config)
    except BenchgateError as error:
        remove_earlier_reports(config, config.option)
        raise pytest.UsageError(str(error)) from None
    if config.rootpath.resolve() == bundled_benchmarks():
        # pytest would show each id with its path from the current folder, into site-packages.
        config.cwd_relative_nodeid = lambda nodeid: nodeid  # type: ignore[method-assign]
    config.pluginmanager.register(Collection(run), "benchgate-collection")
    config.pluginmanager.register(Outcomes(run), "benchgate-outcomes")
    if hasattr(config, "workerinput"):
        die_with_parent()  # xdist's own workers go on for a while after `kill -9`
    else:
        config.pluginmanager.register(Collector(run), "benchgate-collector")
