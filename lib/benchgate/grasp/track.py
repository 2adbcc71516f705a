"""The grasp track: list each epoch and view, load the dataset and the predictions, and score."""

from collections.abc import Mapping
from dataclasses import asdict
from functools import partial

from benchgate.grasp import figures
from benchgate.grasp.data import Dataset, Predictions
from benchgate.grasp.engines.simulation import list_faults
from benchgate.grasp.entry import GraspEntry
from benchgate.grasp.evaluation import evaluate_views
from benchgate.grasp.formats.dataset import read_dataset
from benchgate.grasp.formats.layout import find_epochs, find_views
from benchgate.grasp.formats.predictions import read_predictions
from benchgate.grasp.metrics.specs import METRICS, score_view
from benchgate.model.digest import digest
from benchgate.model.errors import bad_input
from benchgate.model.measurement import Items, Measurement
from benchgate.model.track import Case, Track
from benchgate.model.wording import listing
from benchgate.runtime.context import Context


def expand(name: str, entry: GraspEntry) -> list[Case[GraspEntry]]:
    folders = find_epochs(entry.predictions)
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
    if case.entry.objects is not None:
        case.entry.simulator.version()  # without the simulator, skip before reading anything
    return read_dataset(case.entry.dataset_root, case.entry.objects)


def load_predictions(case: Case[GraspEntry], context: Context, dataset: Dataset) -> Predictions:
    predictions = read_predictions(case.detail.source, dataset, case.entry.reading)
    if not any(map(len, predictions.grasps.values())):
        found = "no grasp that survives suppression" if case.entry.suppress else "no grasp"
        raise bad_input(case.detail.source, found, "at least one, on a listed shape")
    return predictions


def score(
    case: Case[GraspEntry], context: Context, dataset: Dataset, predictions: Predictions
) -> Measurement:
    entry, engine, models = case.entry, case.entry.simulator, dataset.models
    evaluation = evaluate_views(dataset, [predictions], entry.matching, engine, context)
    [outcomes], [simulations] = evaluation.views, evaluation.simulations
    notes, skip = [*dataset.notes, *predictions.notes], entry.missing_shapes == "skip"
    if missing := [shape for shape, own in outcomes.items() if not own.count]:
        share = f"{len(missing)} of {len(outcomes)} shapes, {'left out' if skip else 'scored 0'}"
        notes.append(f"No predictions for {share}: {listing(missing)}.")
    truth = {
        shape: [evaluation.annotated.get(shape), models[shape].fingerprint if models else None]
        for shape in dataset.shapes
    }
    metrics = score_view(list(outcomes.values()), skip)
    return Measurement(
        items=Items("shape", dataset.shapes),
        metrics=metrics,
        truth=digest(truth),
        settings=_settings(entry),
        labels={"epoch": str(case.detail.epoch)} if case.parts[0] == "last" else {},
        notes=[*notes, *evaluation.notes],
        tables=figures.view_tables(outcomes, metrics),
        curves=figures.view_curves(list(outcomes.values())),
        draw=partial(figures.draw_failures, engine, dataset, simulations, context.cache),
        faults=list_faults(simulations),
    )


def _not_found(where: object, kind: str, number: int, found: Mapping[int, object]) -> Exception:
    names = listing([f"{kind}{other}" for other in sorted(found)])
    return bad_input(where, f"only {names}", f"{kind}{number}, which the suite asks for")


def _settings(entry: GraspEntry) -> dict[str, object]:
    rule, gripper = entry.matching, entry.simulator.gripper
    settings = {"missing_shapes": entry.missing_shapes, "rule": rule and asdict(rule)}
    urdf = gripper.urdf and gripper.model().fingerprint
    hand = {"opening_m": gripper.opening_m, "pad_size_m": list(gripper.pad_size_m), "urdf": urdf}
    simulation = {"retreat_m": entry.retreat_m, "gripper": hand} if entry.objects else {}
    return {**settings, **simulation}


TRACK = Track(
    name="grasp",
    entry=GraspEntry,
    expand=expand,
    steps=(load_dataset, load_predictions, score),
    metrics=METRICS,
    headline=("sim_success_top100", "rule_success_top100"),
    tolerance=0.02,
    summarise=figures.mean_over_views,
)
