"""NumPy's functions that fill an array by a rule: evenly spaced numbers, or a diagonal of ones."""

from collections.abc import Callable

from ..dtypes import FLOATS
from ..errors import TraceError
from ..nodes import Node, Number
from ..ops import Op
from .arrays import Array, new_array
from .creation import dtype_name
from .iteration import range_items
from .kinds import Value, as_number, type_of
from .lifting import AnyArray, generated
from .shapes import check_size
from .state import UNTAKEN, State
from .tracer import Tracer
from .values import Items


def _lengths(state: State, *lengths: Value) -> tuple[int, ...]:
    shape = tuple(map(state.integer, lengths))
    if state.mask is UNTAKEN:
        return (1,) * len(shape)
    check_size(shape)
    return shape


def _arange(tracer: Tracer, start: Value, /, stop: Value = None, step: Value = None, dtype: Value = None) -> AnyArray:
    state, n = tracer.state, tracer.state.numbers
    bounds = (0, start) if stop is None else (start, stop)
    first, end, gap = map(as_number, (*bounds, 1 if step is None else step))
    has_floats = not FLOATS.isdisjoint(map(type_of, (first, end, gap)))
    name = dtype_name(dtype) if dtype is not None else "float64" if has_floats else "int64"
    if state.mask is UNTAKEN:
        return new_array(state, (1,), name, [])
    if has_floats:
        if state.assumptions.fix(n.equal(gap, False)):
            raise TraceError("a range's step must not be 0")
        count = n.cast(n.function(Op.CEIL, n.divide(n.subtract(end, first), gap)), "int64")
        items = Items(count, lambda place: n.add(first, n.multiply(place, gap)))
    else:
        items = range_items(state, first, end, gap)
    length = 0 if state.assumptions.fix(n.less(items.length, 0)) else items.length
    return generated(state, (length,), name, lambda place: as_number(items.at(place)))


def _linspace(tracer: Tracer, start: Value, stop: Value, num: Value = 50) -> AnyArray:
    state, n = tracer.state, tracer.state.numbers
    first, last = (n.cast(as_number(bound), "float64") for bound in (start, stop))
    count = n.cast(as_number(num), "int64") if type_of(num) not in FLOATS else state.integer(num)
    if state.mask is UNTAKEN or state.assumptions.fix(n.less(count, 2)):
        return generated(state, (count,), "float64", lambda _: first)
    gaps = n.subtract(count, 1)
    step = n.divide(n.subtract(last, first), gaps)

    def number_at(place: Number) -> Number:
        is_last = n.equal(place, gaps if isinstance(place, Node) else state.integer(gaps))
        return n.select(is_last, last, n.add(first, n.multiply(place, step)))

    return generated(state, (count,), "float64", number_at)


def _eye(tracer: Tracer, N: Value, M: Value = None, k: Value = 0, dtype: Value = None) -> Array:
    state = tracer.state
    (rows, columns), offset = _lengths(state, N, N if M is None else M), state.integer(k)
    ones = [column - row == offset for row in range(rows) for column in range(columns)]
    return new_array(state, (rows, columns), "float64" if dtype is None else dtype_name(dtype), ones)


FUNCTIONS: dict[str, Callable[..., Value]] = {
    "arange": _arange,
    "linspace": _linspace,
    "eye": _eye,
    "identity": lambda tracer, n, dtype=None: _eye(tracer, n, dtype=dtype),
}
