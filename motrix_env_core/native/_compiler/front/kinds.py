"""Tells the values of a traced function apart. A value is a number, an array, a tuple, or one of Python's own."""

import enum
from dataclasses import dataclass
from typing import TypeAlias, TypeGuard

import numpy as np

from ..dtypes import ALL_DTYPES, DTYPE_OF_KNOWN, as_type
from ..errors import TraceError
from ..nodes import Node, Number
from ..sites import Site

Value: TypeAlias = object
Variables: TypeAlias = dict[str, Value]
_NUMPY_SCALARS = np.bool_, np.integer, np.float64
PLAIN_CONSTANTS = str, type(None), np.dtype, enum.Enum


@dataclass(frozen=True)
class NoResult:
    """What a function gives where it ends without `return`. It is None, with a place for errors to name."""

    site: Site


def is_none(value: Value) -> bool:
    return value is None or isinstance(value, NoResult)


def is_number(value: Value) -> TypeGuard[Number]:
    return isinstance(value, Node) or type(value) in DTYPE_OF_KNOWN


def as_known(value: Value) -> Value:
    """A Python or NumPy scalar as a known number. Anything else comes back as it is."""
    if type(value) is not int and type(value) in DTYPE_OF_KNOWN:
        return value
    if isinstance(value, _NUMPY_SCALARS) and value.dtype.name in ALL_DTYPES:
        return as_type(value.item(), value.dtype.name)
    if type(value) is int or isinstance(value, enum.IntEnum):
        if not -(2**63) <= value < 2**64:
            raise TraceError(f"{value} does not fit in 64 bits")
        return np.uint64(value) if value >= 2**63 else int(value)
    return value


def type_of(value: Value) -> str:
    if isinstance(value, Node):
        return value.dtype
    if type(value) not in DTYPE_OF_KNOWN:
        raise unexpected("a number", value)
    return DTYPE_OF_KNOWN[type(value)]


def as_number(value: Value) -> Number:
    if not is_number(value):
        raise unexpected("a number", value)
    return value


def kind_of(value: Value) -> str:
    """For a message. A class of the tracer's own says its `kind`."""
    if is_number(value):
        return "a number"
    return (
        "None"
        if is_none(value)
        else getattr(value, "kind", "a tuple" if isinstance(value, tuple) else f"a {type(value).__name__}")
    )


def unexpected(wanted: str, value: Value) -> TraceError:
    if isinstance(value, NoResult):
        return TraceError(f"expected this function to return {wanted}, but it ends without a value", value.site)
    return TraceError(f"expected {wanted}, got {kind_of(value)}")
