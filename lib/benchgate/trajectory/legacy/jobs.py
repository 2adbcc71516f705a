"""One method's evaluation as the commands run it: from a folder of methods to result files."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchgate.io.files import list_folder
from benchgate.model.errors import BenchgateError, InputError, bad_input, suggest
from benchgate.runtime.cache import Cache, default_folder
from benchgate.runtime.callables import is_reference
from benchgate.runtime.context import Context
from benchgate.runtime.progress import Progress
from benchgate.trajectory.benchmarks import RECORDINGS
from benchgate.trajectory.datasets import ETH_UCY, is_sdd, sequences_of
from benchgate.trajectory.evaluation import evaluate_scenes
from benchgate.trajectory.formats.archives import archive_stem
from benchgate.trajectory.formats.discovery import PredictionSet, group_datasets
from benchgate.trajectory.formats.raw_tracks.files import find_tracks
from benchgate.trajectory.legacy import stats_files
from benchgate.trajectory.legacy.masks import stored_labels
from benchgate.trajectory.legacy.stats_files import Record, Statistic
from benchgate.trajectory.methods import BUILT_IN
from benchgate.trajectory.methods.query import Own
from benchgate.trajectory.metrics.scoring import by_category
from benchgate.trajectory.scene_set import SceneSet
from benchgate.trajectory.settings import Settings
from benchgate.trajectory.sources.saved import saved_scenes

TRUTH_METHOD = "gt"
EVERY_DATASET = "every dataset"
USUAL_TRACKS = Path("datasets/raw_data")
USUAL_SCALES = Path("datasets/trajnet_sdd/estimated_scales.yaml")
USUAL_MASKS = Path("results/interactions")

# The exporters of these two write SDD in metres; every other writes pixels.
_SDD_IN_METRES = ("sgan", "trajectron")
# The keys that a saved result lists beside those that define its metrics.
_RECORDED = {"split", "samples", "unit", "tracks_unit", "report_unit", "m_per_px", "seed"}


class Outcome(NamedTuple):
    """A dataset's saved statistics, or the error that kept it from having any."""

    dataset: str
    records: dict[Statistic, Record]
    notes: Sequence[str] = ()
    error: str | None = None


@dataclass(frozen=True)
class Job:
    """One method to evaluate on `datasets`, or if that is None on all that it has predictions of.

    Where the settings name no tracks or scales, the old tool's are used if they exist.
    """

    method: str
    trajectories: Path
    datasets: Sequence[str] | None
    settings: Settings
    statistics: Sequence[Statistic] = ()
    output: Path = field(default_factory=Path)
    masks: Path = USUAL_MASKS
    unverified: bool = False
    skip_existing: bool = False

    def outcomes(self, progress: Progress) -> Iterator[Outcome]:
        """Each dataset's outcome. One with bad input gives its error, and the others go on."""
        try:
            predictions = self.predictions()
            for dataset in self.datasets or _datasets_of(predictions):
                try:
                    yield self._run(predictions, dataset, progress)
                except BenchgateError as error:
                    yield Outcome(dataset, {}, error=str(error))
        except BenchgateError as error:
            yield Outcome(EVERY_DATASET, {}, error=str(error))

    def run_quietly(self) -> list[Outcome]:
        return list(self.outcomes(Progress()))

    def dataset_names(self) -> Sequence[str]:
        return self.datasets or _datasets_of(self.predictions())

    def predictions(self) -> PredictionSet | None:
        """The method's folder or archive, or None for a method that benchgate runs itself."""
        path = self.trajectories / self.method
        saved = methods_in(path.parent) if path.parent.is_dir() else {}
        if path.exists() or path.name in saved:
            return PredictionSet(saved.get(path.name, path))
        if self.method in BUILT_IN or is_reference(self.method):
            return None
        hint = suggest(self.method, [*saved, *BUILT_IN])
        raise bad_input(path, "no such folder or archive", f"the method's predictions; {hint}")

    def settings_for(self, dataset: str) -> Settings:
        settings, changes = self.settings, dict[str, object]()
        if settings.tracks is None and not self.unverified:
            names = sequences_of(dataset, settings.split)
            if any(find_tracks(USUAL_TRACKS, name, settings.split) for name in names):
                changes["tracks"] = USUAL_TRACKS
        if is_sdd(dataset):
            if settings.unit is None and self.method in _SDD_IN_METRES:
                changes["unit"] = "m"
            unscaled = settings.scales is None and settings.m_per_px is None
            if unscaled and USUAL_SCALES.is_file():
                changes["scales"] = USUAL_SCALES
        return settings.model_copy(update=changes)

    def scenes(self, saved: PredictionSet | None, dataset: str, progress: Progress) -> SceneSet:
        settings = self.settings_for(dataset)
        context = Context(Cache(default_folder()), progress=progress)
        if saved is None:
            own = Own(Path.cwd(), seed=settings.own_seed())
            return RECORDINGS.load(self.method, dataset, settings, context, own)
        past = not self.statistics or any(one.by_category for one in self.statistics)
        only = self.method == TRUTH_METHOD
        return saved_scenes(
            saved, dataset, settings, context, past=past, truth_only=only, fingerprint=False
        )

    def _run(self, predictions: PredictionSet | None, dataset: str, progress: Progress) -> Outcome:
        settings, folder = self.settings_for(dataset), self.output / dataset
        used = settings.definition() | settings.model_dump(include=_RECORDED)
        used["verified"] = settings.tracks is not None
        if self.skip_existing:
            existing = {
                statistic: record
                for statistic in self.statistics
                if statistic.path(folder, ".pkl").exists()
                and (record := stats_files.load(folder, statistic))
                and record.settings == used
            }
            if len(existing) == len(self.statistics):
                return Outcome(dataset, existing, ["Skipped: these results exist already."])

        grouped = any(statistic.by_category for statistic in self.statistics)
        stored = partial(by_category, label=partial(stored_labels, self.masks))
        scenes = self.scenes(predictions, dataset, progress)
        wanted = {statistic.name for statistic in self.statistics}
        evaluation = evaluate_scenes(scenes, wanted, stored if grouped else lambda scenes: {})
        if grouped and not evaluation.by_category:
            found = "a scene with no mask and no usable obs.txt"
            raise bad_input(dataset, found, "--tracks, from which the categories are computed")
        measured = [one for one in self.statistics if one.name in evaluation.scores.values]
        absent = sorted({one.metric for one in self.statistics if one not in measured})
        notes = list(evaluation.notes)
        if evaluation.copied and self.method != TRUTH_METHOD:
            notes.insert(0, f"Not a forecast: {evaluation.copied}.")
        if "nll" in absent:
            notes.append("nll is not measured: a kernel density needs three samples or more.")
        if not measured:
            raise InputError(f"{dataset}: {', '.join(absent)} cannot be measured. {notes[-1]}")
        records = stats_files.save(folder, measured, evaluation, used)
        for statistic in set(self.statistics) - set(measured):
            stats_files.discard(folder, statistic)
        return Outcome(dataset, records, notes)


def methods_in(folder: Path) -> dict[str, Path]:
    """The folders and archives in `folder`, by the name of their method."""
    entries = list_folder(folder)
    archives = {stem: path for path in entries if (stem := archive_stem(path.name))}
    return dict(sorted((archives | {path.name: path for path in entries if path.is_dir()}).items()))


def _datasets_of(predictions: PredictionSet | None) -> list[str]:
    if predictions is None:
        return list(ETH_UCY)
    names = predictions.names()
    if not names:
        raise bad_input(predictions.root, "no predictions", "<sequence>/frame_NNNNNN/ folders")
    return group_datasets(names)
