"""NumPy's functions that copy numbers into a new array, in another order or shape."""

import functools
from collections.abc import Callable, Sequence

import numpy as np

from ..._types import Array as Positions
from ..dtypes import FLOATS, INTEGERS
from ..errors import TraceError
from ..nodes import Node, Number
from .arrays import Array, Layout, new_array
from .creation import flatten, packed_copy, reshape
from .elements import Elements, as_array, elements_of, is_array, picked, result_of
from .iteration import array_item, unpacked
from .kinds import Value, as_number, is_number, type_of
from .overloads import joined_type
from .shapes import axis_among, check_size, fixed_axis
from .state import UNTAKEN, State
from .tracer import Tracer


def _rearranged(
    state: State, function: Callable[..., Positions], parts: Sequence[Elements], layout: Layout = "C"
) -> Array:
    """Applies a function of NumPy's to the positions of the numbers. They count from 1, so that a zero stays one."""
    numbers: list[Number] = [False]
    positions = []
    for part in parts:
        positions.append(len(numbers) + np.arange(len(part.numbers)).reshape(part.shape))
        numbers += part.numbers
    try:
        places = function(*positions)
    except ValueError as error:
        raise TraceError(str(error)) from None
    dtype = joined_type([part.dtype for part in parts])
    if state.mask is UNTAKEN:
        return new_array(state, (1,) * places.ndim, dtype, [])
    check_size(places.shape)
    return new_array(state, places.shape, dtype, picked(numbers, places), layout)


def _joined(state: State, function: Callable[[Sequence[Positions]], Positions], arrays: Value) -> Array:
    parts = [elements_of(state, each) for each in unpacked(state, arrays)]
    if not parts:
        raise TraceError("expected at least one array to join")
    layout: Layout = "F" if all(part.layout == "F" for part in parts) else "C"
    return _rearranged(state, lambda *positions: function(positions), parts, layout)


def _concatenate(tracer: Tracer, arrays: Value, axis: Value = 0) -> Array:
    return _joined(tracer.state, functools.partial(np.concatenate, axis=fixed_axis(tracer.state, axis)), arrays)


def _stacked(state: State, function: Callable[[Sequence[Positions]], Positions], arrays: Value) -> Array:
    """Numba gives no axis to a number, and only its `column_stack` mixes vectors with matrices."""
    axes = {len(each.shape) if is_array(each) else 0 for each in unpacked(state, arrays)}
    if 0 in axes:
        raise TraceError("Numba stacks only arrays: for a number, write np.array([x])")
    if len(axes) > 1 and function is not np.column_stack:
        raise TraceError("Numba stacks only arrays with as many dimensions: use np.atleast_2d or np.expand_dims")
    return _joined(state, function, arrays)


def _stack(tracer: Tracer, arrays: Value, axis: Value = 0) -> Array:
    return _stacked(tracer.state, functools.partial(np.stack, axis=fixed_axis(tracer.state, axis)), arrays)


def _append(tracer: Tracer, arr: Value, values: Value, axis: Value = None) -> Array:
    if axis is not None:
        return _concatenate(tracer, (arr, values), axis)
    return _rearranged(tracer.state, np.append, [elements_of(tracer.state, each) for each in (arr, values)])


def _repeat(tracer: Tracer, a: Value, repeats: Value) -> Array:
    state = tracer.state
    source, counts = elements_of(state, a), list(map(state.integer, elements_of(state, repeats).numbers))
    check_size((sum(counts) * (len(source.numbers) if len(counts) == 1 else 1),))
    return _rearranged(state, lambda positions: np.repeat(positions, counts), [source])


def _diag(tracer: Tracer, v: Value, k: Value = 0) -> Array:
    state = tracer.state
    source, offset = elements_of(state, v), state.integer(k)
    if len(source.shape) == 1 and state.mask is not UNTAKEN:
        check_size((len(source.numbers) + abs(offset),) * 2)
    return _rearranged(state, functools.partial(np.diag, k=0 if state.mask is UNTAKEN else offset), [source])


def _roll(tracer: Tracer, a: Value, shift: Value) -> Value:
    state, n = tracer.state, tracer.state.numbers
    if not is_number(shift) or type_of(shift) in FLOATS:
        raise TraceError("expected one integer as the shift")
    source, steps = elements_of(state, a), n.cast(shift, "int64")
    size = len(source.numbers)
    if size < 2 or not isinstance(steps, Node):
        known = 0 if size < 2 else state.integer(steps) % size
        return _rearranged(state, functools.partial(np.roll, shift=known), [source])
    # Every rotation is a slice of the numbers written twice, so one computed index serves them all.
    twice = new_array(state, (2 * size,), source.dtype, source.numbers * 2)
    start = n.subtract(size, n.remainder(steps, size))
    return result_of(state, source.shape, source.dtype, twice.part((slice(start, n.add(start, size)),)).load())


def _take(tracer: Tracer, a: Value, indices: Value, axis: Value = None) -> Value:
    state, places = tracer.state, elements_of(tracer.state, indices)
    if not is_array(a) or places.dtype not in INTEGERS:
        raise TraceError("expected an array, and integers to take from it")
    if axis is None:
        flat = a if len(a.shape) == 1 else _flat(tracer, as_array(state, a))
        numbers = [as_number(array_item(state, flat, (place,))) for place in places.numbers]
        return result_of(state, places.shape, a.dtype, numbers)
    if len(places.shape) > 1:
        raise TraceError("along an axis, expected one index or a list of them")
    if state.mask is UNTAKEN:
        return result_of(state, (1,) * (len(a.shape) - 1 + len(places.shape)), a.dtype, [False])
    before = (slice(None),) * axis_among(state, axis, len(a.shape))
    if places.shape:
        return array_item(state, a, (*before, as_array(state, indices)))
    item = array_item(state, a, (*before, places.numbers[0]))
    return packed_copy(tracer, item) if is_array(item) else item


def _flat(tracer: Tracer, array: Array) -> Array:
    """Only to be read, so a view will do whatever the strides of an argument are."""
    return reshape(tracer, array, -1) if array.layout == "C" else flatten(tracer, array)


METHODS: dict[str, Callable[..., Value]] = {"repeat": _repeat, "take": _take}
FUNCTIONS: dict[str, Callable[..., Value]] = {
    "repeat": _repeat,
    "take": _take,
    "concatenate": _concatenate,
    "stack": _stack,
    "hstack": lambda tracer, tup: _stacked(tracer.state, np.hstack, tup),
    "vstack": lambda tracer, tup: _stacked(tracer.state, np.vstack, tup),
    "column_stack": lambda tracer, tup: _stacked(tracer.state, np.column_stack, tup),
    "append": _append,
    "diag": _diag,
    "roll": _roll,
}
