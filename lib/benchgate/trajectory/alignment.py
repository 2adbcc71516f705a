"""Checking each scene's agents and truth against the raw tracks, in the exporter's coordinates."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from benchgate.model.arrays import Floats, Ints
from benchgate.model.errors import InputError, bad_input
from benchgate.model.wording import listing
from benchgate.trajectory.numbering import OTHER_ETH
from benchgate.trajectory.scenes import Scene, Window

TOLERANCE_M = 0.01
ROUNDING_M = 0.0015


class _Frame(NamedTuple):
    """An exporter's coordinates: axes swapped and then shifted, or turned for each agent."""

    swapped: bool = False
    shift: tuple[float, float] = (0.0, 0.0)
    turned: bool = False

    def undo(self, points: Floats, true: Floats, window: Window) -> Floats:
        """(..., N, T, 2) points in raw coordinates, given the (N, T, 2) truth written with them."""
        if self.turned:
            pivot = _complex(window.observed[:, -1:])
            fit = ((_complex(window.truth) - pivot) * (_complex(true) - pivot).conj()).sum(axis=1)
            back = pivot + (_complex(points) - pivot) * np.exp(1j * np.angle(fit))[:, None]
            return np.stack([back.real, back.imag], axis=-1)
        if self == _RAW:
            return points
        return (points[..., ::-1] if self.swapped else points) - self.shift

    def costs(self, true: Floats, window: Window) -> Floats:
        """(N, N): how unlike each raw agent's future is to each written one."""
        if self.turned:
            pivot = _complex(window.observed[:, -1:])
            raw, written = np.abs(_complex(window.truth) - pivot), _complex(true)
            return np.array(
                [
                    np.abs(np.abs(written - p) - r).sum(axis=1)
                    for p, r in zip(pivot, raw, strict=True)
                ]
            )
        written = _complex(self.undo(true, true, window))
        return np.array([np.abs(written - path).sum(axis=1) for path in _complex(window.truth)])


_RAW, _TURNED = _Frame(), _Frame(turned=True)


