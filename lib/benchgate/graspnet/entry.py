"""The keys of a `[graspnet.<name>]` entry."""

from collections.abc import Collection, Iterable
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from benchgate.graspnet.data import SPLITS
from benchgate.model.entry import Entry, OneOrMore, SuitePath
from benchgate.model.errors import InputError
from benchgate.model.wording import listing


class GraspNetEntry(Entry):
    dataset_root: SuitePath
    predictions: SuitePath
    camera: OneOrMore[Literal["kinect", "realsense"]] = Field(["kinect"])
    splits: OneOrMore[Literal["seen", "similar", "novel", "train"]] = Field(
        ["seen", "similar", "novel"]
    )
    scenes: OneOrMore[Annotated[int, Field(strict=True)]] | None = None

    @model_validator(mode="after")
    def _scenes_are_in_the_splits(self) -> Self:
        scenes_by_split(self.splits, self.scenes)
        return self


def scenes_by_split(splits: Iterable[str], only: Collection[int] | None) -> dict[str, list[int]]:
    """The ids to score in each split. A split with none of `only` is left out."""
    chosen = {s: [number for number in SPLITS[s] if only is None or number in only] for s in splits}
    if astray := sorted(set(only or ()).difference(*chosen.values())):
        ranges = ", ".join(f"{s} ({SPLITS[s][0]} to {SPLITS[s][-1]})" for s in chosen)
        raise InputError(f"scenes: {listing(astray)} not in the splits {ranges}")
    return {split: numbers for split, numbers in chosen.items() if numbers}
