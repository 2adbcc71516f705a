"""A model's answer: what a user's detector may return, and the bytes that the cache keeps."""

import json
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchgate.model.arrays import as_array
from benchgate.model.errors import bad_input
from benchgate.perception.data import Detection


@dataclass(frozen=True)
class Answer:
    """A model's answer on one image: one array, and JSON `facts` such as its `time_s`."""

    facts: dict[str, Any]
    array: NDArray[Any]

    @classmethod
    def of_detections(cls, found: Sequence[Detection], time_s: float) -> "Answer":
        masks = [np.empty((0, 2)) if one.pixels is None else one.pixels for one in found]
        listed = [
            [_plain(one.uv), _plain(one.box), _plain(one.score), len(mask)]
            for one, mask in zip(found, masks, strict=True)
        ]
        pixels = np.concatenate([np.empty((0, 2)), *masks]).astype("<i4")
        return cls({"time_s": time_s, "found": listed}, pixels)

    def detections(self) -> list[Detection]:
        found, start = [], 0
        for uv, box, score, count in self.facts["found"]:
            pixels = self.array[start : start + count].astype(np.int64) if count else None
            found.append(Detection(tuple(uv), box and tuple(box), pixels, score))
            start += count
        return found

    def encode(self) -> bytes:
        header = json.dumps([self.facts, self.array.dtype.str, self.array.shape])
        return header.encode() + b"\n" + zlib.compress(self.array.tobytes(), 1)

    @classmethod
    def decode(cls, data: bytes) -> "Answer":
        header, _, body = data.partition(b"\n")
        facts, dtype, shape = json.loads(header)
        return cls(facts, np.frombuffer(zlib.decompress(body), dtype).reshape(shape))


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
    if array.size and array.shape[1:] not in {(2,), (4,), shape}:
        expected = f"None, (u, v), (u0, v0, u1, v1), a mask of shape {shape}, a Detection or a list"
        raise bad_input(where, f"an array of shape {array.shape}", expected)
    return [found for one in array for found in as_detections(one, shape, where)]


def _plain(value: Any) -> Any:
    return None if value is None else np.asarray(value, dtype=float).tolist()
