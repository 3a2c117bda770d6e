"""NumPy's sums, extremes and products of arrays, with the types and the order that Numba gives them."""

import functools
import math
from collections.abc import Callable, Sequence

import numpy as np

from ..dtypes import FLOATS, UNSIGNED, as_type
from ..errors import TraceError
from ..nodes import Number
from ..ops import Op
from .elements import broadcast, common_shape, elements_of, picked, result_of
from .kinds import Value, type_of
from .numbers import Numbers
from .overloads import numba_is_at_least, unified_type
from .shapes import axis_among
from .state import UNTAKEN, State
from .ufuncs import UFUNCS

Reduction = Callable[[Numbers, Sequence[Number], str], Number]
"""It takes a list of numbers and their dtype."""


def reduce(state: State, formula: Reduction, value: Value, axis: Value = None) -> Value:
    """Over a whole array, or along one axis."""
    array, n = elements_of(state, value), state.numbers
    if axis is None:
        return formula(n, array.numbers if formula in _BY_POSITION else array.in_memory_order(), array.dtype)
    places = np.moveaxis(np.arange(len(array.numbers)).reshape(array.shape), state.integer(axis), -1)
    lines = places.reshape(math.prod(places.shape[:-1]), places.shape[-1])
    dtype = type_of(formula(n, [as_type(0, array.dtype)], array.dtype))
    return result_of(
        state, places.shape[:-1], dtype, [formula(n, picked(array.numbers, line), array.dtype) for line in lines]
    )


def accumulator(dtype: str) -> str:
    return dtype if dtype in FLOATS else "uint64" if dtype in UNSIGNED else "int64"


def total(n: Numbers, numbers: Sequence[Number], dtype: str) -> Number:
    """From left to right."""
    start: Number = as_type(0, accumulator(dtype))
    return functools.reduce(n.add, numbers, start)


def _product(n: Numbers, numbers: Sequence[Number], dtype: str) -> Number:
    start: Number = as_type(1, accumulator(dtype))
    return functools.reduce(n.multiply, numbers, start)


def _mean(n: Numbers, numbers: Sequence[Number], dtype: str) -> Number:
    return average(n, total(n, numbers, dtype if dtype in FLOATS else "float64"), len(numbers), dtype)


def average(n: Numbers, summed: Number, count: Number, dtype: str) -> Number:
    quotient = n.divide(summed, count)
    return n.cast(quotient, dtype) if dtype == "float32" and numba_is_at_least(0, 66) else quotient


def squared_gap(n: Numbers, number: Number, mean: Number) -> Number:
    gap = n.subtract(number, mean)
    return n.multiply(gap, gap)


def _variance(n: Numbers, numbers: Sequence[Number], dtype: str) -> Number:
    mean = _mean(n, numbers, dtype)
    return _mean(n, [squared_gap(n, number, mean) for number in numbers], "float64")


def _extreme(op: Op, n: Numbers, numbers: Sequence[Number], dtype: str) -> Number:
    if not numbers:
        raise TraceError(f"an empty array has no {op.value}")
    return functools.reduce(functools.partial(n.extreme_or_nan, op), numbers)


def _place_of_extreme(op: Op, n: Numbers, numbers: Sequence[Number], dtype: str) -> Number:
    """The first of the extreme numbers, or the first NaN."""
    if not numbers:
        raise TraceError(f"an empty array has no {op.value}")
    best = numbers[0]
    place: Number = 0
    for index, number in enumerate(numbers[1:], 1):
        not_beyond = n.less_equal(best, number) if op is Op.MIN else n.less_equal(number, best)
        wins = n.graph.conjunction(n.graph.negation(not_beyond), n.equal(best, best))
        best, place = n.select(wins, number, best), n.select(wins, index, place)
    return place


def count_nonzero(n: Numbers, numbers: Sequence[Number], dtype: str) -> Number:
    return total(n, list(map(n.truth, numbers)), "bool")


REDUCTIONS: dict[str, Reduction] = {
    "sum": total,
    "prod": _product,
    "mean": _mean,
    "var": _variance,
    "std": lambda n, numbers, dtype: n.function(Op.SQRT, _variance(n, numbers, dtype)),
    **{op.value: functools.partial(_extreme, op) for op in (Op.MIN, Op.MAX)},
    **{f"arg{op.value}": functools.partial(_place_of_extreme, op) for op in (Op.MIN, Op.MAX)},
    "any": lambda n, numbers, _: n.graph.any_of(map(n.truth, numbers)),
    "all": lambda n, numbers, _: n.graph.all_of(map(n.truth, numbers)),
}
_BY_POSITION = REDUCTIONS["argmin"], REDUCTIONS["argmax"]


