"""How the functions of the table take a long array outside the loops over envs, or a selection by a mask.

Each of these gets the tracer, the function as it is for short arrays, and then the call's arguments.
"""

import functools
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from ..._types import Array
from ..dtypes import ALL_DTYPES, FLOATS, INTEGERS
from ..errors import TraceError
from ..nodes import Number
from . import library, long_reductions, reductions
from .arrays import EVERYTHING
from .elements import Selected, as_array, is_array
from .iteration import array_item, unpacked
from .kinds import Value, as_number, is_number, type_of
from .lifting import AnyArray, along, assign_elements, copied, each_element, generated, long_axis, mapped
from .long_reductions import folded, in_numpy, is_long, size_of
from .overloads import joined_type, unified_type
from .rows import Rows, as_rows, new_rows
from .shapes import axis_among
from .state import State
from .tracer import Tracer
from .ufuncs import UFUNCS
from .values import LongList

Function = Callable[..., Value]


def _elementwise(tracer: Tracer, short: Function, *arguments: Value, **keywords: Value) -> Value:
    def action(*operands: Value) -> Value:
        return short(*operands[: len(arguments)], **dict(zip(keywords, operands[len(arguments) :], strict=True)))

    return each_element(tracer.state, action, *arguments, *keywords.values())


def _ufunc(tracer: Tracer, short: Function, count: int, *operands: Value, out: Value = None) -> Value:
    """Without an output, it becomes a part of the expression around it."""
    if out is None and len(operands) <= count:
        return short(*operands)
    return _elementwise(tracer, short, *operands, **({} if out is None else {"out": out}))


def _for_each_of(place: int) -> Function:
    """For a function that looks each number of one argument up in the others."""

    def call(tracer: Tracer, short: Function, *arguments: Value, **keywords: Value) -> Value:
        if len(arguments) <= place:
            return short(*arguments, **keywords)
        before, after = arguments[:place], arguments[place + 1 :]
        return each_element(tracer.state, lambda part: short(*before, part, *after, **keywords), arguments[place])

    return call


def _reduction(name: str) -> Function:
    return lambda tracer, short, a, axis=None: long_reductions.reduce(tracer.state, name, short, a, axis)


def _row_axis(state: State, *operands: Value) -> int | None:
    """A long axis other than the last."""
    axis = long_axis(state, *[each.shape[:-1] for each in operands if is_array(each)])
    return None if axis is None else axis - 1


def _cross(tracer: Tracer, short: Function, a: Value, b: Value) -> Value:
    axis = _row_axis(tracer.state, a, b)
    return short(a, b) if axis is None else along(tracer.state, short, (a, b), axis)


def dot(state: State, a: Value, b: Value) -> Value:
    short = functools.partial(reductions.dot, state)
    if not is_array(a) or not is_array(b) or max(len(a.shape), len(b.shape)) > 2:
        return short(a, b)
    if len(a.shape) == 2 and long_axis(state, a.shape) == -2:
        return along(state, lambda row: short(row, b), (a,), -2, result_axis=-len(b.shape))
    if len(b.shape) == 2 and long_axis(state, b.shape) == -1:
        return along(state, lambda column: short(a, column), (b,), -1)
    if long_axis(state, b.shape[:1]) is None or not state.assumptions.are_equal(a.shape[-1], b.shape[0]):
        return short(a, b)
    return _sums_of_products(state, a, b)


def _sums_of_products(state: State, a: AnyArray, b: AnyArray) -> Value:
    """A product of vectors or matrices whose common axis is long."""
    n, dtype = state.numbers, unified_type(a.dtype, b.dtype)
    wide = "float64" if dtype in FLOATS else dtype
    left = a.transposed().part((..., None)) if len(b.shape) == 2 else a.transposed()
    right = b.part((EVERYTHING, None)) if len(a.shape) == 2 else b
    products = mapped(state, n.multiply, wide, left, right)
    if len(products.shape) == 1:
        return n.cast(folded(state, "add", products, wide, any_order=True), dtype)
    return mapped(state, lambda total: total, dtype, long_reductions.sums_along(state, products, 0))


def _norm(tracer: Tracer, short: Function, x: Value, ord: Value = None) -> Value:
    if is_array(x) and is_long(tracer.state, x) and (ord is None or (ord == 2 and len(x.shape) == 1)):
        return long_reductions.norm(tracer.state, x)
    return short(x, ord)


