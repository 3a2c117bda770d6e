"""What each formula of a graph gives for known numbers."""

import functools
import math
import operator
from collections.abc import Callable, Sequence

import numpy as np

from .dtypes import Known, as_type
from .ops import Op

LARGEST_SQUARED_EXPONENT = 0x10000
"""Beyond it, Numba calls `pow` for an integer exponent too."""


def _wrapped_index(index: int, length: int) -> int:
    return index % length if -length <= index < length else 0


def _integer_power(base: int, exponent: int) -> int:
    if not 0 <= exponent < 2**63 and base % 2**64 not in (1, 2**64 - 1):
        return 0
    return pow(base, exponent % 2**64, 2**64)


def splitmix(state: int) -> int:
    """SplitMix64's output."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        state = (state ^ state >> shift) * factor % 2**64
    return state ^ state >> 31


# These take Python's integers, and their results then wrap.
_ON_INTEGERS: dict[Op, Callable[..., int]] = {
    Op.ADD: operator.add,
    Op.SUBTRACT: operator.sub,
    Op.MULTIPLY: operator.mul,
    Op.FLOOR_DIVIDE: lambda a, b: a // b if b else 0,
    Op.POW: _integer_power,
    Op.MIN: min,
    Op.MAX: max,
    Op.AND: operator.and_,
    Op.OR: operator.or_,
    Op.XOR: operator.xor,
    Op.NOT: operator.not_,
    Op.SHIFT_LEFT: lambda a, b: a << b if 0 <= b < 64 else 0,
    Op.SHIFT_RIGHT: lambda a, b: a >> (b if 0 <= b < 64 else 64),
    Op.LESS: operator.lt,
    Op.EQUAL: operator.eq,
    Op.SPLITMIX: splitmix,
    Op.WRAP_INDEX: _wrapped_index,
    Op.BAD_INDEX: lambda index, length: not -length <= index < length,
}

# These take Python's floats. The others are `math`'s functions of the same name, which are the C library's.
_ON_FLOATS: dict[Op, Callable[..., Known]] = {
    Op.NEGATE: operator.neg,
    Op.ABS: abs,
    Op.ADD: operator.add,
    Op.SUBTRACT: operator.sub,
    Op.MULTIPLY: operator.mul,
    Op.DIVIDE: operator.truediv,
    Op.MIN: min,
    Op.MAX: max,
    Op.LESS: operator.lt,
    Op.LESS_EQUAL: operator.le,
    Op.EQUAL: operator.eq,
    # `math` gives these as integers, or by a method of its own
    **{op: getattr(np, op.value) for op in (Op.FLOOR, Op.CEIL, Op.TRUNC, Op.RINT)},
    Op.EXP2: functools.partial(math.pow, 2),
    Op.HYPOT: lambda a, b: abs(complex(a, b)),
}
_NUMPY_NAMES = {Op.POW: "power", **{op: f"arc{op.value[1:]}" for op in (Op.ASIN, Op.ACOS, Op.ACOSH, Op.ATANH)}}


def fold(op: Op, dtype: str, values: Sequence[Known]) -> Known:
    """`dtype` is the result's."""
    if op is Op.CONVERT:
        return as_type(values[0], dtype)
    if op is Op.SELECT:
        return values[1] if values[0] else values[2]
    if op is Op.SPLITMIX_FRACTION:
        return (splitmix(int(values[0])) >> 12) * 2.0**-52
    if op is Op.POWI:
        return _power_by_squaring(values[1], int(values[0]), dtype)
    if not isinstance(values[0], float | np.float32):
        return as_type(_ON_INTEGERS[op](*map(int, values)), dtype)
    floats = list(map(float, values))
    try:
        return as_type((_ON_FLOATS.get(op) or getattr(math, op.value))(*floats), dtype)
    except (ArithmeticError, ValueError):  # where C gives an infinity or NaN
        with np.errstate(all="ignore"):
            return as_type(getattr(np, _NUMPY_NAMES.get(op, op.value))(*floats), dtype)


def _power_by_squaring(base: Known, exponent: int, dtype: str) -> Known:
    if abs(exponent) > LARGEST_SQUARED_EXPONENT:
        return fold(Op.POW, dtype, (float(base), float(exponent)))
    result = one = as_type(1, dtype)
    for bit in reversed(f"{abs(exponent):b}"):
        result = fold(Op.MULTIPLY, dtype, (result, base)) if bit == "1" else result
        base = fold(Op.MULTIPLY, dtype, (base, base))
    return fold(Op.DIVIDE, dtype, (one, result)) if exponent < 0 else result
