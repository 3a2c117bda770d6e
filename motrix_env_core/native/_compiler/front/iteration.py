"""What a `for` can go over, and taking items from a sequence."""

import functools
import math
from collections.abc import Callable, Sequence

import numpy as np

from ..dtypes import FLOATS, INTEGERS, as_type
from ..errors import LimitError, TraceError
from ..nodes import Node, Number
from ..ops import Op
from .arrays import EVERYTHING, MAX_ARRAY_SIZE, Keys, fixed_slice
from .elements import SIZE_ESCAPES, Selected, as_array, is_array, picked, result_of
from .indices import checked_index
from .kinds import Value, as_number, is_number, type_of, unexpected
from .lifting import AnyArray, along, long_axis, part_of
from .overloads import best_case
from .selections import copy_of, selection_in
from .state import UNTAKEN, State
from .values import Items, ListValue, LongList, Unusable, merged


def prange(*bounds: int) -> range:
    """Marks the loop over envs in a `jit` function. As plain Python it is `range`, and so is Numba's `prange`."""
    return range(*bounds)


def array_item(state: State, array: AnyArray, keys: Keys) -> Value:
    """A number, a view, or for a list of indices or a mask a copy."""
    lists = [place for place, key in enumerate(keys) if is_array(key) or type(key) is Selected]
    if not lists:
        part = part_of(array, keys)
        return part if part.shape else as_array(state, part).load()[0]
    if selection := selection_in(state, array, keys):
        return copy_of(state, selection)
    place = lists[0]
    before, indices, after = keys[:place], keys[place], keys[place + 1 :]
    axis = sum(isinstance(key, slice) for key in before)
    apart = axis and ((isinstance(before[-1], slice) and axis < place) or any(isinstance(key, slice) for key in after))
    if len(lists) > 1 or apart or any(key is None or key is ... for key in keys):
        raise TraceError("a list of indices may only be used with integers, or alone with slices on one side")
    if not is_array(indices) or indices.dtype not in INTEGERS or len(indices.shape) != 1:
        raise TraceError("an array that serves as an index must be a list of integers, of a size that is known")
    kept = part_of(array, (*before, EVERYTHING, *after))
    long = long_axis(state, (*kept.shape[:axis], *indices.shape, *kept.shape[axis + 1 :]))
    if long is None:
        return _take(state, kept, axis, indices)
    if long == axis - len(kept.shape):
        return along(state, lambda own: _take(state, kept, axis, own), (indices,), -1, result_axis=long)
    return along(state, lambda own: _take(state, own, axis, indices), (kept,), long)


def _take(state: State, array: AnyArray, axis: int, indices: AnyArray) -> Value:
    if state.mask is UNTAKEN:
        return as_array(state, array)
    places_taken = as_array(state, indices).load()
    items = [as_array(state, part_of(array, (*[EVERYTHING] * axis, index))).load() for index in places_taken]
    others = tuple(map(state.integer, array.shape[:axis] + array.shape[axis + 1 :]))
    places = np.moveaxis(np.arange(len(items) * math.prod(others)).reshape(len(items), *others), 0, axis)
    return result_of(state, places.shape, array.dtype, picked([number for item in items for number in item], places))


def tuple_item(state: State, items: tuple[Value, ...], key: Value) -> Value:
    if isinstance(key, slice):
        chosen = tuple(items)[fixed_slice(state, key)]
        return ListValue(chosen) if isinstance(items, ListValue) else chosen
    if type(key) is int and -len(items) <= key < len(items):
        return items[key]
    if not items:
        raise TraceError("an empty tuple has no items")
    place, lost, _ = checked_index(state, key, len(items))
    if not isinstance(place, Node) and lost is False:
        return items[int(place)]
    found = items[0]
    for index, item in enumerate(items[1:], 1):
        found = merged(state, state.numbers.equal(place, index), item, found)
    if isinstance(found, Unusable):
        raise TraceError("a tuple can be indexed by data only if its items are alike")
    is_float = is_number(found) and type_of(found) in FLOATS
    return merged(state, lost, as_type(math.nan, type_of(found)), found) if is_float else found


def items_of(state: State, value: Value) -> Items:
    if isinstance(value, Items):
        if value.depth is not None and state.mask is not UNTAKEN:
            if value.is_used or value.depth != _depth(state):
                raise TraceError("an iterator can be used only once: call enumerate or zip in the `for` itself")
            value.is_used = True
        return value
    if isinstance(value, tuple):
        return Items(len(value), functools.partial(tuple_item, state, value), unlike=True)
    if is_array(value) and value.shape:
        return Items(value.shape[0], lambda place: array_item(state, value, (place,)))
    if isinstance(value, LongList):
        return items_of(state, value.numbers)
    if isinstance(value, Selected):
        raise TraceError(SIZE_ESCAPES)
    raise unexpected("a range, a tuple or an array", value)


def _depth(state: State) -> int:
    return state.loops_on_data + state.in_env_loop


def unpacked(state: State, value: Value) -> Sequence[Value]:
    if isinstance(value, tuple):
        return value
    if is_array(value) and len(value.shape) == 1:
        return as_array(state, value).load()
    items = items_of(state, value)
    length = state.integer(items.length)
    if state.mask is UNTAKEN and not items.unlike:
        return [items.at(0)] * min(max(length, 1), MAX_ARRAY_SIZE)
    if length > MAX_ARRAY_SIZE:
        raise LimitError(f"at most {MAX_ARRAY_SIZE} items can be taken at once, not {length}")
    return [items.at(place) for place in range(length)]


def range_items(state: State, *bounds: Value, parallel: bool = False) -> Items:
    if not 1 <= len(bounds) <= 3 or any(type_of(bound) in FLOATS for bound in bounds):
        raise TraceError("expected one to three integers for a range")
    n = state.numbers
    dtype = "int64" if parallel and not state.in_env_loop else best_case("range", *map(type_of, bounds)).result
    start, stop = (n.cast(as_number(bound), "int64") for bound in ((0, *bounds) if len(bounds) == 1 else bounds[:2]))
    step = state.integer(bounds[2]) if len(bounds) == 3 else 1
    if step == 0:
        raise TraceError("a range's step must not be 0")
    if not isinstance(start, Node) and not isinstance(stop, Node):
        length: Number = len(range(int(start), int(stop), step))
    elif type(start) is int and (start, step) == (0, 1):
        length = stop  # a negative one gives no turns either
    else:
        length = n.extreme(Op.MAX, n.negate(n.floor_divide(n.subtract(start, stop), step)), 0)
    return Items(length, lambda place: n.cast(n.add(start, n.multiply(place, step)), dtype), parallel)


def enumerated(state: State, value: Value, start: Number) -> Items:
    items, first = items_of(state, value), state.numbers.cast(start, "int64")
    return _iterator(state, items.length, lambda place: (state.numbers.add(first, place), items.at(place)), [items])


def zipped(state: State, values: Sequence[Value]) -> Items:
    columns = [items_of(state, value) for value in values]
    length = functools.reduce(functools.partial(state.numbers.extreme, Op.MIN), [items.length for items in columns])
    return _iterator(state, length, lambda place: tuple(items.at(place) for items in columns), columns)


def _iterator(state: State, length: Number, at: Callable[[Number], Value], sources: list[Items]) -> Items:
    unlike = not isinstance(length, Node) and any(source.unlike for source in sources)
    return Items(length, at, unlike=unlike, depth=_depth(state))
