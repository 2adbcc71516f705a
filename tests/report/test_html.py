"""The page, in Chromium."""

import shutil

import pytest

from benchgate.model.figures import Table
from benchgate.report.html import html_report

playwright = pytest.importorskip("playwright.sync_api")
pytestmark = pytest.mark.slow

METHOD = """import numpy as np
def predict(observed):
    step = (observed[:, -1] - observed[:, -2]) * {}
    return observed[:, -1:] + step[:, None] * np.arange(1, 13)[:, None]
"""
ENTRY = '[trajectory.{}]\nmethod = "{}"\ndatasets = "plaza"\ntracks = "{}"\n'


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or pytest.skip("chromium is not on the path")
    with playwright.sync_playwright() as driver:
        offline = ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND"]
        yield driver.chromium.launch(executable_path=program, args=offline)


@pytest.fixture
def visit(browser, tmp_path):
    contexts, problems = [], []

    def open_page(results, width=1280, **options):
        path = tmp_path / "page.html"
        path.write_text(results if isinstance(results, str) else html_report(results), "utf-8")
        contexts.append(browser.new_context(viewport={"width": width, "height": 800}, **options))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: problems.append(error))
        page.on("request", lambda r: r.url.startswith(("file:", "data:")) or problems.append(r.url))
        page.goto(path.as_uri())
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert problems == []


@pytest.fixture(scope="module")
def red(run_in, sample, tmp_path_factory):
    """A real run of ten cases, one of which has regressed."""
    folder, tracks = tmp_path_factory.mktemp("red"), sample / "trajectory"
    entries = [ENTRY.format(f"steady{i}", "constant_velocity", tracks) for i in range(9)]
    (folder / "suite.toml").write_text("".join(entries) + ENTRY.format("z", "mine:predict", tracks))
    (folder / "mine.py").write_text(METHOD.format(1))
    run_in(folder, "benchgate", "run", "suite.toml", "--bg-update-baseline")
    (folder / "mine.py").write_text(METHOD.format(1.3))
    ran = run_in(folder, "benchgate", "run", "suite.toml")
    return ran.cases, (folder / "benchgate-results/report.html").read_text("utf-8"), folder


def in_view(page, locator):
    box, size = locator.bounding_box(), page.viewport_size
    return 0 <= box["x"] <= size["width"] - box["width"] and -1 <= box["y"] < size["height"]


@pytest.mark.parametrize("width", [1280, 390])
@pytest.mark.parametrize("link", [".reason a", ".board tr[data-standing=failed] a"])
def test_one_click_leads_from_a_failure_to_its_figures_and_pictures(visit, red, link, width):
    page = visit(red[1], width)
    page.click(link)
    case = page.locator(".case[open]")
    facts = ["baseline", "current", "95% interval", "change", "tolerance", "verdict", "rule"]
    playwright.expect(case.locator(".gate").first.locator("dt")).to_have_text(facts)
    assert in_view(page, case.locator(".gate").first)
    assert in_view(page, case.locator("img").first)
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_the_pictures_are_of_the_items_that_the_text_names_and_of_no_passed_case(red):
    case = red[0]["trajectory/z/plaza"]
    named = case["reason"].partition("got worst: ")[2].splitlines()[0].split()[::4]
    assert [picture["item"] for picture in case["pictures"]] == named
    assert sum("pictures" in case for case in red[0].values()) == 1


def test_the_rest_is_drawn_on_request_unless_the_case_has_changed(red, run_in, tmp_path):
    folder = shutil.copytree(red[2], tmp_path / "run")
    ran = run_in(folder, "benchgate", "report", "--draw", "steady3")
    assert (ran.status, len([c for c in ran.cases.values() if "pictures" in c])) == (0, 2)
    suite = (folder / "suite.toml").read_text()
    (folder / "suite.toml").write_text(suite.replace("constant_velocity", "mine:predict"))
    ran = run_in(folder, "benchgate", "report", "--draw", "steady4")
    assert (ran.status, "scores differently" in ran.output) == (1, True)


def test_by_keyboard_the_accept_command_is_copied_and_makes_the_case_pass(
    visit, red, run_in, tmp_path
):
    page = visit(red[1], permissions=["clipboard-read", "clipboard-write"])

    def focused(selector):
        return page.evaluate("selector => document.activeElement.matches(selector)", selector)

    for target in (".reason a", ".copy"):
        for _ in range(6):
            page.keyboard.press("Tab")
            if focused(target):
                break
        page.keyboard.press("Enter")
        page.wait_for_selector(".case[open]")
    playwright.expect(page.locator(".copy")).to_have_text("Copied")
    command = page.evaluate("navigator.clipboard.readText()")
    playwright.expect(page.locator(".copy")).to_have_text("Copy")
    page.keyboard.press("Escape")
    assert focused(".reason a")
    page.locator(".back").press("Enter")
    playwright.expect(page.locator(".reason a")).to_be_focused()

    folder = shutil.copytree(red[2], tmp_path / "run")
    ran = run_in(folder, "bash", "-c", f"{command} && benchgate run suite.toml -k /z/")
    assert ran.outcomes == {"trajectory/z/plaza": "passed"}


