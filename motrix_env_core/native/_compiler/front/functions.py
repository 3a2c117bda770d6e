"""The one table of the functions that traced code may call. The manual's list is made from it.

Each entry takes the interpreter, and then the call's arguments.
"""

import builtins
import functools
import itertools
import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from ..._formulas import entry_points as formulas
from ..errors import TraceError
from ..graph import FLOATS, Failure, Number
from . import array_math, creation, iteration
from .array_math import as_array, elementwise, is_array, result_of, shape_and_numbers
from .inputs import ARRAY_DTYPES, Input
from .numbers import Numbers, type_of
from .state import State

if TYPE_CHECKING:
    from .interpreter import Interpreter

Function = Callable[..., Any]

# Formulas on numbers. Each takes the trace's Numbers, and then its operands.


def _real(op: str) -> Function:
    return lambda n, *operands: n.real_function(op, *operands)


def _logical(op: str) -> Function:
    return lambda n, a, b: n.bitwise(op, n.truth(a), n.truth(b))


def _scaled(factor: float) -> Function:
    return lambda n, x: n.multiply(x, np.float32(factor) if type_of(x) == "float32" else factor)


def _signed(formula: Function) -> Function:
    """The result for an unsigned integer depends on its width, and we compute all of them in 64 bits."""

    def call(n: Numbers, x: Number) -> Any:
        if type_of(x) == "uint64":
            raise TraceError("- and ~ are not supported for an unsigned integer: subtract it, or use ^ with a mask")
        return formula(n, x)

    return call


def _nan_to_num(n: Numbers, x: Number, nan: Number = 0.0) -> Number:
    dtype = type_of(x)
    if dtype not in FLOATS:
        return x
    largest = n.cast(float(np.finfo(dtype).max), dtype)
    return n.select(n.is_nan(x), n.cast(nan, dtype), n.extreme("max", n.extreme("min", x, largest), n.negate(largest)))


_SAME_IN_BOTH = "sqrt exp expm1 log log2 log10 log1p sin cos tan sinh cosh tanh".split()
_INVERSES = "asin acos atan asinh acosh atanh".split()
_UNARY_IN_BOTH: dict[str, Function] = {
    **{name: _real(name) for name in _SAME_IN_BOTH},
    "fabs": _real("abs"),
    "degrees": _scaled(180 / math.pi),
    "radians": _scaled(math.pi / 180),
    "isnan": Numbers.is_nan,
    "isinf": Numbers.is_infinite,
    "isfinite": Numbers.is_finite,
}
UNARY_UFUNCS: dict[str, Function] = {
    **_UNARY_IN_BOTH,
    **{f"arc{name[1:]}": _real(name) for name in _INVERSES},
    **{name: lambda n, x, name=name: n.rounded(name, x) for name in ("floor", "ceil", "trunc", "rint")},
    "round": lambda n, x: n.rounded("rint", x),
    "abs": Numbers.absolute,
    "negative": _signed(Numbers.negate),
    "positive": lambda n, x: x,
    "sign": Numbers.sign,
    "square": lambda n, x: n.multiply(x, x),
    "rad2deg": _UNARY_IN_BOTH["degrees"],
    "deg2rad": _UNARY_IN_BOTH["radians"],
    "invert": _signed(Numbers.invert),
    "logical_not": lambda n, x: n.graph.negation(n.truth(x)),
}
BINARY_UFUNCS: dict[str, Function] = {
    **{name: getattr(Numbers, name) for name in "add subtract multiply divide floor_divide remainder power".split()},
    **{name: getattr(Numbers, name) for name in ["less", "less_equal", "equal", "not_equal"]},
    "greater": lambda n, a, b: n.less(b, a),
    "greater_equal": lambda n, a, b: n.less_equal(b, a),
    **{f"{op}imum": lambda n, a, b, op=op: n.extreme_or_nan(op, a, b) for op in ("min", "max")},
    **{f"f{op}": lambda n, a, b, op=op: n.extreme_without_nan(op, a, b) for op in ("min", "max")},
    **{f"logical_{op}": _logical(op) for op in ("and", "or", "xor")},
    **{f"bitwise_{op}": lambda n, a, b, op=op: n.bitwise(op, a, b) for op in ("and", "or", "xor")},
    **{f"{side}_shift": lambda n, a, b, side=side: n.shift(f"shift_{side}", a, b) for side in ("left", "right")},
    "arctan2": _real("atan2"),
    "hypot": _real("hypot"),
    "copysign": _real("copysign"),
}


