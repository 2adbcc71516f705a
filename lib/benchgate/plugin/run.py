"""What one process knows of the run: its suite, baseline, options and services."""

import os
import shlex
import sys
import tempfile
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

from benchgate.bundled import bundled_name
from benchgate.gate.baseline import baseline_beside, load_baseline
from benchgate.gate.terms import Policy
from benchgate.io.files import shown, writing
from benchgate.model.digest import digest
from benchgate.model.records import Scores
from benchgate.model.track import Case
from benchgate.plugin.shard import Shard
from benchgate.plugin.stale import out_folder
from benchgate.runtime.cache import Cache, default_folder
from benchgate.runtime.cluster import ClusterExecutor
from benchgate.runtime.context import Context
from benchgate.runtime.executor import Executor, LocalExecutor
from benchgate.runtime.pool import standing_executor
from benchgate.runtime.progress import Progress
from benchgate.suite.reader import BrokenCase, entry_digests, entry_key, load_suite
from benchgate.tracks import TRACKS

_UNDEFINED = "the suite no longer defines it"


@dataclass(frozen=True)
class VanishedCase:
    """A case of the baseline that the suite no longer yields."""

    key: str
    why: str


AnyCase = Case[Any] | BrokenCase | VanishedCase


class Run:
    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        option, here = config.option, config.invocation_params.dir
        self.policy = Policy(option.bg_strict, option.bg_update_baseline, option.bg_tolerance_only)
        if option.bg_suite:
            self.suite_path = here / Path(option.bg_suite).expanduser()
        else:
            self.suite_path = (config.inipath.parent if config.inipath else here) / str(
                config.getini("bg_suite")
            )
        self.out = out_folder(config, option)
        beside = baseline_beside(self.suite_path)
        self.baseline_path = here / Path(option.bg_baseline or beside).expanduser()

        cases = load_suite(self.suite_path, TRACKS)
        required = option.bg_baseline and not self.policy.updating
        self.has_baseline = bool(required) or self.baseline_path.exists()
        self.baseline = load_baseline(self.baseline_path) if self.has_baseline else {}
        self.defined = [case.key for case in cases]
        self.entries = entry_digests(self.suite_path, TRACKS)
        self.suite_digest = digest(self.entries, self.defined)[:12]
        self.shard = Shard.parse(option.bg_shard) if option.bg_shard is not None else None
        vanished = _vanished(cases, self.baseline)
        tested = self.policy.strict or self.policy.updating
        self.leftovers = [c.key for c in vanished if c.why == _UNDEFINED and not tested]
        self.cases: list[AnyCase] = [*cases, *(c for c in vanished if c.key not in self.leftovers)]
        self.selection = self._selection()
        self.tests = Counter[str]()  # how many selected tests each case has
        self._contested = {
            (case.track, name)
            for case in cases
            if isinstance(case, Case)
            for gate in case.entry.gates.values()
            if gate.beats
            for name in (case.name, gate.beats)
        }
        self.scratch = self._scratch()
        self.context = self._context()

        # Now, since a test may change the current folder.
        self.suite_name = shown(self.suite_path)
        if Path(self.suite_name).is_absolute():
            self.suite_name = bundled_name(self.suite_path) or self.suite_name
        self._accept = ["benchgate", "accept", shown(self.out), "--suite", self.suite_name]
        if option.bg_baseline:
            self._accept += ["--baseline", shown(self.baseline_path)]

    def accept_command(self, key: str) -> str:
        return shlex.join([*self._accept, "--case", key])

    def entry_of(self, key: str) -> str | None:
        """The digest of the suite entry that a case comes from."""
        return self.entries.get(entry_key(key))

    def is_shared(self, case: Case[Any]) -> bool:
        """Whether more than one test may need this case's data."""
        return self.tests[case.key] > 1 or (case.track, case.name) in self._contested

    def take_turn(self, name: str, turns: int) -> bool:
        """True for the first `turns` calls among all of the run's workers."""
        for turn in range(turns):
            with suppress(FileExistsError):
                (self.scratch / f"{name}-{turn}").mkdir()
                return True
        return False

    def _selection(self) -> str:
        """How the command line deselects tests, if it does. Naming a test file is one way."""
        option, here = self.config.option, self.config.invocation_params.dir
        typed = self.config.args if self.config.args_source == pytest.Config.ArgsSource.ARGS else []
        files = [name for name in typed if (here / name.partition("::")[0]).is_file()]
        ways = ("deselect", "ignore", "ignore_glob", "lf")
        flags = [f"--{way.replace('_', '-')}" for way in ways if getattr(option, way, None)]
        return " and ".join(filter(None, (option.keyword, option.markexpr, *files, *flags)))

    def _scratch(self) -> Path:
        """A folder that the controller makes and removes, and that its workers share."""
        if hasattr(self.config, "workerinput"):
            return Path(self.config.workerinput["benchgate_scratch"])
        with writing(Path("the temporary folder")):
            folder = tempfile.TemporaryDirectory(prefix="benchgate-", ignore_cleanup_errors=True)
        self.config.add_cleanup(folder.cleanup)
        return Path(folder.name)

    def _context(self) -> Context:
        option = self.config.option
        # Without the cache, cases of this run still share one inference through the scratch folder.
        run_cache = Cache(self.scratch / "cache")
        cache = run_cache if option.bg_no_cache else Cache(default_folder())
        executor: Executor = LocalExecutor(slots=self.scratch)
        if option.bg_cluster:
            executor = ClusterExecutor(option.bg_cluster)
        elif not hasattr(self.config, "workerinput"):  # under xdist, idle workers would multiply
            executor = standing_executor(quiet=True)
        # Standard error is not captured yet, so a copy of it reaches the user during a test.
        stream = os.fdopen(os.dup(sys.__stderr__.fileno()), "w") if sys.__stderr__ else None
        if stream:
            self.config.add_cleanup(stream.close)
        return Context(cache, executor, Progress(stream, bars=False), option.bg_download, run_cache)


RUN = pytest.StashKey[Run]()


def _vanished(
    cases: list[Case[Any] | BrokenCase], baseline: dict[str, Scores]
) -> list[VanishedCase]:
    """The baseline's cases that the suite lacks, but for custom ones and a broken entry's."""
    keys = {case.key for case in cases}
    broken = tuple(f"{case.key}/" for case in cases if isinstance(case, BrokenCase))
    listed = tuple(f"{c.track}/{c.name}/" for c in cases if isinstance(c, Case) and c.discovered)
    return [
        VanishedCase(key, "its files are gone" if key.startswith(listed) else _UNDEFINED)
        for key in baseline
        if key not in keys and not key.startswith(("custom/", *broken))
    ]