class Aligner:
    """Takes one sequence's scenes in turn. All of them must be in the same coordinates.

    Scenes and windows are in one unit, of `m_per_unit` metres.
    """

    def __init__(self, m_per_unit: float) -> None:
        self._m_per_unit = m_per_unit
        self._tolerance = TOLERANCE_M / m_per_unit
        self._frames: list[_Frame] = []
        self._first = ""
        self._renumbered = False
        self._scenes = 0
        self._turned_scenes = 0
        self._first_turned: InputError | None = None

    def align(self, scene: Scene, window: Window) -> Scene:
        """The scene under its true name and ids, in the raw coordinates, with the raw past."""
        has_truth = bool(scene.truth.size)
        same_ids = np.array_equal(scene.agents, window.agents)
        if len(scene.agents) != len(window.agents) or not (has_truth or same_ids):
            raise _agents_error(scene, window)
        samples, truth = scene.samples, window.truth
        if has_truth:
            frame, order = self._settle(scene, window)
            written = scene.truth if order is None else scene.truth[order]
            samples = frame.undo(samples if order is None else samples[:, order], written, window)
            self._renumbered |= order is not None or not same_ids
            # Scoring against three decimals gives the published figures; coarser truth is replaced.
            undone = frame.undo(written, written, window)
            if np.abs(undone - truth).max() <= ROUNDING_M / self._m_per_unit:
                truth = undone
        return replace(
            scene,
            frame=window.frame,
            agents=window.agents,
            samples=samples,
            truth=truth,
            paths=window.paths,
        )

    @property
    def turned(self) -> bool:
        return self._turned_scenes > 0

    def finish(self) -> list[str]:
        """What the exporter did differently. A few turned scenes are damage, not a convention."""
        if self._first_turned and self._turned_scenes < max(2, self._scenes / 2):
            raise self._first_turned
        frame = self._frames[0] if self._frames else _RAW
        differences = {
            "agents are renumbered": self._renumbered,
            "x and y are swapped": frame.swapped,
            "positions are shifted by ({:.3f}, {:.3f})".format(*frame.shift): any(frame.shift),
            "paths are rotated about each agent's last observed point": self.turned,
        }
        return [text for text, applies in differences.items() if applies]

    def _settle(self, scene: Scene, window: Window) -> tuple[_Frame, Ints | None]:
        """Narrow the frames to those that fit this scene too, and give the plainest."""
        self._scenes += 1
        frames = self._frames or _candidates(scene.truth, window.truth)
        if frames[0] == _RAW and self._fits(_RAW, scene.truth, window):
            self._frames, self._first = [_RAW, _TURNED], self._first or scene.place
            return _RAW, None
        fitting: dict[_Frame, Ints | None] = {}
        for frame in frames:
            if self._fits(frame, scene.truth, window):
                fitting[frame] = None
            elif len(scene.agents) > 1:
                nearest = _assign(frame.costs(scene.truth, window))
                if self._fits(frame, scene.truth[nearest], window):
                    fitting[frame] = nearest
        if not fitting:
            raise self._truth_error(scene, window)
        frame = next(iter(fitting))
        order = fitting[frame]
        ordered = scene.truth if order is None else scene.truth[order]
        if frame.turned and not self._fits(_RAW, ordered, window):
            self._turned_scenes += 1
            self._first_turned = self._first_turned or self._truth_error(scene, window)
        self._frames, self._first = list(fitting), self._first or scene.place
        return frame, order

    def _fits(self, frame: _Frame, true: Floats, window: Window) -> bool:
        return bool(np.abs(frame.undo(true, true, window) - window.truth).max() <= self._tolerance)

    def _truth_error(self, scene: Scene, window: Window) -> InputError:
        frame = self._frames[0] if self._frames else _RAW
        gaps = np.abs(_complex(frame.undo(scene.truth, scene.truth, window) - window.truth))
        agent, step = np.unravel_index(gaps.argmax(), gaps.shape)
        written, raw = (
            "({:g}, {:g})".format(*truth[agent, step]) for truth in (scene.truth, window.truth)
        )
        found = f"agent {scene.agents[agent]} at {written} on predicted step {step + 1}"
        expected = f"{raw}, as in the raw tracks of scene {window.sequence}/{window.frame}"
        if frame != _RAW:
            expected += f", in the other coordinates that {self._first} is written in"
        cause = _unit_cause(scene.truth, window.truth) or (
            "this file was changed, or each scene has coordinates of its own"
            if self._frames
            else OTHER_ETH
            if window.sequence == "biwi_eth"
            else "another version of the data, or normalised coordinates"
        )
        return bad_input(
            f"{scene.place}, ground truth", found, f"{expected}. Likely cause: {cause}"
        )


def _complex(points: Floats) -> np.ndarray:
    values: np.ndarray = points[..., 0] + 1j * points[..., 1]
    return values


def _candidates(written: Floats, raw: Floats) -> list[_Frame]:
    centre, raw_centre = written.mean(axis=(0, 1)), raw.mean(axis=(0, 1))
    return [
        _RAW,
        _Frame(swapped=True),
        _Frame(shift=tuple(centre - raw_centre)),
        _Frame(swapped=True, shift=tuple(centre[::-1] - raw_centre)),
        _TURNED,
    ]


def _assign(costs: Floats) -> Ints:
    from scipy.optimize import linear_sum_assignment

    order: Ints = linear_sum_assignment(costs)[1]
    return order


def _agents_error(scene: Scene, window: Window) -> InputError:
    absent = np.setdiff1d(window.agents, scene.agents)
    true_ids = np.isin(scene.agents, window.agents).all()
    found = f"no agent {listing(absent)}" if true_ids else f"the agents {listing(scene.agents)}"
    expected = (
        f"the {len(window.agents)} that are present throughout scene "
        f"{window.sequence}/{window.frame}: {listing(window.agents)}"
    )
    if len(scene.agents) > len(window.agents):
        expected += ". Likely cause: agents that are seen in only part of the window were exported"
    return bad_input(scene.place, found, expected)


def _unit_cause(written: Floats, raw: Floats) -> str | None:
    """Compare sizes about the origin, or else about the centre, for one common factor."""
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
