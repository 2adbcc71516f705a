"""The GraspNet-1Billion track: one case for each camera and split."""

from functools import partial

from benchgate.graspnet import figures
from benchgate.graspnet.data import SPLITS, RankedScene, Scene
from benchgate.graspnet.entry import GraspNetEntry, scenes_by_split
from benchgate.graspnet.evaluation import evaluate, notes_on
from benchgate.graspnet.formats.scenes import read_scenes
from benchgate.graspnet.metrics.specs import METRICS, pooled
from benchgate.model.digest import digest
from benchgate.model.errors import bad_input
from benchgate.model.measurement import Items, Measurement
from benchgate.model.track import Case, Track
from benchgate.runtime.context import Context

GraspNetCase = Case[GraspNetEntry]

_OFFICIAL_VIEWS = 256


def expand(name: str, entry: GraspNetEntry) -> list[GraspNetCase]:
    return [
        Case("graspnet", name, entry, (camera, split), numbers)
        for camera in entry.camera
        for split, numbers in scenes_by_split(entry.splits, entry.scenes).items()
    ]


def load_scenes(case: GraspNetCase, context: Context) -> list[Scene]:
    root = case.entry.dataset_root
    return context.once(partial(read_scenes, root, case.detail, case.parts[0]), root)


def rank_grasps(case: GraspNetCase, context: Context, scenes: list[Scene]) -> list[RankedScene]:
    return evaluate(scenes, case.entry.predictions, context)


def score(
    case: GraspNetCase, context: Context, scenes: list[Scene], ranked: list[RankedScene]
) -> Measurement:
    if all((scene.ranking.rows < 0).all() for scene in ranked):
        raise bad_input(case.entry.predictions, "no grasp in any view", "at least one")
    return Measurement(
        Items("scene", [scene.name for scene in scenes], truths=[r.truth for r in ranked]),
        pooled(ranked),
        truth=digest([scene.truth for scene in ranked]),
        labels={"scenes": extent(scenes, case.parts[1])},
        notes=notes_on(ranked),
        tables=[figures.by_scene(ranked), figures.by_object(ranked)],
        curves=figures.curves(ranked),
        draw=partial(figures.worst_views, ranked, context.cache),
    )


def extent(scenes: list[Scene], split: str) -> str:
    """The label of how many scenes were scored: `30`, or `2/30 partial` for less than a split."""
    whole = len(scenes) == len(SPLITS[split])
    if whole and all(len(scene.views) == _OFFICIAL_VIEWS for scene in scenes):
        return str(len(scenes))
    return f"{len(scenes)}/{len(SPLITS[split])} partial"


TRACK = Track(
    name="graspnet",
    entry=GraspNetEntry,
    expand=expand,
    steps=(load_scenes, rank_grasps, score),
    metrics=METRICS,
    headline=("ap",),
    tolerance=0.005,
    labels=figures.LABELS,
    summarise=figures.by_split,
)