def _on_numbers(formula: Function, count: int) -> Function:
    def call(tracer: "Interpreter", *operands: Number) -> Any:
        if len(operands) != count:
            raise TraceError(f"expected {count} argument{'s' * (count > 1)}, got {len(operands)}")
        return formula(tracer.state.numbers, *operands)

    return call


def _ufunc(formula: Function, count: int) -> Function:
    def call(tracer: "Interpreter", *operands: Any, out: Any = None) -> Any:
        if len(operands) == count + 1 and out is None:
            operands, out = operands[:count], operands[count]
        if len(operands) != count:
            raise TraceError(f"expected {count} operand{'s' * (count > 1)}, got {len(operands)}")
        return elementwise(tracer.state, functools.partial(formula, tracer.state.numbers), operands, out)

    return call


def check_divisor(state: State, a: Any, b: Any) -> None:
    """Python's `//` and `%` raise for an integer 0, where NumPy's give 0."""
    if not (is_array(a) or is_array(b) or type_of(a) in FLOATS or type_of(b) in FLOATS):
        state.fail_where(state.numbers.equal(b, False), Failure(ZeroDivisionError, "integer division by zero"))


def _divmod(tracer: "Interpreter", a: Number, b: Number) -> tuple[Number, Number]:
    check_divisor(tracer.state, a, b)
    return tracer.state.numbers.floor_divide(a, b), tracer.state.numbers.remainder(a, b)


def _python_extreme(op: str) -> Function:
    def call(tracer: "Interpreter", *values: Any) -> Any:
        numbers = iteration.unpacked(tracer.state, values[0]) if len(values) == 1 else values
        return functools.reduce(functools.partial(tracer.state.numbers.extreme, op), numbers)

    return call


def _python_sum(tracer: "Interpreter", values: Any, start: Number = 0) -> Number:
    return functools.reduce(tracer.state.numbers.add, iteration.unpacked(tracer.state, values), start)


def _length(tracer: "Interpreter", value: Any) -> Number:
    length = iteration.items_of(tracer.state, value).length
    return length if is_array(value) else tracer.state.numbers.extreme("max", length, 0)


def _to_integer(op: str) -> Function:
    return _on_numbers(lambda n, x: n.cast(n.rounded(op, x), "int64"), 1)


def _float(n: Numbers, x: Any) -> Number:
    if isinstance(x, str) and x in ("inf", "-inf", "nan"):
        return float(x)
    return x if type_of(x) in FLOATS else n.cast(x, "float64")


def _cast(dtype: str) -> Function:
    def call(tracer: "Interpreter", value: Any) -> Any:
        if is_array(value) or isinstance(value, tuple):
            return creation.array(tracer, value, dtype)
        return tracer.state.numbers.cast(value, dtype)

    return call


def _clip(tracer: "Interpreter", a: Any, a_min: Any = None, a_max: Any = None, out: Any = None) -> Any:
    n = tracer.state.numbers
    ops = [op for op, bound in (("max", a_min), ("min", a_max)) if bound is not None]

    def clip(value: Number, *bounds: Number) -> Number:
        dtype = type_of(value)
        for op, bound in zip(ops, bounds, strict=True):
            value = n.extreme(op, value, bound)
        return n.cast(value, dtype) if is_array(a) else value  # Numba keeps an array's dtype

    return elementwise(tracer.state, clip, [a, *[bound for bound in (a_min, a_max) if bound is not None]], out)


