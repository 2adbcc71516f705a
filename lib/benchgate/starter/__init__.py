"""A first suite and CI workflow for the files in a user's folder."""

import json
import re
from collections.abc import Mapping
from importlib import metadata
from typing import Any

import jinja2

from benchgate.starter.survey import Survey


def suite_text(survey: Survey) -> str:
    return _render("suite.toml.jinja", {"survey": survey})


def workflow_text(source: str | None) -> str:
    """`source` is what pip is to install; without it the workflow reads a repository variable."""
    return _render("workflow.yml.jinja", {"source": source and _over_https(source)})


def installed_from() -> str | None:
    """The public git address and commit that this benchgate was installed from, if any."""
    origin = json.loads(metadata.distribution("benchgate").read_text("direct_url.json") or "{}")
    if origin.get("vcs_info", {}).get("vcs") == "git" and not origin["url"].startswith("file:"):
        return f"git+{origin['url']}@{origin['vcs_info']['commit_id']}"
    return None


def _over_https(source: str) -> str:
    """CI has no ssh key, so `git@HOST:PATH` and `git+ssh://git@HOST/PATH` become https."""
    return re.sub(
        r"^(?:(?:git\+)?ssh://(?:[^@/]+@)?([^:/]+)(?::\d+)?/|(?:git\+)?[\w.-]+@([^:/]+):/?)",
        lambda match: f"git+https://{match[1] or match[2]}/",
        source,
    )


def _render(template: str, values: Mapping[str, Any]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    # A JSON string or list of strings is also valid TOML and YAML.
    environment.filters["quoted"] = lambda value: json.dumps(value, ensure_ascii=False)
    return environment.get_template(template).render(values)
