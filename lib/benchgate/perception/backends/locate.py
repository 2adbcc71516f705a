"""Estimating an object's centre in each frame of a depth case.

The estimators are given images, cameras, detections and declared priors. Labels reach one only
through the detector `truth` and the anchor `oracle`, which every table names among its priors.
"""

import time
from dataclasses import replace
from itertools import compress
from pathlib import Path

import numpy as np

from benchgate.io.files import read_bytes
from benchgate.io.meshes import parse_mesh
from benchgate.io.surfaces import surface_of
from benchgate.model.arrays import Floats
from benchgate.model.errors import bad_input
from benchgate.model.track import Case
from benchgate.model.wording import listing
from benchgate.perception.backends.fit_cache import cached_fit
from benchgate.perception.backends.maps import DepthMaps, saturation_notes
from benchgate.perception.data import Detections, Estimates, Frames, Label
from benchgate.perception.entry import DepthEntry, check_size
from benchgate.perception.formats.images import read_frame
from benchgate.perception.formats.positions import read_positions
from benchgate.perception.geometry.anchors import anchored
from benchgate.perception.geometry.depth_fit import fit_depth
from benchgate.perception.geometry.mesh import Mesh
from benchgate.perception.geometry.outline_fit import centre_from_outline
from benchgate.perception.geometry.shapes import Shape
from benchgate.perception.geometry.triangulation import triangulate
from benchgate.perception.metrics.benchmark import too_many_copies
from benchgate.perception.metrics.distances import distances
from benchgate.perception.metrics.matching import one_to_one
from benchgate.perception.metrics.surface import Truth
from benchgate.runtime.context import Context

_LEAN_CHECKS = 12


def shapes_of(entry: DepthEntry, frames: Frames) -> list[Shape | None]:
    """Each item's shape, as declared or else the set's own mesh. None if there is neither."""
    meshes, shapes = frames.dataset.meshes, dict[str | None, Shape | None]()
    for name in {label.name for label in frames.labels}:
        described = entry.described(name)
        upright = entry.stands_upright(name)
        if described.mesh:
            triangles_m = _triangles_m(described.mesh, described.scale)
            middle_m = (triangles_m.min(axis=(0, 1)) + triangles_m.max(axis=(0, 1))) / 2
            shapes[name] = Mesh(triangles_m - middle_m, described.yaw_deg, upright)
        elif described.solid:
            shapes[name] = replace(described.solid, upright=upright)
        elif name and name in meshes:
            shapes[name] = Mesh(_triangles_m(meshes[name], 0.001), upright=False)
    return [shapes.get(label.name) for label in frames.labels]


def _triangles_m(path: Path, scale: float) -> Floats:
    """A mesh file's triangles (T, 3, 3), facing outwards."""
    vertices, faces, _ = parse_mesh(read_bytes(path), path.suffix, path)
    check_size(scale * np.ptp(vertices[faces], axis=(0, 1)).max(), path)
    surface = surface_of(scale * vertices, faces)
    triangles_m: Floats = surface.vertices_m[surface.faces]
    if not np.cross(*np.diff(triangles_m, axis=1).swapaxes(0, 1)).any():
        raise bad_input(path, "only triangles with no area", "a surface")
    return triangles_m


def resting_z_m(entry: DepthEntry, name: str | None, shape: Shape | None) -> float | None:
    """The height of an upright object's centre when it stands on the floor."""
    return entry.plane_of(name) if shape is None else entry.floor_z_m + shape.size_m[2] / 2


def from_file(case: Case[DepthEntry], frames: Frames) -> Estimates:
    """A pipeline's own positions: of each kind the best scored, as many as there are instances."""
    entry, centres_m = case.entry, dict[Label, Floats]()
    assert entry.positions is not None
    saved, least = read_positions(entry.positions, frames.dataset), entry.min_score
    for frame in frames.searched:
        for kind in frames.kinds:
            labels, rows = frame.instances(kind), saved.by_frame.get(frame.id, {}).get(kind, [])
            best_m = [at for score, at in rows[: len(labels)] if least is None or score >= least]
            true_m = np.reshape([label.centre_m for label in labels], (-1, 1, 3))
            columns = one_to_one(distances(np.reshape(best_m, (1, -1, 3)), true_m))
            centres_m |= {
                x: best_m[c] for x, c in zip(labels, columns, strict=True) if c is not None
            }
    fitted_m = np.array([centres_m.get(label, np.full(3, np.nan)) for label in frames.labels])
    hit, times_s = np.isfinite(fitted_m[:, 0]), np.full(len(fitted_m), np.nan)
    found = Detections([[None]] * len(hit), hit, np.full((len(hit), 2), np.nan), times_s)
    notes = saved.notes + _unit_notes(fitted_m[hit], frames.true_centres_m[hit])
    return Estimates(found, fitted_m, times_s, notes=notes)


def _unit_notes(saved_m: Floats, true_m: Floats) -> list[str]:
    """A note if positions (N, 3) would be near their labels in another unit."""
    for factor in (1000, 100, 10, 0.1, 0.01, 0.001) if len(true_m) else ():
        if np.median(distances(factor * saved_m, true_m) - 0.2 * distances(true_m, 0)) < 0:
            units = "metres, or millimetres for `x_mm` and BOP's `t`"
            return [
                f"the positions times {factor:g} are near the labels; their unit must be {units}"
            ]
    return []


