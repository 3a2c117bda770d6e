"""The globals that a function has read. Every trace of it sees their first values, so that all traces agree."""

from typing import Any

import numpy as np


class FrozenGlobals:
    def __init__(self) -> None:
        # each owner is kept, so that no other object gets its id
        self._values: dict[tuple[int, str], tuple[object, Any]] = {}

    def first_value(self, owner: object, name: str, value: Any) -> Any:
        """`owner` is the module, the namespace or the cell that has the name."""
        key = id(owner), name
        if key not in self._values:
            self._values[key] = owner, _copied(value)
        return self._values[key][1]

    def copy(self) -> "FrozenGlobals":
        twin = FrozenGlobals()
        twin._values = dict(self._values)
        return twin


def _copied(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple.__new__(type(value), map(_copied, value))
    return value.copy() if isinstance(value, np.ndarray) else value
