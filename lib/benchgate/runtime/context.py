"""The services that measuring may use. None of them changes a result."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self, TypeVar

from benchgate.runtime.cache import Cache, default_folder
from benchgate.runtime.cluster import ClusterExecutor
from benchgate.runtime.executor import Executor, LocalExecutor
from benchgate.runtime.progress import Progress

T = TypeVar("T")


@dataclass(frozen=True)
class Context:
    """The cache, workers and progress output. By default: no cache, all cores and no output.

    `run_cache` lasts for one run. Cases share through it what must not be kept for the next.
    `loaded` holds the ground truth that the seeds of one case share.
    """

    cache: Cache = field(default_factory=lambda: Cache(None))
    executor: Executor = field(default_factory=LocalExecutor)
    progress: Progress = field(default_factory=Progress)
    allow_download: bool = False
    run_cache: Cache = field(default_factory=lambda: Cache(None))
    loaded: dict[str, Any] | None = None

    def remembering(self) -> Self:
        """A context in which `once` keeps what it loads."""
        return replace(self, loaded={}) if self.loaded is None else self

    def once(self, load: Callable[[], T], *source: object) -> T:
        """Load data once for all of a case's seeds. `source` is all that decides what is read."""
        if self.loaded is None:
            return load()
        if repr(source) not in self.loaded:
            self.loaded[repr(source)] = load()
        value: T = self.loaded[repr(source)]
        return value

    @classmethod
    def for_command(
        cls,
        *,
        cache: bool = True,
        workers: int | None = None,
        cluster: str | None = None,
        allow_download: bool = False,
    ) -> Self:
        """What a command line uses: the user's cache, and progress on standard error."""
        folder: Path | None = default_folder() if cache else None
        executor = ClusterExecutor(cluster) if cluster else LocalExecutor(workers)
        return cls(Cache(folder), executor, Progress(sys.stderr), allow_download)
