"""Sorts short rows by networks: fixed lists of pairs to put in order, so that all envs take the same steps.

Every way to sort gives the same bits, except that 0.0 and -0.0 are equal. Where a network cannot put those as Numba
does, an env that has both goes through Numba's own steps in library.py.
"""

import functools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence

from ..dtypes import FLOATS, as_type
from ..errors import LimitError, TraceError
from ..nodes import Number
from ..ops import Op
from . import library
from .arrays import Array, new_array
from .elements import as_array, elements_of, is_array
from .iteration import unpacked
from .kinds import Value, as_number, type_of, unexpected
from .numbers import Numbers
from .shapes import last_axis_rows
from .state import UNTAKEN
from .tracer import Tracer

LONGEST_SORTED = 64
Pairs = Iterable[tuple[int, int]]


def _neighbours(length: int) -> Iterator[tuple[int, int]]:
    """An insertion sort. It keeps equal numbers in their order."""
    return ((place - 1, place) for end in range(1, length) for place in range(end, 0, -1))


def _merges(length: int) -> Iterator[tuple[int, int]]:
    """Batcher's merge exchange, which needs far fewer pairs."""
    strides = [1 << bit for bit in reversed(range((length - 1).bit_length()))]
    for stride in strides:
        for gap, side in [(stride, 0), *[(wider - stride, stride) for wider in strides if wider > stride]]:
            yield from ((place, place + gap) for place in range(length - gap) if place & stride == side)


def _through(n: Numbers, row: Sequence[Number], pairs: Pairs) -> list[Number]:
    """For a row without NaN. MIN and MAX keep their first operand in a tie, so equal numbers do not swap."""
    row = list(row)
    for low, high in pairs:
        row[low], row[high] = n.extreme(Op.MIN, row[low], row[high]), n.extreme(Op.MAX, row[high], row[low])
    return row


def _with_nan_last(n: Numbers, row: Sequence[Number], pairs: Pairs) -> list[Number]:
    """Each NaN goes through as an infinity. As many of the last places then become NaN again."""
    infinity, nan = (as_type(value, type_of(row[0])) for value in (math.inf, math.nan))
    ordered = _through(n, [n.extreme(Op.MIN, infinity, number) for number in row], pairs)
    count = functools.reduce(n.add, [n.cast(n.equal(number, number), "float32") for number in row])
    return [n.select(n.less(as_type(place, "float32"), count), number, nan) for place, number in enumerate(ordered)]


def _may_have_both_zeros(n: Numbers, row: Sequence[Number]) -> Number:
    """Their inverses tell them apart. A number so tiny that it passes for a zero only costs time."""
    inverses = [as_type(0, type_of(row[0])), *[n.divide(True, number) for number in row]]
    ends = [functools.reduce(functools.partial(n.extreme, op), inverses) for op in (Op.MIN, Op.MAX)]
    return n.graph.all_of(map(n.is_infinite, ends))


def _check_length(name: str, length: int, limit: int) -> None:
    if length > limit:
        raise LimitError(f"{name} may take {limit} numbers in a row, not {length}")


def _is_stable(kind: Value) -> bool:
    if not isinstance(kind, str) or kind not in ("quicksort", "mergesort", "stable"):
        raise TraceError("expected the kind 'quicksort', 'mergesort' or 'stable'")
    return kind != "quicksort"


def _sorted_row(tracer: Tracer, row: list[Number], dtype: str, *, stable: bool) -> list[Number]:
    state, n, length = tracer.state, tracer.state.numbers, len(row)
    if dtype not in FLOATS or length < 2:
        return _through(n, row, _merges(length))
    if length <= library.LONGEST_INSERTION_SORT:
        return _with_nan_last(n, row, _neighbours(length))
    result = new_array(state, (length,), dtype, _with_nan_last(n, row, _merges(length)))
    tracer.call_library(library.order_zeros, result, tuple(row), _may_have_both_zeros(n, row), stable)
    return result.load()


def _sorted(tracer: Tracer, a: Value, *, stable: bool = False) -> Array:
    if not is_array(a) or not a.shape:
        raise unexpected("an array to sort", a)
    source = elements_of(tracer.state, a)
    _check_length("a sort", source.shape[-1], LONGEST_SORTED)
    rows = [_sorted_row(tracer, row, source.dtype, stable=stable) for row in last_axis_rows(source)]
    return new_array(tracer.state, source.shape, source.dtype, [number for row in rows for number in row])


def _sort_in_place(tracer: Tracer, a: Value, *, kind: Value = "quicksort") -> None:
    result = _sorted(tracer, a, stable=_is_stable(kind))
    if tracer.state.mask is not UNTAKEN:
        as_array(tracer.state, a).store(result.load())


def _argsort(tracer: Tracer, a: Value, *, kind: Value = "quicksort") -> Array:
    """Only for a row that every kind of Numba's sorts by insertion, which keeps ties in their order."""
    source, n = elements_of(tracer.state, a), tracer.state.numbers
    _is_stable(kind)
    if len(source.shape) != 1:
        raise TraceError("expected an array of one dimension")
    keys = list(source.numbers)
    _check_length("argsort", len(keys), library.LONGEST_INSERTION_SORT)
    places: list[Number] = list(range(len(keys)))
    for low, high in _neighbours(len(keys)):
        stays = n.graph.disjunction(n.less_equal(keys[low], keys[high]), n.is_nan(keys[high]))
        for row in (keys, places):
            row[low], row[high] = n.select(stays, row[low], row[high]), n.select(stays, row[high], row[low])
    return new_array(tracer.state, source.shape, "int64", places)


def _median(tracer: Tracer, a: Value) -> Number:
    source, n = elements_of(tracer.state, a), tracer.state.numbers
    row, length = source.numbers, len(source.numbers)
    if not row:
        raise TraceError("an empty array has no median")
    _check_length("np.median", length, LONGEST_SORTED)
    ordered = _through(n, row, _merges(length))
    middle: Value = ordered[(length - 1) // 2], ordered[length // 2]
    if source.dtype in FLOATS and length > 1:
        # Numba does not look for NaN here, so its result then depends on each of its steps.
        is_unsure = n.graph.any_of([*map(n.is_nan, row), _may_have_both_zeros(n, row)])
        middle = tracer.call_library(library.middle_pair, middle, tuple(row), is_unsure)
    lower, upper = map(as_number, unpacked(tracer.state, middle))
    return n.cast(lower, "float64") if length % 2 else n.divide(n.add(lower, upper), 2)


METHODS: dict[str, Callable[..., Value]] = {"sort": _sort_in_place, "argsort": _argsort}
FUNCTIONS: dict[str, Callable[..., Value]] = {
    "sort": lambda tracer, a: _sorted(tracer, a),
    "argsort": _argsort,
    "median": _median,
}
