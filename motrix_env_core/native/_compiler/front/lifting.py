"""Outside the loops over envs, an operation on a long array is such a loop itself.

Each operand is cut down to one env's part, with a length of 1 along that axis, and the operation is traced for those.
"""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import cast

from ..._program import Failure
from ..errors import TraceError
from ..nodes import Node, Number
from ..ops import Op
from .arrays import EVERYTHING, Array, Keys, Layout, View, new_array
from .elements import SIZE_ESCAPES, Deferred, Selected, as_array, assign, elements_of, is_array
from .inputs import Input
from .kinds import Value
from .rows import Rows, as_rows, new_rows
from .shapes import check_size
from .stages import EnvLoop
from .state import UNTAKEN, State
from .ufuncs import elementwise

AnyArray = Array | Rows
Shape = tuple[Number, ...]

FEWEST_ENVS = 32
"""A loop or an axis of fixed length goes over envs from this length on."""
LONGEST_UNROLLED = 128
"""Where the plan says to unroll."""
_LARGEST_IN_A_LOOP_ON_DATA = 1024


def is_long(state: State, length: Number) -> bool:
    """Whether a loop or an axis of this length is worth a stage of its own."""
    example, plan = int(state.assumptions.example(length)), state.inputs.plan
    if plan.unrolls:
        return example > LONGEST_UNROLLED
    if example < FEWEST_ENVS and isinstance(length, Node) and state.plain_loops:
        plan.has_few_envs = True
        return plan.takes_few_envs
    return example >= FEWEST_ENVS or isinstance(length, Node)


def long_axis(state: State, *shapes: Shape) -> int | None:
    """The axis to go along, as a negative index. A length that may change is likeliest to be that of the envs."""
    if state.in_env_loop or state.mask is UNTAKEN:
        return None
    example = state.assumptions.example

    def merit(length: Number) -> int:
        return 4 * max(int(example(length)), FEWEST_ENVS) if isinstance(length, Node) else int(length)

    axes = range(-max(map(len, shapes), default=0), 0)
    lengths = {axis: max([shape[axis] for shape in shapes if len(shape) >= -axis], key=merit) for axis in axes}
    if state.loops_on_data:
        if math.prod(int(example(length)) for length in lengths.values()) > _LARGEST_IN_A_LOOP_ON_DATA:
            raise TraceError("a loop on data cannot work on long arrays: give that loop a fixed length")
        return None
    return max((axis for axis in axes if is_long(state, lengths[axis])), key=lambda a: merit(lengths[a]), default=None)


def part_of(array: AnyArray, keys: Keys) -> AnyArray:
    return (as_rows(array) if array.state.in_env_loop else array).part(keys)


def each_element(state: State, action: Callable[..., Value], *operands: Value) -> Value:
    """For an operation that broadcasts its operands. It may give a new array, one of its operands, or nothing."""
    leaves = list(_leaves(operands))
    if selections := [leaf for leaf in leaves if isinstance(leaf, Selected)]:
        return _on_selections(state, action, operands, selections)
    axis = long_axis(state, *[leaf.shape for leaf in leaves if is_array(leaf)])
    if axis is not None:
        return along(state, action, operands, axis)
    result = action(*operands)
    return as_array(state, result) if isinstance(result, Deferred) else result


def finished(state: State, value: Value) -> Value:
    """The array that an expression gives."""
    return each_element(state, lambda each: each, value) if type(value) is Deferred else value


def copied(state: State, array: AnyArray) -> AnyArray:
    """With its last axis changing fastest."""
    return mapped(state, lambda number: number, array.dtype, array)


def mapped(state: State, formula: Callable[..., Number], dtype: str, *operands: Value) -> AnyArray:
    """A new array, whose last axis changes fastest, with a formula of the operands' numbers."""
    expression = Deferred(lambda *each: replace(elementwise(formula, dtype, each), layout="C"), operands)
    return cast(AnyArray, finished(state, expression))


def as_input(state: State, array: AnyArray) -> Input:
    """For a step that NumPy or C takes on the whole array, and that only reads it."""
    rows = as_rows(array)
    rows = rows if isinstance(rows, Rows) else as_rows(copied(state, array))
    return cast(Rows, rows).as_input()


def assign_elements(state: State, target: AnyArray, value: Value) -> None:
    if not state.in_env_loop and isinstance(value, View | Rows) and value is not target:
        value = copied(state, value) if not _roots(target).isdisjoint(_roots(value)) else value
    if is_array(value) and len(value.shape) > len(target.shape):
        value = as_array(state, value)
        value = value.part((0,) * (len(value.shape) - len(target.shape))) if value.shape[0] == 1 else value
    axis = long_axis(state, target.shape)
    if axis is None or isinstance(value, tuple):
        assign(state, as_array(state, target), value)
    else:
        along(state, lambda part, given: assign(state, part, given), (target, value), axis, target.shape[axis])


def _roots(array: AnyArray) -> set[object]:
    storages = [array.storage] if isinstance(array, Rows) else [view.storage for view in array.views()]
    return {getattr(storage, "root", storage) for storage in storages}


