"""Asking git about the repository that holds a folder."""

import subprocess
from pathlib import Path


def git(folder: Path, *words: str | Path) -> str | None:
    """What the command prints, or None if it fails, as it does outside a repository."""
    try:
        output = subprocess.check_output(
            ["git", *words], cwd=folder, stderr=subprocess.DEVNULL, timeout=60
        )
    except (OSError, subprocess.SubprocessError):
        return None
    return output.decode(errors="replace").strip()
