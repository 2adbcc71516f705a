"""The track's data: `Scenes`, which every reader returns and every metric takes."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import pairwise
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from benchgate.model.arrays import Bools, Floats, Ints
from benchgate.model.errors import bad_input, check_limit, suggest

MAX_AGENTS = 2_000
MAX_SAMPLES = 10_000
MAX_STEPS = 1_000
MAX_POINTS = 10_000_000
MAX_COORDINATE = 1e9
MAX_ID = 2**53
MAX_CLASSES = 100

Names = NDArray[Any]
"""Whole numbers, or text."""

_BATCH_POINTS = 2**17


@dataclass(frozen=True)
class Window:
    """A scene to forecast: the N agents, by ascending id, present in all O + T `frames`.

    `observed` is (N, O, 2) and `truth`, the future, is (N, T, 2).
    """

    sequence: str
    frames: Ints
    agents: Names
    observed: Floats
    truth: Floats

    @property
    def frame(self) -> int:
        """The last observed frame, which names the scene."""
        return int(self.frames[self.observed.shape[1] - 1])

    @property
    def paths(self) -> Floats:
        """(N, O + T, 2): the observed steps, then the future."""
        return np.concatenate([self.observed, self.truth], axis=1)


@dataclass(frozen=True)
class Scenes:
    """One scene or several, with their A agents along one axis. Iterate to get each scene alone.

    `ids` and `sizes`, the numbers of agents, have an entry for each scene. `samples` (K, A, T, 2)
    are the forecasts and `truth` (A, T, 2) is the future. `paths` (A, O + T, 2) are the whole true
    paths at the precision of the raw tracks, if the past is known. Positions are on the ground
    plane, in units of `m_per_unit` metres.

    `mask` (A, T) is true at the steps to score; positions elsewhere are finite and mean nothing.
    `probabilities` are (A, K), and `classes` (A,) are text. If the samples are `joint`, the k-th of
    each agent of a scene belong to one future.
    """

    # The arrays whose first axis is the agents'. A subclass adds its own.
    BY_AGENT: ClassVar = ["agents", "truth", "paths", "mask", "probabilities", "classes"]

    ids: Sequence[str]
    sizes: Ints
    agents: Names
    samples: Floats
    truth: Floats
    paths: Floats | None = None
    m_per_unit: float = 1.0
    mask: Bools | None = None
    probabilities: Floats | None = None
    classes: Names | None = None
    joint: bool = True

    @classmethod
    def one(cls, name: str, agents: Names, *arrays: Any, **more: Any) -> "Scenes":
        return cls([name], np.array([len(agents)]), agents, *arrays, **more)

    @property
    def id(self) -> str:
        """The id of a single scene, like `biwi_eth/870`."""
        (name,) = self.ids
        return name

    @property
    def sequence(self) -> str:
        return self.ids[0].rpartition("/")[0]

    @property
    def observed(self) -> Floats | None:
        """(A, O, 2) positions before the forecast, if they are known."""
        return None if self.paths is None else self.paths[:, : -self.truth.shape[1]]

    def __iter__(self) -> Iterator["Scenes"]:
        return iter([self]) if len(self.ids) == 1 else map(self.scene, range(len(self.ids)))

    def rows(self) -> list[slice]:
        """Where each scene's agents lie along their axis."""
        return [slice(*ends) for ends in pairwise([0, *self.sizes.cumsum().tolist()])]

    def scene(self, index: int) -> "Scenes":
        start = self.sizes[:index].sum()
        rows, one = slice(start, start + self.sizes[index]), slice(index, index + 1)
        return self._take(rows, self.ids[one], self.sizes[one])

    def reordered(self, rows: Ints) -> "Scenes":
        return self._take(rows, self.ids, self.sizes)

    def _take(self, rows: slice | Ints, ids: Sequence[str], sizes: Ints) -> "Scenes":
        arrays = {name: getattr(self, name)[rows] for name in _known(self)}
        return replace(self, ids=ids, sizes=sizes, samples=self.samples[:, rows], **arrays)

    def first(self, count: int) -> "Scenes":
        """Keep each agent's `count` likeliest samples or, without probabilities, its first."""
        if count >= len(self.samples):
            return self
        if self.probabilities is None:
            return replace(self, samples=self.samples[:count])
        ranks = np.argsort(-self.probabilities, axis=1, kind="stable")[:, :count]
        samples = self.samples[ranks.T, np.arange(len(ranks))]
        kept = np.take_along_axis(self.probabilities, ranks, axis=1)
        return replace(self, samples=samples, probabilities=kept)

    def in_unit(self, m_per_unit: float) -> "Scenes":
        factor = self.m_per_unit / m_per_unit
        if factor == 1:
            return self
        paths = None if self.paths is None else self.paths * factor
        samples, truth = self.samples * factor, self.truth * factor
        return replace(self, samples=samples, truth=truth, paths=paths, m_per_unit=m_per_unit)


