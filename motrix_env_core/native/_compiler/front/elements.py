"""Reads arrays and tuples as lists of numbers, and makes arrays of such lists."""

import functools
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeGuard

import numpy as np

from ..dtypes import as_type
from ..errors import TraceError
from ..nodes import Number
from .arrays import Array, Layout, new_array
from .kinds import Value, as_number, type_of
from .overloads import unified_type
from .rows import Rows
from .state import UNTAKEN, State


@dataclass
class Elements:
    """The numbers of an array, with the last axis changing fastest, or a single number.

    In the middle of an expression on arrays they may have another type than `dtype`, since Numba converts to that only
    at the expression's end.
    """

    shape: tuple[int, ...]
    dtype: str
    numbers: list[Number]
    layout: Layout | None = "C"  # None for a number

    def in_memory_order(self) -> list[Number]:
        if self.layout != "F":
            return self.numbers
        return picked(self.numbers, np.arange(len(self.numbers)).reshape(self.shape).T)


@dataclass(frozen=True)
class Deferred:
    """A part of an expression on arrays. Numba reads the arrays only once it has evaluated all the operands."""

    kind = "an array"
    formula: Callable[..., Elements]
    operands: tuple[Value, ...]


@dataclass(frozen=True, eq=False)
class Selected:
    """The part of `values` that a boolean mask picks. The mask covers all their axes but the last `after`."""

    kind = "a selection by a mask"
    values: Array | Rows
    mask: Array | Rows
    after: int = 0

    @property
    def spread_mask(self) -> Array | Rows:
        """With as many axes as the values."""
        return self.mask.part((..., *[None] * self.after)) if self.after else self.mask


SIZE_ESCAPES = "the size of a selection by a mask depends on the data: reduce it, or assign it through the same mask"


def is_array(value: Value) -> TypeGuard[Array | Rows]:
    return isinstance(value, (Array, Rows))


def as_array(state: State, value: Value) -> Array:
    """A number becomes an array without axes, and a tuple or list a new array."""
    if isinstance(value, Array):
        return value
    return value.whole() if isinstance(value, Rows) else stored(state, elements_of(state, value))


def stored(state: State, elements: Elements) -> Array:
    return new_array(state, elements.shape, elements.dtype, elements.numbers, "F" if elements.layout == "F" else "C")


def elements_of(state: State, value: Value) -> Elements:
    if isinstance(value, Deferred):
        return value.formula(*[elements_of(state, operand) for operand in value.operands])
    if is_array(value):
        array = as_array(state, value)
        if state.mask is UNTAKEN:
            return _of_any_shape(len(array.shape), array.dtype)
        return Elements(array.shape, array.dtype, array.load(), array.layout)
    if isinstance(value, Selected):
        raise TraceError(SIZE_ESCAPES)
    if not isinstance(value, tuple):
        return Elements((), type_of(value), [as_number(value)], None)
    items = [elements_of(state, item) for item in value]
    dtype = functools.reduce(unified_type, [item.dtype for item in items]) if items else "float64"
    if state.mask is UNTAKEN:
        return _of_any_shape(1 + len(items[0].shape if items else ()), dtype)
    if len({item.shape for item in items}) > 1:
        raise TraceError("the items of an array must have one shape")
    numbers = [state.numbers.cast(number, dtype) for item in items for number in item.numbers]
    return Elements((len(items), *(items[0].shape if items else ())), dtype, numbers)


def _of_any_shape(axes: int, dtype: str) -> Elements:
    """Untaken code needs only types. The real shapes may not fit it, which is often why it is not taken."""
    return Elements((1,) * axes, dtype, [as_type(0, dtype)])


def result_of(state: State, shape: tuple[int, ...], dtype: str, numbers: list[Number]) -> Value:
    """A number if there are no axes, or else a new array."""
    return new_array(state, shape, dtype, numbers) if shape else state.numbers.cast(numbers[0], dtype)


def picked(numbers: Sequence[Number], places: np.ndarray[tuple[int, ...], np.dtype[np.intp]]) -> list[Number]:
    return [numbers[place] for place in places.ravel().tolist()]


def common_shape(operands: Iterable[Elements]) -> tuple[int, ...]:
    shapes = {operand.shape for operand in operands if operand.shape} or {()}
    try:
        return shapes.pop() if len(shapes) == 1 else np.broadcast_shapes(*shapes)
    except ValueError:
        raise TraceError(f"the shapes {' and '.join(map(str, sorted(shapes)))} do not fit each other") from None


def broadcast(elements: Elements, target: tuple[int, ...]) -> list[Number]:
    shape, numbers = elements.shape, elements.numbers
    if shape == target or not shape:
        return numbers if shape else numbers * math.prod(target)
    if shape[: len(shape) - len(target)] == (1,) * (len(shape) - len(target)):
        shape = shape[max(len(shape) - len(target), 0) :]
    try:
        return picked(numbers, np.broadcast_to(np.arange(len(numbers)).reshape(shape), target))
    except ValueError:
        raise TraceError(f"an array of shape {shape} does not fit the shape {target}") from None


def assign(state: State, target: Array, value: Value) -> None:
    """All of the value is read before any of the target is written."""
    target.store(broadcast(elements_of(state, value), target.shape))
