"""The bundled sample: rendered frames, and depth maps with known faults."""

from pathlib import Path

import numpy as np

from benchgate.io.files import write_atomic
from benchgate.model.digest import seeded
from benchgate.perception.camera import Camera
from benchgate.perception.labelled_set import RED, depth_png, grid_scenes, write_set
from benchgate.perception.renderer import Placed
from benchgate.perception.solids import Solid, ideal_depth
from benchgate.runtime.progress import Progress

CUBE = Solid("box", (0.03, 0.03, 0.03))

_TABLETOP = (
    ("red_cube", "red cube", RED, CUBE),
    ("green_sphere", "green sphere", (0.1, 0.75, 0.15), Solid("sphere", (0.04, 0.04, 0.04))),
    ("blue_cylinder", "blue cylinder", (0.1, 0.15, 0.9), Solid("cylinder", (0.03, 0.03, 0.05))),
)


def write_sample(folder: Path) -> None:
    from scipy import ndimage

    rng, camera = seeded("perception sample"), Camera.orbit()
    scenes = grid_scenes(CUBE, nx=2, ny=4, raised=1, rng=rng)
    write_set(folder / "cube", scenes, cameras=3, progress=Progress())
    for number, (cube,) in enumerate(scenes):
        exact_m = ideal_depth(camera, CUBE, cube.centre_m, cube.yaw_deg)
        # Like a monocular network: soft edges, and a scale that is wrong and drifts.
        drifting_m = ndimage.gaussian_filter(exact_m, 1.0) * rng.uniform(1.3, 1.5)
        for name, depth_m in (("drifting", drifting_m), ("no_object", ideal_depth(camera))):
            write_atomic(folder / "cube" / name / f"pose_{number:03}.png", depth_png(depth_m))
    write_set(folder / "tabletop", [_tabletop(rng) for _ in range(3)], 1, Progress())


def _tabletop(rng: np.random.Generator) -> list[Placed]:
    placed = []
    lanes_m = rng.permutation([-0.13, 0.0, 0.13])
    for (name, prompt, colour, solid), y_m in zip(_TABLETOP, lanes_m, strict=True):
        centre_m = np.round((rng.uniform(0.2, 0.28), y_m, solid.size_m[2] / 2), 6)
        placed.append(Placed(name, prompt, colour, solid, centre_m, round(rng.uniform(0, 180), 2)))
    return placed
