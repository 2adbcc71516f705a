"""The metrics of Waymo's motion and interaction challenges, with the shapes of March 2024.

A group is one agent or one pair, and a mode is one future for a group. Each metric is computed in
nine cells, of a type at a horizon. States and boxes are records with the fields `x`, `y`, `length`,
`width`, `heading`, `vx`, `vy` and `valid`, in metres, seconds and radians, in the scenario's frame.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchgate.model.arrays import Bools, Floats, Ints
from benchgate.trajectory.metrics.errors import ade_and_fde, displacement_errors

# In the order of Waymo's numbers, from 1. A pair takes the later of its two.
TYPES = ("vehicle", "pedestrian", "cyclist")
SHAPES = ["stationary", "straight", "straight_right", "straight_left"]
SHAPES += ["right_turn", "left_turn", "left_u_turn", "right_u_turn"]
# For each horizon in seconds: its step, and how far a match may be off to the side and ahead.
HORIZONS = {3: (5, 1.0, 2.0), 5: (9, 1.8, 3.6), 8: (15, 3.0, 6.0)}
CELLS = [f"{kind}, {seconds} s" for kind in TYPES for seconds in HORIZONS]

_STEPS, _LATERAL_M, _LONGITUDINAL_M = map(np.array, zip(*HORIZONS.values(), strict=True))

Records = NDArray[np.void]
CellScore = Callable[[Bools], float]
"""A cell's value on the scenarios that a mask keeps, or NaN if no group of theirs counts."""


class Outcomes(NamedTuple):
    """What the modes of G groups earned, at each of H horizons.

    `types` (G,) count from 1, and `shapes` (G,) from 0; -1 is neither. `means` are (G, H), and NaN
    where a group does not count. `confidences` are (G, K), and -inf for a mode that is not there.
    `matches` are (G, H, K).
    """

    types: Ints
    shapes: Ints
    means: Mapping[str, Floats]
    confidences: NDArray[np.float32]
    matches: Bools

    @classmethod
    def joined(cls, parts: Sequence["Outcomes"]) -> "Outcomes":
        types, shapes, means, confidences, matches = zip(*parts, strict=True)
        join = np.concatenate
        by_name = {name: join([part[name] for part in means]) for name in means[0]}
        return cls(join(types), join(shapes), by_name, join(confidences), join(matches))


def outcomes_of(
    samples: Floats,
    confidences: NDArray[np.float32],
    present: Records,
    future: Records,
    ends: Records,
    types: Ints,
    overlapping: Bools | None,
    size: int,
) -> Outcomes:
    """Score (K, A, 16, 2) samples with (A, K) confidences. Each `size` agents in a row are a group.

    `present` (A,), `future` (A, 16) and the last valid `ends` (A,) are true states. `overlapping`
    (A, 16) is what `overlaps` gives, if the other tracks are known.
    """

    def grouped(by_agent: Any) -> Any:
        return by_agent.reshape(-1, size, *by_agent.shape[1:])

    valid, truth = future["valid"], np.stack([future["x"], future["y"]], axis=2)
    truth[~valid] = 0
    distances, means = displacement_errors(samples, truth), {}
    ade = [ade_and_fde(distances[..., : step + 1], valid[:, : step + 1])[0].T for step in _STEPS]
    errors = {"ade": np.stack(ade, axis=1), "fde": distances[..., _STEPS].transpose(1, 2, 0)}
    counts = {"ade": np.maximum.accumulate(valid, axis=1), "fde": valid}
    counts = {name: grouped(flags[:, _STEPS]).all(axis=1) for name, flags in counts.items()}
    for name, error in errors.items():
        least = grouped(error).mean(axis=1).min(axis=2)
        means[f"waymo_min_{name}"] = np.where(counts[name], least, np.nan)
    offsets = (samples[:, :, _STEPS] - truth[:, _STEPS]).transpose(3, 1, 2, 0)
    matches = grouped(_match(offsets, future["heading"][:, _STEPS], _speed(present))).all(axis=1)
    means["waymo_miss_rate"] = np.where(counts["fde"], ~matches.any(axis=2), np.nan)
    if overlapping is not None:
        so_far = np.maximum.accumulate(overlapping, axis=1)[:, _STEPS]
        means["overlap_rate"] = grouped(so_far).any(axis=1).astype(float)
    kinds = grouped(np.where((types >= 1) & (types <= len(TYPES)), types, -1)).max(axis=1)
    shapes = grouped(shapes_of(present, ends)).max(axis=1)
    shapes[shapes == SHAPES.index("right_u_turn")] = SHAPES.index("right_turn")
    return Outcomes(kinds, shapes, means, confidences[::size], matches)