def along(
    state: State,
    action: Callable[..., Value],
    operands: Sequence[Value],
    axis: int,
    count: Number | None = None,
    result_axis: int | None = None,
) -> Value:
    """`action` gets one env's part of each operand. Both axes are negative, and an array without one stays whole."""
    arrays = [leaf for leaf in _leaves(operands) if is_array(leaf) and len(leaf.shape) >= -axis]
    lengths = {array: array.shape[axis] for array in arrays}
    if count is None:
        count = max(lengths.values(), key=lambda each: (state.assumptions.example(each) != 1, isinstance(each, Node)))
    arrays = [array for array, length in lengths.items() if _has_a_part_for_each(state, length, count)]
    with state.over_envs(EnvLoop(count=count)) as row:
        parts: dict[Value, Value] = {array: _own_part(array, axis, row) for array in arrays}
        result = action(*[_replaced(operand, parts) for operand in operands])
        for array, part in parts.items():
            if result is part:
                return array
        if result is None:
            return None
        elements, axis = elements_of(state, result), result_axis or axis
        shape: list[Number] = list(elements.shape)
        shape[axis] = count
        new = new_rows(state, tuple(shape), elements.dtype, None, "F" if elements.layout == "F" else "C")
        with state.on_path():
            _own_part(new, axis, row).store(elements.numbers)
        return new


def _own_part(array: AnyArray, axis: int, row: Node) -> Array:
    part = as_array(array.state, part_of(array, (..., row, None, *[EVERYTHING] * (-axis - 1))))
    return replace(part, layout=array.layout) if isinstance(part, View) else part


def _has_a_part_for_each(state: State, length: Number, count: Number) -> bool:
    if state.assumptions.are_equal(length, count):
        return True
    if not state.assumptions.are_equal(length, 1):
        first, second = map(state.assumptions.example, (length, count))
        raise TraceError(f"the lengths {first} and {second} do not fit each other")
    return False


def generated(
    state: State, shape: Shape, dtype: str, number_at: Callable[..., Number], layout: Layout = "C"
) -> AnyArray:
    """A new array. `number_at` gets an index for each axis."""
    if state.mask is UNTAKEN:
        number_at(*[0] * len(shape))
        return new_array(state, (1,) * len(shape), dtype, [])
    axis = long_axis(state, shape)

    def part(row: Number) -> Array:
        ranges = [[row] if back == axis else range(state.integer(each)) for back, each in enumerate(shape, -len(shape))]
        lengths = tuple(map(len, ranges))
        check_size(lengths)
        return new_array(state, lengths, dtype, [number_at(*index) for index in itertools.product(*ranges)], layout)

    if any(state.assumptions.example(length) < 0 for length in shape):
        raise TraceError("an array's lengths cannot be negative")
    return part(0) if axis is None else cast(Rows, along(state, lambda: part(state.row_number), (), axis, shape[axis]))


def _leaves(values: Sequence[Value]) -> Iterator[Value]:
    for value in values:
        if type(value) is Deferred:
            yield from _leaves(value.operands)
        else:
            yield value


def _replaced(value: Value, replacements: dict[Value, Value]) -> Value:
    if type(value) is Deferred:
        return Deferred(value.formula, tuple(_replaced(operand, replacements) for operand in value.operands))
    return replacements.get(value, value) if is_array(value) or isinstance(value, Selected) else value


def _on_selections(
    state: State, action: Callable[..., Value], operands: Sequence[Value], selections: list[Selected]
) -> Value:
    """The operation runs for every item, and the result has the same mask."""
    first = selections[0]
    for leaf in _leaves(operands):
        if isinstance(leaf, Selected):
            require_same_mask(state, first, leaf)
        elif (is_array(leaf) and len(leaf.shape) > first.after) or (isinstance(leaf, tuple) and not first.after):
            raise TraceError(SIZE_ESCAPES)
    unwrapped: dict[Value, Value] = {selection: selection.values for selection in selections}
    result = each_element(state, action, *[_replaced(operand, unwrapped) for operand in operands])
    return replace(first, values=result) if is_array(result) else result


def require_same_mask(state: State, a: Selected, b: Selected) -> None:
    if a.mask is b.mask or state.mask is UNTAKEN:
        return
    fits = (a.after, len(a.mask.shape), len(a.values.shape)) == (b.after, len(b.mask.shape), len(b.values.shape))
    if not fits or not all(map(state.assumptions.are_equal, a.mask.shape, b.mask.shape)):
        raise TraceError(SIZE_ESCAPES)

    def check(ours: Value, theirs: Value) -> None:
        pairs = zip(elements_of(state, ours).numbers, elements_of(state, theirs).numbers, strict=True)
        differs = state.graph.any_of(state.graph.apply(Op.XOR, "bool", x, y) for x, y in pairs if x is not y)
        state.fail_where(differs, Failure(TraceError, SIZE_ESCAPES))

    each_element(state, check, a.mask, b.mask)
