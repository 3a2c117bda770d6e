"""What a `for` can go over, and taking one item from a sequence."""

import functools
from collections.abc import Sequence
from typing import Any

from ..errors import LimitError, TraceError
from ..graph import Node, Number
from .array_math import as_array, is_array, take
from .arrays import MAX_ARRAY_SIZE, Rows, checked_index
from .numbers import type_of
from .state import State
from .values import Items, ListValue, Unusable, merged


def prange(*bounds: int) -> range:
    """Marks the loop over envs in a `jit` function. As plain Python it is `range`, and so is Numba's `prange`."""
    return range(*bounds)


def array_item(state: State, array: Any, keys: tuple[Any, ...]) -> Any:
    """A number, a view, or for a list of indices a copy."""
    lists = [place for place, key in enumerate(keys) if is_array(key)]
    if not lists:
        part = array.part(keys)
        return part if part.shape else part.load()[0]
    place = lists[0]
    before, after = keys[:place], keys[place + 1 :]
    axis = sum(isinstance(key, slice) for key in before)
    apart = axis and ((isinstance(before[-1], slice) and axis < place) or any(isinstance(key, slice) for key in after))
    if len(lists) > 1 or apart or any(key is None or key is ... for key in keys):
        raise TraceError("a list of indices may only be used with integers, or alone with slices on one side")
    kept = as_array(state, array.part((*before, slice(None), *after)))
    return take(state, kept, axis, as_array(state, keys[place]))


def tuple_item(state: State, items: tuple[Any, ...], key: Any) -> Any:
    if isinstance(key, slice):
        bounds = [None if bound is None else state.integer(bound) for bound in (key.start, key.stop, key.step)]
        chosen = tuple(items)[slice(*bounds)]
        return ListValue(chosen) if isinstance(items, ListValue) else chosen
    if type(key) is int and -len(items) <= key < len(items):
        return items[key]
    if not items:
        raise TraceError("an empty tuple has no items")
    place, _ = checked_index(state, key, len(items))
    found = items[0]
    for index, item in enumerate(items[1:], 1):
        found = merged(state, state.numbers.equal(place, index), item, found)
    if isinstance(found, Unusable):
        raise TraceError("a tuple can be indexed by data only if its items are alike")
    return found


def items_of(state: State, value: Any) -> Items:
    if isinstance(value, Items):
        return value
    if isinstance(value, tuple):
        return Items(len(value), functools.partial(tuple_item, state, value))
    if is_array(value) and value.shape:
        return Items(value.shape[0], lambda place: array_item(state, value, (place,)))
    raise TraceError(f"expected a range, a tuple or an array, got {getattr(value, 'kind', type(value).__name__)}")


def unpacked(state: State, value: Any) -> Sequence[Any]:
    if isinstance(value, tuple):
        return value
    array = value.whole() if isinstance(value, Rows) else value
    if is_array(array) and len(array.shape) == 1:
        return array.load()
    items = items_of(state, array)
    length = state.integer(items.length)
    if length > MAX_ARRAY_SIZE:
        raise LimitError(f"at most {MAX_ARRAY_SIZE} items can be taken at once, not {length}")
    return [items.at(place) for place in range(length)]


def range_items(state: State, *bounds: Number, parallel: bool = False) -> Items:
    if not 1 <= len(bounds) <= 3 or any("float" in type_of(bound) for bound in bounds):
        raise TraceError("expected one to three integers for a range")
    n = state.numbers
    start, stop = (n.cast(bound, "int64") for bound in ((0, *bounds) if len(bounds) == 1 else bounds[:2]))
    step = state.integer(bounds[2]) if len(bounds) == 3 else 1
    if step == 0:
        raise TraceError("a range's step must not be 0")
    if not isinstance(start, Node) and not isinstance(stop, Node):
        length: Number = len(range(int(start), int(stop), step))
    elif type(start) is int and (start, step) == (0, 1):
        length = stop  # a negative one gives no turns either
    else:
        length = n.extreme("max", n.negate(n.floor_divide(n.subtract(start, stop), step)), 0)
    return Items(length, lambda place: n.add(start, n.multiply(place, step)), parallel)


def enumerated(state: State, value: Any, start: Number) -> Items:
    items = items_of(state, value)
    return Items(items.length, lambda place: (state.numbers.add(start, place), items.at(place)))


def zipped(state: State, values: Sequence[Any]) -> Items:
    columns = [items_of(state, value) for value in values]
    length = functools.reduce(functools.partial(state.numbers.extreme, "min"), [items.length for items in columns])
    return Items(length, lambda place: tuple(items.at(place) for items in columns))