def _speed(states: Records) -> Floats:
    speed: Floats = np.hypot(states["vx"], states["vy"]).astype(float)
    return speed


def _turned(dx: Floats, dy: Floats, heading_rad: Any) -> tuple[Floats, Floats]:
    """The parts of a vector that lie ahead and to the left."""
    cos, sin = np.cos(heading_rad, dtype=float), np.sin(heading_rad, dtype=float)
    return dx * cos + dy * sin, dy * cos - dx * sin


def _match(offsets: Floats, heading_rad: Any, speed: Floats) -> Bools:
    """(A, H, K), from (2, A, H, K) errors, (A, H) true headings and (A,) present speeds."""
    ahead, left = _turned(offsets[0], offsets[1], heading_rad[..., None])
    scale = np.interp(speed, [1.4, 11.0], [0.5, 1.0])[:, None, None]
    lateral, longitudinal = np.abs(left) / scale, np.abs(ahead) / scale
    within: Bools = (lateral <= _LATERAL_M[:, None]) & (longitudinal <= _LONGITUDINAL_M[:, None])
    return within


def shapes_of(start: Records, end: Records) -> Ints:
    """(A,) indices into `SHAPES` of the paths between two states, or -1 if one is not valid."""
    dx, dy = _turned(end["x"] - start["x"], end["y"] - start["y"], start["heading"])
    straight = np.cos(end["heading"] - start["heading"], dtype=float) > np.cos(np.pi / 6)
    slow = np.maximum(_speed(start), _speed(end)) < 2
    rules = {
        "stationary": slow & (np.hypot(dx, dy) < 3),
        "straight": straight & (np.abs(dy) < 2.5),
        "straight_right": straight & (dy < 0),
        "straight_left": straight,
        "right_u_turn": (dy < 0) & (dx < 0),
        "right_turn": dy < 0,
        "left_u_turn": dx < 0,
    }
    shapes = np.select([*rules.values()], [*map(SHAPES.index, rules)], SHAPES.index("left_turn"))
    return np.where(start["valid"] & end["valid"], shapes, -1)


def overlaps(paths: Floats, own: Records, boxes: Records, pairs: tuple[Ints, Ints]) -> Bools:
    """(A, T): whether an agent's box on its path (A, T, 2) shares an area with another's true box.

    It heads along the path, with the size of its `own` (A, T) true state, valid or not. `pairs`
    are indices of the agents and of the (B, T) `boxes` to test them against.
    """
    directions = np.arctan2(*np.diff(paths, axis=1).transpose(2, 0, 1)[::-1])
    sides = np.pad(directions, [(0, 0), (1, 1)], "edge")
    sin, cos = np.sin(sides), np.cos(sides)
    headings = np.arctan2(sin[:, 1:] + sin[:, :-1], cos[:, 1:] + cos[:, :-1])

    i, j = pairs
    reaches = [
        np.abs(b["length"]).max(axis=1) + np.abs(b["width"]).max(axis=1) for b in (own, boxes)
    ]
    reach = (reaches[0][i] + reaches[1][j]) / 2
    pair, step = np.nonzero(np.abs(boxes["x"][j] - paths[i, :, 0]) <= reach[:, None])
    near = np.abs(boxes["y"][j[pair], step] - paths[i[pair], step, 1]) <= reach[pair]
    i, j, step = i[pair[near]], j[pair[near]], step[near]

    first, second = own[i, step], boxes[j, step]
    dx, dy = second["x"] - paths[i, step, 0], second["y"] - paths[i, step, 1]
    turn = second["heading"] - headings[i, step]
    cos, sin, hit = np.abs(np.cos(turn)), np.abs(np.sin(turn)), np.ones(len(i), dtype=bool)
    # Two boxes are apart only if one of their four sides separates them.
    for a, b, heading in ((first, second, headings[i, step]), (second, first, second["heading"])):
        ahead, left = _turned(dx, dy, heading)
        hit &= 2 * np.abs(ahead) < a["length"] + (b["length"] * cos + b["width"] * sin)
        hit &= 2 * np.abs(left) < a["width"] + (b["length"] * sin + b["width"] * cos)
        hit &= (a["length"] > 0) & (a["width"] > 0)
    found = np.zeros(paths.shape[:2], dtype=bool)
    found[i[hit], step[hit]] = True
    return found


