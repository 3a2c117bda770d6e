"""Sums and extremes of a long array, or of a selection by a mask. They give what `reductions` would."""

import functools
from collections.abc import Callable

import numpy as np

from ... import _core
from ..._program import Failure
from ..._types import Array
from ..dtypes import FLOATS, as_type
from ..errors import TraceError
from ..nodes import Number
from ..ops import Op
from . import reductions
from .elements import SIZE_ESCAPES, Selected, elements_of, is_array
from .kinds import Value, as_number
from .lifting import AnyArray, along, as_input, long_axis, mapped
from .rows import Rows, new_rows
from .shapes import axis_among
from .shares import is_order_free, neutral
from .state import State

_IN_NUMPY: dict[str, Callable[[Array], object]] = {
    "any": np.any,
    "all": np.all,
    "count_nonzero": np.count_nonzero,
    "argmin": np.argmin,
    "argmax": np.argmax,
    # these give the first of equal numbers, and the first NaN
    "min": lambda array: array.flat[array.argmin()],
    "max": lambda array: array.flat[array.argmax()],
    "nanmin": lambda array: np.fmin.reduce(array, None),
    "nanmax": lambda array: np.fmax.reduce(array, None),
}
_NEUTRAL_FOR = {"sum": "add", "prod": "multiply", "min": "less", "max": "greater", "any": "greater", "all": "less"}
NAMES = (*_IN_NUMPY, "sum", "prod", "mean", "var", "std", "nansum", "nanmean")


def is_long(state: State, value: Value) -> bool:
    return is_array(value) and long_axis(state, value.shape) is not None


def reduce(state: State, name: str, short: Callable[..., Value], value: Value, axis: Value = None) -> Value:
    """`short` takes an array that is neither long nor a selection, and the axis if there is one."""
    if isinstance(value, Selected):
        return _of_selection(state, name, short, value, axis)
    if not is_array(value) or not is_long(state, value):
        return short(value) if axis is None else short(value, axis)
    if axis is not None and len(value.shape) > 1:
        return _along_an_axis(state, name, short, value, axis_among(state, axis, len(value.shape)))
    if axis is not None:
        axis_among(state, axis, 1)
    n = state.numbers
    if name in ("sum", "prod"):
        return folded(state, _NEUTRAL_FOR[name], value, reductions.accumulator(value.dtype))
    if name in ("nansum", "nanmean"):
        numbers = Selected(value, mapped(state, lambda number: n.equal(number, number), "bool", value))
        if name == "nansum":
            return _selected_sum(state, numbers, reductions.accumulator(value.dtype))
        return n.divide(_selected_sum(state, numbers, "float64"), size_of(state, numbers))
    if name not in _IN_NUMPY:
        return _moment(state, name, value)
    size = size_of(state, value)
    if name not in ("any", "all", "count_nonzero") and state.assumptions.fix(n.equal(size, 0)):
        state.fail_where(True, Failure(ValueError, f"an empty array has no {name}"))
        return 0 if name.startswith("arg") else as_type(0, value.dtype)
    dtype = "bool" if name in ("any", "all") else "int64" if name.startswith(("arg", "count")) else value.dtype
    return _number(in_numpy(state, functools.partial(_put, _IN_NUMPY[name]), (1,), dtype, value))


def in_numpy(
    state: State, work: Callable[..., object], shape: tuple[Number, ...], dtype: str, source: AnyArray
) -> Rows:
    """A new array, which `work(it, source)` fills."""
    given, result = as_input(state, source), new_rows(state, shape, dtype, None)
    state.interlude(work, [result.storage], [given])
    return result


def _put(function: Callable[[Array], object], cell: Array, array: Array) -> None:
    cell[0] = function(array)


def _number(cell: Rows) -> Number:
    return cell.whole().load()[0]


def folded(state: State, fold: str, array: AnyArray, dtype: str, *, any_order: bool = False) -> Number:
    """The sum or the product in this type, in the order of the array's memory."""
    if not is_long(state, array):
        formula = reductions.REDUCTIONS["sum" if fold == "add" else "prod"]
        numbers = [state.numbers.cast(number, dtype) for number in elements_of(state, array).in_memory_order()]
        return formula(state.numbers, numbers, dtype)
    in_order = array.transposed() if array.layout == "F" else array
    work = functools.partial(_fold_rows, fold, any_order or is_order_free(state))
    return _number(in_numpy(state, work, (1,), dtype, in_order))


def _fold_rows(fold: str, any_order: bool, totals: Array, array: Array) -> None:
    totals[...] = fold == "multiply"
    if totals.size:
        values = np.ascontiguousarray(array, totals.dtype).reshape(-1, totals.size)
        _core.fold(fold, totals.reshape(-1), values, np.arange(totals.size, dtype=np.int64), any_order)


