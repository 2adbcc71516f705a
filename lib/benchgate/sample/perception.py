"""Rendered, exactly labelled frames: the bundled sample, and any set like it."""

import json
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from benchgate.io.files import write_atomic
from benchgate.model.arrays import Floats
from benchgate.model.digest import seeded
from benchgate.perception.formats.images import png_bytes
from benchgate.perception.geometry.camera import Camera
from benchgate.perception.geometry.shapes import Solid, ideal_depth
from benchgate.runtime.progress import Progress
from benchgate.sample.perception_boxes import write_boxes
from benchgate.sample.perception_poses import write_poses
from benchgate.sample.perception_renderer import Placed, Renderer, self_check

MAP_UNIT_M = 0.0001
AZIMUTHS_DEG = (135, 45, 225, 315, 90, 180, 270, 0)
RED = (0.85, 0.1, 0.1)

_X_M, _Y_M, _LIFT_M = (0.20, 0.28), (-0.16, 0.16), (0.02, 0.08)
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
    write_boxes(folder / "shelves")
    write_poses(folder / "parts")


def _tabletop(rng: np.random.Generator) -> list[Placed]:
    placed = []
    lanes_m = rng.permutation([-0.13, 0.0, 0.13])
    for (name, prompt, colour, solid), y_m in zip(_TABLETOP, lanes_m, strict=True):
        centre_m = np.round((rng.uniform(0.2, 0.28), y_m, solid.size_m[2] / 2), 6)
        placed.append(Placed(name, prompt, colour, solid, centre_m, round(rng.uniform(0, 180), 2)))
    return placed


def grid_scenes(
    solid: Solid, nx: int, ny: int, raised: int, rng: np.random.Generator
) -> list[list[Placed]]:
    """A red object on a grid across the SO-101's workspace, then at random places in the air."""
    resting_m = solid.size_m[2] / 2
    centres = [(x, y, resting_m) for x in _spaced(_X_M, nx) for y in _spaced(_Y_M, ny)]
    for _ in range(raised):
        centres.append((rng.uniform(*_X_M), rng.uniform(*_Y_M), resting_m + rng.uniform(*_LIFT_M)))
    prompt = f"red {noun(solid)}"
    return [
        [Placed("object", prompt, RED, solid, np.round(centre, 6), round(rng.uniform(0, 180), 2))]
        for centre in centres
    ]


def noun(solid: Solid) -> str:
    return "cube" if solid.shape == "box" and len(set(solid.size_m)) == 1 else solid.shape


def depth_png(depth_m: Floats) -> bytes:
    """A 16-bit PNG in units of `MAP_UNIT_M`, with 0 for a hole."""
    units = np.rint(depth_m / MAP_UNIT_M)
    return png_bytes(np.where(units < 2**16, units, 0).astype(np.uint16))


def write_set(
    folder: Path, scenes: Sequence[Sequence[Placed]], cameras: int, progress: Progress
) -> float:
    """Render scenes of the same objects. Returns the self-check's largest gap in pixels.

    True depth and masks are those of the first camera. The manifest is written last.
    """
    main, *_ = rig = [Camera.orbit(azimuth) for azimuth in AZIMUTHS_DEG[:cameras]]
    names = ["frames", *(f"azimuth_{azimuth}" for azimuth in AZIMUTHS_DEG[1:cameras])]
    several = len(scenes[0]) > 1
    frames, gaps_px = [], []

    def save(name: str, content: str | bytes) -> str:
        write_atomic(folder / name, content)
        return name

    with closing(Renderer()) as renderer, progress("rendering", len(scenes), "frame") as advance:
        for number, objects in enumerate(scenes):
            stem = f"{'scene' if several else 'pose'}_{number:03}"
            renderer.arrange(objects)
            shots, images = [renderer.shoot(camera) for camera in rig], {}
            for name, camera, shot in zip(names, rig, shots, strict=True):
                gaps_px.append(self_check(shot, camera, objects, f"{name}/{stem}"))
                images[name] = save(f"{name}/{stem}.png", png_bytes(shot.image))
            frame: dict[str, Any] = {"png": images.pop("frames")}
            frame |= {"views": images} if images else {}
            frame["gt_depth_map"] = save(f"depth/{stem}.png", depth_png(shots[0].depth_m))
            labels = {}
            for index, thing in enumerate(objects):
                mask = f"masks/{stem}_{thing.name}.png" if several else f"masks/{stem}.png"
                save(mask, png_bytes(shots[0].owner == index))
                labels[thing.name] = _label(thing, main) | {"gt_mask": mask}
            frames.append(frame | ({"objects": labels} if several else labels[objects[0].name]))
            advance(1)

    manifest: dict[str, Any] = {
        "note": "Synthetic: rendered by benchgate, with exact labels.",
        "camera": main.as_dict(),
        "views": {name: camera.as_dict() for name, camera in zip(names[1:], rig[1:], strict=True)},
        "map_unit_m": MAP_UNIT_M,
    }
    if several:
        manifest["objects"] = [{"name": o.name, "prompt": o.prompt} for o in scenes[0]]
    save("manifest.json", json.dumps(manifest | {"frames": frames}, indent=1) + "\n")
    return max(gaps_px)


def _label(thing: Placed, camera: Camera) -> dict[str, Any]:
    uv, depth_m = camera.project(thing.centre_m)
    return {
        "gt_xyz": thing.centre_m.tolist(),
        "gt_uv": uv.round(3).tolist(),
        "gt_depth_m": round(float(depth_m), 5),
        "gt_yaw_deg": thing.yaw_deg,
    }


def _spaced(ends_m: tuple[float, float], count: int) -> Sequence[float]:
    return [sum(ends_m) / 2] if count == 1 else np.linspace(*ends_m, count).tolist()