def test_a_metric_has_one_name_in_the_failures_and_the_tables(visit, red):
    page = visit(red[1])
    assert page.locator(".reason pre").inner_text().startswith("JADE regressed")
    page.click(".reason a")
    settings = page.locator(".case[open] [aria-label=Settings] tr").all_inner_texts()
    assert "radius_m\t0.1" in settings


def test_any_two_methods_are_compared_in_a_word(visit, red):
    page = visit(red[1])
    form = page.locator(".compare")
    playwright.expect(form.locator("output")).to_contain_text("Gap: none")
    form.locator("[name=first]").select_option("z/plaza")
    form.locator("[name=second]").select_option("steady4/plaza")
    z, steady = (red[0][f"trajectory/{n}/plaza"]["metrics"]["min_jade"] for n in ("z", "steady4"))
    gap = z["value"] - steady["value"]
    text = f"Gap: real. steady4/plaza is ahead by {gap:.4g} m in JADE"
    playwright.expect(form.locator("output")).to_contain_text(text)


def test_a_method_keeps_its_colour_in_every_chart(visit, results):
    for name, truth in (("a/x", "x"), ("b/x", "x"), ("b/y", "y"), ("c/y", "y")):
        results.cases[f"depth/{name}"] = results.cases["depth/best"].model_copy(
            update={"truth": truth}
        )
    script = "li => [li.textContent.split('/')[0], getComputedStyle(li.firstChild).color]"
    pairs = {tuple(li.evaluate(script)) for li in visit(results).locator(".legend li").all()}
    assert len(pairs) == len(dict(pairs)) == len({colour for _, colour in pairs}) > 3


def test_after_back_the_filter_and_its_rows_agree(visit, red):
    page = visit(red[1])
    page.get_by_label("Case").first.fill("steady3")
    page.goto("about:blank")
    page.go_back()
    rows = page.locator(".board tbody tr:visible")
    playwright.expect(rows).to_have_count(
        1 if page.get_by_label("Case").first.input_value() else 10
    )


def test_a_table_of_long_names_shows_its_figures_on_a_phone(visit, results):
    rows = [["6a9b31e1298ca1109c515ccf0f61e75f", 0.5, 0.25]]
    table = Table(title="By shape", columns=["shape", "sim 10%", "sim all"], rows=rows)
    results.cases["depth/best"].tables = [table]
    page = visit(results, 390)
    page.get_by_role("link", name="best").click()
    box = page.locator("[aria-label='By shape'] td").last.bounding_box()
    assert box["x"] + box["width"] <= 390


def test_names_stay_text_and_tables_sort(visit, results, odd):
    page = visit(results)
    assert page.title() == "benchgate: 1 error, 1 failed, 1 known miss, 1 skipped, 2 passed"
    rising = ["oracle", "crashed", "elsewhere", "best", odd]
    for order in (rising, rising[::-1]):
        page.get_by_role("button", name="error (mm)").press("Enter")
        assert page.locator(".board tbody th").all_text_contents() == [*order, "skipped"]
    assert page.evaluate("[...document.images].map(image => image.naturalWidth)") == [8] * 5
    titles = page.locator(".chart figcaption").all_inner_texts()
    assert sorted(titles) == [f"{odd}, data A", f"{odd}, data B"]
    assert page.locator(".mark + text").all_text_contents() == ["basin"] * 2


def test_hundreds_of_cases_are_filtered_by_name_and_verdict(visit, results):
    best = results.cases["depth/best"]
    for i in range(300):
        outcome = "failed" if i % 100 == 7 else "passed"
        results.cases[f"depth/run{i}/hsv"] = best.model_copy(update={"outcome": outcome})
    page = visit(results)
    rows = page.locator(".board tbody tr:visible th")
    page.get_by_label("Case").first.fill("HSV run10")
    assert rows.count() == page.locator(".case:visible").count() == 11
    page.get_by_label("Verdict").select_option("failed")
    assert rows.all_inner_texts() == ["run107/hsv"]


def test_a_phone_shows_case_and_verdict_in_a_dark_scheme(visit, results):
    results.cases["depth/a_long_entry_name/owlvit_sam/floor/green_sphere"] = results.cases[
        "depth/best"
    ]
    page = visit(results, 390, color_scheme="dark")
    page.locator(".board").scroll_into_view_if_needed()
    for cell in page.locator(".board tbody tr > :nth-child(-n+2)").all():
        box = cell.bounding_box()
        assert box["x"] + box["width"] <= 390
    text, ground = (
        page.evaluate(f"getComputedStyle(document.body).{name}.match(/\\d+/g).map(Number)")
        for name in ("color", "backgroundColor")
    )
    assert max(ground) < 60 < 200 < min(text)
