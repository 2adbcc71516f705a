"""Removing an earlier run's reports, so that a refused or killed run cannot pass them off."""

from argparse import Namespace
from pathlib import Path

import pytest

from benchgate.report import remove_reports


def out_folder(config: pytest.Config, option: Namespace) -> Path:
    return config.invocation_params.dir / Path(option.bg_out or "benchgate-results").expanduser()


def remove_earlier_reports(config: pytest.Config, option: Namespace) -> None:
    if any(getattr(option, n, 0) for n in ("collectonly", "setuponly", "help", "showfixtures")):
        return
    out, junit = out_folder(config, option), getattr(option, "xmlpath", None)
    remove_reports(out, *([Path(junit)] if junit else []))
