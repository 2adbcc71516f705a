"""`benchgate depth`: render a labelled set, or record a model's depth maps."""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path
from typing import get_args

import numpy as np

from benchgate.cli.arguments import at_least
from benchgate.io.arrays import save_npy
from benchgate.io.documents import validated
from benchgate.io.files import list_folder
from benchgate.model.errors import CrashError, InputError, UnavailableError, check_limit, suggest
from benchgate.perception.backends.maps import DepthMaps, Source
from benchgate.perception.backends.registry import DEPTH_NETWORKS
from benchgate.perception.backends.runner import Model
from benchgate.perception.data import DepthKind
from benchgate.perception.entry import ModelKeys, solid_of
from benchgate.perception.formats.bop import read_bop
from benchgate.perception.formats.folders import MAX_FRAMES
from benchgate.perception.formats.manifest import read_manifest
from benchgate.perception.geometry.shapes import Primitive
from benchgate.runtime.callables import is_reference
from benchgate.runtime.context import Context
from benchgate.sample.perception import AZIMUTHS_DEG, MAP_UNIT_M, grid_scenes, noun, write_set

_SIZES_M = {"box": [0.03], "sphere": [0.04], "cylinder": [0.03, 0.05]}
_RENDERABLE_M = (0.01, 0.2)


def main(argv: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(prog="benchgate depth", description=__doc__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    render = commands.add_parser("render", help="render frames with exact labels, depth and masks")
    render.set_defaults(run=_render)
    render.add_argument("--out", type=Path, required=True, metavar="DIR")
    render.add_argument("--nx", type=at_least(1), default=5, help="positions along x (5)")
    render.add_argument("--ny", type=at_least(1), default=9, help="positions along y (9)")
    render.add_argument("--raised", type=at_least(0), default=3, help="frames in the air (3)")
    cameras = range(1, len(AZIMUTHS_DEG) + 1)
    render.add_argument("--cameras", type=int, choices=cameras, default=3, help="how many (3)")
    render.add_argument("--shape", choices=get_args(Primitive), default="box")
    render.add_argument("--size-m", type=float, nargs="+", help="as `size_m` in a suite")
    render.add_argument("--seed", type=at_least(0), default=0, help="of yaws and raised places")
    render.add_argument("--force", action="store_true", help="write into a folder that has files")

    record = commands.add_parser("record", help="save a model's maps, to score them elsewhere")
    record.set_defaults(run=_record)
    record.add_argument("manifest", type=Path, help="a manifest, or a BOP dataset's folder")
    record.add_argument("--out", type=Path, required=True, metavar="DIR")
    backends = f"{', '.join(DEPTH_NETWORKS)} or package.module:callable"
    record.add_argument("--backend", required=True, help=backends)
    record.add_argument("--model", help="a name on the hub, or a folder")
    record.add_argument("--device", default="auto", help="auto, cpu, mps, cuda or cuda:N")
    record.add_argument("--python", type=Path, help="another environment's interpreter")
    record.add_argument("--depth-kind", choices=get_args(DepthKind), help="what a callable gives")
    record.add_argument("--download", action="store_true", help="allow weights to be downloaded")

    arguments = parser.parse_args(argv)
    arguments.run(arguments)
    return 0


def _render(arguments: argparse.Namespace) -> None:
    out, count = arguments.out, arguments.nx * arguments.ny + arguments.raised
    check_limit("--nx, --ny and --raised", count, MAX_FRAMES, "frames")
    if out.exists() and list_folder(out) and not arguments.force:
        raise InputError(f"{out} is not empty; choose another folder or pass --force")
    size_m = arguments.size_m or _SIZES_M[arguments.shape]
    if not all(_RENDERABLE_M[0] <= side <= _RENDERABLE_M[1] for side in size_m):
        raise InputError("--size-m must be from {:g} to {:g} metres".format(*_RENDERABLE_M))
    solid = solid_of(arguments.shape, size_m)
    rng = np.random.default_rng(arguments.seed)
    scenes = grid_scenes(solid, arguments.nx, arguments.ny, arguments.raised, rng)
    gap_px = write_set(out, scenes, arguments.cameras, Context.for_command().progress)
    print(
        f"# Rendered {count} frames from {arguments.cameras} camera(s).\n"
        f"# Projection self-check passed: at most {gap_px:.3f} px from the camera model.\n"
        f"[depth.rendered]\n"
        f"manifest = {_toml(out / 'manifest.json')}\n"
        f'prompt = "red {noun(solid)}"\n'
        f'object = {{ shape = "{solid.shape}", size_m = {list(solid.size_m)} }}\n'
        f'detector = "hsv"\n'
        f'backend = "recorded"\n'
        f"maps = {_toml(out / 'depth')}\n"
        f"map_unit_m = {MAP_UNIT_M}\n"
        f"synthetic = true"
    )


def _record(arguments: argparse.Namespace) -> None:
    backend, out = arguments.backend, arguments.out
    if arguments.model and is_reference(backend):
        raise InputError("--model is for the built-in backends; a callable loads its own")
    if not is_reference(backend) and backend not in DEPTH_NETWORKS:
        raise InputError(f"no backend {backend!r}; {suggest(backend, DEPTH_NETWORKS)}")
    if arguments.depth_kind and not is_reference(backend):
        raise InputError("--depth-kind is for callables; the built-in backends know their own")
    models = {backend: arguments.model} if arguments.model else {}
    keys = validated(ModelKeys, {"models": models, "device": arguments.device}, "the options")
    read = read_bop if arguments.manifest.is_dir() else read_manifest
    views = {frame.id: frame.views[0] for frame in read(arguments.manifest).frames}
    for name in views:
        if name.startswith("/") or ".." in name.split("/"):
            raise InputError(f"a map is named like its image, and {name} would lie outside {out}")
    context = Context.for_command(allow_download=arguments.download)
    try:
        model = Model(backend, keys, arguments.python, context)
    except UnavailableError as error:
        text = str(error).replace("--bg-download", "--download")
        raise UnavailableError(text.replace(f"models.{backend}", "--model")) from None
    sources = [Source(view.image, view.camera) for view in views.values()]
    maps, relative, faults = DepthMaps(sources, model, arguments.depth_kind or "z"), False, []
    with context.progress(backend, len(views), "frame") as advance:
        for name, depth in zip(views, maps, strict=True):
            if depth.fault:
                faults.append(depth.fault)
            else:
                relative = depth.relative
                save_npy(out / f"{name}.npy", depth.values.astype(np.float32))
            advance(1)
    if faults:
        raise CrashError("; ".join(faults) + ". The other maps were saved")
    print(f"# Saved {len(views)} maps. To score them, give a depth entry:")
    print(f'backend = "recorded"\nmaps = {_toml(out)}')
    if relative:
        print('depth_kind = "relative"\nanchor = "affine"')


def _toml(path: Path) -> str:
    return json.dumps(path.as_posix(), ensure_ascii=False)
