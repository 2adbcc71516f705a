"""The options that both GraspNet commands take."""

import argparse
from pathlib import Path

from benchgate.cli.arguments import at_least
from benchgate.graspnet.data import CAMERAS, SPLITS, TEST_SPLITS
from benchgate.io.files import read_bytes, read_text
from benchgate.model.digest import digest
from benchgate.runtime.context import Context
from benchgate.runtime.executor import available_cores


def parser_for(command: str, description: str) -> argparse.ArgumentParser:
    """The spellings with underscores are those of GraspNet's own test scripts."""
    parser = argparse.ArgumentParser(prog=f"benchgate graspnet {command}", description=description)
    add = parser.add_argument
    add("--dataset-root", "--dataset_root", type=Path, required=True, help="has models and scenes")
    add("--predictions", "--dump_dir", type=Path, required=True, help="has scene_0100 and so on")
    add("--camera", choices=CAMERAS, default="kinect", help="default: %(default)s")
    add("--splits", nargs="+", choices=SPLITS, default=TEST_SPLITS, help="default: the three tests")
    add("--scenes", nargs="+", type=int, metavar="ID", help="only these; the result is partial")
    add("--workers", "--num_workers", type=at_least(1), help="default: one for each core")
    add("--bg-no-cache", action="store_true", help="neither read nor write the cache")
    add("--bg-cluster", metavar="ADDRESS", help="score on this Dask scheduler's workers")
    return parser


def context_of(options: argparse.Namespace) -> Context:
    workers = options.workers and min(options.workers, available_cores())
    return Context.for_command(
        cache=not options.bg_no_cache, workers=workers, cluster=options.bg_cluster
    )


def usual_file(options: argparse.Namespace) -> Path:
    return Path(options.predictions, f"ap_{options.camera}.npy")


def receipt_of(path: Path) -> Path:
    """Holds the digest of the array that benchgate itself last saved at `path`."""
    return path.with_name(f".{path.name}.benchgate")


def is_own(path: Path) -> bool:
    receipt = receipt_of(path)
    return receipt.is_file() and read_text(receipt) == digest(read_bytes(path))
