"""The perception tracks' data: labelled frames, and what is estimated from them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from benchgate.model.arrays import Bools, Floats, Ints, as_array
from benchgate.model.digest import digest
from benchgate.model.errors import InputError, bad_input, suggest
from benchgate.perception.geometry.camera import Camera

Rgb = NDArray[np.uint8]
DepthKind = Literal["z", "range", "inverse", "relative"]


@dataclass(frozen=True, eq=False)
class View:
    """An image and its camera: all that an estimator is shown of a frame."""

    image: Path
    camera: Camera


@dataclass(frozen=True, eq=False)
class Label:
    """One object in one frame: its centre (3,) in the world and (2,) in the main view."""

    centre_m: Floats
    uv: Floats
    yaw_deg: float | None
    mask: Path | None


@dataclass(frozen=True, eq=False)
class Frame:
    """The main view comes first. A single object's label is under the name None."""

    id: str
    views: Sequence[View]
    labels: Mapping[str | None, Label]
    true_depth: Path | None


@dataclass(frozen=True, eq=False)
class Dataset:
    """What every reader returns. `prompts` names the objects, where there are several."""

    path: Path
    prompts: Mapping[str, str]
    frames: Sequence[Frame]
    map_unit_m: float | None

    def select(self, indices: Sequence[int] | None, name: str | None) -> "Frames":
        """The chosen frames in which an object is labelled, in the order of their ids."""
        if name is None and self.prompts:
            raise bad_input(self.path, "several objects", "`objects`, not `prompt` or `object`")
        if name is not None and not self.prompts:
            raise bad_input(self.path, "a single object", "`prompt` and `object`, not `objects`")
        if name is not None and name not in self.prompts:
            raise InputError(f"{self.path}: no object {name!r}; {suggest(name, self.prompts)}")
        count = len(self.frames)
        if indices is not None and max(indices) >= count:
            raise bad_input(self.path, f"frames 0 to {count - 1}", f"a frame {max(indices)}")
        chosen = self.frames if indices is None else [self.frames[index] for index in indices]
        frames = sorted((frame for frame in chosen if name in frame.labels), key=lambda f: f.id)
        if not frames:
            raise bad_input(self.path, f"no label of {name!r}", "one in a selected frame")
        return Frames(self, frames, [frame.labels[name] for frame in frames])


@dataclass(frozen=True, eq=False)
class Frames:
    """The N items of a case: each a frame, and the label of the object to find in it."""

    dataset: Dataset
    frames: Sequence[Frame]
    labels: Sequence[Label]

    @property
    def ids(self) -> list[str]:
        return [frame.id for frame in self.frames]

    @property
    def true_uv(self) -> Floats:
        return np.array([label.uv for label in self.labels])

    @property
    def true_centres_m(self) -> Floats:
        return np.array([label.centre_m for label in self.labels])

    @property
    def fingerprint(self) -> str:
        """A digest of the labelled centres, to the micrometre."""
        return digest(self.ids, np.rint(self.true_centres_m * 1e6).astype(int).tolist())


@dataclass(frozen=True, eq=False)
class Detection:
    """A centre `uv` in pixels and, if known, a box (u0, v0, u1, v1) and a mask.

    `of_mask` fills `pixels` (K, 2) with the mask's elements as (col, row), and `mask_shape`.
    """

    uv: tuple[float, float]
    box: tuple[float, float, float, float] | None = None
    pixels: Ints | None = None
    score: float | None = None
    mask_shape: tuple[int, ...] | None = None

    @classmethod
    def of_box(cls, box: ArrayLike, score: float | None = None) -> Self:
        """Box coordinates are continuous already, so their centre takes no half pixel."""
        u0, v0, u1, v1 = map(float, as_array(box, "a box"))
        return cls(((u0 + u1) / 2, (v0 + v1) / 2), (u0, v0, u1, v1), None, score)

    @classmethod
    def of_mask(cls, mask: ArrayLike, score: float | None = None) -> Self | None:
        """From a mask (H, W). An empty one is no detection."""
        array = as_array(mask, "a mask")
        if array.ndim != 2:
            raise bad_input("a mask", f"shape {array.shape}", "(height, width)")
        if array.dtype != bool and not np.isin(array, (0, 1, 255)).all():
            raise bad_input("a mask", "scores", "true and false: apply a threshold")
        rows, columns = np.divmod(np.flatnonzero(array), array.shape[1])
        if not len(rows):
            return None
        box = (float(columns.min()), float(rows.min()), columns.max() + 1.0, rows.max() + 1.0)
        uv = (float(columns.mean()) + 0.5, float(rows.mean()) + 0.5)
        return cls(uv, box, np.column_stack([columns, rows]), score, array.shape)

    def mask(self, shape: tuple[int, ...]) -> Bools:
        mask = np.zeros(shape, dtype=bool)
        if self.pixels is not None:
            mask[self.pixels[:, 1], self.pixels[:, 0]] = True
        return mask


@dataclass(frozen=True, eq=False)
class DepthMap:
    """Values (H, W) with NaN for holes: metres along the optical axis, unless `relative`.

    A relative map is inverse depth up to an unknown scale and shift. `time_s` is how long its
    model took. A map lost to a crash is all holes, and has a `fault`.
    """

    values: Floats
    relative: bool = False
    time_s: float = 0.0
    fault: str | None = None

    @classmethod
    def declared(cls, array: NDArray[Any], kind: DepthKind, camera: Camera) -> "DepthMap":
        """Convert range or inverse depth. What is not finite, or not positive, is a hole."""
        with np.errstate(all="ignore"):
            values = array.astype(np.float64)
            if kind == "inverse":
                values = 1 / values
            elif kind == "range":
                values /= np.linalg.norm(camera.pixel_rays(), axis=-1)
        lowest, highest = (-1e30, 1e30) if kind == "relative" else (1e-6, 1e6)
        values[~((values > lowest) & (values < highest))] = np.nan
        return cls(values, kind == "relative")


@dataclass(frozen=True, eq=False)
class Detections:
    """`found[item][view]` is the detector's answer, and `hit` (N,) says it is on the object."""

    found: Sequence[Sequence[Detection | None]]
    hit: Bools
    time_s: Floats
    faults: Sequence[str]

    @property
    def uv(self) -> Floats:
        """The centres (N, 2) in the main view. A miss, or a detection of something else, is NaN."""
        uv = np.array([views[0].uv if views[0] else (np.nan, np.nan) for views in self.found])
        return np.where(self.hit[:, None], uv, np.nan)


@dataclass(frozen=True, eq=False)
class Estimates:
    """`fitted_m` (N, 3) is the centre of whatever was detected. `map_scores` rate each map."""

    detections: Detections
    fitted_m: Floats
    time_s: Floats
    faults: Sequence[str]
    map_scores: Sequence[Mapping[str, float]] = ()

    @property
    def centres_m(self) -> Floats:
        """The estimates (N, 3). A miss, or a detection of something else, is NaN."""
        return np.where(self.detections.hit[:, None], self.fitted_m, np.nan)