def _where(tracer: "Interpreter", condition: Any, x: Any, y: Any) -> Any:
    n = tracer.state.numbers
    return elementwise(tracer.state, lambda c, yes, no: n.select(n.truth(c), yes, no), (condition, x, y))


def _searchsorted(tracer: "Interpreter", a: Any, v: Any, side: str = "left") -> Any:
    if not is_array(a) or len(a.shape) != 1 or side not in ("left", "right"):
        raise TraceError("expected an array of one dimension, and the side 'left' or 'right'")
    shape, targets = shape_and_numbers(tracer.state, v)
    places = [tracer.call_formula(formulas.searchsorted, a, target, side == "right") for target in targets]
    return result_of(tracer.state, shape, places, "int64")


def _cumsum(tracer: "Interpreter", a: Any) -> Any:
    _, numbers = shape_and_numbers(tracer.state, a)
    sums = list(itertools.accumulate([False, *numbers], tracer.state.numbers.add))
    return result_of(tracer.state, (len(numbers),), sums[1:])


def _ravel(tracer: "Interpreter", a: Any) -> Any:
    for view in as_array(tracer.state, a).views():
        if isinstance(view.storage, Input):
            view.storage.raveled = True
    return creation.reshape(tracer, a, -1)


def _unchanged(tracer: "Interpreter", value: Any) -> Any:
    return value


def _reduction(formula: Callable[[State, list[Number], str], Number]) -> Function:
    def call(tracer: "Interpreter", a: Any, axis: Any = None) -> Any:
        return array_math.reduce(tracer.state, functools.partial(formula, tracer.state), a, axis)

    return call


def _truths(state: State, numbers: list[Number]) -> list[Number]:
    return list(map(state.numbers.truth, numbers))


_REDUCTIONS: dict[str, Callable[[State, list[Number], str], Number]] = {
    "sum": array_math.total,
    "prod": lambda s, numbers, _: functools.reduce(s.numbers.multiply, [True, *numbers]),
    "mean": array_math.mean,
    "var": array_math.variance,
    "std": lambda s, numbers, dtype: s.numbers.real_function("sqrt", array_math.variance(s, numbers, dtype)),
    "min": lambda s, numbers, _: array_math.extreme(s, "min", numbers),
    "max": lambda s, numbers, _: array_math.extreme(s, "max", numbers),
    "argmin": lambda s, numbers, _: array_math.place_of_extreme(s, "min", numbers),
    "argmax": lambda s, numbers, _: array_math.place_of_extreme(s, "max", numbers),
    "any": lambda s, numbers, _: s.graph.any_of(_truths(s, numbers)),
    "all": lambda s, numbers, _: s.graph.all_of(_truths(s, numbers)),
}
_FUNCTIONS_AND_METHODS: dict[str, Function] = {
    **{name: _reduction(formula) for name, formula in _REDUCTIONS.items()},
    "cumsum": _cumsum,
    "clip": _clip,
    "dot": lambda tracer, a, b: array_math.dot(tracer.state, a, b),
    "searchsorted": _searchsorted,
    "copy": lambda tracer, a: creation.array(tracer, a),
    "reshape": creation.reshape,
    "ravel": _ravel,
    "transpose": lambda tracer, a: as_array(tracer.state, a).transposed(),
}

