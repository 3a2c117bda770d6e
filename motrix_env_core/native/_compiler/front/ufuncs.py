"""Operators and NumPy's ufuncs, on numbers and on whole arrays.

Numba fuses an expression on arrays into one loop. That computes each element as the same expression on numbers would,
and then converts it to the dtype that the ufuncs would have given. A ufunc converts its operands first, and so does an
operator that works in place.
"""

import ast
import functools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ..dtypes import FLOATS, as_type
from ..errors import TraceError
from ..nodes import Number
from ..ops import Op
from .arrays import Array, Layout
from .elements import Deferred, Elements, as_array, broadcast, common_shape, elements_of, is_array
from .kinds import Value, is_number, type_of
from .numbers import Numbers
from .overloads import ufunc_loop
from .state import UNTAKEN, State

Formula = Callable[..., Number]
"""It takes the trace's Numbers, and then its operands."""


class Ufunc(NamedTuple):
    numpy: np.ufunc
    formula: Formula

    def on_numbers(self, n: Numbers, *operands: Number) -> Number:
        dtypes, result = ufunc_loop(self.numpy, *map(type_of, operands))
        return n.cast(self.formula(n, *map(n.cast, operands, dtypes)), result)


class Operator(NamedTuple):
    ufunc: Ufunc
    on_numbers: Formula


def library_function(op: Op) -> Formula:
    return lambda n, *operands: n.function(op, *operands)


def _with_op(method: Formula, op: Op) -> Formula:
    return lambda n, *operands: method(n, op, *operands)


def _logical(op: Op) -> Formula:
    return lambda n, a, b: n.bitwise(op, n.truth(a), n.truth(b))


def _scaled(factor: float) -> Formula:
    return lambda n, x: n.multiply(x, as_type(factor, "float32" if type_of(x) == "float32" else "float64"))


def _floor_divide(n: Numbers, a: Number, b: Number) -> Number:
    return n.function(Op.FLOOR, n.divide(a, b)) if type_of(a) in FLOATS else n.floor_divide(a, b)


def _remainder(n: Numbers, a: Number, b: Number) -> Number:
    """Unlike that of `%`, its zero has no sign."""
    return n.add(n.remainder(a, b), False)


def _fmod(n: Numbers, a: Number, b: Number) -> Number:
    """Numba reads a signed integer's bits as unsigned here."""
    unsigned = "u" + type_of(a).removeprefix("u")
    return n.function(Op.FMOD, a, b) if type_of(a) in FLOATS else n.remainder(n.cast(a, unsigned), n.cast(b, unsigned))


def _power(n: Numbers, a: Number, b: Number) -> Number:
    """Integers go by way of float64."""
    return n.power(a, b) if type_of(a) in FLOATS else n.power(n.cast(a, "float64"), n.cast(b, "float64"))


def _sign(n: Numbers, x: Number) -> Number:
    """Numba reads an unsigned integer's bits as signed here."""
    return n.sign(n.cast(x, type_of(x).removeprefix("u")))


def _exactly(comparison: Formula) -> Formula:
    """The operators compare an int64 with a uint64 as floats. NumPy has loops for those."""

    def compare(n: Numbers, a: Number, b: Number) -> Number:
        if {type_of(a), type_of(b)} != {"int64", "uint64"}:
            return comparison(n, a, b)
        is_negative = n.less(a if type_of(a) == "int64" else b, 0)
        return n.select(is_negative, comparison(n, a, b), comparison(n, n.cast(a, "uint64"), n.cast(b, "uint64")))

    return compare


_COMPARISONS: dict[str, Formula] = {
    **{name: getattr(Numbers, name) for name in ("less", "less_equal", "equal", "not_equal")},
    "greater": lambda n, a, b: n.less(b, a),
    "greater_equal": lambda n, a, b: n.less_equal(b, a),
}
INVERSES = Op.ASIN, Op.ACOS, Op.ATAN, Op.ASINH, Op.ACOSH, Op.ATANH
_SAME_NAME = "sqrt exp expm1 log log2 log10 log1p sin cos tan sinh cosh tanh hypot copysign".split()
IN_MATH_TOO: dict[str, Formula] = {
    **{name: library_function(Op(name)) for name in _SAME_NAME},
    "fabs": library_function(Op.ABS),
    "degrees": _scaled(180 / math.pi),
    "radians": _scaled(math.pi / 180),
    "isnan": Numbers.is_nan,
    "isinf": Numbers.is_infinite,
    "isfinite": Numbers.is_finite,
}
_FORMULAS: dict[str, Formula] = {
    **IN_MATH_TOO,
    **{f"arc{op.value[1:]}": library_function(op) for op in (*INVERSES, Op.ATAN2)},
    **{op.value: _with_op(Numbers.rounded, op) for op in (Op.FLOOR, Op.CEIL, Op.TRUNC, Op.RINT)},
    **{name: getattr(Numbers, name) for name in "add subtract multiply divide positive invert".split()},
    **{name: _exactly(comparison) for name, comparison in _COMPARISONS.items()},
    **{f"{op.value}imum": _with_op(Numbers.extreme_or_nan, op) for op in (Op.MIN, Op.MAX)},
    **{f"f{op.value}": _with_op(Numbers.extreme_without_nan, op) for op in (Op.MIN, Op.MAX)},
    **{f"logical_{op.value}": _logical(op) for op in (Op.AND, Op.OR, Op.XOR)},
    **{f"bitwise_{op.value}": _with_op(Numbers.bitwise, op) for op in (Op.AND, Op.OR, Op.XOR)},
    "left_shift": _with_op(Numbers.shift, Op.SHIFT_LEFT),
    "right_shift": _with_op(Numbers.shift, Op.SHIFT_RIGHT),
    "power": _power,
    "sign": _sign,
    "floor_divide": _floor_divide,
    "remainder": _remainder,
    "fmod": _fmod,
    "exp2": library_function(Op.EXP2),
    "reciprocal": lambda n, x: n.divide(True, x),
    "abs": Numbers.absolute,
    "negative": Numbers.negate,
    "square": lambda n, x: n.multiply(x, x),
    "rad2deg": IN_MATH_TOO["degrees"],
    "deg2rad": IN_MATH_TOO["radians"],
    "logical_not": lambda n, x: n.graph.negation(n.truth(x)),
}
UFUNCS = {name: Ufunc(getattr(np, name), formula) for name, formula in _FORMULAS.items()}

