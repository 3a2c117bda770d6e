"""What each operation of a graph gives for known numbers.

A known number is a Python bool, an int (int64), a float (float64), a np.float32 or a np.uint64.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

Known = bool | int | float | np.float32 | np.uint64

DTYPES: dict[type, str] = {
    bool: "bool",
    int: "int64",
    float: "float64",
    np.float32: "float32",
    np.uint64: "uint64",
}
_TYPES: dict[str, Callable[[Any], Known]] = {dtype: kind for kind, dtype in DTYPES.items()}
_SIGN_BIT = 2**63


def _from_start(index: int, length: int) -> int:
    return index + length if index < 0 else index


def _integer_power(base: int, exponent: int) -> int:
    if exponent < 0 and abs(base) != 1:
        return 0
    return pow(base, exponent % 2**64, 2**64)


# These take Python's integers, and their results then wrap.
_ON_INTEGERS: dict[str, Callable[..., int]] = {
    "add": lambda a, b: a + b,
    "subtract": lambda a, b: a - b,
    "multiply": lambda a, b: a * b,
    "floor_divide": lambda a, b: a // b if b else 0,
    "pow": _integer_power,
    "and": lambda a, b: a & b,
    "or": lambda a, b: a | b,
    "xor": lambda a, b: a ^ b,
    "not": lambda a: not a,
    "shift_left": lambda a, b: a << b if 0 <= b < 64 else 0,
    "shift_right": lambda a, b: a >> (b if 0 <= b < 64 else 64),
    "less": lambda a, b: a < b,
    "equal": lambda a, b: a == b,
    "wrap_index": lambda index, length: _from_start(index, length) if -length <= index < length else 0,
    "bad_index": lambda index, length: not -length <= index < length,
}

# The others are NumPy's ufuncs of the same name.
_ON_FLOATS: dict[str, Callable[..., Any]] = {
    "negate": np.negative,
    "min": lambda a, b: b if b < a else a,
    "max": lambda a, b: b if b > a else a,
    "pow": np.power,
    "erf": math.erf,
    "erfc": math.erfc,
    **{name: getattr(np, f"arc{name[1:]}") for name in ("asin", "acos", "atan", "atan2", "asinh", "acosh", "atanh")},
}


def as_type(value: Any, dtype: str) -> Known:
    """Converts as the lane instructions do: integers wrap, and a float out of range gives the lowest int64."""
    if dtype == "float32":
        with np.errstate(over="ignore"):
            return np.float32(value)
    if dtype in ("float64", "bool"):
        return _TYPES[dtype](value)
    if isinstance(value, float | np.floating):
        highest = 2**64 if dtype == "uint64" else _SIGN_BIT
        value = int(value) if -_SIGN_BIT < float(value) < highest else _SIGN_BIT
    if dtype == "uint64":
        return np.uint64(int(value) % 2**64)
    return (int(value) + _SIGN_BIT) % 2**64 - _SIGN_BIT


def fold(operation: str, dtype: str, values: tuple[Any, ...]) -> Known:
    """`dtype` is the result's. The operands have one type, except that of a `select`'s condition."""
    if operation == "convert":
        return as_type(values[0], dtype)
    if operation == "select":
        return as_type(values[1] if values[0] else values[2], dtype)
    if not isinstance(values[0], float | np.float32):
        return as_type(_ON_INTEGERS[operation](*map(int, values)), dtype)
    function = _ON_FLOATS.get(operation) or getattr(np, operation)
    with np.errstate(all="ignore"):
        return as_type(function(*values), dtype)
