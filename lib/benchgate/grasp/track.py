"""The grasp track's registration: one case for each epoch and view."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict

from benchgate.grasp import engine
from benchgate.grasp.dataset import Dataset, read_model
from benchgate.grasp.entry import GraspEntry
from benchgate.grasp.evaluation import Evaluation, Protocol, evaluate_views, list_faults
from benchgate.grasp.exhibits import view_curves, view_tables, worst_failures
from benchgate.grasp.objects import ObjectModel
from benchgate.grasp.picture import Scene, render
from benchgate.grasp.predictions import View, find_epochs, find_views, read_view
from benchgate.grasp.scores import METRICS, score_view
from benchgate.grasp.status import Status
from benchgate.model.digest import digest
from benchgate.model.errors import bad_input
from benchgate.model.figures import Cell, Picture, Table
from benchgate.model.measurement import Items, Measurement
from benchgate.model.metrics import undeclared
from benchgate.model.track import Case, Row, Track
from benchgate.model.wording import listing
from benchgate.runtime.context import Context

_COLUMNS = {
    "sim_success_top10": "sim 10%",
    "sim_success_top100": "sim all",
    "rule_success_top10": "rule 10%",
    "rule_success_top100": "rule all",
    "coverage_top100": "coverage",
}
_PICTURES = 2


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


def measure(case: Case[GraspEntry], context: Context) -> Measurement:
    entry, protocol = case.entry, case.entry.protocol
    view: View = case.detail
    if protocol.objects is not None:
        engine.version()
    dataset = Dataset.read(entry.dataset_root)
    grasps, notes = read_view(view, dataset, entry.reading)
    folder = protocol.objects
    models = {shape: read_model(folder, shape) for shape in dataset.shapes} if folder else {}
    evaluation = evaluate_views(dataset, [grasps], protocol, context)
    if not models and not evaluation.annotated:
        expected = "those, or the key objects to score by simulation alone"
        raise bad_input(dataset.root / "annotations", "no positive annotations", expected)

    outcomes, skip = evaluation.views[0], entry.missing_shapes == "skip"
    if missing := [shape for shape, own in outcomes.items() if not own.count]:
        fate = "left out" if skip else "scored 0"
        share = f"{len(missing)} of {len(outcomes)} shapes"
        notes.append(f"No predictions for {share}, {fate}: {listing(missing)}.")
    truth = {
        shape: [evaluation.annotated.get(shape), models[shape].fingerprint if models else None]
        for shape in dataset.shapes
    }
    return Measurement(
        items=Items("shape", dataset.shapes),
        metrics=score_view(list(outcomes.values()), skip),
        truth=digest(truth),
        settings=_settings(entry, protocol),
        labels={"epoch": str(view.epoch)} if case.parts[0] == "last" else {},
        notes=[*dataset.notes, *notes, *evaluation.notes],
        tables=view_tables(outcomes),
        curves=view_curves(list(outcomes.values())),
        pictures=_pictures(evaluation, models, protocol, context),
        faults=list_faults(evaluation.simulations[0]),
    )


def summarise(rows: Sequence[Row]) -> list[Table]:
    """Each epoch's mean over its selected views. A view that was not measured voids the mean."""
    epochs: dict[tuple[str, ...], list[Row]] = {}
    for row in rows:
        epochs.setdefault((row.name, *row.parts[:1]), []).append(row)
    epochs = {key: views for key, views in epochs.items() if len(views) > 1}
    shown = [m for m in _COLUMNS if any(m in row.values for v in epochs.values() for row in v)]
    if not shown:
        return []
    headings = [_COLUMNS[metric] for metric in shown]
    means: list[list[Cell]] = [
        ["/".join(key), len(views), *(_mean(views, metric) for metric in shown)]
        for key, views in epochs.items()
    ]
    table = Table(
        title="Mean over views",
        columns=["epoch", "views", *headings],
        rows=means,
        better=dict.fromkeys(headings, "higher"),
    )
    return [table]


def _mean(rows: Sequence[Row], metric: str) -> float | None:
    values = [value for row in rows if (value := row.values.get(metric)) is not None]
    return sum(values) / len(values) if len(values) == len(rows) else None


def _not_found(where: object, kind: str, number: int, found: Mapping[int, object]) -> Exception:
    names = listing([f"{kind}{other}" for other in sorted(found)])
    return bad_input(where, f"only {names}", f"{kind}{number}, which the suite asks for")


def _settings(entry: GraspEntry, protocol: Protocol) -> dict[str, object]:
    settings: dict[str, object] = {
        "missing_shapes": entry.missing_shapes,
        "rule": None if protocol.rule is None else asdict(protocol.rule),
    }
    if protocol.objects is not None:
        gripper = protocol.gripper
        settings["retreat_m"] = protocol.retreat_m
        settings["gripper"] = {
            "opening_m": gripper.opening_m,
            "pad_size_m": list(gripper.pad_size_m),
            "urdf": None if gripper.urdf is None else gripper.model().fingerprint,
        }
    return settings


def _pictures(
    evaluation: Evaluation, models: Mapping[str, ObjectModel], protocol: Protocol, context: Context
) -> list[Picture]:
    hand = protocol.gripper.model()
    scenes = {}
    for shape, rank in worst_failures(evaluation.views[0], _PICTURES).items():
        simulation = evaluation.simulations[0][shape]
        caption = f"{shape}, grasp {rank}: {Status(simulation.statuses[rank]).label}"
        scenes[caption] = Scene(models[shape], hand, simulation.poses[rank].tolist())
    images = zip(scenes, render(list(scenes.values()), context), strict=True)
    return [Picture.of(caption, image) for caption, image in images if isinstance(image, bytes)]


TRACK = Track(
    name="grasp",
    entry=GraspEntry,
    expand=expand,
    steps=(measure,),
    metrics=undeclared(METRICS, _COLUMNS),
    headline=("sim_success_top100", "rule_success_top100"),
    tolerance=0.02,
    summarise=summarise,
)
