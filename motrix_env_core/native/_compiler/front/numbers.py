"""Arithmetic on single numbers, with the types that Numba gives it."""

import enum
import functools
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from ..errors import TraceError
from ..folding import DTYPES, as_type
from ..graph import FLOATS, Graph, Node, Number, register_dtype

NUMBER_TYPES = {Node, *DTYPES}
_AS_THEY_ARE = {*DTYPES, ModuleType, FunctionType, str} - {int}
_NUMPY_SCALARS = np.bool_, np.integer, np.float64
_LARGEST_UNROLLED_POWER = 16


def is_number(value: object) -> bool:
    return type(value) in NUMBER_TYPES


def as_known(value: Any) -> Any:
    """A Python or NumPy scalar as one of the five types that we compute in. Anything else comes back as it is."""
    if type(value) in _AS_THEY_ARE:
        return value
    if isinstance(value, _NUMPY_SCALARS):
        return as_type(value, register_dtype(value.dtype.name))
    if type(value) is int or isinstance(value, enum.IntEnum):
        if not -(2**63) <= value < 2**64:
            raise TraceError(f"{value} does not fit in 64 bits")
        return np.uint64(value) if value >= 2**63 else int(value)
    return value


def type_of(value: Any) -> str:
    kind = type(value)
    if kind is Node:
        return value.dtype  # type: ignore[no-any-return]
    if kind not in DTYPES:
        raise TraceError(f"expected a number, got {getattr(value, 'kind', kind.__name__)}")
    return DTYPES[kind]


@functools.cache
def common_type(a: str, b: str) -> str:
    """The type that holds both. An integer and a float32 meet in float64."""
    if a == b or b == "bool":
        return a
    if a == "bool":
        return b
    return "float64" if a in FLOATS or b in FLOATS else "int64"


