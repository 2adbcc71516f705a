"""What both GraspNet commands share: their options, and the saved array."""

import argparse
from pathlib import Path

from benchgate.cli.arguments import add_run_options
from benchgate.graspnet.data import CAMERAS, SPLITS, TEST_SPLITS
from benchgate.io.arrays import save_npy
from benchgate.io.files import read_bytes, read_text, write_atomic
from benchgate.model.arrays import Floats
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


def save_as_own(path: Path, accuracies: Floats) -> None:
    """Save the array, with a receipt by which `is_own` tells it from the official evaluator's."""
    save_npy(path, accuracies)
    write_atomic(*_receipt(path))


def is_own(path: Path) -> bool:
    receipt, text = _receipt(path)
    return receipt.is_file() and read_text(receipt) == text


def _receipt(path: Path) -> tuple[Path, str]:
    return path.with_name(f".{path.name}.benchgate"), digest(read_bytes(path))
