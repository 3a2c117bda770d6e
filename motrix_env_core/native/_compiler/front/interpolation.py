"""Linear interpolation in a table. The table is searched and never copied, so it may be of any length."""

from collections.abc import Callable

from ..errors import TraceError
from . import library
from .arrays import Array, new_array
from .elements import as_array, elements_of, is_array, result_of
from .kinds import Value
from .rows import Rows
from .state import UNTAKEN, State
from .tracer import Tracer


def _column(state: State, values: Value) -> Array | Rows:
    column = values if is_array(values) else as_array(state, values)
    if len(column.shape) != 1:
        raise TraceError("expected xp and fp to have one dimension")
    return column


def _interp(tracer: Tracer, x: Value, xp: Value, fp: Value) -> Value:
    state = tracer.state
    points, knots, values = elements_of(state, x), _column(state, xp), _column(state, fp)
    if state.mask is UNTAKEN:
        return result_of(state, points.shape, "float64", [0.0])
    length, other = state.integer(knots.shape[0]), state.integer(values.shape[0])
    if length != other or not length:
        raise TraceError(f"expected xp and fp to have one length that is not 0, got {length} and {other}")
    results = new_array(state, (len(points.numbers),), "float64", points.numbers)
    tracer.call_library(library.interpolate, results, knots, values, length)
    return result_of(state, points.shape, "float64", results.load())


FUNCTIONS: dict[str, Callable[..., Value]] = {"interp": _interp}
