"""One module for each file format, and the protocol that the prediction readers share."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol, Self

from benchgate.model.errors import bad_input
from benchgate.trajectory.data import Findings, Names, Part

DEFAULT_SAMPLES = 20


class Request(NamedTuple):
    """What every prediction reader is asked for.

    Where `samples` is None, a scene gives as many as it has, up to 20. With `truth_only`, the truth
    is the one sample. `observed_steps` is None if the past is not wanted.
    """

    predicted_steps: int
    observed_steps: int | None = None
    samples: int | None = None
    truth_only: bool = False
    in_metres: bool = True

    def take(self, present: int, where: str) -> int:
        """How many of a scene's `present` samples to use."""
        if present < (least := self.samples or 1):
            raise bad_input(where, f"{present} samples", f"at least the {least} asked for")
        return self.samples or min(present, DEFAULT_SAMPLES)

    def unused(self, present: int, has_probabilities: bool) -> Iterator[Findings]:
        """A note, if samples are left out that nobody asked to leave out."""
        if self.samples is None and present > DEFAULT_SAMPLES:
            which = f"{'likeliest' if has_probabilities else 'first'} {DEFAULT_SAMPLES}"
            yield Findings(notes=[f"Only the {which} samples are scored; see the key samples."])


class Reader(Protocol):
    """One sequence's predictions. `frames` are its scenes' numbers as written, ascending.

    `read` yields the scenes as written, one or more at a time. Without `has_truth`, their truth has
    no steps. `place` names the file or folder for an error, and `place_of` one scene in it.
    """

    place: str
    frames: Sequence[int]
    has_truth: bool

    def whole_paths(self, without: Names) -> tuple[Self, int]:
        """A reader without these agents or any with masked steps, and the count of the latter."""

    def of_classes(self, classes: Sequence[str]) -> tuple[Self, int]:
        """A reader of these classes alone, and the count of the other rows."""

    def place_of(self, sequence: str, frame: int) -> str: ...

    def read(self, sequence: str, frames: Sequence[int], request: Request) -> Iterator[Part]: ...
