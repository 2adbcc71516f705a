import csv
import io
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchgate.model.figures import Several, Spread, Table
from benchgate.model.records import CaseRecord, Comparison, MetricRecord, Results
from benchgate.report.grid import figure, grid_of
from benchgate.report.latex import latex_report
from benchgate.report.markdown import markdown_report
from benchgate.report.sections import sections
from benchgate.report.terminal import terminal_report
from benchgate.report.text import terminal_table
from benchgate.report.tsv import tsv_report


def test_only_an_earned_value_on_shared_ground_truth_is_best(results):
    assert re.findall(r"\*(\d\S*)", terminal_report(results)) == ["2.0000"]
    assert re.findall(r"\*\*(\d\S*)\*\*", markdown_report(results)) == ["2.0000"]
    assert re.findall(r"\\textbf\{(.*?)\}", latex_report(results)) == ["2.0000"]


def test_the_terminal_gives_units_verdicts_and_reasons(results):
    text = " ".join(terminal_report(results).split())
    for words in ("error (mm)", "10.00 <= 5 FAILED", "skipped depth/skipped: no weights"):
        assert words in text
    assert "1 error, 1 failed, 1 known miss, 1 skipped, 2 passed" in text


@given(st.integers(1, 25), st.text("ab/ \x1b", max_size=150))
def test_any_table_fits_100_columns_and_loses_no_value(count, name):
    values = [1000 + i for i in range(count)]
    columns = ["case", "note", *(f"metric_{i}" for i in range(count))]
    text = terminal_table(grid_of(Table(title="t", columns=columns, rows=[[name, name, *values]])))
    assert max(map(len, text.splitlines())) <= 100
    assert all(str(value) in text for value in values)
    assert "\x1b" not in text


def test_markdown_gives_the_headlines_interval(results):
    assert "**2.0000** (1.8 to 2.2)" in markdown_report(results)


def test_names_stay_text_in_markdown(results, odd):
    from markdown_it import MarkdownIt

    tokens = MarkdownIt("commonmark").enable("table").parse(markdown_report(results))
    inline = [child for token in tokens for child in token.children or []]
    assert {child.type for child in inline} == {"text", "strong_open", "strong_close"}
    assert sum(child.content == odd for child in inline) == 2  # the case and its priors


def test_names_stay_text_in_latex(results):
    text = latex_report(results)
    assert r"*$" not in text
    assert r"{*}\$\textbackslash{}x\_\{\&\}\%{[}a{]}(b)" in text
    rows = [line for line in text.splitlines() if line.endswith(r"\\")]
    assert {len(re.findall(r"(?<!\\)&", row)) for row in rows} == {5}


def test_tsv_has_every_case_unrounded_and_no_formula(results, odd):
    results.cases[odd] = results.cases["depth/best"]
    rows = {
        row["case"]: row for row in csv.DictReader(io.StringIO(tsv_report(results)), delimiter="\t")
    }
    assert len(rows) == 7
    assert (rows["depth/best"]["value"], rows["depth/skipped"]["value"]) == ("2.0", "")
    assert f"'{odd}" in rows


def test_the_verbose_terminal_gives_the_gated_interval_and_the_paired_gap_to_the_best(results):
    assert "gap to best" not in terminal_report(results)
    text = " ".join(terminal_report(results, verbose=True).split())
    assert "gate: error 10.00 [9 to 11] <= 5 (missed)" in text
    assert "gap to best: +8.0000 mm, could be noise [-2.165 to 18.16]" in text
    assert text.count("gap to best") == 1


def test_rows_on_other_scenes_or_settings_are_groups_of_their_own(results):
    best = results.cases["depth/best"]
    results.cases["depth/fewer"] = best.model_copy(update={"item_ids": ["x", "y"]})
    results.cases["depth/wider"] = best.model_copy(update={"settings": {"radius_m": 9}})
    groups = sections(results)[0].groups
    assert groups["best"] == groups["oracle"]
    assert len({groups[name] for name in ("best", "elsewhere", "fewer", "wider")}) == 4


def test_a_row_that_the_labels_helped_is_not_best(results):
    results.cases["depth/best"].used_labels = True
    assert re.findall(r"\*(\d\S*)", terminal_report(results)) == []


@pytest.mark.parametrize(("gated", "closing"), [(True, "1 inconclusive"), (False, "2 passed")])
def test_whatever_got_worse_is_listed_and_an_inconclusive_case_is_counted(results, gated, closing):
    results.cases["depth/best"].metrics["error_mm"].comparison = Comparison(
        verdict="inconclusive",
        baseline=1.5,
        difference=0.5,
        interval=[-1, 2],
        tolerance=0.1,
        gated=gated,
    )
    text = terminal_report(results, verbose=True)
    assert "error_mm 1.5 -> 2 mm (change -1 to 2 at 95%)" in text
    assert closing in text.splitlines()[-1]


def test_a_gated_metric_is_always_a_column(results):
    results.tracks["depth"].columns = [("other", "other")]
    assert "error_mm" in [column.hint for column in sections(results)[0].leaderboard.columns]


@pytest.mark.parametrize(
    ("value", "unit", "text"),
    [(0.00005, "", "0.000050"), (0, "shapes", "0"), (0, "", "0.0000"), (21.5, "grasps", "21.50")],
)
def test_small_figures_keep_two_digits_and_counts_have_none(value, unit, text):
    assert figure(value, unit) == text


def test_each_figure_of_a_shared_cell_has_its_own_best(results):
    rows = [[Several(parts=[0.2, Spread(mean=0.9, sd=0.01)])], [Several(parts=[0.3, 0.5])], [None]]
    table = Table(title="t", columns=["eth"], rows=rows, better={"eth": "lower"})
    results.tracks["depth"].tables = [table]
    assert r"\textbf{0.20}/0.90 $\pm$ 0.01 \\" in latex_report(results)
    assert r"0.30/\textbf{0.50} \\" in latex_report(results)
    assert "| 0.30/**0.50** |" in markdown_report(results)


def test_a_note_that_only_counts_waits_for_verbose_and_a_warning_does_not(results):
    case = results.cases["depth/best"]
    case.notes, case.asides = ["3 things", "these look like feet"], ["3 things"]
    brief, full = terminal_report(results), terminal_report(results, verbose=True)
    assert ["3 things" in brief, "like feet" in brief, "3 things" in full] == [False, True, True]


@given(st.text("ab/", min_size=1, max_size=150))
def test_a_tracks_table_fits_100_columns_whatever_its_names(name):
    metric = MetricRecord(value=1.0, unit="mm", better="lower", n=1)
    case = CaseRecord(outcome="passed", metrics={"m": metric}, headline="m", labels={"x": name})
    text = terminal_report(Results(format=1, cases={f"depth/{name}": case, "depth/b": case}))
    assert max(map(len, text.splitlines())) <= 100
