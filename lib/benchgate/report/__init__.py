"""Every report, rendered from the content of `results.json` alone."""

from pathlib import Path

from benchgate.io.files import write_atomic, writing
from benchgate.model.records import Results
from benchgate.report.html import html_report
from benchgate.report.latex import latex_report
from benchgate.report.markdown import markdown_report
from benchgate.report.terminal import terminal_report
from benchgate.report.tsv import tsv_report

__all__ = ["append_markdown", "terminal_report", "write_reports"]

_FORMATS = {"md": markdown_report, "tsv": tsv_report, "tex": latex_report, "html": html_report}


def write_reports(results: Results, folder: Path) -> None:
    for suffix, render in _FORMATS.items():
        write_atomic(folder / f"report.{suffix}", render(results))


def append_markdown(results: Results, path: Path) -> None:
    with writing(path), path.open("a", encoding="utf-8") as file:
        file.write(f"\n{markdown_report(results)}")
