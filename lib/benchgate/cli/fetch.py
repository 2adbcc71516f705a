"""`benchgate fetch`: download the public data that the published suite reads."""

import argparse
import os
import shlex
from collections.abc import Sequence
from pathlib import Path

from tqdm import tqdm

from benchgate.datasets import catalogue, download
from benchgate.model.errors import InputError, suggest


def main(argv: Sequence[str]) -> int:
    datasets = catalogue()
    parser = argparse.ArgumentParser(
        prog="benchgate fetch", description="Download public data from pinned addresses."
    )
    parser.add_argument(
        "datasets",
        nargs="*",
        metavar="DATASET",
        help=f"any of {', '.join(datasets)} (default: all)",
    )
    parser.add_argument(
        "--to",
        type=Path,
        default=Path(os.environ.get("BENCHGATE_DATA") or "benchgate-data"),
        metavar="DIR",
        help="where the files go (default: $BENCHGATE_DATA, or benchgate-data)",
    )
    parser.add_argument("--mirror", metavar="URL", help="a server that holds a copy of that folder")
    parser.add_argument("--list", action="store_true", help="show sizes and licences, and stop")
    arguments = parser.parse_args(argv)

    remotes = []
    for name in dict.fromkeys(arguments.datasets or datasets):
        if name not in datasets:
            raise InputError(f"unknown dataset {name!r}; {suggest(name, datasets)}")
        files = datasets[name].files
        size_mb = sum(file.size_bytes for file in files) / 1e6
        print(f"{name}: {datasets[name].credit} ({len(files)} files, {size_mb:.1f} MB)")
        for licence in dict.fromkeys(file.licence for file in files):
            print(f"  licence: {licence}", flush=True)
        remotes += files
    if not arguments.list:
        folder = arguments.to.expanduser().absolute()
        total = sum(remote.size_bytes for remote in remotes)
        with tqdm(total=total, unit="B", unit_scale=True, mininterval=1) as bar:
            download(remotes, folder, arguments.mirror, bar.update)
        print(f"Verified {len(remotes)} files. To use them:")
        print(f"  BENCHGATE_DATA={shlex.quote(str(folder))} benchgate run published -n auto")
    return 0
