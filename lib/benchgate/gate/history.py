"""The baseline as each commit of its repository had it."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from benchgate.gate.baseline import folder_of, parse_cases
from benchgate.io.git import git
from benchgate.model.errors import InputError
from benchgate.model.records import Scores


@dataclass(frozen=True)
class Version:
    """One commit's baseline. `cases` is None if it cannot be read, as with conflict markers."""

    commit: str
    date: str
    subject: str
    cases: dict[str, Scores] | None


def is_shallow(path: Path) -> bool:
    return git(path.resolve().parent, "rev-parse", "--is-shallow-repository") == "true"


def versions(path: Path) -> Iterator[Version]:
    """Each commit on the current branch that changed the baseline, oldest first."""
    path = path.resolve()
    top = git(path.parent, "rev-parse", "--show-toplevel")
    if top is None:
        raise InputError(
            f"{path.parent} is not in a git repository, or git is not installed, "
            "and the history of a baseline is read from its commits"
        )
    root = Path(top)
    log = ["--literal-pathspecs", "log", "--first-parent", "--format=%h%x00%cs%x00%s"]
    followed = git(root, *log[:-1], "--follow", "--name-only", "-z", "--format=", "--", path) or ""
    names = [root / name for name in dict.fromkeys(followed.split("\0")) if name] or [path]
    places = [place for name in names for place in (name, folder_of(name))]
    parsed: dict[str, dict[str, Scores]] = {}
    for line in reversed((git(root, *log, "--", *places) or "").splitlines()):
        commit, date, subject = line.split("\0")
        listed = git(root, "--literal-pathspecs", "ls-tree", "-rz", commit, "--", *places) or ""
        blobs = [row.split()[2] for row in listed.split("\0") if row.endswith(".json")]
        try:
            parsed = {
                blob: parsed.get(blob) or parse_cases(git(root, "cat-file", "blob", blob) or "")
                for blob in blobs
            }
        except InputError:
            yield Version(commit, date, subject, None)
        else:
            cases = {key: case for file in parsed.values() for key, case in file.items()}
            yield Version(commit, date, subject, cases)
