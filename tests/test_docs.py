"""The manual's examples work, its links lead somewhere, and it names the whole interface.

A page's blocks run in order in one folder. One that starts with `# name.py` or `# name.toml` is
saved under that name, other `python` and `sh` blocks are run, and a `text` block is their real
output. Blocks that need a network or a cluster are marked `console` or `py`.
"""

import json
import re
import shutil
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from benchgate.cli.main import COMMANDS
from benchgate.tracks import TRACKS

ROOT = Path(__file__).parents[1]
DOCS = sorted(ROOT.glob("docs/*.md"))
PAGES = {
    "grasp": ("grasp", "physics"),
    "graspnet": ("graspnet",),
    "clutter": ("clutter",),
    "trajectory": ("trajectory", "av2", "waymo", "joint_loss"),
    "detection": ("perception", "cameras"),
    "depth": ("perception", "cameras", "picks"),
    "pose": ("pose", "perception"),
    "depth_map": ("depth_maps", "perception"),
}


def blocks(page):
    tokens = MarkdownIt().parse(page.read_text(encoding="utf-8"))
    return [(token.info, token.content) for token in tokens if token.type == "fence"]


def outline(text):
    """Words without their figures, which another processor may change."""
    return " ".join(re.sub(r"\*?-?\d[\d.]*|-{3,}", "#", text).split())


def assert_shown(excerpt, output):
    for line in excerpt.splitlines():
        assert outline(line) in outline(output)


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [p for p in DOCS if {"sh", "python"} & dict(blocks(p)).keys()], ids=lambda p: p.name
)
def test_examples(page, sample, run_in, tmp_path):
    pytest.importorskip("pybullet")
    shutil.copytree(sample, tmp_path / "fixtures/sample")
    output = ""
    for language, code in blocks(page):
        if name := re.match(r"# (\w+\.(py|toml))\n", code):
            (tmp_path / name[1]).write_text(code, encoding="utf-8")
        elif language in ("sh", "python"):
            program = ("bash", "-e") if language == "sh" else ("python",)
            ran = run_in(tmp_path, *program, "-c", code)
            assert ran.status == 0, code
            output += ran.output
        elif language == "text":
            assert_shown(code, output)


@pytest.mark.slow
def test_the_readme_shows_real_output(run_in, tmp_path):
    ran = run_in(tmp_path, "benchgate", "run", "-k", "plaza")
    assert_shown(dict(blocks(ROOT / "README.md"))["text"], ran.output)


def test_the_notebooks_local_cells_show_the_table(run_in, tmp_path):
    pytest.importorskip("IPython")
    cells = json.loads((ROOT / "docs/colab.ipynb").read_text())["cells"]
    local = [c for c in cells if c["cell_type"] == "code" and not c["metadata"].get("tags")]
    script = "from IPython import InteractiveShell\n" + "".join(
        f"print(InteractiveShell.instance().run_cell({''.join(c['source'])!r}).result.data)\n"
        for c in local
    )
    ran = run_in(tmp_path, "python", "-c", script, env={"IPYTHONDIR": str(tmp_path)})
    assert ran.status == 0
    assert "# benchgate: 2 passed" in ran.output
    assert "| three_views/hsv/raw |" in ran.output


@pytest.mark.parametrize("page", [ROOT / "README.md", *DOCS], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text(encoding="utf-8")):
        text = (page.parent / (file or page.name)).read_text(encoding="utf-8", errors="replace")
        headings = re.findall(r"^#+ (.*)", text.lower(), re.MULTILINE)
        assert anchor in ["", *(re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings)]


@pytest.mark.parametrize("name", TRACKS)
def test_every_key_and_metric_is_documented(name):
    pages = ("suite", *PAGES[name])
    text = "".join((ROOT / f"docs/{page}.md").read_text(encoding="utf-8") for page in pages)
    for word in (*TRACKS[name].entry.model_fields, *TRACKS[name].metrics):
        family = re.sub(r"^object_|^(min|mean|max)(?=_j?fde)", "", word)
        assert f"`{word}`" in text or re.search(
            rf"`…?{re.sub(r'_(best|top.*)$', '_K', family)}[`.]", text
        ), word


def test_every_command_and_option_is_documented(run_in, tmp_path):
    text = "".join(page.read_text(encoding="utf-8") for page in DOCS)
    options = set(re.findall(r"--bg-[\w-]+", run_in(tmp_path, "pytest", "--help").output))
    assert options
    for words in (*options, *(f"benchgate {command}" for command in COMMANDS)):
        assert words in text
