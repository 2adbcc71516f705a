"""Content digests, for cache keys and fingerprints."""

import hashlib
import json

import numpy as np

_JSON = json.JSONEncoder(sort_keys=True)


def digest(*parts: object) -> str:
    """A hexadecimal digest of bytes, arrays (with their type and shape) and JSON values."""
    state = hashlib.sha256()
    for part in parts:
        if isinstance(part, bytes):
            kind, data = "bytes", part
        elif isinstance(part, np.ndarray):
            kind, data = f"{part.dtype.str}{part.shape}", part.tobytes()
        else:
            kind, data = "json", _JSON.encode(part).encode()
        state.update(f"{kind}:{len(data)}:".encode())
        state.update(data)
    return state.hexdigest()[:32]


def seeded(*parts: object) -> "np.random.Generator":  # quoted, or numpy.random is imported
    """A generator that depends on its arguments alone, never on the worker or the order."""
    return np.random.default_rng(int(digest(*parts), 16))
