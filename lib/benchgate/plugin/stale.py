"""Removing an earlier run's reports, so that a refused or killed run cannot pass them off."""

from argparse import Namespace
from contextlib import suppress
from pathlib import Path

import pytest

from benchgate.io.files import exclusively
from benchgate.model.errors import StorageError
from benchgate.report import FILES


def out_folder(config: pytest.Config, option: Namespace) -> Path:
    return config.invocation_params.dir / Path(option.bg_out or "benchgate-results").expanduser()


def remove_earlier_reports(config: pytest.Config, option: Namespace) -> None:
    if any(getattr(option, n, 0) for n in ("collectonly", "setuponly", "help", "showfixtures")):
        return
    out, junit = out_folder(config, option), getattr(option, "xmlpath", None)
    # A folder that cannot be written is reported when the results are.
    with suppress(OSError, StorageError), exclusively(out):
        for path in (*(out / name for name in FILES), *([Path(junit)] if junit else [])):
            if path.is_file():
                path.unlink()
