"""TrajNet++'s `.ndjson` files, whose lines each hold a scene, or a row of a track or a forecast."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import BaseModel, Field

from benchgate.io.documents import refuse_repeats, validated
from benchgate.io.files import read_text
from benchgate.model.arrays import Bools, Floats, Ints
from benchgate.model.errors import InputError, bad_input, check_limit
from benchgate.trajectory.data import MAX_AGENTS, MAX_COORDINATE, MAX_SAMPLES, is_whole
from benchgate.trajectory.datasets import PREDICTED_STEPS

OBSERVED_STEPS = 9
COLLISION_TEST = "collision_test"  # one head-on scene, which is in no mean
# In the order of their numbers in a scene's tag, from 1. Only `interacting` has sub-types.
TYPES = ("static", "linear", "interacting", "non_interacting")
SUB_TYPES = ("leader_follower", "collision_avoidance", "group", "other")

_KEYS = ("f", "p", "x", "y", "prediction_number", "scene_id")
_LINES = 'a line for each {"scene": ...} and each {"track": ...}'
_Type = Annotated[int, Field(ge=0, le=4)]


class Scene(BaseModel):
    """A scene's line: its primary pedestrian `p`, and its first and last frames `s` and `e`."""

    id: int
    p: int
    s: int
    e: int
    tag: tuple[_Type, list[_Type]] | _Type | None = None

    def types(self) -> list[bool]:
        """Whether it is of each of `TYPES` and `SUB_TYPES`."""
        kind, sub_types = self.tag if isinstance(self.tag, tuple) else (self.tag, [])
        return [n == kind for n in range(1, 5)] + [n in sub_types for n in range(1, 5)]


class Paths(NamedTuple):
    """Ascending `ids` (N,), `positions` (N, T, 2) in metres, and where a row is `there` (N, T).

    A position is NaN where there is no row, and where a forecast says so.
    """

    ids: Ints
    positions: Floats
    there: Bools


class Truth(NamedTuple):
    """A scene's O + T `frames`, its primary's path (O + T, 2), and its neighbours' paths."""

    scene: Scene
    frames: Floats
    primary: Floats
    neighbours: Paths


def file_of(root: Path, name: str) -> Path:
    """A dataset's file, which `root` holds or is."""
    return root if root.is_file() and root.stem == name else root / f"{name}.ndjson"