@dataclass(frozen=True, kw_only=True)
class Findings:
    """What reading and verifying found out about some scenes.

    `left_out` counts what is not scored, by the reason, and `fingerprint` is a digest of the truth.
    `shared_frame` is false if the agents of a scene each have coordinates of their own.
    """

    notes: Sequence[str] = ()
    left_out: Mapping[str, int] = field(default_factory=dict)
    fingerprint: str = ""
    suspected_unit: str | None = None
    shared_frame: bool = True

    def plus(self, later: "Findings") -> Self:
        return replace(
            self,
            notes=list(dict.fromkeys([*self.notes, *later.notes])),
            left_out=Counter(self.left_out) + Counter(later.left_out),
            fingerprint=later.fingerprint or self.fingerprint,
            suspected_unit=later.suspected_unit or self.suspected_unit,
            shared_frame=later.shared_frame and self.shared_frame,
        )


Part = Scenes | Findings
"""What each step from the files to the scores yields."""


@cache
def reuse_freed_memory() -> None:
    """Make glibc keep each batch's memory, by freeing a larger block. A run saves an eighth."""
    np.empty(2**24, np.uint8)


def batched(stream: Iterable[Part]) -> Iterator[Part]:
    """Join like scenes of one sequence: enough to hide numpy's overhead, and to fit the cache."""
    held, points, last_form = list[Scenes](), 0, None
    for part in stream:
        if isinstance(part, Findings):
            yield part
            continue
        form = part.sequence, len(part.samples), _known(part)
        if held and form != last_form:
            yield _joined(held)
            held, points = [], 0
        held.append(part)
        points, last_form = points + part.samples.size // 2, form
        if points >= _BATCH_POINTS:
            yield _joined(held)
            held, points = [], 0
    if held:
        yield _joined(held)


def _known(scenes: Scenes) -> list[str]:
    return [name for name in scenes.BY_AGENT if getattr(scenes, name) is not None]


def _joined(parts: Sequence[Scenes]) -> Scenes:
    if len(parts) == 1 and parts[0].samples[..., 0].flags.c_contiguous:
        return parts[0]
    names = ["sizes", *_known(parts[0])]
    arrays: dict[str, Any] = {n: np.concatenate([getattr(p, n) for p in parts]) for n in names}
    # With x and y apart in memory, every later pass reads contiguously.
    planes = np.empty((2, len(parts[0].samples), *arrays["truth"].shape[:2]))
    samples = np.concatenate([p.samples for p in parts], axis=1, out=np.moveaxis(planes, 0, 3))
    return replace(parts[0], ids=[n for p in parts for n in p.ids], samples=samples, **arrays)


def check_size(where: object, samples: int, agents: int, steps: int) -> None:
    check_limit(where, samples, MAX_SAMPLES, "samples")
    check_limit(where, agents, MAX_AGENTS, "agents in one scene")
    check_limit(where, steps, MAX_STEPS, "steps")
    check_limit(where, samples * agents * steps, MAX_POINTS, "predicted points in one scene")


def is_whole(values: Floats) -> Bools:
    """Which values are whole numbers that a float holds exactly, as ids must be."""
    whole: Bools = (np.abs(values) < MAX_ID) & (values == np.rint(values))
    return whole


def numbered(agents: Names) -> Ints:
    """Ids for a file that holds only numbers: text ids count from 0."""
    return np.arange(len(agents)) if agents.dtype.kind == "U" else agents


def of_classes(present: Names, wanted: Sequence[str], where: object) -> Bools:
    """Which of the `present` classes are `wanted`, whatever their case. One of them must be."""
    flags: Bools = np.isin(np.char.lower(present), [name.lower() for name in wanted])
    if not flags.any():
        hint = suggest(wanted[0], np.unique(present).tolist())
        raise bad_input(where, f"no agent of the class {' or '.join(wanted)}", f"some; {hint}")
    return flags
