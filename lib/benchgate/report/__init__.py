"""Every report, rendered from the content of `results.json` alone."""

from contextlib import suppress
from pathlib import Path

from benchgate.io import documents
from benchgate.io.files import exclusively, write_atomic, writing
from benchgate.model.errors import StorageError
from benchgate.model.records import Results
from benchgate.report.html import html_report
from benchgate.report.latex import latex_report
from benchgate.report.markdown import markdown_report
from benchgate.report.terminal import terminal_report
from benchgate.report.tsv import tsv_report

__all__ = [
    "append_markdown",
    "load_results",
    "remove_reports",
    "results_file",
    "terminal_report",
    "write_reports",
]


STEP_SUMMARY_BYTES = 2**20  # GitHub drops a longer summary whole


def results_file(path: Path) -> Path:
    return path / "results.json" if path.is_dir() else path


def load_results(path: Path) -> Results:
    return documents.load(results_file(path), Results, "a results.json written by benchgate")


def _json(results: Results) -> str:
    return documents.as_text(results.model_dump(exclude_defaults=True), sort=True)


FILES = {
    "results.json": _json,
    "report.md": markdown_report,
    "report.tsv": tsv_report,
    "report.tex": latex_report,
    "report.html": html_report,
}


def write_reports(results: Results, folder: Path, *, with_results: bool = False) -> None:
    """Write every report. The old ones all go first, so the folder never mixes two runs."""
    texts = {
        folder / name: render(results)
        for name, render in FILES.items()
        if with_results or render is not _json
    }
    with exclusively(folder):
        for path in filter(Path.is_file, texts):
            path.unlink()
        for path, text in texts.items():
            write_atomic(path, text)


def remove_reports(folder: Path, *others: Path) -> None:
    """Delete a run's files. A folder that cannot be written is reported by the next write."""
    with suppress(OSError, StorageError), exclusively(folder):
        for path in filter(Path.is_file, (*(folder / name for name in FILES), *others)):
            path.unlink()


def append_markdown(results: Results, path: Path) -> None:
    """Add the report to a GitHub step's summary, cut at a line's end if it would not fit."""
    text = f"\n{markdown_report(results)}".encode()
    cut = (
        b"\n\nThe report is cut here to fit GitHub's limit. `report.md` in the results is whole.\n"
    )
    with writing(path), path.open("ab") as file:
        room = STEP_SUMMARY_BYTES - 1 - file.tell()
        if len(text) > room:
            text = text[: max(0, room - len(cut))].rpartition(b"\n")[0] + cut
        file.write(text if len(text) <= room else b"")