def from_geometry(
    case: Case[DepthEntry], context: Context, frames: Frames, detections: Detections
) -> Estimates:
    """Centres from the detections alone: by triangulation, a plane or the outline."""
    entry, name = case.entry, case.detail.object
    solid, plane_z_m = shapes_of(entry, frames)[0], entry.plane_of(name)
    if entry.uses.outline and isinstance(solid, Mesh) and not solid.is_convex:
        raise bad_input(entry.described(name).mesh, "a hollow", "a convex mesh, for 'silhouette'")
    if entry.uses.plane and plane_z_m is None:
        plane_z_m = resting_z_m(entry, name, solid)
    fitted_m, times_s = np.full((len(frames.ids), 3), np.nan), detections.time_s.copy()
    with context.progress(entry.backend, len(times_s), "frame") as advance:
        for index, (frame, found) in enumerate(zip(frames.frames, detections.found, strict=True)):
            image, camera, detection = frame.views[0].image, frame.views[0].camera, found[0]
            start, fit_s = time.perf_counter(), 0.0
            if entry.uses.views:
                seen = [(v.camera, one) for v, one in zip(frame.views, found, strict=True) if one]
                rays = np.reshape([(c.cam_pos, c.rays(*one.uv)) for c, one in seen], (-1, 2, 3))
                rays = rays[np.isfinite(rays).all(axis=(1, 2))]
                fitted_m[index] = triangulate(rays[:, 0], rays[:, 1])
            elif detection and entry.uses.outline:
                if detection.pixels is None:
                    raise bad_input(image, "a detection with no mask", "a mask, for 'silhouette'")
                arguments = read_frame(image, camera.shape), camera, detection, solid, plane_z_m
                fitted_m[index], fit_s = cached_fit(context.cache, centre_from_outline, *arguments)
            elif detection and plane_z_m is not None:
                fitted_m[index] = camera.point_on_plane(*detection.uv, plane_z_m)
            times_s[index] += fit_s or time.perf_counter() - start  # a cached fit has its own time
            advance(1)
    return Estimates(detections, fitted_m, times_s, detections.faults)


def from_maps(
    case: Case[DepthEntry],
    context: Context,
    frames: Frames,
    detections: Detections,
    maps: DepthMaps,
) -> Estimates:
    """Centres fitted to depth maps. Each map is scored as it passes, so that it is read once."""
    entry, anchor, count = case.entry, case.detail.anchor, len(frames.ids)
    shapes, floor_z_m = [*filter(None, shapes_of(entry, frames))], entry.floor_z_m
    fitted_m, times_s = np.full((count, 3), np.nan), detections.time_s.copy()
    oracle, faults, scores = np.ones((count, 2)), [*detections.faults], []
    if anchor == "oracle":
        truths = (Truth(frames, i, shape, floor_z_m) for i, shape in enumerate(shapes))
        oracle = np.array([one.scales(m.values) for m, one in zip(maps, truths, strict=True)])
    scale, uncorrected_scale = map(_median_of_known, oracle.T)
    checked = set(np.linspace(0, count - 1, _LEAN_CHECKS).round().tolist())
    leans_deg, saturated, copies, unknown = [], {}, [], {}
    with context.progress(entry.backend, count, "map") as advance:
        for index, (depth, shape) in enumerate(zip(maps, shapes, strict=True)):
            detection, frame = detections.found[index][0], frames.frames[index]
            camera = frame.views[0].camera
            unscaled_m, factor = anchored(depth, anchor, camera, floor_z_m, detection, shape)
            depth_m, fit_s = _scaled(unscaled_m, scale), 0.0
            if detection is not None:
                arguments = (depth_m, camera, detection, shape, index in checked)
                (*fitted_m[index], lean_deg), fit_s = cached_fit(
                    context.cache, fit_depth, *arguments
                )
                if index in checked:
                    leans_deg.append(lean_deg)
            times_s[index] += depth.time_s + fit_s
            if depth.fault and depth.fault not in faults:
                faults.append(depth.fault)
            saturated[frame.id] = depth.saturated
            uv = detection.uv if detection and detections.hit[index] else None
            truth = Truth(frames, index, shape, floor_z_m)
            scores.append(truth.scores(depth_m, _scaled(unscaled_m, uncorrected_scale), uv))
            if frame.true_depth:
                copies.append(truth.is_repeated_by(depth.values))
                unknown[frame.id] = "map_coverage" not in scores[-1]
            scores[-1]["hole_rate"] = float(np.isnan(depth.values).mean())
            if anchor != "raw":
                scores[-1]["anchor_scale"] = factor * oracle[index, 0]
            advance(1)
    notes = saturation_notes(sum(saturated.values()))
    if leaning := [*filter(None, leans_deg)]:
        notes.append(
            f"the object leans by about {np.median(leaning):.0f}° in {len(leaning)} of the "
            f"{len(leans_deg)} frames checked, which adds to its error: set upright = false"
        )
    if any(unknown.values()):
        notes.append(
            f"the true map has only holes in {listing(compress(unknown, unknown.values()))}"
        )
    return Estimates(detections, fitted_m, times_s, faults, scores, notes, too_many_copies(copies))


def _scaled(depth_m: Floats, scale: float) -> Floats:
    return depth_m if scale == 1 else scale * depth_m  # copying a map is slow


def _median_of_known(values: Floats) -> float:
    return float(np.nanmedian(values)) if np.isfinite(values).any() else np.nan
