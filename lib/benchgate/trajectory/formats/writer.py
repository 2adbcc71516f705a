"""Saves a method's forecasts in a form that benchgate reads."""

import os
from collections import defaultdict
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np

from benchgate.io.files import plain_name, replacing, write_atomic, writing
from benchgate.model.arrays import Floats, Ints
from benchgate.model.errors import bad_input
from benchgate.trajectory.data import Window, numbered
from benchgate.trajectory.formats.arrays import as_samples, known_axes
from benchgate.trajectory.formats.padded import scene_probabilities
from benchgate.trajectory.formats.scene_text.folders import SCENE_FILE


class PredictionWriter:
    """Writes each window's samples below `folder`. Use it in a `with` block.

    `"text"` writes a folder per scene at once. `"npz"` writes one file per sequence when the block
    ends without an error. Positions keep `decimals` decimals.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str],
        format: Literal["text", "npz"] = "text",
        decimals: int = 3,
    ) -> None:
        if format not in ("text", "npz"):
            raise bad_input("format", repr(format), "'text' or 'npz'")
        if decimals not in range(2, 16):
            raise bad_input("decimals", repr(decimals), "a whole number from 2 to 15")
        self._folder, self._format, self._decimals = Path(folder), format, decimals
        self._held: dict[str, dict[int, dict[str, Any]]] | None = None

    def __enter__(self) -> Self:
        self._held = defaultdict(dict)
        return self

    def __exit__(self, error: object, *_: object) -> None:
        held, self._held = self._held or {}, None
        if error is None:
            for sequence, scenes in held.items():
                keys = next(iter(scenes.values()))
                rows: Any = {key: np.concatenate([s[key] for s in scenes.values()]) for key in keys}
                with replacing(self._folder / f"{sequence}.npz") as file:
                    np.savez_compressed(file, **rows)

    def write(
        self, window: Window, samples: Any, probabilities: Any = None, *, axes: str | None = None
    ) -> None:
        """Save a window's `samples`: an array or tensor of (K, N, T, 2), or (N, T, 2) for one.

        `axes` declares another order. `probabilities`, (K,) or (K, N), need the format "npz".
        """
        where = f"scene {plain_name(window.sequence, 'sequence')}/{window.frame}"
        agents, steps, _ = window.truth.shape
        forecasts = as_samples(samples, agents, steps, where, axes and known_axes(axes))
        if self._format == "text":
            if probabilities is not None:
                raise bad_input(where, "probabilities, which text cannot hold", 'the format "npz"')
            self._write_text(window, forecasts)
            return
        if self._held is None:
            raise bad_input(where, "a writer that is not open", "`with PredictionWriter(...)`")
        rows = {
            "frame": np.full(agents, window.frame),
            "agent": window.agents,
            "samples": forecasts.swapaxes(0, 1).round(self._decimals),
            "truth": window.truth.round(self._decimals),
            "observed": window.observed.round(self._decimals),
        }
        if probabilities is not None:
            rows["probabilities"] = scene_probabilities(probabilities, axes, forecasts, where)
        first = next(iter(self._held.get(window.sequence, {}).values()), rows)
        if first.keys() != rows.keys():
            raise bad_input(where, "probabilities in some scenes only", "them in all or none")
        if len(forecasts) != (count := first["samples"].shape[1]):
            raise bad_input(where, f"{len(forecasts)} samples", f"the {count} of other scenes")
        self._held[window.sequence][window.frame] = rows

    def _write_text(self, window: Window, samples: Floats) -> None:
        """Replace a scene's folder. gt.txt goes first and returns last, so half is never scored."""
        folder = self._folder / window.sequence / f"frame_{window.frame:06d}"
        agents, past = numbered(window.agents), window.observed.shape[1]
        before = self._template(window.frames[:past], agents)
        after = self._template(window.frames[past:], agents)
        with writing(folder):
            folder.mkdir(parents=True, exist_ok=True)
            for path in sorted(folder.iterdir()):
                if SCENE_FILE.fullmatch(path.name):
                    path.unlink()
            (folder / "obs.txt").write_text(before % tuple(window.observed.ravel().tolist()))
            for number, sample in enumerate(samples):
                text = after % tuple(sample.ravel().tolist())
                (folder / f"sample_{number:03d}.txt").write_text(text)
        truth = after % tuple(window.truth.ravel().tolist())
        write_atomic(folder / "gt.txt", truth, durable=False)

    def _template(self, frames: Ints, agents: Ints) -> str:
        number = f"%.{self._decimals}f"
        return "".join(
            f"{frame}.000 {agent}.000 {number} {number}\n"
            for agent in agents.tolist()
            for frame in frames.tolist()
        )
