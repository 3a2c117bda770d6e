"""NumPy's operations on whole arrays, as operations on their numbers."""

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..errors import TraceError
from ..graph import FLOATS, Number
from .arrays import Array, Rows, new_array
from .numbers import common_type, is_number, type_of
from .state import State

Formula = Callable[..., Number]
_SMALL_INTEGERS = "int8", "int16", "uint8", "uint16", "uint32"


def is_array(value: object) -> bool:
    return isinstance(value, Array | Rows)


def as_array(state: State, value: Any) -> Array:
    """A number becomes an array without axes, and a tuple or list a new array."""
    if isinstance(value, Array):
        return value
    if isinstance(value, Rows):
        return value.whole()
    if not isinstance(value, tuple):
        return new_array(state, (), type_of(value), [value])
    items = [shape_and_numbers(state, item) for item in value]
    if len({shape for shape, _ in items}) > 1:
        raise TraceError("the items of an array must have one shape")
    numbers = [number for _, each in items for number in each]
    dtype = functools.reduce(common_type, map(type_of, numbers)) if numbers else "float64"
    return new_array(state, (len(items), *(items[0][0] if items else ())), dtype, numbers)


def shape_and_numbers(state: State, value: Any) -> tuple[tuple[int, ...], list[Number]]:
    if is_number(value):
        return (), [value]
    array = as_array(state, value)
    return array.shape, array.load()


def result_of(state: State, shape: tuple[int, ...], numbers: list[Number], dtype: str | None = None) -> Any:
    """A number if there are no axes, or else a new array."""
    if not shape:
        return numbers[0]
    return new_array(state, shape, dtype or (type_of(numbers[0]) if numbers else "float64"), numbers)


def broadcast(numbers: list[Number], shape: tuple[int, ...], target: tuple[int, ...]) -> list[Number]:
    if shape == target:
        return numbers
    if shape[: len(shape) - len(target)] == (1,) * (len(shape) - len(target)):
        shape = shape[max(len(shape) - len(target), 0) :]
    try:
        places = np.broadcast_to(np.arange(len(numbers)).reshape(shape), target)
    except ValueError:
        raise TraceError(f"an array of shape {shape} does not fit the shape {target}") from None
    return [numbers[place] for place in places.ravel().tolist()]


def assign(state: State, target: Array, value: Any) -> None:
    """All of the value is read before any of the target is written."""
    shape, numbers = shape_and_numbers(state, value)
    target.store(broadcast(numbers, shape, target.shape))


def elementwise(state: State, formula: Formula, operands: Sequence[Any], out: Any = None) -> Any:
    """Applies a formula on numbers as a ufunc would. The result goes to `out`, if that is given."""
    if out is None and all(map(is_number, operands)):
        return formula(*operands)
    operands = [operand if is_number(operand) else as_array(state, operand) for operand in operands]
    arrays = [operand for operand in operands if isinstance(operand, Array)]
    if arrays and all(array.dtype == "float32" for array in arrays):
        # unlike a float32 number, a float32 array keeps its type beside an integer
        operands = [_as_float32_if_integer(state, operand) for operand in operands]
    loaded = [shape_and_numbers(state, operand) for operand in operands]
    shapes = {shape for shape, _ in loaded if shape} or {()}
    shape = shapes.pop() if len(shapes) == 1 else _common_shape(shapes)
    columns = [numbers * math.prod(shape) if not own else broadcast(numbers, own, shape) for own, numbers in loaded]
    results = list(map(formula, *columns))
    dtype = _narrow_result_type(operands, results)
    if dtype and out is None:
        _refuse_wrapping(formula, dtype, len(operands), arrays)
    if dtype:
        results = [state.numbers.cast(result, dtype) for result in results]
    if out is None:
        return result_of(state, shape, results, dtype)
    if not is_array(out):
        raise TraceError("expected an array to write the result to")
    target = as_array(state, out)
    _refuse_shifted_overlap(target, arrays)
    target.store(broadcast(results, shape, target.shape))
    return out


def _as_float32_if_integer(state: State, operand: Any) -> Any:
    is_integer = is_number(operand) and "int" in type_of(operand)
    return state.numbers.cast(operand, "float32") if is_integer else operand


def _common_shape(shapes: set[tuple[int, ...]]) -> tuple[int, ...]:
    try:
        return np.broadcast_shapes(*shapes)
    except ValueError:
        raise TraceError(f"the shapes {' and '.join(map(str, sorted(shapes)))} do not fit each other") from None


def _narrow_result_type(operands: Sequence[Any], results: list[Number]) -> str | None:
    """Numbers are computed in 64 bits, but arrays of bools and narrow integers keep their dtype."""
    dtypes = [operand.dtype if isinstance(operand, Array) else type_of(operand) for operand in operands]
    if not results or "int" not in type_of(results[0]) or any(dtype in FLOATS for dtype in dtypes):
        return None
    return np.result_type(*dtypes).name


def _refuse_wrapping(formula: Formula, dtype: str, count: int, arrays: list[Array]) -> None:
    """Whether Numba cuts such a result down to its dtype depends on the expression around it."""
    if dtype == "bool":
        may_wrap = any(formula(*bools) not in (0, 1) for bools in itertools.product((False, True), repeat=count))
    else:
        may_wrap = any(array.dtype in _SMALL_INTEGERS for array in arrays)
    if may_wrap:
        raise TraceError("a whole array of bools or small integers could overflow here: use astype(np.int64) first")


