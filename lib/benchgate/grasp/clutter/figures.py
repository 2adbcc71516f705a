"""Why attempts failed and rounds ended, as tables, and pictures of the worst rounds."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from benchgate.grasp.clutter.data import ENDINGS, OUTCOMES, Round, Scenes, scaled
from benchgate.grasp.clutter.playing import round_name
from benchgate.grasp.geometry import drawing
from benchgate.grasp.geometry.pieces import Piece
from benchgate.grasp.poses import to_matrices
from benchgate.model.figures import Picture, Table
from benchgate.model.observation import TABLE_Z_M, WORKSPACE_M

HEADINGS = {
    **OUTCOMES,
    **ENDINGS,
    "outcome": "How an attempt to grasp ended.",
    "attempts": "The number of grasps that ended so.",
    "stopped short": "Those in which the hand met something on its way in, and closed there.",
    "ending": "Why a round ended.",
    "rounds": "The number of rounds that ended so.",
    "objects left": "The objects that still lay on the table after those rounds.",
    "object": "A mesh. A grasp counts for the object that it gripped, or else for the nearest.",
    "present": "How often it lay on the table when a round began.",
    "knocked out": "How often it left the workspace without being grasped, and so was not cleared.",
}

_DRAWN = 3
_HEIGHT_PX = 260


def tables(scenes: Scenes, rounds: Sequence[Round]) -> list[Table]:
    attempts = [attempt for own in rounds for attempt in own.attempts]
    by_outcome = [
        [name, len(some), sum(attempt.stopped_short for attempt in some)]
        for name in OUTCOMES
        if (some := [attempt for attempt in attempts if attempt.outcome == name])
    ]
    counts, left = Counter[tuple[str, str]](), Counter[str]()
    for layout, own in zip(scenes.layouts, rounds, strict=True):
        counts.update((placement.shape, "present") for placement in layout)
        counts.update((layout[number].shape, "knocked out") for number in own.knocked_out)
        counts.update((layout[each.target].shape, each.outcome) for each in own.attempts)
        left[own.ending] += len(layout) - own.cleared - len(own.knocked_out)
    endings = Counter(own.ending for own in rounds)
    columns = ["present", *(str(row[0]) for row in by_outcome), "knocked out"]
    shapes = sorted(scenes.bodies, key=lambda s: counts[s, "success"] - counts[s, "present"])
    return [
        Table(title="Attempts", columns=["outcome", "attempts", "stopped short"], rows=by_outcome),
        Table(
            title="Rounds",
            columns=["ending", "rounds", "objects left"],
            rows=[[name, endings[name], left[name]] for name in ENDINGS if endings[name]],
        ),
        Table(
            title="By object, the most often left first",
            columns=["object", *columns],
            rows=[[shape, *(counts[shape, column] for column in columns)] for shape in shapes],
        ),
    ]


def draw_worst(
    hand: Sequence[Piece], scenes: Scenes, rounds: Sequence[Round], wanted: Sequence[str]
) -> list[Picture]:
    """The last look of the rounds that are wanted, or else of those that left the most objects."""
    numbers = {round_name(number): number for number in range(len(rounds))}
    left = {name: len(scenes.layouts[n]) - rounds[n].cleared for name, n in numbers.items()}
    worst = wanted or sorted((name for name in left if left[name]), key=lambda name: -left[name])
    return [_draw(hand, scenes, numbers[name], rounds[numbers[name]]) for name in worst[:_DRAWN]]


def _draw(hand: Sequence[Piece], scenes: Scenes, number: int, own: Round) -> Picture:
    name, layout = round_name(number), scenes.layouts[number]
    pieces = [
        piece.moved(to_matrices(np.array([placement.pose]))[0])
        for placement in own.last_seen
        for piece in scaled(scenes.bodies[placement.shape], placement.scale).pieces
    ]
    heap = replace(scenes.bodies[layout[0].shape], pieces=pieces, ground_m=TABLE_Z_M)
    if own.ending == "no grasp" or not own.attempts:
        pose = np.array([WORKSPACE_M / 2, WORKSPACE_M / 2, 0.25, 1, 0, 0, 0])
        last = "The hand waits above what was left"
    else:
        attempt = own.attempts[-1]
        pose = np.array(attempt.pose)
        last = f"The last grasp, at {layout[attempt.target].shape}: {attempt.outcome}"
    caption = f"{name}: {own.cleared} of {len(layout)} cleared ({own.ending}). {last}."
    image = drawing.draw(heap, hand, pose, _HEIGHT_PX)
    return Picture.of(f"{caption} {drawing.LEGEND}", image, name)
