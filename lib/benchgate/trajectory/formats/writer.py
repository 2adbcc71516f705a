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
        self._held: dict[str, dict[int, tuple[Window, Floats, Floats | None]]] | None = None

    def __enter__(self) -> Self:
        self._held = defaultdict(dict)
        return self

    def __exit__(self, error: object, *_: object) -> None:
        held, self._held = self._held or {}, None
        if error is None:
            for sequence, scenes in held.items():
                self._write_npz(sequence, list(scenes.values()))

    def write(
        self, window: Window, samples: Any, probabilities: Any = None, *, axes: str | None = None
    ) -> None:
        """`samples` is an array or tensor of shape (K, N, T, 2), or (N, T, 2) for one sample.

        `axes` declares another order. `probabilities`, (K,) or (K, N), need the format "npz".
        """
        where = f"scene {plain_name(window.sequence, 'sequence')}/{window.frame}"
        forecasts = as_samples(
            samples, len(window.agents), window.truth.shape[1], where, axes and known_axes(axes)
        )
        if probabilities is not None:
            if self._format == "text":
                raise bad_input(where, "probabilities, which text cannot hold", 'the format "npz"')
            probabilities = scene_probabilities(probabilities, axes, forecasts, where)
        if self._format == "text":
            self._write_text(window, forecasts)
        elif self._held is None:
            raise bad_input(where, "a writer that is not open", "`with PredictionWriter(...)`")
        else:
            scenes = self._held[window.sequence]
            _, first, likely = next(iter(scenes.values()), (window, forecasts, probabilities))
            count = len(first)
            if (likely is None) != (probabilities is None):
                raise bad_input(where, "probabilities in some scenes only", "them in all or none")
            if len(forecasts) != count:
                raise bad_input(where, f"{len(forecasts)} samples", f"the {count} of other scenes")
            scenes[window.frame] = window, forecasts.round(self._decimals), probabilities

    def _write_text(self, window: Window, samples: Floats) -> None:
        """The truth goes first and comes back last, so a half-written scene is never scored."""
        folder = self._folder / window.sequence / f"frame_{window.frame:06d}"
        past, future = np.split(window.frames, [window.observed.shape[1]])
        before, after = (
            self._template(frames, numbered(window.agents)) for frames in (past, future)
        )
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

    def _write_npz(self, sequence: str, scenes: list[tuple[Window, Floats, Floats | None]]) -> None:
        windows = [window for window, _, _ in scenes]
        rows: dict[str, list[Any]] = {
            "frame": [np.full(len(window.agents), window.frame) for window in windows],
            "agent": [window.agents for window in windows],
            "samples": [samples.swapaxes(0, 1) for _, samples, _ in scenes],
            "truth": [window.truth.round(self._decimals) for window in windows],
            "observed": [window.observed.round(self._decimals) for window in windows],
        }
        if scenes[0][2] is not None:
            rows["probabilities"] = [probabilities for _, _, probabilities in scenes]
        arrays: dict[str, Any] = {key: np.concatenate(parts) for key, parts in rows.items()}
        with replacing(self._folder / f"{sequence}.npz") as file:
            np.savez_compressed(file, **arrays)