class Numbers:
    """Each method takes and gives numbers that are either known or nodes of the graph."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph

    def cast(self, value: Number, dtype: str) -> Number:
        """To any dtype that an array may have. A narrow integer wraps, and is then computed in 64 bits."""
        if type_of(value) == dtype:
            return value
        wide = register_dtype(dtype)
        value = self.graph.convert(value, wide)
        if wide == dtype:
            return value
        limits = np.iinfo(dtype)
        lowest, low_bits = as_type(limits.min, wide), as_type(limits.max - limits.min, wide)
        from_lowest = self.graph.apply("and", wide, self.subtract(value, lowest), low_bits)
        return self.add(from_lowest, lowest)

    def truth(self, value: Number) -> Number:
        return self.cast(value, "bool")

    def _in_common(self, a: Number, b: Number, for_bools: str) -> tuple[str, Number, Number]:
        first, second = type_of(a), type_of(b)
        if first == second != "bool":
            return first, a, b
        dtype = common_type(first, second)
        dtype = for_bools if dtype == "bool" else dtype
        return dtype, self.graph.convert(a, dtype), self.graph.convert(b, dtype)

    def _arithmetic(self, op: str, a: Number, b: Number) -> Number:
        dtype, a, b = self._in_common(a, b, "int64")
        return self.graph.apply(op, dtype, a, b)

    def add(self, a: Number, b: Number) -> Number:
        if type(a) is int and a == 0 and type_of(b) == "int64":
            return b
        if type(b) is int and b == 0 and type_of(a) == "int64":
            return a
        return self._arithmetic("add", a, b)

    def subtract(self, a: Number, b: Number) -> Number:
        return self._arithmetic("subtract", a, b)

    def multiply(self, a: Number, b: Number) -> Number:
        if type(b) is int and b == 1 and type_of(a) == "int64":
            return a
        return self._arithmetic("multiply", a, b)

    def divide(self, a: Number, b: Number) -> Number:
        return self.real_function("divide", a, b)

    def real_function(self, op: str, *operands: Number) -> Number:
        """A function such as `exp`, which takes integers as float64."""
        dtype = functools.reduce(common_type, map(type_of, operands))
        dtype = dtype if dtype in FLOATS else "float64"
        return self.graph.apply(op, dtype, *[self.graph.convert(operand, dtype) for operand in operands])

    def floor_divide(self, a: Number, b: Number) -> Number:
        dtype, a, b = self._in_common(a, b, "int64")
        if dtype not in FLOATS:
            return self.graph.apply("floor_divide", dtype, a, b)
        # floor(a / b) would be one too many where the quotient rounds up to a whole number
        whole = self.real_function("rint", self.divide(self.subtract(a, self.real_function("fmod", a, b)), b))
        floored = self.select(self._wraps(a, b), self.subtract(whole, as_type(1, dtype)), whole)
        has_no_whole = self.graph.disjunction(self.equal(b, False), self.equal(floored, False))
        quotient = self.divide(a, b)
        unsigned = self.select(self.equal(b, False), quotient, as_type(0, dtype))
        return self.select(has_no_whole, self.real_function("copysign", unsigned, quotient), floored)

    def _wraps(self, a: Number, b: Number) -> Number:
        """Whether C's remainder has another sign than the divisor, whose sign Python's takes."""
        rest = self.real_function("fmod", a, b)
        return self.select(self.less(b, False), self.less(False, rest), self.less(rest, False))

    def remainder(self, a: Number, b: Number) -> Number:
        dtype, a, b = self._in_common(a, b, "int64")
        if dtype not in FLOATS:
            rest = self.subtract(a, self.multiply(self.floor_divide(a, b), b))
            return self.select(self.truth(b), rest, b)
        rest = self.real_function("fmod", a, b)
        size = self.absolute(self.select(self._wraps(a, b), self.add(rest, b), rest))
        return self.select(self.less(b, False), self.negate(size), size)

    def power(self, base: Number, exponent: Number) -> Number:
        base_type, exponent_type = type_of(base), type_of(exponent)
        if type(exponent) is int and 0 < exponent <= _LARGEST_UNROLLED_POWER:
            return self._repeated_product(self.cast(base, "int64") if base_type == "bool" else base, exponent)
        if base_type not in FLOATS and exponent_type not in FLOATS:
            return self._arithmetic("pow", base, exponent)
        if type(exponent) is float and exponent == 2:
            return self._repeated_product(self.cast(base, "float64"), 2)
        result = self.real_function("pow", base, exponent)
        return result if exponent_type in FLOATS else self.cast(result, base_type)

    def _repeated_product(self, base: Number, count: int) -> Number:
        """By squaring, in Numba's order."""
        result = None
        while count:
            if count & 1:
                result = base if result is None else self.multiply(result, base)
            count >>= 1
            base = self.multiply(base, base) if count else base
        return base if result is None else result

    def negate(self, value: Number) -> Number:
        dtype = type_of(value)
        return self.graph.apply("negate", dtype, value) if dtype in FLOATS else self.subtract(False, value)

    def absolute(self, value: Number) -> Number:
        dtype = type_of(value)
        if dtype in FLOATS:
            return self.graph.apply("abs", dtype, value)
        return self.select(self.less(value, 0), self.negate(value), value) if dtype == "int64" else value

    def bitwise(self, op: str, a: Number, b: Number) -> Number:
        dtype, a, b = self._in_common(a, b, "bool")
        if dtype in FLOATS:
            raise TraceError("expected integers or bools for a bitwise operator, got a float")
        return self.graph.apply(op, dtype, a, b)

    def invert(self, value: Number) -> Number:
        return self.bitwise("xor", value, as_type(-1, type_of(value)))

    def shift(self, op: str, value: Number, bits: Number) -> Number:
        dtype = "int64" if type_of(value) == "bool" else type_of(value)
        if dtype in FLOATS or type_of(bits) in FLOATS:
            raise TraceError("expected integers for a shift, got a float")
        return self.graph.apply(op, dtype, self.cast(value, dtype), self.cast(bits, dtype))

    def _comparable(self, a: Number, b: Number) -> tuple[str, Number, Number]:
        if {type_of(a), type_of(b)} == {"int64", "uint64"}:
            return "float64", self.cast(a, "float64"), self.cast(b, "float64")
        return self._in_common(a, b, "int64")

    def less(self, a: Number, b: Number) -> Number:
        return self.graph.apply("less", "bool", *self._comparable(a, b)[1:])

    def less_equal(self, a: Number, b: Number) -> Number:
        dtype, a, b = self._comparable(a, b)
        return self.graph.apply("less_equal", "bool", a, b) if dtype in FLOATS else self.graph.negation(self.less(b, a))

    def equal(self, a: Number, b: Number) -> Number:
        return self.graph.apply("equal", "bool", *self._comparable(a, b)[1:])

    def not_equal(self, a: Number, b: Number) -> Number:
        return self.graph.negation(self.equal(a, b))

    def is_nan(self, value: Number) -> Number:
        return self.not_equal(value, value)

    def is_infinite(self, value: Number) -> Number:
        return self.equal(self.absolute(value), np.float32("inf"))

    def is_finite(self, value: Number) -> Number:
        return self.graph.apply("isfinite", "bool", value) if type_of(value) in FLOATS else True

    def select(self, condition: Number, yes: Number, no: Number) -> Number:
        _, yes, no = self._in_common(yes, no, "bool")
        return self.graph.select(condition, yes, no)

    def extreme(self, op: str, a: Number, b: Number) -> Number:
        """Python's `min` or `max`, which keeps `a` unless `b` is beyond it. So a NaN stays only if it comes first."""
        dtype, a, b = self._in_common(a, b, "bool")
        if dtype in FLOATS:
            return self.graph.apply(op, dtype, a, b)
        return self.select(self.less(b, a) if op == "min" else self.less(a, b), b, a)

    def extreme_or_nan(self, op: str, a: Number, b: Number) -> Number:
        """NumPy's `minimum` or `maximum`, which passes on a NaN from either side."""
        found = self.extreme(op, a, b)
        return self.select(self.is_nan(b), b, found) if type_of(b) in FLOATS else found

    def extreme_without_nan(self, op: str, a: Number, b: Number) -> Number:
        """NumPy's `fmin` or `fmax`."""
        found = self.extreme(op, a, b)
        return self.select(self.is_nan(a), b, found) if type_of(a) in FLOATS else found

    def sign(self, value: Number) -> Number:
        one = as_type(1, type_of(value))
        unless_positive = self.select(self.less(value, False), self.negate(one), value)
        return self.select(self.less(False, value), one, unless_positive)

    def rounded(self, op: str, value: Number) -> Number:
        """`floor`, `ceil`, `trunc` or `rint`, in the value's own type."""
        return self.real_function(op, value) if type_of(value) in FLOATS else value
