"""The options that both GraspNet commands take."""

import argparse
from pathlib import Path

from benchgate.cli.arguments import add_run_options
from benchgate.graspnet.data import CAMERAS, SPLITS, TEST_SPLITS
from benchgate.io.files import read_bytes, read_text
from benchgate.model.digest import digest


def parser_for(command: str, description: str) -> argparse.ArgumentParser:
    """A parser of the shared options. Those with underscores are as in GraspNet's scripts."""
    parser = argparse.ArgumentParser(prog=f"benchgate graspnet {command}", description=description)
    add = parser.add_argument
    add("--dataset-root", "--dataset_root", type=Path, required=True, help="has models and scenes")
    add("--predictions", "--dump_dir", type=Path, required=True, help="has scene_0100 and so on")
    add("--camera", choices=CAMERAS, default="kinect", help="default: %(default)s")
    add("--splits", nargs="+", choices=SPLITS, default=TEST_SPLITS, help="default: the three tests")
    add("--scenes", nargs="+", type=int, metavar="ID", help="only these; the result is partial")
    add_run_options(add, "--workers", "--num_workers")
    return parser


def usual_file(options: argparse.Namespace) -> Path:
    return Path(options.predictions, f"ap_{options.camera}.npy")


def receipt_of(path: Path) -> Path:
    """The file that holds the digest of the array that benchgate last saved at `path`."""
    return path.with_name(f".{path.name}.benchgate")


def is_own(path: Path) -> bool:
    receipt = receipt_of(path)
    return receipt.is_file() and read_text(receipt) == digest(read_bytes(path))
