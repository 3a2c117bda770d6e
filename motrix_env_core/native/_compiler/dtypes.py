"""The types of numbers, and numbers that are known while a function is traced.

A known bool, int64 or float64 is Python's own. Any other known number is a NumPy scalar.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

Known: TypeAlias = bool | int | float | np.float32 | np.integer

FLOATS = frozenset({"float32", "float64"})
SIGNED = frozenset({"int8", "int16", "int32", "int64"})
UNSIGNED = frozenset({"uint8", "uint16", "uint32", "uint64"})
INTEGERS = SIGNED | UNSIGNED
ALL_DTYPES = FLOATS | INTEGERS | {"bool"}

DTYPE_OF_KNOWN: dict[type, str] = {
    bool: "bool",
    int: "int64",
    float: "float64",
    **{np.dtype(dtype).type: dtype for dtype in ALL_DTYPES - {"bool", "int64", "float64"}},
}
_MAKERS: dict[str, Callable[[Known], Known]] = {dtype: kind for kind, dtype in DTYPE_OF_KNOWN.items()}
LIMITS = {dtype: (int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)) for dtype in INTEGERS}
_LARGEST_FLOAT32 = float(np.finfo(np.float32).max)


def integer_for_floats(dtype: str) -> str:
    """The type in which x86 truncates a float that is to become this integer."""
    return dtype if dtype in ("int64", "uint64") else "int64" if dtype == "uint32" else "int32"


def as_type(value: Known, dtype: str) -> Known:
    """Converts as the lane instructions do: integers wrap, and a float out of range gives the lowest integer."""
    if dtype in INTEGERS:
        whole = _truncated(float(value), dtype) if isinstance(value, float | np.floating) else int(value)
        lowest, highest = LIMITS[dtype]
        return _MAKERS[dtype]((whole - lowest) % (highest - lowest + 1) + lowest)
    if dtype != "float32":
        return _MAKERS[dtype](value)
    if type(value) is int:
        return np.float32(np.int64(value))  # by way of Python's float it would be rounded twice
    if abs(float(value)) <= _LARGEST_FLOAT32:
        return np.float32(value)
    with np.errstate(over="ignore"):
        return np.float32(value)


def _truncated(value: float, dtype: str) -> int:
    through = integer_for_floats(dtype)
    lowest = LIMITS["int32" if through == "int32" else "int64"][0]
    return int(value) if lowest <= value < LIMITS[through][1] + 1 else lowest
