"""Python's operators and `math` on single numbers, with the types and the steps that Numba gives them."""

import math
from collections.abc import Iterable

import numpy as np

from ..dtypes import FLOATS, SIGNED, UNSIGNED, as_type
from ..folding import LARGEST_SQUARED_EXPONENT
from ..graph import Graph
from ..nodes import Node, Number
from ..ops import Op
from .kinds import type_of
from .overloads import best_case, unified_type


class Numbers:
    """Each method takes and gives numbers that are either known or nodes of the graph."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph

    def cast(self, value: Number, dtype: str) -> Number:
        return value if type_of(value) == dtype else self.graph.convert(value, dtype)

    def truth(self, value: Number) -> Number:
        return self.cast(value, "bool")

    def _in_case(self, kind: str, a: Number, b: Number) -> tuple[str, Number, Number]:
        """The result's type, and both operands in it."""
        first, second = type_of(a), type_of(b)
        dtype = best_case(kind, first, second).result
        if first == second == dtype:
            return dtype, a, b
        return dtype, self.graph.convert(a, dtype), self.graph.convert(b, dtype)

    def _arithmetic(self, op: Op, a: Number, b: Number) -> Number:
        if isinstance(a, Node) and isinstance(b, Node) and a.dtype == b.dtype and a.dtype in FLOATS:
            return self.graph.formula(op, a.dtype, a, b)  # most of a trace's work comes this way
        return self.graph.apply(op, *self._in_case("arithmetic", a, b))

    def add(self, a: Number, b: Number) -> Number:
        if type(a) is int and a == 0 and type_of(b) == "int64":
            return b
        if type(b) is int and b == 0 and type_of(a) == "int64":
            return a
        return self._arithmetic(Op.ADD, a, b)

    def subtract(self, a: Number, b: Number) -> Number:
        return self._arithmetic(Op.SUBTRACT, a, b)

    def multiply(self, a: Number, b: Number) -> Number:
        if type(b) is int and b == 1 and type_of(a) == "int64":
            return a
        return self._arithmetic(Op.MULTIPLY, a, b)

    def product(self, integers: Iterable[Number]) -> Number:
        result: Number = 1
        for integer in integers:
            result = self.multiply(integer, result)
        return result

    def divide(self, a: Number, b: Number) -> Number:
        return self.graph.apply(Op.DIVIDE, *self._in_case("division", a, b))

    def function(self, op: Op, *operands: Number) -> Number:
        """One of the C library's, such as `exp`."""
        kind = "function" if len(operands) == 1 else "function of two" if op in (Op.ATAN2, Op.HYPOT) else "copysign"
        (first, *_), dtype = best_case(kind, *map(type_of, operands))
        if (op, first) == (Op.HYPOT, "uint64"):  # Numba reads their bits as signed here
            operands = tuple(self.cast(operand, "int64") for operand in operands)
        return self.graph.apply(op, dtype, *[self.graph.convert(operand, dtype) for operand in operands])

    def floor_divide(self, a: Number, b: Number) -> Number:
        dtype, a, b = self._in_case("arithmetic", a, b)
        if dtype not in FLOATS:
            quotient = self.graph.apply(Op.FLOOR_DIVIDE, dtype, a, b)
            # Numba gives 0 where the quotient overflows
            overflows = self.graph.conjunction(dtype == "int64" and self.equal(b, -1), self.equal(a, -(2**63)))
            return self.select(overflows, as_type(0, dtype), quotient)
        # floor(a / b) would be one too many where the quotient rounds up to a whole number
        rest = self.function(Op.FMOD, a, b)
        nearly = self.divide(self.subtract(a, rest), b)
        nearly = self.select(self._wraps(rest, b), self.subtract(nearly, True), nearly)
        below = self.function(Op.FLOOR, nearly)
        whole = self.select(self.less(np.float32(0.5), self.subtract(nearly, below)), self.add(below, True), below)
        quotient = self.divide(a, b)
        whole = self.select(self.truth(nearly), whole, self.function(Op.COPYSIGN, as_type(0, dtype), quotient))
        return self.select(self.truth(b), whole, quotient)

    def _wraps(self, rest: Number, divisor: Number) -> Number:
        """Whether C's remainder has another sign than the divisor, whose sign Python's takes."""
        return self.select(self.less(divisor, False), self.less(False, rest), self.less(rest, False))

    def remainder(self, a: Number, b: Number) -> Number:
        dtype, a, b = self._in_case("arithmetic", a, b)
        if dtype not in FLOATS:
            rest = self.subtract(a, self.multiply(self.graph.apply(Op.FLOOR_DIVIDE, dtype, a, b), b))
            return self.select(self.truth(b), rest, b)
        rest = self.function(Op.FMOD, a, b)
        size = self.absolute(self.select(self._wraps(rest, b), self.add(rest, b), rest))
        return self.select(self.less(b, False), self.negate(size), size)

    def power(self, base: Number, exponent: Number, kind: str = "power") -> Number:
        (_, exponent_type), dtype = best_case(kind, type_of(base), type_of(exponent))
        base, exponent = self.cast(base, dtype), self.cast(exponent, exponent_type)
        if exponent_type in FLOATS:
            return self._real_power(base, exponent)
        if not isinstance(exponent, Node) and 0 <= int(exponent) <= LARGEST_SQUARED_EXPONENT:
            return self._repeated_product(base, int(exponent))
        if dtype not in FLOATS:
            return self.graph.apply(Op.POW, dtype, base, self.cast(exponent, dtype))
        if not isinstance(exponent, Node) and -LARGEST_SQUARED_EXPONENT <= int(exponent) < 0:
            return self.divide(as_type(1, dtype), self._repeated_product(base, -int(exponent)))
        return self.graph.apply(Op.POWI, dtype, self.cast(exponent, "int64"), base)

    def _real_power(self, base: Number, exponent: Number) -> Number:
        """LLVM has forms of its own for some constant exponents, and for a constant base that is a power of two."""
        dtype = type_of(base)
        if not isinstance(exponent, Node):
            if exponent == 2:
                return self.multiply(base, base)
            if exponent == -1:
                return self.divide(as_type(1, dtype), base)
            if exponent == 0.5:
                root, endless = self.absolute(self.function(Op.SQRT, base)), as_type(math.inf, dtype)
                return self.select(self.equal(base, self.negate(endless)), endless, root)
        elif not isinstance(base, Node):
            fraction, bits = math.frexp(base)
            if fraction == 0.5 and 0 < abs(bits - 1) < 64:
                return self.function(Op.EXP2, self.multiply(exponent, as_type(bits - 1, dtype)))
        return self.graph.apply(Op.POW, dtype, base, exponent)

    def _repeated_product(self, base: Number, count: int) -> Number:
        """By squaring, in Numba's order."""
        result = None
        while count:
            if count & 1:
                result = base if result is None else self.multiply(result, base)
            count >>= 1
            base = self.multiply(base, base) if count else base
        return as_type(1, type_of(base)) if result is None else result

    def positive(self, value: Number) -> Number:
        return self.cast(value, best_case("sign", type_of(value)).result)

    def negate(self, value: Number) -> Number:
        dtype = type_of(value)
        if dtype in FLOATS:
            return self.graph.apply(Op.NEGATE, dtype, value)
        wide = self.positive(value)
        negated = self.subtract(as_type(0, type_of(wide)), wide)
        return negated if dtype == "bool" else self.positive(self.cast(negated, dtype))

    def absolute(self, value: Number) -> Number:
        dtype = best_case("abs", type_of(value)).result
        value = self.cast(value, dtype)
        if dtype in FLOATS:
            return self.graph.apply(Op.ABS, dtype, value)
        return (
            self.select(self.less(value, 0), self.cast(self.negate(value), dtype), value) if dtype in SIGNED else value
        )

    def bitwise(self, op: Op, a: Number, b: Number) -> Number:
        return self.graph.apply(op, *self._in_case("bitwise operator", a, b))

    def invert(self, value: Number) -> Number:
        (dtype,), wide = best_case("inversion", type_of(value))
        return self.bitwise(Op.XOR, self.cast(value, wide), self.cast(as_type(-1, dtype), wide))

    def shift(self, op: Op, value: Number, bits: Number) -> Number:
        return self.graph.apply(op, *self._in_case("shift", value, bits))

    def _comparable(self, a: Number, b: Number) -> tuple[Number, Number]:
        dtype = best_case("comparison", type_of(a), type_of(b)).operands[0]
        dtype = dtype if dtype in FLOATS else "uint64" if dtype in UNSIGNED else "int64"
        return self.graph.convert(a, dtype), self.graph.convert(b, dtype)

    def less(self, a: Number, b: Number) -> Number:
        return self.graph.apply(Op.LESS, "bool", *self._comparable(a, b))

    def less_equal(self, a: Number, b: Number) -> Number:
        a, b = self._comparable(a, b)
        if type_of(a) in FLOATS:
            return self.graph.apply(Op.LESS_EQUAL, "bool", a, b)
        return self.graph.negation(self.less(b, a))

    def equal(self, a: Number, b: Number) -> Number:
        return self.graph.apply(Op.EQUAL, "bool", *self._comparable(a, b))

    def not_equal(self, a: Number, b: Number) -> Number:
        return self.graph.negation(self.equal(a, b))

    def is_nan(self, value: Number) -> Number:
        return self.not_equal(value, value) if type_of(value) in FLOATS else False

    def is_infinite(self, value: Number) -> Number:
        return self.equal(self.absolute(value), np.float32("inf")) if type_of(value) in FLOATS else False

    def is_finite(self, value: Number) -> Number:
        return self.graph.apply(Op.ISFINITE, "bool", value) if type_of(value) in FLOATS else True

    def _unified(self, a: Number, b: Number) -> tuple[str, Number, Number]:
        dtype = unified_type(type_of(a), type_of(b))
        return dtype, self.graph.convert(a, dtype), self.graph.convert(b, dtype)

    def select(self, condition: Number, yes: Number, no: Number) -> Number:
        return self.graph.select(condition, *self._unified(yes, no)[1:])

    def extreme(self, op: Op, a: Number, b: Number) -> Number:
        """Python's `min` or `max`, which keeps `a` unless `b` is beyond it. So a NaN stays only if it comes first."""
        dtype, a, b = self._unified(a, b)
        if dtype in FLOATS:
            return self.graph.apply(op, dtype, a, b)
        return self.select(self.less(b, a) if op is Op.MIN else self.less(a, b), b, a)

    def extreme_or_nan(self, op: Op, a: Number, b: Number) -> Number:
        """NumPy's `minimum` or `maximum`, which passes on a NaN from either side."""
        return self.select(self.is_nan(b), b, self.extreme(op, a, b))

    def extreme_without_nan(self, op: Op, a: Number, b: Number) -> Number:
        """NumPy's `fmin` or `fmax`."""
        return self.select(self.is_nan(a), b, self.extreme(op, a, b))

    def sign(self, value: Number) -> Number:
        dtype = type_of(value)
        unless_positive = self.select(self.less(value, False), as_type(-1, dtype), value)
        return self.select(self.less(False, value), as_type(1, dtype), unless_positive)

    def rounded(self, op: Op, value: Number) -> Number:
        """`floor`, `ceil`, `trunc` or `rint`, in the value's own type."""
        return self.function(op, value) if type_of(value) in FLOATS else value
