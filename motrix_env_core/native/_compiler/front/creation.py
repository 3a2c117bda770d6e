"""NumPy's functions that make an array, or another view of one."""

import dataclasses
from collections.abc import Callable
from typing import cast

import numpy as np
from numpy.typing import DTypeLike

from ..dtypes import ALL_DTYPES, INTEGERS
from ..errors import TraceError
from ..nodes import Number
from .arrays import Array, Layout, new_array
from .elements import as_array, elements_of, is_array, stored
from .inputs import Input
from .kinds import Value, as_number, type_of
from .lifting import generated, long_axis
from .rows import new_rows
from .state import UNTAKEN
from .tracer import Tracer


def dtype_name(dtype: Value) -> str:
    is_from_numba = type(dtype).__module__.startswith("numba.")
    if not (is_from_numba or isinstance(dtype, str | type | np.dtype)):
        raise TraceError("expected a dtype")
    name = str(dtype) if is_from_numba else np.dtype(cast(DTypeLike, dtype)).name
    if name not in ALL_DTYPES:
        raise TraceError(f"the dtype {name} is not supported")
    return name


def _filled(tracer: Tracer, shape: Value, fill_value: Number | None, dtype: str, layout: Layout = "C") -> Value:
    """In a loop over envs, an empty array holds zeros, so that no env can see what another left behind."""
    state = tracer.state
    given = shape if isinstance(shape, tuple) and shape else (shape,)
    if state.mask is UNTAKEN:
        return new_array(state, (1,) * len(given), dtype, [])
    lengths = tuple(
        state.numbers.cast(as_number(each), "int64") if type_of(each) in INTEGERS else state.integer(each)
        for each in given
    )
    if long_axis(state, lengths) is not None and getattr(fill_value, "uniform", True):
        return new_rows(state, lengths, dtype, fill_value, "F" if layout == "F" else "C")
    return generated(state, lengths, dtype, lambda *_: False if fill_value is None else fill_value, layout)


def _full(tracer: Tracer, shape: Value, fill_value: Number, dtype: Value = None) -> Value:
    return _filled(tracer, shape, as_number(fill_value), type_of(fill_value) if dtype is None else dtype_name(dtype))


def _full_like(tracer: Tracer, a: Value, fill_value: Number | None, dtype: Value = None) -> Value:
    like = a if is_array(a) else as_array(tracer.state, a)
    return _filled(tracer, like.shape, fill_value, like.dtype if dtype is None else dtype_name(dtype), like.layout)


def _filled_with(value: float | None) -> Callable[..., Value]:
    return lambda tracer, shape, dtype=None: _filled(
        tracer, shape, value, dtype_name("float64" if dtype is None else dtype)
    )


def _filled_like_with(value: float | None) -> Callable[..., Value]:
    return lambda tracer, a, dtype=None: _full_like(tracer, a, value, dtype)


def array(tracer: Tracer, values: Value, dtype: Value = None) -> Array:
    """A copy, in the order of its source."""
    source = elements_of(tracer.state, values)
    return stored(tracer.state, source if dtype is None else dataclasses.replace(source, dtype=dtype_name(dtype)))


def packed_copy(tracer: Tracer, a: Value) -> Array:
    source = elements_of(tracer.state, a)
    return new_array(tracer.state, source.shape, source.dtype, source.numbers)


def _asarray(tracer: Tracer, values: Value, dtype: Value = None) -> Value:
    is_unchanged = is_array(values) and (dtype is None or dtype_name(dtype) == values.dtype)
    return values if is_unchanged else array(tracer, values, dtype)


def reshape(tracer: Tracer, a: Value, *shape: Value) -> Array:
    source = as_array(tracer.state, a)
    lengths = shape[0] if len(shape) == 1 and isinstance(shape[0], tuple) else shape
    if tracer.state.mask is UNTAKEN:
        return new_array(tracer.state, (1,) * len(lengths), source.dtype, [])
    resolved = np.broadcast_to(False, source.size).reshape(tuple(map(tracer.state.integer, lengths))).shape
    return source.reshaped(resolved)


def flatten(tracer: Tracer, a: Value) -> Array:
    return reshape(tracer, packed_copy(tracer, a), -1)


def ravel(tracer: Tracer, a: Value) -> Array:
    """Numba gives a view only where an array's type says that it is packed."""
    source = as_array(tracer.state, a)
    if source.layout != "C":
        return flatten(tracer, source)
    for view in source.views():
        if isinstance(view.storage, Input):
            view.storage.root.raveled = True
    return reshape(tracer, source, -1)


FUNCTIONS: dict[str, Callable[..., Value]] = {
    "empty": _filled_with(None),
    "zeros": _filled_with(0.0),
    "ones": _filled_with(1.0),
    "full": _full,
    "empty_like": _filled_like_with(None),
    "zeros_like": _filled_like_with(0.0),
    "ones_like": _filled_like_with(1.0),
    "full_like": _full_like,
    "array": array,
    "asarray": _asarray,
    "copy": lambda tracer, a: array(tracer, a),
}