def _along_an_axis(state: State, name: str, short: Callable[..., Value], array: AnyArray, axis: int) -> Value:
    shape, axes = array.shape, len(array.shape)
    others = shape[:axis] + shape[axis + 1 :]
    kept, example = long_axis(state, others), state.assumptions.example
    is_reduced_longer = long_axis(state, shape) == axis - axes and (
        kept is None or example(shape[axis]) > example(others[kept])
    )
    if name == "sum" and is_reduced_longer:
        return sums_along(state, array, axis)
    if kept is None:
        return short(array, axis)
    in_source = kept - (kept + len(others) < axis)
    return along(state, lambda part: short(part, axis), (array,), in_source, result_axis=kept)


def sums_along(state: State, array: AnyArray, axis: int) -> Rows:
    work, shape = functools.partial(_sum_along, axis, is_order_free(state)), array.shape
    return in_numpy(state, work, shape[:axis] + shape[axis + 1 :], reductions.accumulator(array.dtype), array)


def _sum_along(axis: int, any_order: bool, totals: Array, array: Array) -> None:
    _fold_rows("add", any_order, totals, np.moveaxis(array, axis, 0) if axis else array)


def size_of(state: State, value: AnyArray | Selected) -> Number:
    return state.numbers.product(shape_of(state, value))


def shape_of(state: State, value: AnyArray | Selected) -> tuple[Number, ...]:
    if not isinstance(value, Selected):
        return value.shape
    short = functools.partial(reductions.reduce, state, reductions.count_nonzero)
    shape, end = value.values.shape, len(value.values.shape) - value.after
    count = as_number(reduce(state, "count_nonzero", short, value.mask))
    return *shape[: end - len(value.mask.shape)], count, *shape[end:]


def _filled(state: State, selection: Selected, fold: str) -> AnyArray:
    """With a number that changes nothing in the place of each that is not selected."""
    dtype = selection.values.dtype
    return mapped(state, state.graph.select, dtype, selection.spread_mask, selection.values, neutral(fold, dtype))


def _selected_sum(state: State, value: AnyArray | Selected, dtype: str) -> Number:
    return folded(state, "add", _filled(state, value, "add") if isinstance(value, Selected) else value, dtype)


def _moment(state: State, name: str, value: AnyArray | Selected) -> Number:
    """The mean, the variance or the deviation."""
    n, values = state.numbers, value.values if isinstance(value, Selected) else value
    dtype, count = values.dtype, size_of(state, value)
    mean = reductions.average(n, _selected_sum(state, value, dtype if dtype in FLOATS else "float64"), count, dtype)
    if name == "mean":
        return mean
    squares = mapped(state, functools.partial(reductions.squared_gap, n), "float64", values, mean)
    squares_kept = Selected(squares, value.mask, value.after) if isinstance(value, Selected) else squares
    variance = n.divide(_selected_sum(state, squares_kept, "float64"), count)
    return variance if name == "var" else n.function(Op.SQRT, variance)


def _of_selection(state: State, name: str, short: Callable[..., Value], selection: Selected, axis: Value) -> Value:
    values, mask, after = selection.values, selection.mask, selection.after
    if axis is not None and name == "sum" and len(mask.shape) == 1:
        summed = axis_among(state, axis, len(values.shape)) - len(values.shape)
        if summed == -after - 1:
            return reduce(state, name, short, _filled(state, selection, "add"), axis)
        sums = reduce(state, name, short, values, axis)
        assert is_array(sums)
        return Selected(sums, mask, after - (summed >= -after))
    if axis is not None or name.startswith(("arg", "nan")):
        raise TraceError(SIZE_ESCAPES)
    if name in ("mean", "var", "std"):
        return _moment(state, name, selection)
    if name in ("min", "max"):
        is_empty = state.numbers.equal(size_of(state, selection), 0)
        state.fail_where(is_empty, Failure(ValueError, f"an empty selection has no {name}"))
    elif name in ("any", "all", "count_nonzero"):
        selection = Selected(mapped(state, state.numbers.truth, "bool", values), mask, after)
    return reduce(state, name, short, _filled(state, selection, _NEUTRAL_FOR.get(name, "greater")))


def norm(state: State, array: AnyArray) -> Number:
    """Of a long vector."""
    n = state.numbers

    def sum_of_squares(scale: Number) -> Number:
        squares = mapped(state, lambda x: n.power(n.multiply(n.cast(x, "float64"), scale), 2), "float64", array)
        return folded(state, "add", squares, "float64", any_order=True)

    return n.cast(
        reductions.length(n, sum_of_squares, array.dtype), array.dtype if array.dtype in FLOATS else "float64"
    )
