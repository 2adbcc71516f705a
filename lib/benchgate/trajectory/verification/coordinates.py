"""Checks each scene's agents and truth against the raw tracks, and undoes an exporter's axes."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from benchgate.model.arrays import Floats, Ints
from benchgate.model.errors import InputError, bad_input
from benchgate.model.wording import listing
from benchgate.trajectory.data import Scenes
from benchgate.trajectory.verification.numbering import OTHER_ETH

TOLERANCE_M = 0.01
ROUNDING_M = 0.0015


class _Frame(NamedTuple):
    """An exporter's coordinates: axes swapped and then shifted, or each agent's own.

    Those are `turned` about its last observed point, which is their origin if they are `centred`.
    """

    swapped: bool = False
    shift: tuple[float, float] = (0.0, 0.0)
    turned: bool = False
    centred: bool = False

    def undo(self, points: Floats, true: Floats, window: Scenes) -> Floats:
        """(..., N, T, 2) points in raw coordinates, given the (N, T, 2) truth written with them."""
        if self.turned:
            pivot = _pivot(window)
            origin = 0 if self.centred else pivot
            fit = ((_complex(window.truth) - pivot) * (_complex(true) - origin).conj()).sum(axis=1)
            back = pivot + (_complex(points) - origin) * np.exp(1j * np.angle(fit))[:, None]
            return np.stack([back.real, back.imag], axis=-1)
        if self == _RAW:
            return points
        return (points[..., ::-1] if self.swapped else points) - self.shift

    def costs(self, true: Floats, window: Scenes) -> Floats:
        """(N, N): how unlike each raw agent's future is to each written one."""
        if self.turned:
            pivot = _pivot(window)
            raw, written = np.abs(_complex(window.truth) - pivot), _complex(true)
            origins = 0 * pivot if self.centred else pivot
            gaps = (np.abs(np.abs(written - p) - r) for p, r in zip(origins, raw, strict=True))
            return np.array([gap.sum(axis=1) for gap in gaps])
        written = _complex(self.undo(true, true, window))
        return np.array([np.abs(written - path).sum(axis=1) for path in _complex(window.truth)])


_RAW, _TURNED = _Frame(), _Frame(turned=True)


class Aligner:
    """Puts a sequence's scenes into the raw coordinates. All must be written in the same ones."""

    def __init__(self) -> None:
        self._frames: list[_Frame] = []
        self._first = self._place = ""
        self._renumbered = False
        self._scenes = self.turned_scenes = 0
        self._first_turned: InputError | None = None

    def align(self, scene: Scenes, window: Scenes, place: str) -> Scenes:
        """The raw `window` with the forecasts of the `scene` read at `place`, both in one unit."""
        self._place, has_truth = place, bool(scene.truth.size)
        same_ids = np.array_equal(scene.agents, window.agents)
        if len(scene.agents) != len(window.agents) or not (has_truth or same_ids):
            raise _agents_error(scene, window, place)
        samples, truth = scene.samples, window.truth
        if has_truth:
            frame, order = self._settle(scene, window)
            scene = scene if order is None else scene.reordered(order)
            written = scene.truth
            samples = frame.undo(scene.samples, written, window)
            self._renumbered |= order is not None or not same_ids
            # Scoring against three decimals gives the published figures; coarser truth is replaced.
            undone = frame.undo(written, written, window)
            if np.abs(undone - truth).max() <= ROUNDING_M / window.m_per_unit:
                truth = undone
        classes = scene.classes if window.classes is None else window.classes
        return replace(
            window, samples=samples, truth=truth, probabilities=scene.probabilities, classes=classes
        )

    def finish(self) -> list[str]:
        """What the exporter did differently. A few turned scenes are damage, not a convention."""
        frame = self._frames[0] if self._frames else _RAW
        few = self.turned_scenes < max(2, self._scenes / 2)
        if self._first_turned and few and not frame.centred:
            raise self._first_turned
        differences = {
            "agents are renumbered": self._renumbered,
            "x and y are swapped": frame.swapped,
            "positions are shifted by ({:.3f}, {:.3f})".format(*frame.shift): any(frame.shift),
            "paths are relative to each agent's last observed point": frame.centred,
            "paths are rotated about each agent's last observed point": self.turned_scenes
            and not frame.centred,
        }
        return [text for text, applies in differences.items() if applies]

    def _settle(self, scene: Scenes, window: Scenes) -> tuple[_Frame, Ints | None]:
        """The plainest frame that fits every scene so far, and the agents' order if it differs."""
        self._scenes += 1
        frames = self._frames or _candidates(scene.truth, window.truth)
        if frames[0] == _RAW and _fits(_RAW, scene.truth, window):
            self._frames, self._first = [_RAW, _TURNED], self._first or self._place
            return _RAW, None
        fitting: dict[_Frame, Ints | None] = {}
        for frame in frames:
            if _fits(frame, scene.truth, window):
                fitting[frame] = None
            elif len(scene.agents) > 1:
                nearest = _assign(frame.costs(scene.truth, window))
                if _fits(frame, scene.truth[nearest], window):
                    fitting[frame] = nearest
        if not fitting:
            raise self._truth_error(scene, window)
        frame = next(iter(fitting))
        order = fitting[frame]
        ordered = scene.truth if order is None else scene.truth[order]
        if frame.centred or (frame.turned and not _fits(_RAW, ordered, window)):
            self.turned_scenes += 1
            self._first_turned = self._first_turned or self._truth_error(scene, window)
        self._frames, self._first = list(fitting), self._first or self._place
        return frame, order

    def _truth_error(self, scene: Scenes, window: Scenes) -> InputError:
        frame = self._frames[0] if self._frames else _RAW
        gaps = np.abs(_complex(frame.undo(scene.truth, scene.truth, window) - window.truth))
        agent, step = np.unravel_index(gaps.argmax(), gaps.shape)
        written, raw = (
            "({:g}, {:g})".format(*truth[agent, step]) for truth in (scene.truth, window.truth)
        )
        found = f"agent {scene.agents[agent]} at {written} on predicted step {step + 1}"
        expected = f"{raw}, as in the raw tracks of scene {window.id}"
        if frame != _RAW:
            expected += f", in the other coordinates that {self._first} is written in"
        if self._frames:
            cause = "this file was changed, or each scene has coordinates of its own"
        elif window.id.startswith("biwi_eth/"):
            cause = OTHER_ETH
        else:
            cause = "another version of the data, or normalised coordinates"
        expected += f". Likely cause: {_unit_cause(scene.truth, window.truth) or cause}"
        return bad_input(f"{self._place}, ground truth", found, expected)


