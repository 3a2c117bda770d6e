"""The one table of the functions that traced code may call. The manual's list is made from it.

Each entry takes the tracer, and then the call's arguments.
"""

import builtins
import functools
import math
from collections.abc import Callable

import numpy as np

from ..._program import Failure
from ..dtypes import ALL_DTYPES, FLOATS, INTEGERS, as_type
from ..errors import TraceError
from ..nodes import Number
from ..ops import Op
from . import (
    algebra,
    closeness,
    creation,
    draws,
    grids,
    interpolation,
    iteration,
    library,
    long_algebra,
    long_functions,
    rearranging,
    reductions,
    rounding,
    skipping_nan,
    sorting,
    views,
)
from .elements import as_array, elements_of, is_array, result_of, stored
from .kinds import Value, as_number, is_number, type_of
from .numbers import Numbers
from .overloads import best_case, numba_is_at_least, unified_type
from .state import State
from .tracer import Tracer
from .ufuncs import (
    IN_MATH_TOO,
    INVERSES,
    UFUNCS,
    Formula,
    Ufunc,
    call_ufunc,
    elementwise,
    library_function,
    write_result,
)

Function = Callable[..., Value]


def _on_numbers(formula: Formula, count: int) -> Function:
    def call(tracer: Tracer, *operands: Value) -> Number:
        if len(operands) != count:
            raise TraceError(
                f"this function is supported with {count} argument{'s' * (count > 1)}, not {len(operands)}"
            )
        return formula(tracer.state.numbers, *map(as_number, operands))

    return call


def _ufunc(ufunc: Ufunc) -> Function:
    return lambda tracer, *operands, out=None: call_ufunc(tracer.state, ufunc, operands, out)


def check_divisor(state: State, a: Value, b: Value) -> None:
    """Python's `//` and `%` raise for an integer 0, where NumPy's give 0."""
    if is_number(a) and is_number(b) and FLOATS.isdisjoint((type_of(a), type_of(b))):
        state.fail_where(state.numbers.equal(b, False), Failure(ZeroDivisionError, "integer division by zero"))


def _divmod(tracer: Tracer, a: Number, b: Number) -> tuple[Number, Number]:
    n, dtype = tracer.state.numbers, best_case("divmod", type_of(a), type_of(b)).result
    a, b = n.cast(a, dtype), n.cast(b, dtype)
    check_divisor(tracer.state, a, b)
    return n.floor_divide(a, b), n.remainder(a, b)


def _python_abs(tracer: Tracer, x: Value) -> Value:
    state = tracer.state
    return state.numbers.absolute(x) if is_number(x) else as_array(state, call_ufunc(state, UFUNCS["abs"], (x,), None))


def _python_extreme(op: Op) -> Function:
    def call(tracer: Tracer, *values: Value) -> Number:
        numbers = iteration.unpacked(tracer.state, values[0]) if len(values) == 1 else values
        return functools.reduce(functools.partial(tracer.state.numbers.extreme, op), map(as_number, numbers))

    return call


def _python_sum(tracer: Tracer, values: Value, start: Number = 0) -> Number:
    n, numbers = tracer.state.numbers, list(map(as_number, iteration.unpacked(tracer.state, values)))
    # the total is a variable of a loop, so it has one type
    dtype = type_of(start)
    for each in dict.fromkeys(map(type_of, numbers)):
        dtype = unified_type(dtype, best_case("arithmetic", dtype, each).result)
    return functools.reduce(n.add, numbers, n.cast(start, dtype))


def _length(tracer: Tracer, value: Value) -> Number:
    length = iteration.items_of(tracer.state, value).length
    return length if is_array(value) else tracer.state.numbers.extreme(Op.MAX, length, 0)


def _to_integer(op: Op, kind: str) -> Function:
    def formula(n: Numbers, x: Number) -> Number:
        (operand,), result = best_case(kind, type_of(x))
        return n.cast(n.rounded(op, n.cast(x, operand)), result)

    return _on_numbers(formula, 1)


def _int(n: Numbers, x: Number) -> Number:
    return x if type_of(x) in INTEGERS else n.cast(x, "int64")


def _float(tracer: Tracer, x: Value) -> Number:
    if isinstance(x, str) and x in ("inf", "-inf", "nan"):
        return float(x)
    return tracer.state.numbers.cast(as_number(x), type_of(x) if type_of(x) in FLOATS else "float64")


def _cast(dtype: str) -> Function:
    def call(tracer: Tracer, value: Value) -> Value:
        if is_array(value) or isinstance(value, tuple):
            return creation.array(tracer, value, dtype)
        return tracer.state.numbers.cast(as_number(value), dtype)

    return call


