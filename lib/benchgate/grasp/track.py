"""The grasp track: list each epoch and view, load the dataset and the predictions, and score."""

from collections.abc import Mapping
from dataclasses import asdict
from functools import partial
from pathlib import Path

from benchgate.grasp import figures
from benchgate.grasp.data import ByShape, Dataset, Predictions
from benchgate.grasp.diagnosis import frame_hint
from benchgate.grasp.engines.simulation import list_faults
from benchgate.grasp.entry import GraspEntry
from benchgate.grasp.evaluation import evaluate_views
from benchgate.grasp.formats import acronym
from benchgate.grasp.formats.dataset import read_dataset, with_models, without_annotations
from benchgate.grasp.formats.layout import View, find_epochs, find_views, has_epochs
from benchgate.grasp.formats.models import find_models, read_model_file
from benchgate.grasp.formats.predictions import FORMATS, check_format, find_files, read_predictions
from benchgate.grasp.labels import LABELS
from benchgate.grasp.metrics.rates import count_distinct
from benchgate.grasp.metrics.specs import METRICS, score_view
from benchgate.model.digest import digest
from benchgate.model.errors import bad_input
from benchgate.model.measurement import Items, Measurement
from benchgate.model.track import Case, Track
from benchgate.model.wording import listing
from benchgate.runtime.context import Context


def expand(name: str, entry: GraspEntry) -> list[Case[GraspEntry]]:
    source, flat = entry.predictions, not (entry.epochs or entry.views)
    if flat and not has_epochs(source):
        check_format(source, entry.format)
        if not (files := find_files(source, entry.format)):
            found = f"no {FORMATS[entry.format].suffixes[0]} file and no epoch"
            expected = f"files in the format {entry.format}, or folders with names like epoch1"
            raise bad_input(source, found, expected)
        if entry.format == "text" and len(files) > 1:
            raise bad_input(source, "several text files", "the path of one pose list")
        view = View(0, 0, files[0] if entry.format == "text" else source)
        return [Case("grasp", name, entry, (), view)]
    folders = find_epochs(source)
    cases = []
    for choice in entry.epochs or sorted(folders):
        epoch = max(folders) if choice == "last" else int(choice)
        if epoch not in folders:
            raise _not_found(entry.predictions, "epoch", epoch, folders)
        views = {view.number: view for view in find_views(epoch, folders[epoch], entry.format)}
        for number in entry.views or sorted(views):
            if number not in views:
                raise _not_found(folders[epoch], "view", number, views)
            parts = ("last" if choice == "last" else f"epoch{epoch}", f"view{number}")
            discovered = entry.epochs is None or entry.views is None
            cases.append(Case("grasp", name, entry, parts, views[number], discovered))
    return cases


def load_dataset(case: Case[GraspEntry], context: Context) -> Dataset:
    entry = case.entry
    root = entry.dataset_root or (case.detail.source if entry.on_acronym else None)
    return context.once(partial(_read_dataset, entry, root), root, entry.objects)


def _read_dataset(entry: GraspEntry, root: Path | None) -> Dataset:
    objects = entry.objects
    if objects is not None:
        entry.simulator.version()  # without the simulator, skip before reading anything
    if entry.on_acronym:
        entry.meshes.check(objects, [])
        assert root is not None
        return acronym.read_dataset(root, objects)
    if objects is None:
        assert root is not None
        return read_dataset(root)
    listed = read_dataset(root) if root else None
    files = find_models(objects, listed.shapes if listed else None)
    dataset = listed or without_annotations(objects, files)
    entry.meshes.check(objects, [shape for shape, file in files.items() if file.suffix != ".urdf"])
    return with_models(dataset, lambda shape: read_model_file(files[shape], entry.meshes.of(shape)))


def load_predictions(case: Case[GraspEntry], context: Context, dataset: Dataset) -> Predictions:
    predictions = read_predictions(case.detail.source, dataset, case.entry.reading)
    if not any(map(len, predictions.grasps.values())):
        found = "no grasp that survives suppression" if case.entry.suppress else "no grasp"
        expected = " ".join(["at least one, on a listed shape.", *predictions.notes])
        raise bad_input(case.detail.source, found, expected)
    return predictions


def score(
    case: Case[GraspEntry], context: Context, dataset: Dataset, predictions: Predictions
) -> Measurement:
    entry, engine = case.entry, case.entry.simulator
    evaluation = evaluate_views(dataset, [predictions], entry.matching, engine, context, True)
    [outcomes], [simulations] = evaluation.views, evaluation.simulations
    metrics = score_view(list(outcomes.values()), skip := entry.missing_shapes == "skip")
    distinct = [count_distinct(predictions.grasps[shape].poses) for shape in dataset.shapes]
    metrics["distinct_grasps"] = METRICS["distinct_grasps"].of_items(distinct)
    hint = frame_hint(case.detail.source, dataset, entry.reading, simulations, context)
    notes = [*hint, *dataset.notes, *predictions.notes, *_missing(entry, outcomes)]
    labels = {"epoch": str(case.detail.epoch)} if case.parts[:1] == ("last",) else {}
    rule = entry.matching
    settings = {"missing_shapes": entry.missing_shapes, "rule": rule and asdict(rule)}
    models = {shape: model.fingerprint for shape, model in dataset.models.items()}
    truths = {s: [evaluation.annotated.get(s), models.get(s)] for s in dataset.shapes}
    # The engine decides what a success is, so rows of two engines are never ranked together.
    judge = [] if engine.name == "gpnet" else [engine.name]
    return Measurement(
        items=Items("shape", dataset.shapes, truths=[digest(t, *judge) for t in truths.values()]),
        metrics=metrics,
        truth=digest(truths, *judge),
        settings={**settings, **(engine.settings if dataset.models else {})},
        labels=labels | engine.labels,
        notes=[*notes, *evaluation.notes, *figures.outcome_note(outcomes)],
        tables=figures.view_tables(outcomes, metrics, predictions),
        curves=figures.view_curves([own for own in outcomes.values() if own.count or not skip]),
        draw=partial(figures.draw_failures, engine, dataset, simulations, context.cache),
        faults=[*dataset.faults.values(), *predictions.faults, *list_faults(simulations)],
        procedure=engine.procedure,
    )


def _not_found(where: object, kind: str, number: int, found: Mapping[int, object]) -> Exception:
    names = listing([f"{kind}{other}" for other in sorted(found)])
    return bad_input(where, f"only {names}", f"{kind}{number}, which the suite asks for")


def _missing(entry: GraspEntry, outcomes: ByShape) -> list[str]:
    missing = [shape for shape, own in outcomes.items() if not own.count]
    share = f"{len(missing)} of {len(outcomes)} shapes"
    fate = "left out" if entry.missing_shapes == "skip" else "scored 0"
    return [f"No predictions for {share}, {fate}: {listing(missing)}."] if missing else []


TRACK = Track(
    name="grasp",
    entry=GraspEntry,
    expand=expand,
    steps=(load_dataset, load_predictions, score),
    metrics=METRICS,
    headline=("sim_success_top100", "rule_success_top100"),
    tolerance=0.02,
    labels=LABELS,
    summarise=figures.mean_over_views,
)
