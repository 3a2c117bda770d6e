"""Numba's rules for the types of numbers: which case of an operator or ufunc it picks, and how two types join."""

import functools
import importlib.metadata
import itertools
from typing import NamedTuple

import numpy as np

from ..dtypes import ALL_DTYPES, FLOATS, INTEGERS
from ..errors import TraceError


class Case(NamedTuple):
    """The types that the operands are converted to, and the result's."""

    operands: tuple[str, ...]
    result: str


def _same(count: int, *dtypes: str, result: str | None = None) -> tuple[Case, ...]:
    return tuple(Case((dtype,) * count, result or dtype) for dtype in dtypes)


_WORDS, _REALS = ("int64", "uint64"), ("float32", "float64")
_SIGNED, _UNSIGNED = ([f"{kind}{bits}" for bits in (8, 16, 32, 64)] for kind in ("int", "uint"))
_INTEGER_PAIRS = tuple(
    Case(pair, "int64" if "int64" in pair else "uint64") for pair in itertools.product(_WORDS, repeat=2)
)
_ARITHMETIC = _INTEGER_PAIRS + _same(2, *_REALS)
_WIDENED = tuple(Case((dtype,), "uint64" if dtype in _UNSIGNED else "int64") for dtype in (*_UNSIGNED, *_SIGNED))

_CASES: dict[str, tuple[Case, ...]] = {
    "arithmetic": _ARITHMETIC,
    "divmod": _same(2, *_WORDS, *_REALS),
    "division": tuple(Case(case.operands, "float64") for case in _INTEGER_PAIRS) + _same(2, *_REALS),
    "power": (
        *_INTEGER_PAIRS,
        *[Case((base, exponent), base) for base in _REALS for exponent in ("int32", *_WORDS)],
        *_same(2, *_REALS),
    ),
    "shift": tuple(Case(pair, pair[0]) for pair in itertools.product(_WORDS, repeat=2)),
    "bitwise operator": _same(2, "bool") + _INTEGER_PAIRS,
    "inversion": _same(1, "bool") + _WIDENED,
    "sign": (*_WIDENED, *_same(1, *_REALS), Case(("bool",), "int64")),
    "abs": _same(1, *_SIGNED, *_UNSIGNED, *_REALS),
    "comparison": _same(2, "bool", *_SIGNED, *_UNSIGNED, *_REALS, result="bool"),
    "function": _same(1, *_WORDS, result="float64") + _same(1, *_REALS),
    "function of two": _same(2, *_WORDS, result="float64") + _same(2, *_REALS),
    "copysign": _same(2, *_REALS),
    "math.pow": (*[Case(("float64", exponent), "float64") for exponent in _WORDS], *_same(2, *_REALS)),
    "rounding": _same(1, *_WORDS) + _same(1, *_REALS, result="int64"),
    "round": _same(1, *_REALS, result="int64"),
    "range": tuple(case for count in (1, 2, 3) for case in _same(count, "int32", *_WORDS)),
}
_FOR_INTEGERS = "shift", "bitwise operator", "inversion", "range"


@functools.cache
def best_case(kind: str, *dtypes: str) -> Case:
    """The case that needs the fewest unsafe conversions, then safe ones, then widenings. The first wins a tie."""
    if kind in _FOR_INTEGERS and not FLOATS.isdisjoint(dtypes):
        raise TraceError(f"expected integers or bools for a {kind}, got a float")

    def cost(case: Case) -> list[int]:
        return cost_of([conversion(*pair) for pair in zip(dtypes, case.operands, strict=True)])

    return min((case for case in _CASES[kind] if len(case.operands) == len(dtypes)), key=cost)


def cost_of(conversions: list[str]) -> list[int]:
    return [conversions.count(step) for step in ("unsafe", "safe", "widening")]


def conversion(source: str, target: str) -> str:
    if source == target:
        return "none"
    if not np.can_cast(source, target) or (source, target) == ("uint16", "float32"):
        return "unsafe"
    return "widening" if np.dtype(source).kind == np.dtype(target).kind else "safe"


@functools.cache
def ufunc_loop(ufunc: np.ufunc, *dtypes: str) -> Case:
    """The first of NumPy's loops that the operands fit. Beside a float, any integer fits any float."""
    is_mixed = not FLOATS.isdisjoint(dtypes)

    def fits(dtype: str, target: str) -> bool:
        return bool(np.can_cast(dtype, target)) or (is_mixed and dtype in INTEGERS and target in FLOATS)

    for codes in ufunc.types:
        *operands, result = (np.dtype(code).name for code in codes.replace("->", ""))
        if ALL_DTYPES.issuperset([*operands, result]) and all(map(fits, dtypes, operands)):
            return Case(tuple(operands), result)
    raise TraceError(f"np.{ufunc.__name__} does not take {' and '.join(dtypes)}")


@functools.cache
def unified_type(a: str, b: str) -> str:
    """Of a variable that may hold either."""
    return np.promote_types(a, b).name


def joined_type(dtypes: list[str]) -> str:
    """Of arrays that are put together. Numba joins the narrowest types first, and the order can matter."""
    return functools.reduce(unified_type, sorted(dtypes, key=lambda dtype: np.dtype(dtype).itemsize))


@functools.cache
def numba_is_at_least(major: int, minor: int) -> bool:
    """Where Numba's releases differ, we follow the one that is installed, or else the latest."""
    versions = [each.version for each in importlib.metadata.distributions(name="numba")]
    return not versions or tuple(map(int, versions[0].split(".")[:2])) >= (major, minor)
