"""A model's answer: what a user's callable may return, and the bytes that the cache keeps."""

import json
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchgate.model.arrays import as_array
from benchgate.model.errors import bad_input
from benchgate.model.wording import listing
from benchgate.perception.data import Detection, Rgb

Posed = tuple[int | str, NDArray[Any], float]
"""An object's number or name, its pose (4, 4) in metres, and a score."""


@dataclass(frozen=True)
class Answer:
    """A model's answer on one image: one array, and JSON `facts` such as its `time_s`."""

    facts: dict[str, Any]
    array: NDArray[Any]

    @classmethod
    def of_detections(cls, found: Sequence[Sequence[Detection]], time_s: float) -> "Answer":
        """The answer that has a list of detections for each prompt."""
        listed: list[list[Any]] = [[] for _ in found]
        masks: list[NDArray[Any]] = [np.empty((0, 2))]
        for rows, detections in zip(listed, found, strict=True):
            for one in detections:
                masks.append(np.empty((0, 2)) if one.pixels is None else one.pixels)
                rows.append([_plain(one.uv), _plain(one.box), _plain(one.score), len(masks[-1])])
        return cls({"time_s": time_s, "found": listed}, np.concatenate(masks).astype("<i4"))

    def detections(self) -> Iterator[list[Detection]]:
        start = 0
        for rows in self.facts["found"]:
            found = []
            for uv, box, score, count in rows:
                pixels = self.array[start : start + count].astype(np.int64) if count else None
                found.append(Detection(tuple(uv), box and tuple(box), pixels, score))
                start += count
            yield found

    @classmethod
    def of_poses(cls, found: Sequence[Posed], time_s: float) -> "Answer":
        facts = {"time_s": time_s, "found": [[thing, score] for thing, _, score in found]}
        return cls(facts, np.array([pose for _, pose, _ in found], "<f8").reshape(-1, 4, 4))

    def poses(self) -> list[Posed]:
        rows = zip(self.facts["found"], self.array, strict=True)
        return [(thing, pose, score) for (thing, score), pose in rows]

    def encode(self) -> bytes:
        header = json.dumps([self.facts, self.array.dtype.str, self.array.shape])
        return header.encode() + b"\n" + zlib.compress(self.array.tobytes(), 1)

    @classmethod
    def decode(cls, data: bytes) -> "Answer":
        header, _, body = data.partition(b"\n")
        facts, dtype, shape = json.loads(header)
        return cls(facts, np.frombuffer(zlib.decompress(body), dtype).reshape(shape))


def ask(detector: Callable[..., Any], image: Rgb, prompts: Sequence[str], where: str) -> list[Any]:
    """A user's detector's answer to each prompt. A dict by prompt answers them all at once."""
    answers = []
    for prompt in prompts:
        answers.append(answer := detector(image.copy(), prompt))
        if isinstance(answer, Mapping):
            if "boxes" in answer or not all(isinstance(key, str) for key in answer):
                raise bad_input(where, f"the keys {listing(answer)}", "the classes' names")
            return [answer.get(one) for one in prompts]
    return answers


def as_detections(answer: Any, shape: tuple[int, ...], where: str) -> list[Detection]:
    """Interpret what a detector returned for an image of (H, W): nothing, one find, or several."""
    if answer is None:
        return []
    if isinstance(answer, Detection):
        if answer.mask_shape not in {None, shape}:
            raise bad_input(where, f"a mask of shape {answer.mask_shape}", f"the image's {shape}")
        return [answer] if np.isfinite([*answer.uv, *(answer.box or ())]).all() else []
    if isinstance(answer, list | tuple) and all(isinstance(a, Detection | None) for a in answer):
        return [found for one in answer for found in as_detections(one, shape, where)]
    array = as_array(answer, where).squeeze()
    if array.shape == shape:
        return as_detections(Detection.of_mask(array), shape, where)
    if array.shape == (2,):
        return as_detections(Detection((float(array[0]), float(array[1]))), shape, where)
    if array.shape == (4,):
        return as_detections(Detection.of_box(array), shape, where)
    if array.shape == (5,):
        return as_detections(Detection.of_box(array[:4], float(array[4])), shape, where)
    if array.size and array.shape[1:] not in {(2,), (4,), (5,), shape}:
        box = "(u0, v0, u1, v1) with a score or without"
        expected = f"None, (u, v), {box}, a mask of shape {shape}, a Detection or a list"
        raise bad_input(where, f"an array of shape {array.shape}", expected)
    return [found for one in array for found in as_detections(one, shape, where)]


def as_poses(answer: Any, where: str) -> list[Posed]:
    """Interpret what a pose estimator returned: rows of an object, a pose and perhaps a score.

    A dict is such rows without scores. Its values may be several poses, best first, or None.
    """
    found: list[Posed] = []
    for row in answer.items() if isinstance(answer, Mapping) else () if answer is None else answer:
        if not isinstance(row, list | tuple) or len(row) not in {2, 3}:
            expected = "rows of (object, 4×4 pose, score), or a dict of poses by object"
            raise bad_input(where, f"the row {row!r:.60}", expected)
        thing, poses, score = (*row, 0.0)[:3]
        array = as_array([] if poses is None else poses, where)
        if array.size and (array.shape[-2:] != (4, 4) or array.ndim > 3):
            raise bad_input(where, f"a pose of shape {array.shape}", "(4, 4)")
        array = array.reshape(-1, 4, 4)
        if (np.abs(array[:, 3] - (0, 0, 0, 1)) > 1e-4).any():
            expected = "the translation in the last column: is it transposed?"
            raise bad_input(where, "a pose whose last row is not 0 0 0 1", expected)
        name = str(thing) if isinstance(thing, str) else int(thing)
        found += [(name, pose, float(score)) for pose in array]
    return found


def _plain(value: Any) -> Any:
    return None if value is None else np.asarray(value, dtype=float).tolist()
