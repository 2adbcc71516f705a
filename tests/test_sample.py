"""What a new user sees of the bundled sample, with all its tracks."""

import html
import re

import pytest

pytestmark = pytest.mark.slow


def texts(tag, page):
    found = re.findall(rf"<{tag}\b[^>]*>(.*?)</{tag}>", page, re.DOTALL)
    return {html.unescape(re.sub(r"<.*?>", "", text)).strip() for text in found}


def test_the_log_is_short_and_the_page_defines_every_heading(run_in, tmp_path):
    ran = run_in(tmp_path, "benchgate", "run")
    assert ran.status == 0
    # A busy machine adds lines of progress, and each one splits the row of dots.
    progress = len(re.findall(r"\d+ of \d+ \w+s(?:, about .* left)? \n", ran.output))
    assert len(ran.output.splitlines()) - 2 * progress <= 80
    assert max(map(len, ran.output.splitlines())) <= 100
    assert not re.search("site-packages|/dev/null", ran.output)

    page = (tmp_path / "benchgate-results/report.html").read_text()
    board = page[page.index("<h2>grasp ") :].partition("</dl>")[0]
    assert "lifted" not in texts("dt", board)  # a case's name, which is also an outcome
    undefined = set()
    for section in re.split(r"<section\b", page):
        defined = texts("dt", section)
        headings = {
            text
            for head in re.findall(r"<thead.*?</thead>", section, re.DOTALL)
            for text in texts("th", head)
        }
        undefined |= {h for h in headings if not {h, h.partition(" (")[0]} & defined}
    assert not undefined
