"""The globals that a function has read. Every trace of it sees their first values, so that all traces agree."""

import numpy as np

from ..._types import Array
from .kinds import Value

_LARGEST_FROZEN_ARRAY = 10**6  # bytes


def is_read_in_place(array: Array) -> bool:
    """Numba does not copy a large or strided global array, so a change to its numbers shows in the next call."""
    return array.nbytes > _LARGEST_FROZEN_ARRAY or not (array.flags.c_contiguous or array.flags.f_contiguous)


class FrozenGlobals:
    def __init__(self) -> None:
        # each owner is kept, so that no other object gets its id
        self._values: dict[tuple[int, str], tuple[object, Value]] = {}

    def first_value(self, owner: object, name: str, value: Value) -> Value:
        """`owner` is the module, the namespace, the cell or the function that has the name."""
        key = id(owner), name
        if key not in self._values:
            self._values[key] = owner, _copied(value)
        return self._values[key][1]

    def copy(self) -> "FrozenGlobals":
        twin = FrozenGlobals()
        twin._values = dict(self._values)
        return twin


def _copied(value: Value) -> Value:
    if isinstance(value, tuple):
        return tuple.__new__(type(value), map(_copied, value))
    return value.copy("K") if isinstance(value, np.ndarray) and not is_read_in_place(value) else value
