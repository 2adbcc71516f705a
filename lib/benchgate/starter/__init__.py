"""A first suite and CI workflow for the files in a user's folder."""

import json
import os
import re
from collections.abc import Mapping
from importlib import metadata
from itertools import count
from pathlib import Path
from typing import Any

import jinja2

from benchgate.starter import forecasts, grasps, images
from benchgate.starter.seeds import joined_over_seeds
from benchgate.starter.survey import Draft, Survey

# Each finds one kind of prediction.
_FINDERS = (
    grasps.gpnet,
    grasps.acronym,
    grasps.on_meshes,
    grasps.graspnet,
    forecasts.saved,
    forecasts.argoverse,
    forecasts.waymo,
    forecasts.trajnet,
    images.labelled_frames,
    images.depth_maps,
)


def drafts_for(survey: Survey) -> dict[str, Draft]:
    """The entries by their tables' names, such as `grasp.mine`."""
    drafts: dict[str, Draft] = {}
    found = (draft for find in _FINDERS for draft in find(survey))
    for draft in joined_over_seeds(found, survey.root):
        stem = re.sub(r"[^A-Za-z0-9_-]+", "_", draft.source.name).strip("_") or draft.track
        names = (f"{draft.track}.{stem}" + (f"_{n}" if n > 1 else "") for n in count(1))
        drafts[next(name for name in names if name not in drafts)] = draft
    return drafts


def suite_text(drafts: Mapping[str, Draft], root: Path) -> str:
    def toml(value: object) -> str:
        if isinstance(value, dict):
            return "{ " + ", ".join(f"{_key(k)} = {toml(v)}" for k, v in value.items()) + " }"
        plain = Path(os.path.relpath(value, root)).as_posix() if isinstance(value, Path) else value
        return json.dumps(plain, ensure_ascii=False)

    return _render("suite.toml.jinja", {"drafts": drafts, "toml": toml})


def workflow_text(source: str | None) -> str:
    """The GitHub workflow. It installs `source`, or else what a repository variable names."""
    return _render("workflow.yml.jinja", {"source": source and _over_https(source)})


def installed_from() -> str | None:
    """The public git address and commit that this benchgate was installed from, if any."""
    origin = json.loads(metadata.distribution("benchgate").read_text("direct_url.json") or "{}")
    if origin.get("vcs_info", {}).get("vcs") == "git" and not origin["url"].startswith("file:"):
        return f"git+{origin['url']}@{origin['vcs_info']['commit_id']}"
    return None


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else json.dumps(name, ensure_ascii=False)


def _over_https(source: str) -> str:
    """An ssh address as an https one, since CI has no ssh key."""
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
    # A JSON string is also valid YAML.
    environment.filters["quoted"] = lambda value: json.dumps(value, ensure_ascii=False)
    return environment.get_template(template).render(values)
