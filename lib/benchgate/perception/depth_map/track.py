"""The depth_map track: list the true maps, get the predicted ones, score and illustrate."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from benchgate.io.documents import refuse_repeats
from benchgate.model.digest import digest
from benchgate.model.errors import InputError, bad_input, check_limit
from benchgate.model.figures import Picture
from benchgate.model.measurement import Items, Measurement
from benchgate.model.track import Case, Track
from benchgate.perception.backends.maps import DepthMaps, saturation_notes
from benchgate.perception.backends.registry import method
from benchgate.perception.depth_map.entry import DepthMapEntry
from benchgate.perception.depth_map.predictions import in_metres, load_predictions
from benchgate.perception.depth_map.truth import TrueMaps, checksum, spread
from benchgate.perception.figures import side_by_side
from benchgate.perception.formats.folders import MAPS, files_under, id_of
from benchgate.perception.formats.manifest import MAX_FRAMES
from benchgate.perception.metrics import benchmark
from benchgate.perception.metrics.specs import DEPTH_MAP_METRICS
from benchgate.runtime.callables import is_reference
from benchgate.runtime.context import Context

MapCase = Case[DepthMapEntry]

_MOST_COPIES = 0.05  # an honest method can be exact on the odd flat wall


def load_truth(case: MapCase, context: Context) -> TrueMaps:
    entry = case.entry
    files = sorted(files_under(entry.truth, MAPS), key=lambda file: id_of(file, entry.truth))
    check_limit(entry.truth, len(files), MAX_FRAMES, "maps")
    if len(files) <= max(entry.frames or [0]):
        expected = f"at least {max(entry.frames or [0]) + 1}, as 16-bit PNG or .npy files"
        raise bad_input(entry.truth, f"{len(files)} maps", expected)
    files = [files[index] for index in sorted(entry.frames)] if entry.frames else files
    ids = [id_of(file, entry.truth) for file in files]
    refuse_repeats(ids, entry.truth, "map")
    return TrueMaps(ids, files, entry.rules, entry.truth_unit_m or 1.0)


def score(case: MapCase, context: Context, truth: TrueMaps, maps: DepthMaps) -> Measurement:
    """Score each map as it is read, so that memory does not grow with their number."""
    entry, rows, checksums, slopes, faults = case.entry, [], [], [], list[str]()
    resized = saturated = copies = 0
    with context.progress(entry.backend, len(truth.ids), "map") as advance:
        for index, depth in enumerate(maps):
            counted, true_m = truth.read(index)
            depth_m, slope = in_metres(entry, depth, counted, true_m, truth.ids[index])
            rows.append(benchmark.depth_map_errors(depth_m, true_m, truth.cap_m))
            if rows[-1]["abs_rel"] < 0.01:
                copies += benchmark.is_copy(depth_m, true_m, truth.rules.unit_m)
            checksums.append(checksum(counted, true_m))
            slopes.append(slope)
            faults += filter(None, [depth.fault])
            resized += depth.values.shape != counted.shape
            saturated += depth.saturated
            advance(1)
    values = {name: [row[name] for row in rows] for name in DEPTH_MAP_METRICS}
    source = entry.maps or f"the backend {entry.backend!r}"
    holes = 1 - np.mean(values["map_coverage"])
    if holes == 1 and not faults:
        raise InputError(f"{source} has only holes where the truth has depth, so nothing is scored")
    if np.median(slopes) < 0:
        raise bad_input(source, "maps that fall as the truth rises", "their `depth_kind`")
    cap_m = truth.cap_m if math.isfinite(truth.cap_m) else None
    notes, copied = saturation_notes(saturated) + maps.lens_notes(), None
    if holes:
        cost = "the worst depth up to the cap" if cap_m else "infinite: set `cap_m`"
        notes.append(f"{100 * holes:.3g}% of the scored pixels are holes, each taken as {cost}")
    if resized:
        notes.append(f"{resized} of {len(rows)} maps were brought to the truth's size")
    if entry.align != "none":
        notes.append(
            f"each map is fitted to its truth ({entry.align}), so this says nothing of metres"
        )
    if copies > _MOST_COPIES * len(rows):
        copied = f"{copies} of {len(rows)} maps repeat their ground truth"
        notes.append(copied)
    settings = {"crop": truth.rules.crop, "cap_m": cap_m, "align": entry.align}
    labels = {"aligned": entry.align.replace("none", "no")}
    if entry.camera and (is_reference(entry.backend) or method(entry.backend).focal != "unused"):
        labels["priors"] = "camera"
    return Measurement(
        Items("image", truth.ids, truths=list(map(digest, checksums))),
        {name: spec.of_items(values[name]) for name, spec in DEPTH_MAP_METRICS.items()},
        digest(truth.ids, checksums, settings),  # rows that are aligned differently do not compete
        settings=settings,
        labels=labels,
        notes=notes,
        draw=None if faults else partial(_draw, entry, truth, maps, values["abs_rel"]),
        faults=faults,
        ineligible=copied,
    )


def _draw(
    entry: DepthMapEntry, truth: TrueMaps, maps: DepthMaps, errors: list[float], ids: Sequence[str]
) -> list[Picture]:
    indices = [truth.ids.index(item) for item in ids[:3]] or [int(np.argmax(errors))]
    legend = "left: truth; right: prediction; yellow is near, and black is not scored or a hole"
    pictures = []
    for depth, index in zip(maps.read(indices), indices, strict=True):
        (counted, true_m), item = truth.read(index), truth.ids[index]
        depth_m = in_metres(entry, depth, counted, true_m, item)[0]
        png = side_by_side(spread(counted, true_m), spread(counted, depth_m))
        pictures.append(Picture.of(f"{item}: AbsRel {errors[index]:.3f} ({legend})", png, item))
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
        "priors": "What the method was told beside the image.",
    },
)
