"""`benchgate history`: each case's accepted headline, commit by commit."""

import argparse
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from benchgate.bundled import suite_path
from benchgate.cli.output import show
from benchgate.gate.baseline import baseline_beside, load_baseline
from benchgate.gate.history import Version, is_shallow, versions
from benchgate.gate.pairing import why_incomparable
from benchgate.io.files import shown, writing
from benchgate.model.errors import InputError, check_limit
from benchgate.model.figures import Cell, Table
from benchgate.model.records import MetricRecord, Scores
from benchgate.model.wording import counted
from benchgate.report.grid import cell_of, grid_of
from benchgate.report.text import terminal_table
from benchgate.tracks import TRACKS

MAX_PLOTTED = 48


class Step(NamedTuple):
    """A commit that changed a case. `metric` is its headline, or None once it is removed."""

    version: Version
    name: str
    metric: MetricRecord | None
    remark: str


def main(argv: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="benchgate history",
        description="Show each case's accepted headline, from the git log of the baseline.",
    )
    parser.add_argument("suite", type=suite_path, metavar="SUITE")
    parser.add_argument(
        "words", nargs="*", metavar="WORDS", help="only cases with these in their key"
    )
    parser.add_argument("--baseline", type=Path, metavar="FILE", help="default: beside the suite")
    parser.add_argument(
        "--plot", type=Path, metavar="FILE", help="also draw it, as .png, .pdf or .svg"
    )
    arguments = parser.parse_args(argv)
    path, words = arguments.baseline or baseline_beside(arguments.suite), " ".join(arguments.words)
    history: dict[str, list[Step]] = {}
    remarks = _follow(_with_working_copy(path), words.lower().split(), history)
    if not history:
        matching = f" with {words!r} in its key" if words else ""
        raise InputError(f"{shown(path)} has never had a case{matching}")
    if is_shallow(path):
        remarks.append("This clone is shallow, so older commits are missing: git fetch --unshallow")
    show("\n\n".join([*(_table(key, history[key]) for key in sorted(history)), *remarks]))
    if arguments.plot:
        _plot(history, arguments.plot)
    return 0


def _with_working_copy(path: Path) -> Iterable[Version]:
    yield from versions(path)
    if path.exists():
        yield Version("uncommitted", "", "", load_baseline(path))


def _follow(
    found: Iterable[Version], words: list[str], history: dict[str, list[Step]]
) -> list[str]:
    """Add a step wherever a case's headline or its ground truth changed. Returns what it lacks."""
    last: dict[str, Scores] = {}
    remarks = []
    for version in found:
        if version.cases is None:
            remarks.append(f"The baseline of commit {version.commit} cannot be read.")
            continue
        cases = {k: c for k, c in version.cases.items() if all(w in k.lower() for w in words)}
        for key in last.keys() - cases.keys():
            history[key].append(Step(version, history[key][-1].name, None, "removed"))
        for key, case in cases.items():
            name, old = _headline(key, case), last.get(key)
            remark = _remark(old, case) if old else ""
            if (
                old is None
                or remark
                or cell_of(old.metrics.get(name)) != cell_of(case.metrics[name])
            ):
                history.setdefault(key, []).append(Step(version, name, case.metrics[name], remark))
        last = cases
    return remarks


def _headline(key: str, case: Scores) -> str:
    track = TRACKS.get(key.partition("/")[0])
    names = [case.headline, *(track.headline if track else ()), *case.metrics]
    return next(name for name in names if name and name in case.metrics)


def _remark(old: Scores, new: Scores) -> str:
    if why_incomparable(old, new, may_grow=True):
        return "other data or settings"
    added = len(new.item_ids) - len(old.item_ids)
    return counted(added, f"new {new.item_noun}") if added > 0 else ""


def _label(steps: Sequence[Step]) -> str:
    labels = (f"{s.name} ({s.metric.unit})".removesuffix(" ()") for s in steps if s.metric)
    return ", then ".join(dict.fromkeys(labels))


def _table(key: str, steps: Sequence[Step]) -> str:
    rows: list[list[Cell]] = [
        [
            version.commit,
            version.date,
            cell_of(metric),
            f"({remark}) {version.subject}".removeprefix("() "),
        ]
        for version, _, metric, remark in steps
    ]
    columns = ["commit", "date", _label(steps), "subject"]
    return terminal_table(grid_of(Table(title=key, columns=columns, rows=rows)))


def _plot(history: Mapping[str, Sequence[Step]], path: Path) -> None:
    from matplotlib.figure import Figure

    if path.suffix not in (".png", ".pdf", ".svg"):
        raise InputError(f"--plot: found {path.name!r}; expected a .png, .pdf or .svg file")
    check_limit("--plot", len(history), MAX_PLOTTED, "cases; give WORDS to choose fewer")
    columns = min(3, len(history))
    rows = -(-len(history) // columns)
    figure = Figure(figsize=(4.5 * columns, 3 * rows), layout="constrained")
    for place, (key, steps) in enumerate(sorted(history.items()), 1):
        axes = figure.add_subplot(rows, columns, place)
        drawn = {
            i: s.metric for i, s in enumerate(steps) if s.metric and s.metric.value is not None
        }
        values = [metric.value or 0.0 for metric in drawn.values()]
        axes.errorbar([*drawn], values, [m.spread or 0.0 for m in drawn.values()], marker="o")
        for index in (index for index, step in enumerate(steps) if step.remark):
            axes.axvline(index - 0.5, color="grey", linestyle=":")
        ticks = range(0, len(steps), -(-len(steps) // 12))
        axes.set_xticks(ticks, [steps[i].version.commit for i in ticks], rotation=45, ha="right")
        axes.set_title(key, fontsize=9, parse_math=False)
        axes.set_ylabel(_label(steps), parse_math=False)
    with writing(path):
        figure.savefig(path)
    show(f"Plot: {path}")