def _refuse_shifted_overlap(target: Array, operands: list[Array]) -> None:
    """Numba would read numbers that it has just overwritten, and NumPy would not."""
    for written in target.views():
        for read in (view for operand in operands for view in operand.views()):
            if read is written or read.storage is not written.storage:
                continue
            ours, theirs = written.offsets(), read.offsets()
            if read.place() is not written.place() or (ours != theirs and not set(ours).isdisjoint(theirs)):
                raise TraceError("the result may overlap an operand: copy that operand first")


def reduce(state: State, formula: Callable[[list[Number], str], Number], value: Any, axis: Any = None) -> Any:
    """Applies a formula, which gets a list of numbers and their dtype, to a whole array or along one axis."""
    array = as_array(state, value)
    numbers = array.load()
    if axis is None:
        return formula(numbers, array.dtype)
    places = np.moveaxis(np.arange(array.size).reshape(array.shape), state.integer(axis), -1)
    lines = places.reshape(math.prod(places.shape[:-1]), places.shape[-1]).tolist()
    return result_of(state, places.shape[:-1], [formula([numbers[i] for i in line], array.dtype) for line in lines])


def take(state: State, array: Array, axis: int, indices: Array) -> Any:
    """A copy of the items along an axis that a list of integers picks."""
    if "int" not in indices.dtype or len(indices.shape) != 1:
        raise TraceError("an array that serves as an index must be a list of integers")
    before = (slice(None),) * axis
    items = [array.part((*before, index)).load() for index in indices.load()]
    others = array.shape[:axis] + array.shape[axis + 1 :]
    places = np.moveaxis(np.arange(len(items) * math.prod(others)).reshape(len(items), *others), 0, axis)
    numbers = [number for item in items for number in item]
    return result_of(state, places.shape, [numbers[place] for place in places.ravel().tolist()], array.dtype)


def total(state: State, numbers: Sequence[Number], dtype: str = "float64") -> Number:
    """From left to right, as Numba adds. Bools count as integers."""
    if len(numbers) < 2:
        return state.numbers.add(numbers[0], False) if numbers else state.numbers.cast(False, dtype)
    return functools.reduce(state.numbers.add, numbers)


def dot(state: State, a: Any, b: Any) -> Any:
    (left_shape, left), (right_shape, right) = shape_and_numbers(state, a), shape_and_numbers(state, b)
    if not (0 < len(left_shape) < 3 and 0 < len(right_shape) < 3 and left_shape[-1] == right_shape[0]):
        raise TraceError(f"cannot multiply the shapes {left_shape} and {right_shape}")
    inner, columns = left_shape[-1], math.prod(right_shape[1:])
    products = [
        total(state, list(map(state.numbers.multiply, left[row * inner :][:inner], right[column::columns])))
        for row in range(math.prod(left_shape[:-1]))
        for column in range(columns)
    ]
    return result_of(state, left_shape[:-1] + right_shape[1:], products)


def cross(state: State, a: Any, b: Any) -> Any:
    (left_shape, left), (right_shape, right) = shape_and_numbers(state, a), shape_and_numbers(state, b)
    if left_shape[-1:] != (3,) or right_shape[-1:] != (3,):
        raise TraceError(f"expected vectors of 3 numbers, got the shapes {left_shape} and {right_shape}")
    shape = _common_shape({left_shape, right_shape})
    left, right = broadcast(left, left_shape, shape), broadcast(right, right_shape, shape)
    n = state.numbers
    components = [
        n.subtract(n.multiply(left[first + i], right[first + j]), n.multiply(left[first + j], right[first + i]))
        for first in range(0, len(left), 3)
        for i, j in ((1, 2), (2, 0), (0, 1))
    ]
    return result_of(state, shape, components)


def norm(state: State, value: Any, order: Any = None) -> Number:
    shape, numbers = shape_and_numbers(state, value)
    n = state.numbers
    if order is None or (order == 2 and len(shape) == 1):
        return n.real_function("sqrt", total(state, [n.multiply(number, number) for number in numbers]))
    if len(shape) != 1 or order not in (1, math.inf):
        raise TraceError("expected a vector, and the order 1, 2 or infinity")
    sizes = list(map(n.absolute, numbers))
    return total(state, sizes) if order == 1 else extreme(state, "max", sizes)


def extreme(state: State, op: str, numbers: Sequence[Number]) -> Number:
    if not numbers:
        raise TraceError(f"an empty array has no {op}")
    return functools.reduce(functools.partial(state.numbers.extreme_or_nan, op), numbers)


def place_of_extreme(state: State, op: str, numbers: Sequence[Number]) -> Number:
    """The first of the extreme numbers, or the first NaN."""
    if not numbers:
        raise TraceError(f"an empty array has no {op}")
    n, graph = state.numbers, state.graph
    best = numbers[0]
    place: Number = 0
    for index, number in enumerate(numbers[1:], 1):
        not_beyond = n.less_equal(best, number) if op == "min" else n.less_equal(number, best)
        wins = graph.conjunction(graph.negation(not_beyond), n.equal(best, best))
        best, place = n.select(wins, number, best), n.select(wins, index, place)
    return place


def mean(state: State, numbers: Sequence[Number], dtype: str) -> Number:
    average = state.numbers.divide(total(state, numbers, dtype), len(numbers))
    return state.numbers.cast(average, dtype) if dtype in FLOATS else average


def variance(state: State, numbers: Sequence[Number], dtype: str) -> Number:
    n, average = state.numbers, mean(state, numbers, dtype)
    gaps = [n.subtract(number, average) for number in numbers]
    return mean(state, [n.multiply(gap, gap) for gap in gaps], type_of(average))
