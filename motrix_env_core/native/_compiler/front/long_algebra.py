"""More of the table's functions on long arrays, in the manner of `long_functions`."""

import functools

from ..nodes import Number
from . import reductions
from .arrays import EVERYTHING, new_array
from .elements import is_array
from .iteration import array_item
from .kinds import Value, as_number, is_number
from .lifting import generated, mapped
from .long_functions import Function, flattened
from .long_reductions import is_long, reduce, size_of
from .overloads import ufunc_loop
from .state import State
from .tracer import Tracer
from .ufuncs import UFUNCS


def _reduced(state: State, name: str, array: Value) -> Number:
    short = functools.partial(reductions.reduce, state, reductions.REDUCTIONS[name])
    return as_number(reduce(state, name, short, array))


def _ptp(tracer: Tracer, short: Function, a: Value) -> Value:
    state = tracer.state
    if not is_array(a) or not is_long(state, a):
        return short(a)
    return short(new_array(state, (2,), a.dtype, [_reduced(state, name, a) for name in ("max", "min")]))


def _allclose(tracer: Tracer, short: Function, a: Value, b: Value, *others: Value, **keywords: Value) -> Value:
    state = tracer.state
    if not (is_long(state, a) or is_long(state, b)):
        return short(a, b, *others, **keywords)
    return _reduced(state, "all", mapped(state, lambda x, y: as_number(short(x, y, *others, **keywords)), "bool", a, b))


def _array_equal(tracer: Tracer, short: Function, a1: Value, a2: Value) -> Value:
    state, n = tracer.state, tracer.state.numbers
    if not is_array(a1) or not is_array(a2) or not (is_long(state, a1) or is_long(state, a2)):
        return short(a1, a2)
    if len(a1.shape) != len(a2.shape) or not all(map(state.assumptions.fix, map(n.equal, a1.shape, a2.shape))):
        return False
    return _reduced(state, "all", mapped(state, n.equal, "bool", a1, a2))


def _outer(tracer: Tracer, short: Function, a: Value, b: Value, out: Value = None) -> Value:
    state, times = tracer.state, UFUNCS["multiply"]
    if not is_array(a) or not is_array(b) or out is not None or not (is_long(state, a) or is_long(state, b)):
        return short(a, b, out)
    dtype = ufunc_loop(times.numpy, a.dtype, b.dtype).result
    column, row = flattened(state, a).part((EVERYTHING, None)), flattened(state, b)
    return mapped(state, functools.partial(times.on_numbers, state.numbers), dtype, column, row)


def _repeat(tracer: Tracer, short: Function, a: Value, repeats: Value) -> Value:
    state = tracer.state
    if not is_array(a) or not is_long(state, a) or not is_number(repeats) or (count := state.integer(repeats)) < 0:
        return short(a, repeats)
    flat = flattened(state, a)
    rows = generated(state, (size_of(state, a), count), a.dtype, lambda i, _: as_number(array_item(state, flat, (i,))))
    return flattened(state, rows) if count else new_array(state, (0,), a.dtype, [])


NUMPY: dict[str, Function] = {
    "ptp": _ptp,
    "allclose": _allclose,
    "array_equal": _array_equal,
    "outer": _outer,
    "repeat": _repeat,
}
