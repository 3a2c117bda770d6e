"""Indexing by a boolean mask. The selection keeps the size of its array, with the mask beside it."""

from dataclasses import replace

from ..errors import TraceError
from .arrays import EVERYTHING, Array, Keys
from .elements import SIZE_ESCAPES, Selected, as_array, broadcast, elements_of, is_array
from .kinds import Value
from .lifting import AnyArray, copied, each_element, part_of, require_same_mask
from .state import UNTAKEN, State


def selection_in(state: State, array: AnyArray, keys: Keys) -> Selected | None:
    """If one of the keys is a mask. The selection is a view."""
    masks = [(place, key) for place, key in enumerate(keys) if is_array(key) and key.dtype == "bool"]
    if not masks:
        return None
    place, mask = masks[0]
    before, after = keys[:place], keys[place + 1 :]
    are_slices = [isinstance(key, slice) for key in (*before, EVERYTHING, *after)]
    is_apart = any(
        not is_slice and any(are_slices[min(at, place) + 1 : max(at, place)]) for at, is_slice in enumerate(are_slices)
    )
    if is_apart or any(key is None or key is ... or is_array(key) for key in before + after):
        raise TraceError("a mask may only be used with slices, and with integers that stand beside it")
    values = part_of(array, (*before, *[EVERYTHING] * len(mask.shape), *after))
    first = sum(are_slices[:place])
    covered = values.shape[first : first + len(mask.shape)]
    if state.mask is not UNTAKEN and not all(map(state.assumptions.are_equal, covered, mask.shape)):
        raise TraceError("the mask does not have the shape of the axes that it indexes")
    return Selected(values, mask, len(values.shape) - first - len(mask.shape))


def copy_of(state: State, selection: Selected) -> Selected:
    """Later writes to the array or the mask do not change it."""
    return replace(selection, values=copied(state, selection.values), mask=copied(state, selection.mask))


def assign(state: State, target: Selected, value: Value) -> None:
    if isinstance(value, Selected):
        require_same_mask(state, target, value)
        value = value.values
    elif (is_array(value) and len(value.shape) > target.after) or (isinstance(value, tuple) and not target.after):
        raise TraceError(SIZE_ESCAPES)

    def store(values: Value, mask: Value, given: Value) -> None:
        part: Array = as_array(state, values)
        chosen, new = (broadcast(elements_of(state, each), part.shape) for each in (mask, given))
        news = [state.numbers.cast(number, part.dtype) for number in new]
        part.store(list(map(state.graph.select, chosen, news, part.load())))

    each_element(state, store, target.values, target.spread_mask, value)