def _cumsum(tracer: Tracer, short: Function, a: Value, axis: Value = None) -> Value:
    state = tracer.state
    if not is_array(a) or not is_long(state, a):
        return short(a, axis)
    along_axis = None if axis is None else axis_among(state, axis, len(a.shape))
    shape = (size_of(state, a),) if axis is None else a.shape
    return in_numpy(state, functools.partial(_running_sums, along_axis), shape, reductions.cumsum_type(a.dtype), a)


def _running_sums(axis: int | None, sums: Array, array: Array) -> None:
    with np.errstate(all="ignore"):
        np.cumsum(array, axis, sums.dtype, sums)
        sums += 0  # Numba starts from 0.0, so no sum is -0.0


def _diff(tracer: Tracer, short: Function, a: Value, n: Value = 1) -> Value:
    state, numbers = tracer.state, tracer.state.numbers
    axis = long_axis(state, a.shape) if is_array(a) else None
    if not is_array(a) or axis is None or state.integer(n) < 1:
        return short(a, n)
    if axis < -1:
        return along(state, lambda part: short(part, n), (a,), axis)
    for _ in range(state.integer(n)):
        later, earlier = (a.part((..., key)) for key in (slice(1, None), slice(-1)))
        a = mapped(state, numbers.subtract, a.dtype, later, earlier)
    return a


def _sort(tracer: Tracer, short: Function, a: Value) -> Value:
    """The order of zeros of either sign, which Numba leaves to chance, is NumPy's."""
    axis = long_axis(tracer.state, a.shape) if is_array(a) else None
    if not is_array(a) or axis is None:
        return short(a)
    return along(tracer.state, short, (a,), axis) if axis < -1 else in_numpy(tracer.state, _sorted, a.shape, a.dtype, a)


def _sorted(result: Array, array: Array) -> None:
    result[...] = array
    result.sort()


def _joined(state: State, parts: Sequence[AnyArray], axis: int) -> Rows:
    n, first = state.numbers, parts[0]
    for part in parts:
        pairs = [pair for place, pair in enumerate(zip(part.shape, first.shape, strict=False)) if place != axis]
        if len(part.shape) != len(first.shape) or not all(state.assumptions.are_equal(*pair) for pair in pairs):
            raise TraceError("the arrays must agree in all but the axis along which they are joined")
    lengths = [part.shape[axis] if axis == 0 else state.integer(part.shape[axis]) for part in parts]
    shape = *first.shape[:axis], functools.reduce(n.add, lengths), *first.shape[axis + 1 :]
    dtype = joined_type([part.dtype for part in parts])
    result = new_rows(state, shape, dtype, None, "F" if all(part.layout == "F" for part in parts) else "C")
    start: Number = 0
    for part, length in zip(parts, lengths, strict=True):
        assign_elements(state, result.part((*[EVERYTHING] * axis, slice(start, start := n.add(start, length)))), part)
    return result


def _joining(expand: Callable[[State, AnyArray, Value], tuple[AnyArray, Value]]) -> Function:
    """`expand` gives an array the axes that it has in the result, and says along which one it is joined."""

    def call(tracer: Tracer, short: Function, arrays: Value, *axis: Value, **keywords: Value) -> Value:
        state = tracer.state
        parts = unpacked(state, arrays) if isinstance(arrays, tuple) else ()
        if (
            not all(map(is_array, parts))
            or not any(is_long(state, part) for part in parts)
            or keywords.keys() - {"axis"}
        ):
            return short(arrays, *axis, **keywords)
        expanded = [expand(state, cast(AnyArray, part), (*axis, *keywords.values(), 0)[0]) for part in parts]
        return _joined(
            state, [part for part, _ in expanded], axis_among(state, expanded[0][1], len(expanded[0][0].shape))
        )

    return call


def _with_new_axis(state: State, part: AnyArray, axis: Value) -> tuple[AnyArray, Value]:
    return part.part((*[EVERYTHING] * axis_among(state, axis, len(part.shape) + 1), None)), axis


