"""NumPy's differences and products of the numbers in an array, with the types that Numba gives them."""

import functools
import itertools
from collections.abc import Callable

import numpy as np

from ..dtypes import FLOATS
from ..errors import TraceError
from ..nodes import Number
from ..ops import Op
from .arrays import new_array
from .elements import elements_of, picked
from .kinds import Value, type_of
from .overloads import ufunc_loop, unified_type
from .reductions import REDUCTIONS, total
from .shapes import check_reshapable, check_size, last_axis_rows
from .state import UNTAKEN
from .tracer import Tracer
from .ufuncs import UFUNCS, write_result


def _diff(tracer: Tracer, a: Value, n: Value = 1) -> Value:
    state, numbers = tracer.state, tracer.state.numbers
    source, order = elements_of(state, a), state.integer(n)
    if state.mask is UNTAKEN:
        return new_array(state, source.shape, source.dtype, [])
    if not source.shape or order < 0:
        raise TraceError("expected an array, and an order that is not negative")
    check_reshapable(source, 2)
    rows = last_axis_rows(source)
    for _ in range(min(order, source.shape[-1])):
        rows = [
            [numbers.cast(numbers.subtract(later, earlier), source.dtype) for earlier, later in itertools.pairwise(row)]
            for row in rows
        ]
    shape = *source.shape[:-1], max(source.shape[-1] - order, 0)
    return new_array(state, shape, source.dtype, [number for row in rows for number in row])


def _ptp(tracer: Tracer, a: Value) -> Number:
    source, n = elements_of(tracer.state, a), tracer.state.numbers
    if source.dtype == "bool":
        raise TraceError("np.ptp does not take bools")
    highest = REDUCTIONS["max"](n, source.numbers, source.dtype)  # it alone passes on a NaN
    gap = n.subtract(highest, functools.reduce(functools.partial(n.extreme, Op.MIN), source.numbers))
    # Numba's function has an early return of another type
    return n.cast(gap, unified_type(type_of(gap), "float64" if source.dtype in FLOATS else "int64"))


def _outer(tracer: Tracer, a: Value, b: Value, out: Value = None) -> Value:
    state, times = tracer.state, UFUNCS["multiply"]
    left, right = elements_of(state, a), elements_of(state, b)
    shape = len(left.numbers), len(right.numbers)
    check_size(shape)
    products = [times.on_numbers(state.numbers, x, y) for x in left.numbers for y in right.numbers]
    result = new_array(state, shape, ufunc_loop(times.numpy, left.dtype, right.dtype).result, products)
    return result if out is None else write_result(state, result, [a, b], out)


def _trace(tracer: Tracer, a: Value, offset: Value = 0) -> Number:
    state, matrix = tracer.state, elements_of(tracer.state, a)
    if len(matrix.shape) != 2 or matrix.dtype not in FLOATS:
        raise TraceError("expected floats in an array of two dimensions")
    places = np.arange(len(matrix.numbers)).reshape(matrix.shape).diagonal(state.integer(offset))
    return total(state.numbers, picked(matrix.numbers, places), "float64")


FUNCTIONS: dict[str, Callable[..., Value]] = {"diff": _diff, "ptp": _ptp, "outer": _outer, "trace": _trace}
