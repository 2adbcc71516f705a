import html
import json
import os
import re
import shutil
import subprocess

import pytest

from benchgate.report.html import html_report

PROBE = """<script>
addEventListener("load", () => {
  const table = document.querySelector("table");
  const sorted = () => {
    table.querySelectorAll("th button")[1].click();
    return [...table.tBodies[0].rows].map((row) => row.cells[0].textContent);
  };
  const seen = {
    title: document.title,
    first: document.body.firstElementChild.id,
    orders: [sorted(), sorted()],
    images: [...document.images].map((image) => image.naturalWidth > 0),
    requests: performance.getEntriesByType("resource").length,
    intervals: table.querySelectorAll("small").length,
  };
  document.body.textContent = JSON.stringify(seen);
});
</script>"""


def test_the_page_in_a_browser(results, odd, tmp_path):
    browser = shutil.which("chromium") or pytest.skip("chromium is not on the path")
    (tmp_path / "page.html").write_text(html_report(results) + PROBE, encoding="utf-8")
    flags = ["headless", "disable-gpu", "disable-quic", "no-first-run", "disable-sync", "dump-dom"]
    flags += ["disable-background-networking", "disable-component-update"]
    flags += ["host-resolver-rules=MAP * ~NOTFOUND", f"user-data-dir={tmp_path / 'profile'}"]
    flags += ["no-sandbox"] if os.geteuid() == 0 else []
    command = [browser, *(f"--{flag}" for flag in flags), (tmp_path / "page.html").as_uri()]
    page = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    rising = ["oracle", "crashed", "elsewhere", "best", odd]
    assert json.loads(html.unescape(re.search(r"<body>(.*)</body>", page, re.S)[1])) == {
        "title": "benchgate: 1 error, 1 failed, 1 known miss, 1 skipped, 2 passed",
        "first": "verdicts",
        "orders": [[*rising, "skipped"], [*reversed(rising), "skipped"]],
        "images": [True] * 7,  # a chart for each ground truth, and five pictures
        "requests": 0,
        "intervals": 5,
    }