def holds_forecasts(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return b'"prediction_number"' in file.read(2**24)
    return False


def holds_truth(path: Path) -> bool:
    try:
        return bool(next(Truths(path).cut(OBSERVED_STEPS, PREDICTED_STEPS)))
    except InputError:
        return False


class Truths:
    """A file of true tracks. A neighbour is anyone else with a row before the predicted frames."""

    def __init__(self, path: Path) -> None:
        self._path, (self.scenes, rows) = path, _read(path)
        if not self.scenes:
            raise bad_input(path, "no scene", _LINES)
        if not np.isnan(rows["scene_id"]).all():
            raise bad_input(path, "forecasts", "the true tracks, as in test_private/")
        if not np.isfinite(rows["xy"]).all():
            raise bad_input(path, "a position that is NaN", "metres")
        self._rows = rows[rows["f"].argsort(kind="stable")]

    def cut(self, observed_steps: int, predicted_steps: int) -> Iterator[Truth]:
        by_frame = self._rows["f"].copy()
        for scene in self.scenes:
            where = f"{self._path}, scene {scene.id}"
            rows = self._rows[slice(*by_frame.searchsorted([scene.s, scene.e + 1]))]
            own, others = rows[rows["p"] == scene.p], rows[rows["p"] != scene.p]
            frames = np.unique(own["f"])
            if len(frames) != observed_steps + predicted_steps:
                why = "; test/ has no future, so give test_private/" * (
                    len(frames) == observed_steps
                )
                expected = f"{observed_steps} observed and {predicted_steps} to predict{why}"
                raise bad_input(where, f"{len(frames)} frames of its primary, {scene.p}", expected)
            early = others["p"][others["f"] < frames[observed_steps]]
            primary = _paths(own, "p", frames, where).positions[0]
            neighbours = _paths(others[np.isin(others["p"], early)], "p", frames, where)
            yield Truth(scene, frames, primary, neighbours)


class Forecasts:
    """A file of forecasts, by scene. Rows without a `scene_id` are ignored."""

    def __init__(self, path: Path) -> None:
        self.path, rows = path, _read(path)[1]
        rows = rows[~np.isnan(rows["scene_id"])]
        if not is_whole(rows["scene_id"]).all() or not is_whole(rows["prediction_number"]).all():
            raise bad_input(
                path, "a forecast without a whole prediction_number or scene_id", "both"
            )
        rows = rows[rows["scene_id"].argsort(kind="stable")]
        ids, starts = np.unique(rows["scene_id"], return_index=True)
        self.by_scene = dict(zip(map(int, ids), np.split(rows, starts)[1:], strict=True))

    def of(self, scene: Scene, frames: Floats) -> tuple[Floats, Paths]:
        """The primary's (K, T, 2) modes on the T predicted `frames`, and the others' first mode."""
        rows, where = self.by_scene[scene.id], f"{self.path}, scene {scene.id}"
        own = rows[rows["p"] == scene.p]
        numbers, modes, there = _paths(own, "prediction_number", frames, where)
        if not len(own) or not there.all() or there.size != len(own):
            found = f"{len(own)} rows in {len(numbers)} mode(s) of its primary, {scene.p}"
            expected = f"the {len(frames)} frames from {frames[0]:.0f} to {frames[-1]:.0f} in each"
            raise bad_input(where, found, expected)
        if numbers.tolist() != list(range(len(numbers))):
            raise bad_input(where, f"modes from {numbers[0]} to {numbers[-1]}", "0, 1, 2 and so on")
        if np.isnan(modes).any():
            raise bad_input(where, f"NaN for its primary, {scene.p}", "metres")
        others = rows[(rows["p"] != scene.p) & (rows["prediction_number"] == 0)]
        return modes, _paths(others, "p", frames, where)


def _paths(rows: Any, key: str, frames: Floats, where: str) -> Paths:
    """A path on some frames for each value of a key. Rows at other frames are passed over."""
    ids, owners = np.unique(rows[key], return_inverse=True)
    check_limit(
        where, len(ids), *((MAX_AGENTS, "agents") if key == "p" else (MAX_SAMPLES, "modes"))
    )
    steps = frames.searchsorted(rows["f"]).clip(max=len(frames) - 1)
    on = frames[steps] == rows["f"]
    positions = np.full((len(ids), len(frames), 2), np.nan)
    there, places = np.zeros(positions.shape[:2], dtype=bool), (owners[on], steps[on])
    positions[places], there[places] = rows["xy"][on], True
    if there.sum() < on.sum():
        twice = rows[on][np.bincount(flat := places[0] * len(frames) + places[1])[flat].argmax()]
        raise bad_input(where, f"two rows for {twice['p']:.0f} in frame {twice['f']:.0f}", "one")
    return Paths(ids.astype(np.int64), positions, there)


def _read(path: Path) -> tuple[list[Scene], Any]:
    """A file's scenes, and its track rows as records of floats. A key that is absent is NaN."""
    import pyarrow as pa
    from pyarrow import json as ndjson

    data = read_text(path).encode().replace(b"NaN", b"null")  # as JSON has no NaN
    schema = pa.schema([("track", pa.struct(dict.fromkeys(_KEYS, pa.float64())))])
    try:
        lines = ndjson.read_json(
            pa.BufferReader(data),
            ndjson.ReadOptions(use_threads=False),
            ndjson.ParseOptions(schema, unexpected_field_behavior="ignore"),
        )
        documents = [json.loads(_line_at(data, m.start())) for m in re.finditer(b'"scene"', data)]
    except (pa.ArrowException, ValueError, RecursionError) as error:
        raise bad_input(
            path, f"text that is cut short or is something else ({error})", _LINES
        ) from None
    scenes = [validated(dict[str, Scene], document, path)["scene"] for document in documents]
    refuse_repeats((scene.id for scene in scenes), path, "scene")
    tracks = lines.drop_null().flatten()
    if others := len(lines) - len(tracks) - len(scenes):
        raise bad_input(path, f"{others:,} other line(s)", _LINES)
    columns = {key: tracks[f"track.{key}"].to_numpy() for key in _KEYS}
    rows = np.empty(
        len(tracks), [(key, "f8") for key in _KEYS if key not in "xy"] + [("xy", "f8", 2)]
    )
    columns["xy"] = np.column_stack([columns.pop("x"), columns.pop("y")])
    for key, values in columns.items():
        rows[key] = values
    if not (is_whole(rows["f"]) & is_whole(rows["p"])).all():
        raise bad_input(path, "a track without a whole frame f or pedestrian p", "both")
    if (np.abs(rows["xy"]) > MAX_COORDINATE).any():
        raise bad_input(path, f"a position beyond ±{MAX_COORDINATE:g}", "metres")
    return scenes, rows


def _line_at(data: bytes, place: int) -> bytes:
    end = data.find(b"\n", place)
    return data[data.rfind(b"\n", 0, place) + 1 : end if end > 0 else None]
