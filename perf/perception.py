"""Time and peak memory of the detection and depth tracks on 45 frames, and on ten times as many.

python perf/perception.py
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

from tabulate import tabulate
from timing import cost_of

CUBE = Path(__file__).parents[1] / "fixtures/sample/perception/cube"
SHARED = 'manifest = "manifest.json"\nprompt = "red cube"\ndetector = "hsv"\n'
ENTRIES = {
    "detection, hsv": f"[detection.a]\n{SHARED}",
    "depth, recorded maps": f'[depth.a]\n{SHARED}object = {{ shape = "box", size_m = 0.03 }}\n'
    'backend = "recorded"\nmaps = "maps"\nmap_unit_m = 0.0001\nanchor = "floor"\n',
}


def repeat_sample(folder, times):
    """The sample's nine frames, with their true maps, under new names."""
    manifest, frames = json.loads((CUBE / "manifest.json").read_text()), []
    (folder / "maps").mkdir(parents=True)
    for number, frame in enumerate(manifest["frames"] * times):
        name = f"{number:04}.png"
        shutil.copy(CUBE / frame["png"], folder / name)
        shutil.copy(CUBE / "drifting" / Path(frame["png"]).name, folder / "maps" / name)
        truth = {key: str(CUBE / frame[key]) for key in ("gt_depth_map", "gt_mask")}
        frames.append(frame | truth | {"png": name, "views": {}})
    (folder / "manifest.json").write_text(json.dumps(manifest | {"frames": frames}))
    return len(frames)


def main():
    rows = []
    for times in (5, 50):
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            count = repeat_sample(folder, times)
            for name, entry in ENTRIES.items():
                (folder / "suite.toml").write_text(entry)
                run = [sys.executable, "-m", "benchgate", "run", folder / "suite.toml"]
                cost = cost_of([*run, "--bg-no-cache", f"--bg-out={folder / 'out'}"])
                rows.append([name, count, cost.cpu_s, cost.peak_mb])
    print(tabulate(sorted(rows), ["case", "frames", "CPU s", "peak MB"], floatfmt=".1f"))


if __name__ == "__main__":
    main()
