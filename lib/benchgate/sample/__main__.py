"""Remake the bundled synthetic sample: `python -m benchgate.sample FOLDER`."""

import argparse
import shutil
from pathlib import Path

from benchgate.sample import grasp, graspnet, perception, trajectory, trajnetpp, waymo

_WRITERS = {
    "grasp": grasp.write_sample,
    "graspnet": graspnet.write_sample,
    "trajectory": trajectory.write_sample,
    "trajnetpp": trajnetpp.write_sample,
    "waymo": waymo.write_sample,
    "perception": perception.write_sample,
}


def main() -> None:
    parser = argparse.ArgumentParser(description="Replace each track's folder in FOLDER.")
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    root = parser.parse_args().folder
    for name, write in _WRITERS.items():
        shutil.rmtree(root / name, ignore_errors=True)
        (root / name).mkdir(parents=True)
        write(root / name)


if __name__ == "__main__":
    main()