_UFUNC_OF_OPERATOR: dict[type[ast.AST], str] = {
    ast.Add: "add",
    ast.Sub: "subtract",
    ast.Mult: "multiply",
    ast.Div: "divide",
    ast.Pow: "power",
    ast.FloorDiv: "floor_divide",
    ast.Mod: "remainder",
    ast.BitAnd: "bitwise_and",
    ast.BitOr: "bitwise_or",
    ast.BitXor: "bitwise_xor",
    ast.LShift: "left_shift",
    ast.RShift: "right_shift",
    ast.Lt: "less",
    ast.LtE: "less_equal",
    ast.Gt: "greater",
    ast.GtE: "greater_equal",
    ast.Eq: "equal",
    ast.NotEq: "not_equal",
    ast.USub: "negative",
    ast.UAdd: "positive",
    ast.Invert: "invert",
}
_UNLIKE_THEIR_UFUNCS = _COMPARISONS | {name: getattr(Numbers, name) for name in ("power", "floor_divide", "remainder")}
OPERATORS = {
    kind: Operator(UFUNCS[name], _UNLIKE_THEIR_UFUNCS.get(name, _FORMULAS[name]))
    for kind, name in _UFUNC_OF_OPERATOR.items()
}


def fused(state: State, ufunc: Ufunc, on_numbers: Formula, operands: Sequence[Value]) -> Number | Deferred:
    """One step of an expression."""
    if all(map(is_number, operands)):
        return on_numbers(state.numbers, *operands)

    def formula(*loaded: Elements) -> Elements:
        dtype = ufunc_loop(ufunc.numpy, *[operand.dtype for operand in loaded]).result
        return elementwise(functools.partial(on_numbers, state.numbers), dtype, loaded)

    return Deferred(formula, tuple(operands))


def elementwise(formula: Callable[..., Number], dtype: str, operands: Sequence[Elements]) -> Elements:
    shape, layouts = common_shape(operands), {operand.layout for operand in operands}
    layout: Layout = "F" if "F" in layouts and "C" not in layouts else "C"
    return Elements(shape, dtype, list(map(formula, *[broadcast(operand, shape) for operand in operands])), layout)


def finished(state: State, elements: Elements) -> Elements:
    """At the end of an expression."""
    numbers = [state.numbers.cast(number, elements.dtype) for number in elements.numbers]
    return Elements(elements.shape, elements.dtype, numbers, elements.layout)


def write_result(state: State, result: Value, operands: Sequence[Value], out: Value) -> Value:
    """For a function's `out`. Numba would read numbers that it has just overwritten, and NumPy would not."""
    if not is_array(out):
        raise TraceError("expected an array to write the result to")
    target = as_array(state, out)
    if state.mask is not UNTAKEN:
        _refuse_shifted_overlap(target, [as_array(state, operand) for operand in operands if is_array(operand)])
        target.store(broadcast(finished(state, elements_of(state, result)), target.shape))
    return out


def _refuse_shifted_overlap(target: Array, operands: list[Array]) -> None:
    for written in target.views():
        for read in (view for operand in operands for view in operand.views()):
            if read is written or read.storage is not written.storage:
                continue
            ours, theirs = written.offsets(), read.offsets()
            if read.position() != written.position() or (ours != theirs and not set(ours).isdisjoint(theirs)):
                raise TraceError("the result may overlap an operand: copy that operand first")


def call_ufunc(state: State, ufunc: Ufunc, operands: Sequence[Value], out: Value) -> Value:
    count = ufunc.numpy.nin
    if len(operands) == count + 1 and out is None:
        operands, out = operands[:count], operands[count]
    if len(operands) != count:
        raise TraceError(f"expected {count} operand{'s' * (count > 1)}, got {len(operands)}")
    result = fused(state, ufunc, ufunc.on_numbers, operands)
    return result if out is None else write_result(state, result, operands, out)
