"""Hooks that turn the suite's cases into tests, and note which of them were selected."""

import json
import os
import re
from collections import Counter
from collections.abc import Generator
from fnmatch import fnmatchcase
from itertools import compress
from pathlib import Path
from typing import NamedTuple, Self

import pytest

from benchgate.io.files import write_atomic
from benchgate.plugin.run import AnyCase, Run, VanishedCase
from benchgate.tracks import TRACKS


def keyword(key: str) -> str:
    """A word that selects this case with `-k`, whatever characters its name has."""
    return "[" + re.sub(r"[^\w:+./-]", "_", key) + "]"


def case_of(item: pytest.Item) -> AnyCase | None:
    return next(iter(_parameters(item)), None)


def scored_case_of(item: pytest.Item) -> AnyCase | None:
    """The case that a test reports on. One that only loads a case's data reports on none."""
    case = case_of(item)
    return case if case and _is_scored(case, getattr(item, "fixturenames", [])) else None


class Collected(NamedTuple):
    """What was collected: each selected test's case, and the cases that a strict run misses."""

    selected: dict[str, str]
    unasked: list[str]
    suite_is_used: bool

    @classmethod
    def read(cls, scratch: Path) -> Self:
        """What any one worker collected, since all agree."""
        for path in scratch.glob("collected-*.json"):
            return cls(*json.loads(path.read_bytes()))
        return cls({}, [], False)


class Collection:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._suite_is_used = False
        self._unasked: list[str] = []

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        tracks = [track for track in TRACKS if f"{track}_case" in metafunc.fixturenames]
        if len(tracks) > 1:
            pytest.fail(
                f"{metafunc.definition.name} uses the fixtures of two tracks", pytrace=False
            )
        for track in tracks:
            cases = [
                pytest.param(case, id=case.key, marks=getattr(pytest.mark, track))
                for case in self._run.cases
                if case.key.startswith(f"{track}/") and self._is_for(metafunc, case)
            ]
            metafunc.parametrize(f"{track}_case", cases or [None], indirect=True)

    def _is_for(self, metafunc: pytest.Metafunc, case: AnyCase) -> bool:
        if isinstance(case, VanishedCase) and not _is_scored(case, metafunc.fixturenames):
            return False
        for mark in metafunc.definition.iter_markers("bg_cases"):
            suite = metafunc.definition.path.parent / mark.kwargs.get("suite", self._run.suite_path)
            if suite.resolve() != self._run.suite_path.resolve():
                return False
            if mark.args and not any(fnmatchcase(case.key, pattern) for pattern in mark.args):
                return False
        return True

    @pytest.hookimpl(wrapper=True)
    def pytest_pycollect_makeitem(self) -> Generator[None, object, object]:
        """Drop the tests of a track that the suite does not use, which would show as skips."""
        made = yield
        return [i for i in made if None not in _parameters(i)] if isinstance(made, list) else made

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(
        self, config: pytest.Config, items: list[pytest.Item]
    ) -> None:
        # Naming a file of custom cases is a use too: they keep their baseline beside the suite.
        named = {
            (config.invocation_params.dir / a.partition("::")[0]).resolve() for a in config.args
        }
        for item in items:
            if case := case_of(item):
                item.extra_keyword_matches.add(keyword(case.key))
                self._suite_is_used |= bool(scored_case_of(item)) or not self._run.policy.strict
            elif "custom_result" in getattr(item, "fixturenames", []):
                self._suite_is_used |= item.path.resolve() in named or not self._run.cases
        keys, shard = {case.key for case in self._run.cases}, self._run.shard
        keys = shard.cases(keys) if shard else keys
        if self._run.policy.strict and not self._run.selection:
            self._unasked = sorted(keys - {c.key for item in items if (c := scored_case_of(item))})
        if shard:
            kept = [c.key in keys if (c := case_of(i)) else shard.has_test(i.nodeid) for i in items]
            config.hook.pytest_deselected(
                items=[i for i, k in zip(items, kept, strict=True) if not k]
            )
            items[:] = compress(items, kept)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        """Leave the selection for the controller, which must notice a case that never reports."""
        self._run.tests = Counter(case.key for item in session.items if (case := case_of(item)))
        selected = {i.nodeid: case.key for i in session.items if (case := scored_case_of(i))}
        content = json.dumps(Collected(selected, self._unasked, self._suite_is_used))
        write_atomic(self._run.scratch / f"collected-{os.getpid()}.json", content, durable=False)


def _parameters(item: pytest.Item) -> list[AnyCase | None]:
    parameters = getattr(getattr(item, "callspec", None), "params", {})
    return [parameters[f"{track}_case"] for track in TRACKS if f"{track}_case" in parameters]


def _is_scored(case: AnyCase, fixtures: list[str]) -> bool:
    return f"{case.key.partition('/')[0]}_result" in fixtures