def _fits(frame: _Frame, true: Floats, window: Scenes) -> bool:
    gap = np.abs(frame.undo(true, true, window) - window.truth).max()
    return bool(gap <= TOLERANCE_M / window.m_per_unit)


def _complex(points: Floats) -> np.ndarray:
    values: np.ndarray = points[..., 0] + 1j * points[..., 1]
    return values


def _pivot(window: Scenes) -> np.ndarray:
    assert window.observed is not None
    return _complex(window.observed[:, -1:])


def _candidates(written: Floats, raw: Floats) -> list[_Frame]:
    centre, raw_centre = written.mean(axis=(0, 1)), raw.mean(axis=(0, 1))
    return [
        _RAW,
        _Frame(swapped=True),
        _Frame(shift=tuple(centre - raw_centre)),
        _Frame(swapped=True, shift=tuple(centre[::-1] - raw_centre)),
        _TURNED,
        _Frame(turned=True, centred=True),
    ]


def _assign(costs: Floats) -> Ints:
    from scipy.optimize import linear_sum_assignment

    order: Ints = linear_sum_assignment(costs)[1]
    return order


def _agents_error(scene: Scenes, window: Scenes, place: str) -> InputError:
    written, raw = scene.agents.tolist(), window.agents.tolist()
    absent, true_ids = [agent for agent in raw if agent not in written], set(written) <= set(raw)
    found = f"no agent {listing(absent)}" if true_ids else f"the agents {listing(scene.agents)}"
    expected = f"the {len(window.agents)} that are present throughout scene {window.id}: "
    expected += listing(window.agents)
    if len(scene.agents) > len(window.agents):
        expected += ". Likely cause: agents that are seen in only part of the window were exported"
    return bad_input(place, found, expected)


def _unit_cause(written: Floats, raw: Floats) -> str | None:
    """The wrong unit that would explain a truth which is the raw one times some factor."""
    for a, b in ((written, raw), [p - p.mean(axis=(0, 1)) for p in (written, raw)]):
        a, b = (np.sort(np.abs(_complex(points)), axis=None) for points in (a, b))
        ratio = float(a.sum() / b.sum()) if b.any() else 1.0
        if ratio > 0 and not 0.5 < ratio < 2 and np.abs(a - ratio * b).max() <= 0.02 * a.max():
            scaled = f"the positions are {ratio:.4g} times the raw ones"
            for factor, name in ((100, "centimetres"), (1000, "millimetres")):
                if abs(ratio / factor - 1) < 0.01:
                    return f"{name} for metres ({scaled})"
            swap = "pixels for metres" if ratio > 1 else "metres for pixels"
            return f"{swap} ({scaled}); see the keys unit and tracks_unit"
    return None