def _each(state: State, formula: Callable[..., Number], dtype: str, *operands: Value) -> Value:
    """A function that is not fused into the expression around it. For numbers it gives the formula's own type."""
    result = elementwise(formula, dtype, [elements_of(state, operand) for operand in operands])
    return stored(state, result) if result.shape else result.numbers[0]


def _dtype_of(state: State, value: Value) -> str:
    return value.dtype if is_array(value) else elements_of(state, value).dtype


def _clip(tracer: Tracer, a: Value, a_min: Value = None, a_max: Value = None, out: Value = None) -> Value:
    state = tracer.state
    bounds = {op: bound for op, bound in ((Op.MAX, a_min), (Op.MIN, a_max)) if bound is not None}

    def clip(value: Number, *limits: Number) -> Number:
        for op, limit in zip(bounds, limits, strict=True):
            value = state.numbers.extreme(op, value, limit)
        return value

    dtype = out.dtype if is_array(out) else _dtype_of(state, a)
    result = _each(state, clip, dtype, a, *bounds.values())
    return result if out is None else write_result(state, result, [a, *bounds.values()], out)


def _where(tracer: Tracer, condition: Value, x: Value = None, y: Value = None) -> Value:
    if x is None and y is None:
        raise TraceError("the number of indices depends on the data: index by the mask itself, as in x[mask] = 0")
    state, n = tracer.state, tracer.state.numbers
    dtype = unified_type(_dtype_of(state, x), _dtype_of(state, y))
    return _each(state, lambda truth, yes, no: n.select(n.truth(truth), yes, no), dtype, condition, x, y)


def _nan_to_num(
    tracer: Tracer, x: Value, copy: Value = True, nan: Number = 0.0, posinf: Value = None, neginf: Value = None
) -> Value:
    state, n, dtype = tracer.state, tracer.state.numbers, _dtype_of(tracer.state, x)
    if not isinstance(copy, bool):
        raise TraceError("expected True or False for nan_to_num's second argument, copy")
    if dtype not in FLOATS:
        return x
    largest = float(np.finfo(dtype).max)
    replacements = {
        math.inf: as_type(largest, dtype) if posinf is None else as_number(posinf),
        -math.inf: as_type(-largest, dtype) if neginf is None else as_number(neginf),
    }

    def replaced(value: Number) -> Number:
        result = n.select(n.is_nan(value), nan, value)
        for infinity, replacement in replacements.items():
            result = n.select(n.equal(value, infinity), replacement, result)
        return result

    result = _each(state, replaced, dtype, x)
    return result if copy or not is_array(x) else write_result(state, result, [], x)


def _searchsorted(tracer: Tracer, a: Value, v: Value, side: Value = "left") -> Value:
    if not is_array(a) or len(a.shape) != 1 or not isinstance(side, str) or side not in ("left", "right"):
        raise TraceError("expected an array of one dimension, and the side 'left' or 'right'")
    targets = elements_of(tracer.state, v)
    how = side == "right", targets.dtype != "float32" or numba_is_at_least(0, 62)
    places = [tracer.call_library(library.searchsorted, a, target, *how) for target in targets.numbers]
    return result_of(tracer.state, targets.shape, "int64", list(map(as_number, places)))


def _unchanged(tracer: Tracer, value: Value) -> Value:
    return value


def _reduction(formula: reductions.Reduction) -> Function:
    return lambda tracer, a, axis=None: reductions.reduce(tracer.state, formula, a, axis)


_FUNCTIONS_AND_METHODS: dict[str, Function] = {
    **{name: _reduction(formula) for name, formula in reductions.REDUCTIONS.items()},
    "cumsum": lambda tracer, a, axis=None: reductions.cumsum(tracer.state, a, axis),
    "clip": _clip,
    "dot": lambda tracer, a, b: reductions.dot(tracer.state, a, b),
    "searchsorted": _searchsorted,
    "reshape": creation.reshape,
    "ravel": creation.ravel,
}
_UFUNC_CALLS = {name: _ufunc(ufunc) for name, ufunc in UFUNCS.items()}

