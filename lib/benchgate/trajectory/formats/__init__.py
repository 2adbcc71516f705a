"""One module for each file format, and the protocol that the prediction readers share."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

from benchgate.model.errors import bad_input
from benchgate.trajectory.data import Names, Scenes

DEFAULT_SAMPLES = 20


@dataclass
class Request:
    """The request that every prediction reader takes: the shape that a case's scenes share.

    Where `samples` is None, the first scene settles it: as many as it has, up to 20. With
    `truth_only`, the truth is the one sample. `observed_steps` is None if the past is not wanted.
    """

    predicted_steps: int
    observed_steps: int | None = None
    samples: int | None = None
    truth_only: bool = False
    unused_samples: int = 0
    _settled_by: str | None = None

    def take(self, present: int, where: str) -> int:
        """How many of a scene's `present` samples to use."""
        found = f"{present} samples"
        if self.samples is None and present:
            self.samples, self._settled_by = min(present, DEFAULT_SAMPLES), where
        if self.samples is None:
            raise bad_input(where, "no samples", "sample_000.txt, sample_001.txt and so on")
        if self._settled_by and min(present, DEFAULT_SAMPLES) != self.samples:
            raise bad_input(where, found, f"{self.samples}, as in {self._settled_by}")
        if present < self.samples:
            raise bad_input(where, found, f"at least the {self.samples} asked for")
        if self._settled_by:
            self.unused_samples = max(self.unused_samples, present - self.samples)
        return self.samples


class Reader(Protocol):
    """One sequence's predictions. `frames` are its scenes' numbers as written, ascending.

    `read` yields the scenes as written, one or more at a time. Without `has_truth`, their truth has
    no steps. `place` names the file or folder for an error, and `place_of` one scene in it. `notes`
    say what was odd about the input.
    """

    place: str
    frames: Sequence[int]
    has_truth: bool
    notes: list[str]

    def leave_out(self, agents: Names) -> int:
        """Drop these agents, if the format can, and count and drop any with masked steps."""

    def keep_classes(self, classes: Sequence[str]) -> int:
        """Drop the agents of other classes, and return the number of their rows."""

    def place_of(self, sequence: str, frame: int) -> str: ...

    def read(self, sequence: str, frames: Sequence[int], request: Request) -> Iterator[Scenes]: ...