def cumsum(state: State, value: Value, axis: Value = None) -> Value:
    array = elements_of(state, value)
    shape = (len(array.numbers),) if axis is None else array.shape
    along = 0 if axis is None else axis_among(state, axis, len(shape))
    dtype, stride = accumulator(array.dtype), math.prod(shape[along + 1 :])
    sums: list[Number] = []
    for place, number in enumerate(array.numbers):
        before = sums[place - stride] if place // stride % shape[along] else as_type(0, dtype)
        sums.append(state.numbers.add(before, number))
    return result_of(state, shape, cumsum_type(array.dtype), sums)


def cumsum_type(dtype: str) -> str:
    return dtype if dtype in UNSIGNED and not numba_is_at_least(0, 67) else accumulator(dtype)


def dot(state: State, a: Value, b: Value) -> Value:
    """Numba calls BLAS. For two short float32 vectors, OpenBLAS adds their rounded products in float64."""
    left, right, n = elements_of(state, a), elements_of(state, b), state.numbers
    if not (0 < len(left.shape) < 3 and 0 < len(right.shape) < 3 and left.shape[-1] == right.shape[0]):
        raise TraceError(f"cannot multiply the shapes {left.shape} and {right.shape}")
    inner, columns, shape = left.shape[-1], math.prod(right.shape[1:]), left.shape[:-1] + right.shape[1:]
    dtype = unified_type(left.dtype, right.dtype)
    summed_in = "float64" if dtype in FLOATS and not shape else dtype
    products = [
        total(n, list(map(n.multiply, left.numbers[row * inner :][:inner], right.numbers[column::columns])), summed_in)
        for row in range(math.prod(left.shape[:-1]))
        for column in range(columns)
    ]
    return result_of(state, shape, dtype, products)


def cross(state: State, a: Value, b: Value) -> Value:
    operands, n = [elements_of(state, a), elements_of(state, b)], state.numbers
    dtype = unified_type(operands[0].dtype, operands[1].dtype)
    if state.mask is UNTAKEN:
        return result_of(state, common_shape(operands), dtype, [False])
    if any(operand.shape[-1:] != (3,) for operand in operands):
        raise TraceError(f"expected vectors of 3 numbers, got the shapes {operands[0].shape} and {operands[1].shape}")
    shape = common_shape(operands)
    left, right = (broadcast(operand, shape) for operand in operands)
    times = functools.partial(UFUNCS["multiply"].on_numbers, n)
    components = [
        n.subtract(times(left[first + i], right[first + j]), times(left[first + j], right[first + i]))
        for first in range(0, len(left), 3)
        for i, j in ((1, 2), (2, 0), (0, 1))
    ]
    return result_of(state, shape, dtype, components)


def norm(state: State, value: Value, order: Value) -> Number:
    array, n = elements_of(state, value), state.numbers
    dtype = array.dtype if array.dtype in FLOATS else "float64"
    if order is None or (order == 2 and len(array.shape) == 1):
        return n.cast(length(n, functools.partial(_sum_of_squares, n, array.numbers), array.dtype), dtype)
    if len(array.shape) != 1 or order not in (1, math.inf):
        raise TraceError("expected a vector, and the order 1, 2 or infinity")
    sizes = [n.absolute(n.cast(number, "float64")) for number in array.numbers]
    return functools.reduce(n.add if order == 1 else functools.partial(n.extreme, Op.MAX), sizes or [0.0])


def _sum_of_squares(n: Numbers, numbers: Sequence[Number], scale: Number) -> Number:
    wide = [n.cast(number, "float64") for number in numbers]
    scaled = wide if scale is True else [n.multiply(number, scale) for number in wide]
    return total(n, [n.multiply(number, number) for number in scaled], "float64")


def length(n: Numbers, sum_of_squares: Callable[[Number], Number], dtype: str) -> Number:
    """As in BLAS, the squares neither overflow nor underflow. A float64 has room for those of any other type.

    `sum_of_squares` takes a factor for the numbers, which is True for none.
    """
    plain = sum_of_squares(True)
    if dtype != "float64":
        return n.function(Op.SQRT, plain)
    scale = n.select(n.less(plain, 2.0**-900), 2.0**600, n.select(n.is_finite(plain), 1.0, 2.0**-600))
    return n.divide(n.function(Op.SQRT, sum_of_squares(scale)), scale)
