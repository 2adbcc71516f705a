"""Reading one view's predictions, whatever their format."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from benchgate.grasp.data import NO_GRASPS, Dataset, Grasps, Predictions
from benchgate.grasp.formats import npz, pose_list
from benchgate.grasp.formats.dataset import SHAPE_LIST
from benchgate.grasp.suppression import survivors
from benchgate.model.errors import bad_input
from benchgate.model.wording import listing


@dataclass(frozen=True)
class Reading:
    """The options that every reader takes. `suppress` applies GPNet's non-maximum suppression."""

    format: str = "npz"
    leading_width: bool = False
    suppress: bool = False


# A reader takes a view's file or folder, and returns the grasps in the order of the files.
READERS: dict[str, Callable[[Path, Dataset, Reading], Predictions]] = {
    "npz": lambda source, dataset, how: npz.read_view(source, set(dataset.shapes), how.suppress),
    "text": lambda source, dataset, how: pose_list.read_view(source, how.leading_width),
}


def read_predictions(source: Path, dataset: Dataset, reading: Reading) -> Predictions:
    """The ranked grasps of every listed shape, in the list's order."""
    found = READERS[reading.format](source, dataset, reading)
    notes = list(found.notes)
    if unlisted := sorted(set(found.grasps) - set(dataset.shapes)):
        if len(unlisted) == len(found.grasps):
            expected = f"some of those in {dataset.root / SHAPE_LIST}"
            raise bad_input(source, f"only the shapes {listing(unlisted)}", expected)
        notes.append(f"Ignored, as {SHAPE_LIST} does not list them: {listing(unlisted)}.")
    order = survivors if reading.suppress else Grasps.ranking
    listed = {shape: found.grasps.get(shape, NO_GRASPS) for shape in dataset.shapes}
    return Predictions({shape: own.take(order(own)) for shape, own in listed.items()}, notes)