BUILTINS: dict[str, Function] = {
    "abs": _python_abs,
    "min": _python_extreme(Op.MIN),
    "max": _python_extreme(Op.MAX),
    "sum": _python_sum,
    "pow": _on_numbers(Numbers.power, 2),
    "divmod": _divmod,
    **rounding.BUILTINS,
    "bool": _on_numbers(Numbers.truth, 1),
    "int": _on_numbers(_int, 1),
    "float": _float,
    "len": _length,
    "range": lambda tracer, *bounds: iteration.range_items(tracer.state, *bounds),
    "enumerate": lambda tracer, values, start=0: iteration.enumerated(tracer.state, values, start),
    "zip": lambda tracer, *values: iteration.zipped(tracer.state, values),
}
MATH: dict[str, Function] = {
    **{name: _on_numbers(formula, UFUNCS[name].numpy.nin) for name, formula in IN_MATH_TOO.items()},
    **{op.value: _on_numbers(library_function(op), 1) for op in (*INVERSES, Op.ERF, Op.ERFC)},
    **{op.value: _on_numbers(library_function(op), 2) for op in (Op.ATAN2, Op.FMOD)},
    **{op.value: _to_integer(op, "rounding") for op in (Op.FLOOR, Op.CEIL, Op.TRUNC)},
    "pow": _on_numbers(functools.partial(Numbers.power, kind="math.pow"), 2),
}
NUMPY: dict[str, Function] = {
    **_UFUNC_CALLS,
    **{"bool_" if dtype == "bool" else dtype: _cast(dtype) for dtype in sorted(ALL_DTYPES)},
    **_FUNCTIONS_AND_METHODS,
    **creation.FUNCTIONS,
    **algebra.FUNCTIONS,
    **closeness.FUNCTIONS,
    **grids.FUNCTIONS,
    **interpolation.FUNCTIONS,
    **rearranging.FUNCTIONS,
    **rounding.FUNCTIONS,
    **skipping_nan.FUNCTIONS,
    **sorting.FUNCTIONS,
    **views.FUNCTIONS,
    "amin": _FUNCTIONS_AND_METHODS["min"],
    "amax": _FUNCTIONS_AND_METHODS["max"],
    "count_nonzero": _reduction(reductions.count_nonzero),
    "nan_to_num": _nan_to_num,
    "where": _where,
    "finfo": lambda tracer, dtype: np.finfo(creation.dtype_name(dtype)),
    "iinfo": lambda tracer, dtype: np.iinfo(creation.dtype_name(dtype)),
    "cross": lambda tracer, a, b: reductions.cross(tracer.state, a, b),
    "linalg.norm": lambda tracer, x, ord=None: reductions.norm(tracer.state, x, ord),
}
ARRAY_METHODS: dict[str, Function] = {
    **_FUNCTIONS_AND_METHODS,
    **rearranging.METHODS,
    **sorting.METHODS,
    **views.METHODS,
    "astype": creation.array,
    "copy": creation.packed_copy,
    "flatten": creation.flatten,
    "fill": lambda tracer, a, value: tracer.assign_to_array(a, value),
    "item": lambda tracer, a: creation.reshape(tracer, a, ()).load()[0],
}
BUILTINS = long_functions.extended(BUILTINS, long_functions.BUILTINS)
NUMPY = long_functions.extended(NUMPY, long_functions.NUMPY | long_algebra.NUMPY | long_functions.FUNCTIONS_ONLY)
ARRAY_METHODS = long_functions.extended(ARRAY_METHODS, long_functions.NUMPY | long_algebra.NUMPY)
# Numba is not imported, so these are known by their names.
NUMBA: dict[str, Function] = {
    "prange": lambda tracer, *bounds: iteration.range_items(tracer.state, *bounds, parallel=True),
    "literally": _unchanged,
    "literal_unroll": _unchanged,
    # as if on one thread, so that no result depends on ours
    "get_thread_id": lambda tracer: 0,
    "get_num_threads": lambda tracer: 1,
}

_BY_OBJECT: dict[Value, Function] = {
    functools.reduce(getattr, name.split("."), module): function
    for module, table in ((builtins, BUILTINS), (math, MATH), (np, NUMPY))
    for name, function in table.items()
}
_BY_OBJECT |= {iteration.prange: NUMBA["prange"], **draws.STREAM}


def entry_for(callee: Value) -> Function | None:
    """The table's entry for something that traced code calls."""
    module = getattr(callee, "__module__", None) or ""
    if module in ("numba.misc.special", "numba.np.ufunc.parallel"):
        return NUMBA.get(getattr(callee, "__name__", ""))
    if module.startswith("numba.core.types.") and str(callee) in ALL_DTYPES:
        return NUMPY["bool_" if str(callee) == "bool" else str(callee)]
    return _BY_OBJECT.get(callee) or draws.entry_for(callee) if callable(callee) else None


def as_markdown() -> str:
    """The manual's list."""
    tables = {"Built-in": BUILTINS, "`math`": MATH, "`numpy`": NUMPY, "Array methods": ARRAY_METHODS}
    tables |= {"`numpy.random`": draws.NUMPY, "`random`": draws.PYTHON, "`numba`": NUMBA}
    rows = [f"| {title} | {', '.join(f'`{name}`' for name in sorted(table))} |" for title, table in tables.items()]
    return "\n".join(["| Source | Functions |", "|---|---|", *rows])
