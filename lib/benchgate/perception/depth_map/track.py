"""The depth_map track: list the true maps, get the predicted ones, score and illustrate."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from benchgate.io.documents import refuse_repeats
from benchgate.model.arrays import Bools, Floats
from benchgate.model.digest import digest
from benchgate.model.errors import InputError, bad_input, check_limit
from benchgate.model.figures import Picture
from benchgate.model.measurement import Aside, Items, Measurement
from benchgate.model.track import Case, Track
from benchgate.model.wording import listing, number
from benchgate.perception.backends.maps import DepthMaps, saturation_notes
from benchgate.perception.backends.registry import method
from benchgate.perception.data import DepthMap
from benchgate.perception.depth_map.entry import DepthMapEntry
from benchgate.perception.depth_map.predictions import in_metres, load_predictions
from benchgate.perception.depth_map.truth import TrueMaps, checksum, spread
from benchgate.perception.figures import side_by_side
from benchgate.perception.formats.folders import MAX_FRAMES, files_under, id_of, maps_among
from benchgate.perception.formats.maps import MAPS
from benchgate.perception.metrics import benchmark
from benchgate.perception.metrics.specs import DEPTH_MAP_METRICS
from benchgate.runtime.callables import is_reference
from benchgate.runtime.context import Context

MapCase = Case[DepthMapEntry]

_SUSPECT_SCALE = 2.0


@dataclass(frozen=True)
class _Scored:
    """One map's errors, and what is noted of it. `scale` is its median ratio to the truth."""

    errors: Mapping[str, float]
    checksum: int
    slope: float
    scale: float
    is_copy: bool
    resized: bool
    saturated: int


def load_truth(case: MapCase, context: Context) -> TrueMaps:
    entry = case.entry
    masks = maps_among(files_under(entry.truth, MAPS))
    files = sorted(masks, key=lambda file: id_of(file, entry.truth))
    check_limit(entry.truth, len(files), MAX_FRAMES, "maps")
    if len(files) <= max(entry.frames or [0]):
        expected = f"at least {max(entry.frames or [0]) + 1}, ending in {', '.join(MAPS)}"
        raise bad_input(entry.truth, f"{len(files)} maps", expected)
    files = [files[index] for index in sorted(entry.frames)] if entry.frames else files
    ids = [id_of(file, entry.truth) for file in files]
    refuse_repeats(ids, entry.truth, "map")
    return TrueMaps(ids, files, entry.rules, entry.truth_unit_m or 1.0, masks)


def score(case: MapCase, context: Context, truth: TrueMaps, maps: DepthMaps) -> Measurement:
    """Score each map as it is read, so that memory does not grow with their number."""
    entry, rows, faults = case.entry, dict[str, _Scored](), list[str]()
    with context.progress(entry.backend, len(truth.ids), "map") as advance:
        for index, (item, depth) in enumerate(zip(truth.ids, maps, strict=True)):
            counted, true_m = truth.read(index)
            if len(true_m):
                rows[item] = _scored(entry, depth, counted, true_m, item)
            faults += filter(None, [depth.fault])
            advance(1)
    empty = [
        file.name for item, file in zip(truth.ids, truth.files, strict=True) if item not in rows
    ]
    if len(empty) > len(rows):
        found = f"no depth within the crop and the cap in {listing(empty)}"
        raise bad_input(entry.truth, found, "some in most maps: check truth_unit_m and cap_m")
    ids, checksums = list(rows), [row.checksum for row in rows.values()]
    values = {name: [row.errors[name] for row in rows.values()] for name in DEPTH_MAP_METRICS}
    source = entry.maps or f"the backend {entry.backend!r}"
    if not any(values["map_coverage"]) and not faults:
        raise InputError(f"{source} has only holes where the truth has depth, so nothing is scored")
    if np.median([row.slope for row in rows.values()]) < 0:
        raise bad_input(source, "maps that fall as the truth rises", "their `depth_kind`")
    copied = benchmark.too_many_copies([row.is_copy for row in rows.values()])
    notes = [*_notes(entry, list(rows.values())), *maps.lens_notes(), *filter(None, [copied])]
    if empty:
        notes.append(
            f"left out, as the truth has no depth within the crop and cap: {listing(empty)}"
        )
    cap_m = truth.cap_m if math.isfinite(truth.cap_m) else None
    settings = {"crop": truth.rules.crop, "cap_m": cap_m, "align": entry.align}
    labels = {"aligned": entry.align.replace("none", "no")}
    if entry.camera and (is_reference(entry.backend) or method(entry.backend).focal != "unused"):
        labels["priors"] = "camera"
    abs_rel = dict(zip(ids, values["abs_rel"], strict=True))
    return Measurement(
        Items("image", ids, truths=list(map(digest, checksums))),
        {name: spec.of_items(values[name]) for name, spec in DEPTH_MAP_METRICS.items()},
        digest(ids, checksums, settings),  # rows that are aligned differently do not compete
        settings=settings,
        labels=labels,
        notes=notes,
        draw=None if faults else partial(_draw, entry, truth, maps, abs_rel),
        faults=faults,
        ineligible=copied,
    )


