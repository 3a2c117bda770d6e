"""NumPy's functions that make an array."""

import functools
import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import LimitError, TraceError
from ..graph import Node, Number
from .array_math import as_array, is_array, shape_and_numbers
from .arrays import MAX_ARRAY_SIZE, Array, new_array
from .inputs import ARRAY_DTYPES
from .iteration import range_items, unpacked
from .numbers import type_of

if TYPE_CHECKING:
    from .interpreter import Interpreter


def dtype_name(dtype: Any) -> str:
    is_from_numba = type(dtype).__module__.startswith("numba.")
    name = str(dtype) if is_from_numba else np.dtype(dtype).name
    if name not in ARRAY_DTYPES:
        raise TraceError(f"the dtype {name} is not supported")
    return name


def full(tracer: "Interpreter", shape: Any, fill_value: Number, dtype: Any = None) -> Any:
    state = tracer.state
    name = type_of(fill_value) if dtype is None else dtype_name(dtype)
    first, *others = shape if isinstance(shape, tuple) and shape else (shape,)
    inner = tuple(map(state.integer, others))
    if isinstance(first, Node) and not state.in_env_loop:
        return tracer.boundary.new_output(first, inner, name, fill_value)
    lengths = (state.integer(first), *inner)
    if min(lengths) < 0 or math.prod(lengths) > MAX_ARRAY_SIZE:
        raise LimitError(f"a local array may have from 0 to {MAX_ARRAY_SIZE} numbers, not the shape {lengths}")
    return new_array(state, lengths, name, [fill_value] * math.prod(lengths))


def _filled_with(value: float) -> Callable[..., Any]:
    return lambda tracer, shape, dtype=None: full(tracer, shape, value, dtype)


def full_like(tracer: "Interpreter", a: Any, fill_value: Number, dtype: Any = None) -> Any:
    like = a if is_array(a) else as_array(tracer.state, a)
    return full(tracer, like.shape, fill_value, like.dtype if dtype is None else dtype)


def _filled_like_with(value: float) -> Callable[..., Any]:
    return lambda tracer, a, dtype=None: full_like(tracer, a, value, dtype)


def array(tracer: "Interpreter", values: Any, dtype: Any = None) -> Array:
    source = as_array(tracer.state, values)
    return new_array(tracer.state, source.shape, source.dtype if dtype is None else dtype_name(dtype), source.load())


def _asarray(tracer: "Interpreter", values: Any, dtype: Any = None) -> Any:
    is_unchanged = is_array(values) and (dtype is None or dtype_name(dtype) == values.dtype)
    return values if is_unchanged else array(tracer, values, dtype)


def _arange(tracer: "Interpreter", *bounds: Number, dtype: Any = "int64") -> Array:
    return array(tracer, tuple(unpacked(tracer.state, range_items(tracer.state, *bounds))), dtype)


def _concatenate(tracer: "Interpreter", arrays: tuple[Any, ...]) -> Array:
    state = tracer.state
    parts = [as_array(state, each) for each in arrays]
    if len({part.shape[1:] for part in parts}) != 1 or not all(part.shape for part in parts):
        raise TraceError("the arrays must agree in all but their first axis")
    numbers = [number for part in parts for number in shape_and_numbers(state, part)[1]]
    dtype = functools.reduce(np.promote_types, [np.dtype(part.dtype) for part in parts]).name
    return new_array(state, (sum(part.shape[0] for part in parts), *parts[0].shape[1:]), dtype, numbers)


def reshape(tracer: "Interpreter", a: Any, *shape: Any) -> Array:
    source = as_array(tracer.state, a)
    lengths = shape[0] if len(shape) == 1 and isinstance(shape[0], tuple) else shape
    resolved = np.broadcast_to(False, source.size).reshape(tuple(map(tracer.state.integer, lengths))).shape
    return source.reshaped(resolved)


# An empty array holds zeros, so that no env can see what another left behind.
FUNCTIONS: dict[str, Callable[..., Any]] = {
    "empty": _filled_with(0.0),
    "zeros": _filled_with(0.0),
    "ones": _filled_with(1.0),
    "full": full,
    "empty_like": _filled_like_with(0.0),
    "zeros_like": _filled_like_with(0.0),
    "ones_like": _filled_like_with(1.0),
    "full_like": full_like,
    "array": array,
    "asarray": _asarray,
    "arange": _arange,
    "concatenate": _concatenate,
}