BUILTINS: dict[str, Function] = {
    "abs": _ufunc(Numbers.absolute, 1),
    "min": _python_extreme("min"),
    "max": _python_extreme("max"),
    "sum": _python_sum,
    "pow": _on_numbers(Numbers.power, 2),
    "divmod": _divmod,
    "round": _to_integer("rint"),
    "bool": _on_numbers(Numbers.truth, 1),
    "int": _on_numbers(lambda n, x: n.cast(x, "int64"), 1),
    "float": _on_numbers(_float, 1),
    "len": _length,
    "range": lambda tracer, *bounds: iteration.range_items(tracer.state, *bounds),
    "enumerate": lambda tracer, values, start=0: iteration.enumerated(tracer.state, values, start),
    "zip": lambda tracer, *values: iteration.zipped(tracer.state, values),
}
MATH: dict[str, Function] = {
    **{name: _on_numbers(formula, 1) for name, formula in _UNARY_IN_BOTH.items()},
    **{name: _on_numbers(_real(name), 1) for name in (*_INVERSES, "erf", "erfc")},
    **{name: _on_numbers(_real(name), 2) for name in ("atan2", "hypot", "copysign", "fmod", "pow")},
    **{name: _to_integer(name) for name in ("floor", "ceil", "trunc")},
}
NUMPY: dict[str, Function] = {
    **{name: _ufunc(formula, 1) for name, formula in UNARY_UFUNCS.items()},
    **{name: _ufunc(formula, 2) for name, formula in BINARY_UFUNCS.items()},
    **{"bool_" if dtype == "bool" else dtype: _cast(dtype) for dtype in sorted(ARRAY_DTYPES)},
    **_FUNCTIONS_AND_METHODS,
    **creation.FUNCTIONS,
    "amin": _FUNCTIONS_AND_METHODS["min"],
    "amax": _FUNCTIONS_AND_METHODS["max"],
    "count_nonzero": _reduction(lambda s, numbers, _: array_math.total(s, _truths(s, numbers), "int64")),
    "nan_to_num": lambda tracer, x, nan=0.0: _ufunc(functools.partial(_nan_to_num, nan=nan), 1)(tracer, x),
    "where": _where,
    "finfo": lambda tracer, dtype: np.finfo(creation.dtype_name(dtype)),
    "iinfo": lambda tracer, dtype: np.iinfo(creation.dtype_name(dtype)),
    "cross": lambda tracer, a, b: array_math.cross(tracer.state, a, b),
    "linalg.norm": lambda tracer, x, ord=None: array_math.norm(tracer.state, x, ord),
}
ARRAY_METHODS: dict[str, Function] = {
    **_FUNCTIONS_AND_METHODS,
    "astype": creation.array,
    "flatten": lambda tracer, a: creation.reshape(tracer, creation.array(tracer, a), -1),
    "fill": lambda tracer, a, value: tracer.assign_to_array(a, value),
    "item": lambda tracer, a: creation.reshape(tracer, a, ()).load()[0],
}
# Numba is not imported, so these are known by their names.
NUMBA: dict[str, Function] = {
    "prange": lambda tracer, *bounds: iteration.range_items(tracer.state, *bounds, parallel=True),
    "literally": _unchanged,
    "literal_unroll": _unchanged,
}

_BY_OBJECT: dict[Any, Function] = {
    functools.reduce(getattr, name.split("."), module): function
    for module, table in ((builtins, BUILTINS), (math, MATH), (np, NUMPY))
    for name, function in table.items()
}
_BY_OBJECT[iteration.prange] = NUMBA["prange"]


def entry_for(callee: Any) -> Function | None:
    """The table's entry for something that traced code calls."""
    module = getattr(callee, "__module__", None) or ""
    if module == "numba.misc.special":
        return NUMBA.get(callee.__name__)
    if module == "numba.core.types.scalars" and str(callee) in ARRAY_DTYPES:
        return _cast(str(callee))
    return _BY_OBJECT.get(callee) if callable(callee) else None


def as_markdown() -> str:
    """The manual's list."""
    tables = {"Built-in": BUILTINS, "`math`": MATH, "`numpy`": NUMPY, "Array methods": ARRAY_METHODS, "`numba`": NUMBA}
    rows = [f"| {title} | {', '.join(f'`{name}`' for name in sorted(table))} |" for title, table in tables.items()]
    return "\n".join(["| Source | Functions |", "|---|---|", *rows])