def _append(tracer: Tracer, short: Function, arr: Value, values: Value, axis: Value = None) -> Value:
    state = tracer.state
    if not (is_long(state, arr) or is_long(state, values)):
        return short(arr, values, axis)
    parts = [each if is_array(each) else mapped(state, lambda x: x, type_of(each), (each,)) for each in (arr, values)]
    if axis is None:
        return _joined(state, [flattened(state, part) for part in parts], 0)
    return _joined(state, parts, axis_among(state, axis, len(parts[0].shape)))


def _roll(tracer: Tracer, short: Function, a: Value, shift: Value) -> Value:
    state, n = tracer.state, tracer.state.numbers
    if not is_array(a) or not is_long(state, a) or not is_number(shift) or type_of(shift) not in INTEGERS:
        return short(a, shift)
    flat, size = flattened(state, a), size_of(state, a)
    rolled = generated(
        state,
        (size,),
        a.dtype,
        lambda place: as_number(
            array_item(state, flat, (n.remainder(n.subtract(place, n.cast(shift, "int64")), size),))
        ),
    )
    return reshaped(state, rolled, a.shape)


def flattened(state: State, array: AnyArray) -> AnyArray:
    """To be read only: it may be a view."""
    if len(array.shape) == 1:
        return array
    is_packed = array.layout == "C" and isinstance(as_rows(array), Rows)
    return reshaped(state, array if is_packed else copied(state, array), (-1,))


def reshaped(state: State, array: AnyArray, shape: Sequence[Value]) -> AnyArray:
    n, rows, fix = state.numbers, as_rows(array), state.assumptions.fix
    lengths = [n.cast(as_number(length), "int64") for length in shape]
    size, unknown = size_of(state, array), [bool(fix(n.less(length, 0))) for length in lengths]
    known = n.product(length for length, is_unknown in zip(lengths, unknown, strict=True) if not is_unknown)
    if not isinstance(rows, Rows) or not lengths:
        return as_array(state, array).reshaped(
            np.broadcast_to(False, state.integer(size)).reshape(list(map(state.integer, lengths))).shape
        )
    lengths = [
        n.floor_divide(size, known) if is_unknown else length
        for length, is_unknown in zip(lengths, unknown, strict=True)
    ]
    if sum(unknown) > 1 or rows.layout != "C" or not fix(n.equal(n.product(lengths), size)):
        raise TraceError("only a contiguous array can be reshaped, and only to a shape with as many numbers")
    return _with_axes_of_one(state, rows, lengths) or rows.reshaped(lengths[0], tuple(map(state.integer, lengths[1:])))


def _with_axes_of_one(state: State, rows: Rows, lengths: list[Number]) -> AnyArray | None:
    """A new shape that differs only by those keeps each env's row."""
    old, keys = list(rows.shape), cast(list[Value], [])
    for length in lengths:
        is_kept = bool(old) and state.assumptions.are_equal(old[0], length)
        if not is_kept and not state.assumptions.are_equal(length, 1):
            return None
        keys.append(EVERYTHING if is_kept else None)
        old = old[is_kept:]
    return None if old else rows.part(tuple(keys))


def _reshape(tracer: Tracer, short: Function, a: Value, *shape: Value) -> Value:
    if not is_array(a) or not is_long(tracer.state, a):
        return short(a, *shape)
    return reshaped(tracer.state, a, shape[0] if len(shape) == 1 and isinstance(shape[0], tuple) else shape)


def _ravel(tracer: Tracer, short: Function, a: Value) -> Value:
    if not is_array(a) or not is_long(tracer.state, a):
        return short(a)
    if a.layout != "C" or not isinstance(rows := as_rows(a), Rows):
        return _flatten(tracer, short, a) if a.layout != "C" else short(a)
    rows.storage.root.raveled = True
    return flattened(tracer.state, rows)


def _flatten(tracer: Tracer, short: Function, a: Value) -> Value:
    return flattened(tracer.state, copied(tracer.state, a)) if is_array(a) and is_long(tracer.state, a) else short(a)


def _ascontiguousarray(tracer: Tracer, short: Function, a: Value) -> Value:
    if not isinstance(a, Rows) or a.is_whole or not is_long(tracer.state, a):
        return short(a)
    if a.layout != "C" and (a.layout == "F" or not a.as_input().example.flags.c_contiguous):
        return copied(tracer.state, a)
    a.storage.root.raveled = True
    return replace(a, layout="C")


