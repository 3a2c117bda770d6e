"""Tells apart the runs of one line whose types may differ, as those of a helper that is called with other arrays."""

from collections.abc import Hashable
from types import FunctionType

import numpy as np

from .elements import Selected, is_array
from .kinds import PLAIN_CONSTANTS, Value, is_number, type_of
from .values import Closure, Frame, LongList, Maybe


def typing_key(frame: Frame | None, seen: tuple[Frame, ...] = ()) -> Hashable:
    """The types of all the variables that a call can see. They compare equal from one trace to the next."""
    if frame is None or frame in seen:
        return None
    seen = *seen, frame
    types = frozenset((name, _type(value, seen)) for name, value in frame.variables.items())
    return frame.function.__code__, types, typing_key(frame.parent, seen)


def _type(value: Value, seen: tuple[Frame, ...]) -> Hashable:
    if is_number(value):
        return type_of(value)
    if is_array(value):
        return value.dtype, len(value.shape)
    if isinstance(value, tuple):
        return tuple(_type(item, seen) for item in value)
    if isinstance(value, Maybe):
        return _type(value.value, seen)
    if isinstance(value, Selected | LongList):
        return _type(value.values if isinstance(value, Selected) else value.numbers, seen)
    if isinstance(value, Closure):
        return value.definition, _type(tuple(value.defaults.values()), seen), typing_key(value.frame, seen)
    value = getattr(value, "py_func", value)
    return value if isinstance(value, (*PLAIN_CONSTANTS, type, FunctionType, np.ufunc)) else type(value)
