"""A pytest run that has a suite: parametrization, measuring, and the collection of results."""

import pytest

from benchgate.core.errors import BenchgateError
from benchgate.core.worker_main import die_with_parent
from benchgate.session.cases import CaseHooks
from benchgate.session.collector import Collector
from benchgate.session.run import RUN, Run


def start(config: pytest.Config) -> None:
    """Load the suite and the baseline, and register the hooks of this process."""
    try:
        run = config.stash[RUN] = Run(config)
    except BenchgateError as error:
        raise pytest.UsageError(str(error)) from None
    config.pluginmanager.register(CaseHooks(run), "benchgate-cases")
    if hasattr(config, "workerinput"):
        die_with_parent()  # xdist's own workers go on for a while after `kill -9`
    else:
        config.pluginmanager.register(Collector(run), "benchgate-collector")