def _take(tracer: Tracer, short: Function, a: Value, indices: Value, axis: Value = None) -> Value:
    if not is_array(a) or not is_array(indices) or not (is_long(tracer.state, a) or is_long(tracer.state, indices)):
        return short(a, indices, axis)
    before = () if axis is None else (EVERYTHING,) * axis_among(tracer.state, axis, len(a.shape))
    return array_item(tracer.state, flattened(tracer.state, a) if axis is None else a, (*before, indices))


def _array(tracer: Tracer, short: Function, values: Value, dtype: Value = None) -> Value:
    values = copied(tracer.state, values.numbers) if isinstance(values, LongList) else values
    return _elementwise(tracer, short, values, dtype)


def _asarray(tracer: Tracer, short: Function, values: Value, dtype: Value = None) -> Value:
    return short(values) if dtype is None and not isinstance(values, LongList) else _array(tracer, short, values, dtype)


def _length(tracer: Tracer, short: Function, value: Value) -> Value:
    return long_reductions.shape_of(tracer.state, value)[0] if isinstance(value, Selected) else short(value)


def _by_a_loop(function: Callable[..., object]) -> Function:
    def call(tracer: Tracer, short: Function, *arguments: Value, **keywords: Value) -> Value:
        values, *others = arguments if arguments and not keywords else (None,)
        values = values.numbers if isinstance(values, LongList) else values
        is_vector = is_array(values) and len(values.shape) == 1 and is_long(tracer.state, values)
        return tracer.call_library(function, values, *others) if is_vector else short(*arguments, **keywords)

    return call


BUILTINS: dict[str, Function] = {
    "abs": _elementwise,
    "len": _length,
    "sum": _by_a_loop(library.python_sum),
    "min": _by_a_loop(library.python_min),
    "max": _by_a_loop(library.python_max),
}
NUMPY: dict[str, Function] = {
    **{name: _reduction(name) for name in long_reductions.NAMES},
    **{f"a{name}": _reduction(name) for name in ("min", "max")},
    **{
        name: lambda tracer, short, *given, count=ufunc.numpy.nin, **out: _ufunc(tracer, short, count, *given, **out)
        for name, ufunc in UFUNCS.items()
    },
    **dict.fromkeys(["clip", "round", "around", "nan_to_num", "isclose", "astype", "copy", "where"], _elementwise),
    **dict.fromkeys([*ALL_DTYPES, "bool_"], _elementwise),
    "array": _array,
    "asarray": _asarray,
    "interp": _for_each_of(0),
    "searchsorted": _for_each_of(1),
    "take": _take,
    "cross": _cross,
    "dot": lambda tracer, short, a, b: dot(tracer.state, a, b),
    "linalg.norm": _norm,
    "cumsum": _cumsum,
    "diff": _diff,
    "roll": _roll,
    "concatenate": _joining(lambda state, part, axis: (part, axis)),
    "stack": _joining(_with_new_axis),
    "hstack": _joining(lambda state, part, _: (part, min(len(part.shape) - 1, 1))),
    "vstack": _joining(lambda state, part, _: (part, 0) if part.shape[1:] else _with_new_axis(state, part, 0)),
    "column_stack": _joining(lambda state, part, _: (part, 1) if part.shape[1:] else _with_new_axis(state, part, 1)),
    "append": _append,
    "reshape": _reshape,
    "ravel": _ravel,
    "flatten": _flatten,
    "ascontiguousarray": _ascontiguousarray,
}
"""An array's methods too."""
FUNCTIONS_ONLY: dict[str, Function] = {"sort": _sort}


def extended(table: dict[str, Function], forms: dict[str, Function]) -> dict[str, Function]:
    """The table, with these forms around its entries."""

    def around(short: Function, form: Function) -> Function:
        @functools.wraps(short)
        def entry(tracer: Tracer, *arguments: Value, **keywords: Value) -> Value:
            if tracer.state.in_env_loop and not any(
                type(each) is Selected for each in (*arguments, *keywords.values())
            ):
                return short(tracer, *arguments, **keywords)
            return form(tracer, functools.partial(short, tracer), *arguments, **keywords)

        return entry

    return {name: around(short, forms[name]) if name in forms else short for name, short in table.items()}
