"""Pickles of plain values and numpy arrays, read so that the file can run no code."""

import pickle
from collections.abc import Callable
from typing import IO, Any, ClassVar

import numpy as np

from benchgate.io.files import unpacking
from benchgate.model.errors import bad_input

_RECENT_OBJECTS = 2**17
_STEPS: dict[int, Any] = pickle._Unpickler.dispatch


def load_pickle(
    stream: IO[bytes], where: object, each_dict: Callable[[dict[Any, Any]], object] = len
) -> Any:
    """The value in a pickle. `each_dict` gets every dict once it is filled, and may empty it.

    What it takes out is freed, so a file of many small dicts need not fit in memory.
    """
    with unpacking(where, "a pickle of numpy arrays"):
        return _Unpickler(stream, where, each_dict).load()


class _Pending:
    """A stand-in for an array or its type, until the file gives its state.

    numpy never acts on that state, which could make it allocate without limit or take bytes for
    pointers.
    """

    def __init__(self, code: str | None = None) -> None:
        self.value: Any = None if code is None else np.dtype(code)

    def build(self, state: tuple[Any, ...]) -> None:
        if self.value is not None:
            self.value = self.value.newbyteorder(state[1])
            return
        _, shape, kind, fortran, data = state
        if isinstance(data, list):  # an array of objects, such as np.save makes of a dict
            self.value = data[0] if shape == () else data
        else:
            self.value = _array(data, kind, shape, "F" if fortran else "C")


def _array(data: bytes, kind: Any, shape: Any = (), order: Any = "C") -> Any:
    return np.frombuffer(data, _resolved(kind)).reshape(shape, order=order)


def _resolved(value: Any) -> Any:
    return value.value if isinstance(value, _Pending) else value


_ALLOWED: dict[str, Callable[..., Any]] = {
    "numpy.ndarray": lambda: None,
    "numpy.dtype": lambda code, *_: _Pending(code),
    "numpy.core.multiarray._reconstruct": lambda *_: _Pending(),
    "numpy.core.multiarray.scalar": lambda kind, data: _array(data, kind).item(),
    "numpy.core.numeric._frombuffer": _array,
}


class _Memo:
    """The objects that a pickle may refer back to: the recent ones, and any it has referred to."""

    def __init__(self, where: object) -> None:
        self._where, self._count = where, 0
        self._recent, self._shared = dict[int, Any](), dict[int, Any]()

    def __len__(self) -> int:
        return self._count

    def __setitem__(self, index: int, value: Any) -> None:
        self._recent[index], self._count = value, self._count + 1
        self._recent.pop(index - _RECENT_OBJECTS, None)

    def __getitem__(self, index: int) -> Any:
        if index in self._recent:
            self._shared[index] = self._recent[index]
        if index not in self._shared:
            found = f"a reference to an object more than {_RECENT_OBJECTS:,} objects back"
            raise bad_input(self._where, found, "entries that each hold their own arrays")
        return _resolved(self._shared[index])


class _Unpickler(pickle._Unpickler):
    """Python's own unpickler, as the compiled one keeps every object until the end."""

    stack: list[Any]

    def __init__(self, stream: IO[bytes], where: object, each_dict: Callable[..., object]) -> None:
        super().__init__(stream)
        self._where, self._each_dict, self.memo = where, each_dict, _Memo(where)

    def find_class(self, module: str, name: str) -> Any:
        allowed = _ALLOWED.get(f"{module}.{name}".replace("numpy._core.", "numpy.core."))
        if allowed is None:
            found = f"a pickle that calls {module}.{name}"
            raise bad_input(self._where, found, "numpy's arrays only")
        return allowed

    def _build(self) -> None:
        state, pending = self.stack.pop(), self.stack[-1]
        pending.build(state)  # nothing else that the file can make has this method
        self.stack[-1] = pending.value

    def _set_items(self) -> None:
        _STEPS[pickle.SETITEMS[0]](self)
        self._each_dict(self.stack[-1])

    dispatch: ClassVar[Any] = _STEPS | {pickle.BUILD[0]: _build, pickle.SETITEMS[0]: _set_items}
