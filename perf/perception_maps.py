"""What scoring recorded NYU maps costs beside decoding them, and its memory as they grow.

BENCHGATE_DATA=... python perf/perception_maps.py
"""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from timing import cost_of, take_turns

from benchgate.perception.depth_map.track import TRACK
from benchgate.runtime.context import Context

NYU = Path(os.environ["BENCHGATE_DATA"]).resolve() / "dense_depth/nyu"
KEYS = {"protocol": "nyu", "truth": "gt", "backend": "recorded", "maps": "metric"}
KEYS |= {"map_unit_m": 0.001}


def repeat_frames(folder, count):
    """The two real frames and their predictions, under new names."""
    for name in ("gt", "metric"):
        (folder / name).mkdir(parents=True)
        files = sorted((NYU / name).glob("*.png"))
        for number in range(count):
            (folder / name / f"{number:05}.png").symlink_to(files[number % len(files)])
    lines = (f"{key} = {value!r}" for key, value in KEYS.items())
    (folder / "suite.toml").write_text("\n".join(["[depth_map.a]", *lines]))
    return folder


def main():
    with tempfile.TemporaryDirectory() as scratch:
        few, many = (repeat_frames(Path(scratch) / str(count), count) for count in (65, 654))

        def decode():
            for file in few.glob("*/*.png"):
                np.asarray(Image.open(file))

        def score(align):
            entry = TRACK.entry.model_validate(KEYS | {"align": align}, context={"folder": few})
            return lambda: TRACK.measure(*TRACK.expand("a", entry), Context())

        aligns = ("none", "median", "scale_shift_inverse")
        times_s = take_turns({"decode": decode} | {align: score(align) for align in aligns})
        print(f"decoding both PNGs: {1000 * times_s['decode'] / 65:.1f} ms of CPU an image")
        for align in aligns:
            print(f"scoring, align = {align}: {times_s[align] / times_s['decode']:.2f} times that")
        for folder in (few, many):
            run = [sys.executable, "-m", "benchgate", "run", folder / "suite.toml"]
            cost = cost_of([*run, "--bg-no-cache", f"--bg-out={folder / 'out'}"])
            print(f"{folder.name} images: {cost.cpu_s:.1f} s of CPU, peak {cost.peak_mb:.0f} MB")


if __name__ == "__main__":
    main()
