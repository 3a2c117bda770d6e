"""Sizes and axes, for the functions that make an array of another shape."""

import math

from ..errors import LimitError, TraceError
from ..nodes import Number
from .arrays import MAX_ARRAY_SIZE
from .elements import Elements
from .kinds import Value
from .state import UNTAKEN, State


def check_size(shape: tuple[int, ...]) -> None:
    if min(shape, default=0) < 0 or math.prod(shape) > MAX_ARRAY_SIZE:
        raise LimitError(f"a local array may have from 0 to {MAX_ARRAY_SIZE} numbers, not the shape {shape}")


def check_reshapable(array: Elements, axes: int) -> None:
    """Some of Numba's functions reshape their operand to so many axes, and never copy it for that."""
    if array.layout == "A" or (array.layout == "F" and len(array.shape) > axes):
        raise TraceError("Numba takes only a contiguous array here: pass its .copy()")


def fixed_axis(state: State, axis: Value) -> int:
    """Untaken code gets the first, which every array has. The result's type is the same for all."""
    given = state.integer(axis)
    return 0 if state.mask is UNTAKEN else given


def axis_among(state: State, axis: Value, axes: int) -> int:
    """Counted from the first."""
    given = fixed_axis(state, axis)
    if not -axes <= given < axes:
        raise TraceError(f"axis {given} is out of bounds for an array of {axes} dimensions")
    return given % axes


def last_axis_rows(array: Elements) -> list[list[Number]]:
    length = array.shape[-1]
    return [array.numbers[start : start + length] for start in range(0, len(array.numbers), max(length, 1))]
