"""Remembers what was read, so that every step can ask cheaply whether it still holds."""

import dataclasses
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

_Read = Callable[..., Any]


class _Readings(NamedTuple):
    """By one function. `arguments` has a list for each of its parameters, so that `map` can repeat them all."""

    arguments: tuple[list[object], ...]
    values: list[object]


class Watch:
    """A reading is `read(subject, *arguments)`. One that is made twice is kept once."""

    def __init__(self) -> None:
        self._readings: dict[tuple[_Read, int, bool], _Readings] = {}
        self._seen: set[tuple[object, ...]] = set()

    def equal(self, read: _Read, subject: object, *arguments: object) -> Any:
        """Returns the value, which must stay equal."""
        return self._add(read, (subject, *arguments), read(subject, *arguments), by_identity=False)

    def same(self, read: _Read, subject: object, *arguments: object) -> Any:
        """Returns the value, which must stay the same object."""
        return self._add(read, (subject, *arguments), read(subject, *arguments), by_identity=True)

    def attribute(self, owner: object, name: str, *default: object) -> Any:
        """Returns it. It must not be replaced, nor changed in place."""
        value = getattr(owner, name, *default)
        (self.equal if type(value) in (int, float, str) else self.same)(getattr, owner, name, *default)
        self.contents(value)
        return value

    def contents(self, value: Any) -> None:
        """Of an array, a container or a dataclass, and of those in it."""
        if isinstance(value, np.ndarray) or hasattr(type(value), "data_ptr"):
            self.equal(type(value).tolist, value)
        elif type(value) in (dict, list, set):
            self._add(operator.eq, (value, value.copy()), True, by_identity=False)
            for item in value.values() if isinstance(value, dict) else value:
                self.contents(item)
        elif dataclasses.is_dataclass(value) and not isinstance(value, type):
            for field in dataclasses.fields(value):
                self.attribute(value, field.name, None)

    def include(self, other: "Watch") -> None:
        for (read, _, by_identity), readings in other._readings.items():
            for *arguments, value in zip(*readings.arguments, readings.values, strict=True):
                self._add(read, tuple(arguments), value, by_identity=by_identity)

    def holds(self) -> bool:
        try:
            for (read, _, by_identity), (arguments, values) in self._readings.items():
                now = map(read, *arguments)
                if not (all(map(operator.is_, now, values)) if by_identity else list(now) == values):
                    return False
        except (AttributeError, KeyError, RuntimeError, TypeError, ValueError):  # it is gone, or has become an array
            return False
        return True

    def _add(self, read: _Read, arguments: tuple[object, ...], value: Any, *, by_identity: bool) -> Any:
        key = read, by_identity, id(arguments[0]), *[each for each in arguments[1:] if isinstance(each, str)]
        if key not in self._seen:
            self._seen.add(key)
            empty = _Readings(tuple([] for _ in arguments), [])
            readings = self._readings.setdefault((read, len(arguments), by_identity), empty)
            for column, argument in zip(readings.arguments, arguments, strict=True):
                column.append(argument)
            readings.values.append(value)
        return value
