"""The facts about a run that `results.json` keeps: versions, commit, suite and selection."""

import platform
from contextlib import suppress
from datetime import UTC, datetime
from importlib import metadata

from pydantic import JsonValue

from benchgate import __version__
from benchgate.io.files import shown
from benchgate.io.git import git
from benchgate.plugin.run import Run

_PACKAGES = ("numpy", "scipy", "pybullet", "mujoco", "torch", "transformers")


def provenance(run: Run) -> dict[str, JsonValue]:
    describe = ("describe", "--always", "--dirty", "--abbrev=40", "--exclude=*")
    facts: dict[str, JsonValue] = {
        "benchgate": __version__,
        "commit": git(run.suite_path.parent, *describe),
        "python": platform.python_version(),
        "platform": platform.platform(),
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        "suite": run.suite_name,
        "suite_digest": run.suite_digest,
        "baseline": shown(run.baseline_path) if run.has_baseline else None,
        "strict": run.policy.strict,
        "tolerance_only": run.policy.tolerance_only,
    }
    if run.shard:
        facts["shard"] = str(run.shard)
    if run.selection:
        facts["selection"] = run.selection
    if run.leftovers:
        facts["only_in_baseline"] = [*run.leftovers]
    for package in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            facts[package] = metadata.version(package)
    return facts