def _scored(
    entry: DepthMapEntry, depth: DepthMap, counted: Bools, true_m: Floats, item: str
) -> _Scored:
    depth_m, slope = in_metres(entry, depth, counted, true_m, item)
    errors = benchmark.depth_map_errors(depth_m, true_m, entry.rules.cap_m)
    far_off = errors["delta3"] < 0.5 < errors["map_coverage"]
    return _Scored(
        errors,
        checksum(counted, true_m),
        slope,
        float(np.nanmedian(depth_m / true_m)) if far_off else 1.0,
        errors["abs_rel"] < 0.01 and benchmark.is_copy(depth_m, true_m, entry.rules.unit_m),
        depth.values.shape != counted.shape,
        depth.saturated,
    )


def _notes(entry: DepthMapEntry, rows: Sequence[_Scored]) -> list[str]:
    notes = saturation_notes(sum(row.saturated for row in rows))
    if holes := 1 - np.mean([row.errors["map_coverage"] for row in rows]):
        capped = math.isfinite(entry.rules.cap_m)
        cost = "the worst depth up to the cap" if capped else "infinite: set `cap_m`"
        notes.append(f"{100 * holes:.3g}% of the scored pixels are holes, each taken as {cost}")
    scale = float(np.median([row.scale for row in rows]))
    if not 1 / _SUSPECT_SCALE < scale < _SUSPECT_SCALE:
        advice = "check the units, truth_unit_m and map_unit_m, or set `align`"
        notes.append(f"the maps are {number(scale, 2)} times as deep as the truth: {advice}")
    if resized := sum(row.resized for row in rows):
        notes.append(Aside(f"{resized} of {len(rows)} maps were brought to the truth's size"))
    if entry.align != "none":
        fitted = f"each map is fitted to its truth ({entry.align}), so this says nothing of metres"
        notes.append(Aside(fitted))
    return notes


def _draw(
    entry: DepthMapEntry,
    truth: TrueMaps,
    maps: DepthMaps,
    errors: Mapping[str, float],
    ids: Sequence[str],
) -> list[Picture]:
    indices = [truth.ids.index(item) for item in ids[:3] or [max(errors, key=errors.__getitem__)]]
    legend = "left: truth; right: prediction; yellow is near, and black is not scored or a hole"
    pictures = []
    for depth, index in zip(maps.read(indices), indices, strict=True):
        (counted, true_m), item = truth.read(index), truth.ids[index]
        depth_m = in_metres(entry, depth, counted, true_m, item)[0]
        png = side_by_side(spread(counted, true_m), spread(counted, depth_m))
        pictures.append(Picture.of(f"{item}: AbsRel {errors[item]:.3f} ({legend})", png, item))
    return pictures


TRACK: Track[DepthMapEntry] = Track(
    name="depth_map",
    entry=DepthMapEntry,
    expand=lambda name, entry: [Case("depth_map", name, entry, (entry.protocol,))],
    steps=(load_truth, load_predictions, score),
    metrics=DEPTH_MAP_METRICS,
    headline=("abs_rel",),
    tolerance="1%",
    labels={
        "aligned": "How each map was fitted to its own truth before it was scored.",
        "median": "The map was multiplied by the truth's median over its own.",
        "scale_shift_inverse": "A scale and a shift were fitted to the inverse of the true depth.",
        "scale_shift_depth": "A scale and a shift were fitted to the true depth.",
        "priors": "What the method was told beside the image: `camera` is the intrinsics.",
    },
)
