"""A model's answer as bytes, for the way back from a worker and for the cache."""

import json
import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchgate.perception.data import Detection


@dataclass(frozen=True)
class Answer:
    """Small JSON values and one array. `facts["time_s"]` is how long the model took."""

    facts: dict[str, Any]
    array: NDArray[Any]

    @classmethod
    def of_detection(cls, found: Detection | None, time_s: float) -> "Answer":
        facts: dict[str, Any] = {"time_s": time_s}
        for name in ("uv", "box", "score"):
            if (value := getattr(found, name, None)) is not None:
                facts[name] = np.asarray(value, dtype=float).tolist()
        pixels = np.empty((0, 2)) if found is None or found.pixels is None else found.pixels
        return cls(facts, pixels.astype("<i4"))

    def detection(self) -> Detection | None:
        if "uv" not in self.facts:
            return None
        box = tuple(self.facts["box"]) if "box" in self.facts else None
        pixels = self.array.astype(np.int64) if len(self.array) else None
        return Detection(tuple(self.facts["uv"]), box, pixels, self.facts.get("score"))

    def encode(self) -> bytes:
        header = json.dumps([self.facts, self.array.dtype.str, self.array.shape])
        return header.encode() + b"\n" + zlib.compress(self.array.tobytes(), 1)

    @classmethod
    def decode(cls, data: bytes) -> "Answer":
        header, _, body = data.partition(b"\n")
        facts, dtype, shape = json.loads(header)
        return cls(facts, np.frombuffer(zlib.decompress(body), dtype).reshape(shape))