def cell_scores(outcomes: Outcomes, scenarios: Ints) -> dict[str, list[CellScore]]:
    """Each metric's score in each of `CELLS`. `scenarios` (G,) has each group's scenario."""
    types, shapes, means, confidences, matches = outcomes
    scores: dict[str, list[CellScore]] = {name: [] for name in ("soft_map", "map", *means)}
    scenarios = scenarios.astype(np.int32)
    for kind, horizon in np.ndindex(len(TYPES), len(HORIZONS)):
        counted = {n: (types == kind + 1) & ~np.isnan(v[:, horizon]) for n, v in means.items()}
        for name, rows in counted.items():
            scores[name].append(partial(_mean, means[name][rows, horizon], scenarios[rows]))
        buckets = (counted["waymo_miss_rate"] & (shapes == shape) for shape in range(len(SHAPES)))
        rankings = [_ranked(confidences[b], matches[b, horizon], scenarios[b]) for b in buckets]
        for name in ("soft_map", "map"):
            scores[name].append(partial(_mean_ap, rankings, name == "soft_map"))
    return scores


def mean_of_cells(cells: list[CellScore], kept: Bools) -> float:
    return _mean_of_known([score(kept) for score in cells])


def _mean_of_known(values: list[float]) -> float:
    known = [value for value in values if not np.isnan(value)]
    return sum(known) / len(known) if known else np.nan


def _mean(values: Floats, scenarios: Ints, kept: Bools) -> float:
    values = values[kept[scenarios]]
    return float(values.mean()) if len(values) else np.nan


class _Ranking(NamedTuple):
    """The modes of one shape in one cell, by falling confidence, and the scenario of each group.

    `hits` are each group's likeliest match, and `repeats` are its other matches.
    """

    scenarios: Ints
    hits: Bools
    repeats: Bools
    groups: Ints


def _ranked(confidences: NDArray[np.float32], matches: Bools, scenarios: Ints) -> _Ranking:
    likeliest = np.where(matches, confidences, -np.inf).argmax(axis=1)
    hits = matches & (np.arange(matches.shape[1]) == likeliest[:, None])
    there = confidences > -np.inf
    order = np.lexsort((hits[there], -confidences[there]))  # in a tie, hits come last
    owners, repeats = np.broadcast_to(scenarios[:, None], hits.shape), matches & ~hits
    return _Ranking(owners[there][order], hits[there][order], repeats[there][order], scenarios)


def _mean_ap(rankings: list[_Ranking], soft: bool, kept: Bools) -> float:
    values = []
    for scenarios, hits, repeats, groups in rankings:
        if count := kept[groups].sum():
            counted = kept[scenarios] & ~repeats if soft else kept[scenarios]
            values.append(average_precision(hits[counted], count))
    return _mean_of_known(values)


def average_precision(hits: Bools, groups: int) -> float:
    """AP of ranked modes, where each precision is raised to the highest at or after it."""
    ranks = np.flatnonzero(hits) + 1
    precisions = np.arange(1, len(ranks) + 1) / ranks
    return float(np.maximum.accumulate(precisions[::-1]).sum() / groups)
