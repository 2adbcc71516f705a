"""The clutter track: load the objects and their layouts, play the rounds, and score them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from benchgate.grasp.clutter import figures, layouts, playing
from benchgate.grasp.clutter.data import Round, Scenes
from benchgate.grasp.clutter.entry import ClutterEntry
from benchgate.grasp.clutter.metrics import METRICS, rates
from benchgate.grasp.formats.models import find_models, read_model_file
from benchgate.grasp.geometry.objects import Body
from benchgate.grasp.geometry.pieces import joined
from benchgate.grasp.labels import LABELS
from benchgate.grasp.notes import notes_by_shape
from benchgate.model.digest import digest
from benchgate.model.entry import Gate
from benchgate.model.errors import BenchgateError, bad_input
from benchgate.model.measurement import Aside, Items, Measurement
from benchgate.model.observation import WORKSPACE_M
from benchgate.model.track import Case, Track
from benchgate.model.wording import counted, listing
from benchgate.runtime.context import Context

ClutterCase = Case[ClutterEntry]

_SEES_THE_TRUTH = "the oracle plans on the true shapes"


def expand(name: str, entry: ClutterEntry) -> list[ClutterCase]:
    return [Case("clutter", name, entry, (kind,), kind) for kind in entry.scenes]


def load_scenes(case: ClutterCase, context: Context) -> Scenes:
    entry = case.entry
    return context.once(partial(_read_scenes, case, context), entry.objects, entry.layouts)


def _read_scenes(case: ClutterCase, context: Context) -> Scenes:
    entry, kind = case.entry, case.detail
    entry.engine.version()  # without the simulator, skip before reading anything
    files = find_models(entry.objects)
    entry.meshes.check(entry.objects, [s for s, file in files.items() if file.suffix != ".urdf"])
    models = {shape: read_model_file(file, entry.meshes.of(shape)) for shape, file in files.items()}
    # The table is the ground, wherever a mesh has its own base.
    afloat = replace(entry.engine, physics=replace(entry.engine.physics, ground=False))
    loaded = afloat.load(list(models.values()), context)
    bodies = {shape: _fitting(body) for shape, body in zip(models, loaded, strict=True)}
    meshes = {shape: layouts.digest_of(model) for shape, model in models.items()}
    count = entry.objects_per_round
    wanted = layouts.Layouts(meshes=meshes, rounds=entry.rounds, objects_per_round=count)
    make = partial(playing.arrange, bodies, kind, entry.rounds, count, context)
    found = layouts.kept(entry.layouts_file, wanted, kind, bodies, make)
    truths = [digest([(*own, models[own.shape].fingerprint) for own in layout]) for layout in found]
    notes = notes_by_shape({shape: body.notes for shape, body in bodies.items()})
    if absent := sorted(bodies.keys() - {own.shape for layout in found for own in layout}):
        notes.append(Aside(f"In no round, by chance or as they rolled away: {listing(absent)}."))
    if (mean := np.mean([len(layout) for layout in found])) < count / 2:
        notes.append(f"Only {mean:.1f} of a round's {count} objects found room and came to rest.")
    return Scenes(bodies, found, truths, notes)


def _fitting(body: Body | BenchgateError) -> Body:
    """A body that fits the workspace, without its files, which the workers do not need."""
    if isinstance(body, BenchgateError):
        raise body
    size_m = np.ptp(joined(body.pieces).vertices_m, axis=0).max()
    if size_m > WORKSPACE_M:
        expected = f"at most the workspace's {WORKSPACE_M} m: scale it, or take it out"
        raise bad_input(body.model.source, f"an object {size_m:.3g} m long", expected)
    return replace(body, model=replace(body.model, text="", meshes=()))


def play_rounds(case: ClutterCase, context: Context, scenes: Scenes) -> list[Round]:
    entry = case.entry
    planner = entry.chosen_planner
    return playing.play(entry.engine, planner, scenes, case.detail, entry.workers, context)


def score(
    case: ClutterCase, context: Context, scenes: Scenes, rounds: Sequence[Round]
) -> Measurement:
    entry, engine = case.entry, case.entry.engine
    present = [len(layout) for layout in scenes.layouts]
    attempts, cleared = [len(own.attempts) for own in rounds], [own.cleared for own in rounds]
    counts = f"{sum(cleared)} of {counted(sum(present), 'object')} were cleared"
    notes = [*scenes.notes, Aside(f"{counts}, in {counted(sum(attempts), 'attempt')}.")]
    outcomes = [attempt.outcome for own in rounds for attempt in own.attempts]
    if outcomes.count("hit table") > max(4, len(outcomes) / 2):
        notes.append("Most grasps come from under the table: check the planner's `frame`.")
    if unstable := outcomes.count("diverged"):
        notes.append(f"The simulation became unstable in {counted(unstable, 'attempt')}.")
    settings = {key: value for key, value in engine.settings.items() if key != "retreat_m"}
    names = [playing.round_name(number) for number in range(len(rounds))]
    return Measurement(
        items=Items("round", names, truths=scenes.truths, chaotic=True),
        metrics=rates(present, attempts, cleared),
        truth=digest(scenes.truths),
        settings=settings | {"views": entry.views, "noise": entry.noise},
        labels={"gripper": engine.gripper.name, "protocol": "not the papers' pybullet"},
        notes=notes,
        tables=figures.tables(scenes, rounds),
        draw=partial(figures.draw_worst, engine.hand_pieces, scenes, rounds),
        ineligible=_SEES_THE_TRUTH if entry.planner == "oracle" else None,
    )


def _default_gates(entry: ClutterEntry) -> dict[str, Gate]:
    """Without a gate the oracle would pass. With this one it is shown, and fails no build."""
    return {"declutter_rate": Gate(min=0.0)} if dict(entry).get("planner") == "oracle" else {}


TRACK = Track(
    name="clutter",
    entry=ClutterEntry,
    expand=expand,
    steps=(load_scenes, play_rounds, score),
    metrics=METRICS,
    headline=("declutter_rate",),
    tolerance=0.02,
    labels={
        "gripper": LABELS["gripper"],
        "protocol": "VGN's rules in MuJoCo. Rates do not compare with the papers' pybullet ones.",
        **figures.HEADINGS,
    },
    default_gates=_default_gates,
)
