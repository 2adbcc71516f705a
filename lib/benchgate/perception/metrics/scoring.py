"""From a case's detections or estimates to its metrics."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from benchgate.model.arrays import Bools, Floats, Ints
from benchgate.model.measurement import Aside
from benchgate.model.metrics import Metric
from benchgate.model.track import Case
from benchgate.perception.backends.locate import resting_z_m, shapes_of
from benchgate.perception.data import Detections, Estimates, Frames, ScoredBox
from benchgate.perception.entry import DepthEntry
from benchgate.perception.metrics.boxes import Ranking, confusion
from benchgate.perception.metrics.specs import DEPTH_METRICS, DETECTION_METRICS, SHARES_MM

_RESTING_M = 0.002
_SUREST = 200


def detection_metrics(detections: Detections, errors_px: Floats) -> dict[str, Metric]:
    values = {"detection_rate": detections.hit.astype(float)}
    values |= dict.fromkeys(("pixel_error_median_px", "pixel_error_p95_px"), errors_px)
    return {name: DETECTION_METRICS[name].of_items(one) for name, one in values.items()}


def time_metrics(times_s: Floats) -> dict[str, Metric]:
    """The time for a frame, if it is known for most. Saved results seldom say what they took."""
    spec, known = DETECTION_METRICS["time_per_frame_s"], np.isfinite(times_s)
    if 2 * known.sum() <= len(known):
        return {}
    return {
        spec.name: spec.of_items(np.nan_to_num(times_s), weights=None if known.all() else known)
    }


def depth_metrics(
    case: Case[DepthEntry], frames: Frames, estimates: Estimates, errors_mm: Floats
) -> dict[str, Metric]:
    """The depth track's metrics. Each is over the frames that have its truth, or else absent."""
    missed = np.isinf(errors_mm)[:, None]
    offsets_mm = np.where(missed, np.inf, 1000 * abs(estimates.centres_m - frames.true_centres_m))
    found = estimates.detections.hit
    if not case.entry.uses.detector:
        found = errors_mm <= 1000 * case.entry.match_radius_m
    values = {
        "error_median_mm": errors_mm,
        "error_p95_mm": errors_mm,
        "within_basin": errors_mm <= case.entry.basin_mm,
        "detection_rate": found,
        **{f"within_{limit}mm": errors_mm <= limit for limit in SHARES_MM},
        **{f"error_{x}_median_mm": offsets_mm[:, axis] for axis, x in enumerate("xyz")},
    }
    metrics = {name: DEPTH_METRICS[name].of_items(one) for name, one in values.items()}
    metrics |= time_metrics(estimates.time_s)
    parts = {}
    if case.entry.stands_upright(case.detail.object):
        parts["raised_error_median_mm"] = (errors_mm, in_air := raised(case, frames))
        parts["resting_error_median_mm"] = (errors_mm, ~in_air)
    for name in DEPTH_METRICS.keys() & set().union(*estimates.map_scores):
        scores = np.array([one.get(name, np.nan) for one in estimates.map_scores])
        parts[name] = (np.where(np.isnan(scores), 0.0, scores), ~np.isnan(scores))
    for name, spec in DEPTH_METRICS.items():
        if name in parts and (known := parts[name][1]).any():
            weights = None if known.all() and spec.statistic == "median" else known
            metrics[name] = spec.of_items(parts[name][0], weights=weights)
    if "anchor_scale" in metrics:
        scales = parts["anchor_scale"][0][parts["anchor_scale"][1]]
        spread = float(scales.std() / np.median(scales))
        metrics["anchor_scale_spread"] = DEPTH_METRICS["anchor_scale_spread"].of_value(
            spread, len(scales)
        )
    return metrics


def ap_metrics(ranked: Mapping[str, Ranking], frames: Frames) -> dict[str, Metric]:
    """Average precision, as the mean over the kinds that have a true box."""
    places = {frame.id: place for place, frame in enumerate(frames.searched)}
    clusters = [frame.id for frame in frames.frames]
    of_items = np.array([places[name] for name in clusters])
    thresholds = {"ap": slice(None), "ap50": slice(0, 1), "ap75": slice(5, 6)} if ranked else {}
    return {
        name: DETECTION_METRICS[name].of_whole(
            partial(_ap, ranked, at, len(places), of_items), clusters
        )
        for name, at in thresholds.items()
    }


def _ap(ranked: Mapping[str, Ranking], at: slice, count: int, frames: Ints, kept: Bools) -> float:
    """Mean AP at some thresholds, without the frames (N,) of the items that are not kept."""
    searched = np.ones(count, dtype=bool)
    searched[frames[~kept]] = False
    by_kind = np.array([one.average_precision(searched, at).mean() for one in ranked.values()])
    return float(np.nanmean(by_kind)) if np.isfinite(by_kind).any() else np.nan


def raised(case: Case[DepthEntry], frames: Frames) -> Bools:
    """Whether an upright object is above where it would rest, in each frame (N,)."""
    entry, name = case.entry, case.detail.object
    heights_m = frames.true_centres_m[:, 2]
    resting_m = resting_z_m(entry, name, shapes_of(entry, frames)[0])
    return heights_m > (heights_m.min() if resting_m is None else resting_m) + _RESTING_M


def miss_notes(detections: Detections) -> list[str]:
    """The detector's notes, and one on the detections that count as misses."""
    wrong = sum(any(d) and not hit for d, hit in zip(detections.found, detections.hit, strict=True))
    note = f"{wrong} of {len(detections.hit)} detections are on something else and count as misses"
    return [*detections.notes, *([Aside(note)] if wrong else [])]


def confusion_notes(found: Sequence[ScoredBox], frames: Frames) -> list[str]:
    """A note if the surest detections are mostly on other classes, as when numbers are shifted."""
    truth = [frame.true_boxes or () for frame in frames.searched]
    kinds = set(frames.kinds)
    count = sum(true.kind in kinds for boxes in truth for true in boxes)
    pairs = confusion(found, truth, min(count, _SUREST))
    wrong = Counter({pair: n for pair, n in pairs.items() if pair[0] != pair[1]})
    if wrong.total() < 3 or 2 * wrong.total() <= pairs.total():
        return []
    ((named, true), _), *_ = wrong.most_common()
    return [
        f"{wrong.total()} of the {pairs.total()} surest detections on an object give it another "
        f"class, such as {named!r} for {true!r}: if they count classes otherwise, set `first_class`"
    ]
