"""An array that outlasts a stage. Where it is used, it becomes a view of an env's row, or of all of it."""

import functools
import math
from dataclasses import dataclass, replace
from typing import NamedTuple, cast

import numpy as np

from ... import _types
from ..dtypes import INTEGERS
from ..nodes import Argument, Convert, Load, Node, Number
from ..ops import Op
from .arrays import (
    EVERYTHING,
    Array,
    Keys,
    Layout,
    View,
    layout_of_part,
    packed_strides,
    transposed_layout,
    with_every_axis,
)
from .indices import along_envs, checked_index, sliced
from .inputs import OWN_ROW, Input, ListedRow, Recipe, Stripe
from .kinds import Value
from .stages import EnvLoop
from .state import UNTAKEN, State

MOST_AXES = 3
"""That C takes."""
_LONGEST_FIXED_INDEX_LIST = 128


class Axis(NamedTuple):
    """It goes along the axis `source` of the storage, or is a new one."""

    source: int | None
    length: Number
    start: Number = 0
    step: int = 1


@dataclass(eq=False)
class Rows:
    """`picks` has an index for each axis of the storage that is not among `axes`. A length may change between calls."""

    kind = "an array"
    state: State
    storage: Input
    axes: tuple[Axis, ...]
    picks: tuple[tuple[int, Number], ...] = ()
    layout: Layout = "C"
    is_whole: bool = False

    @property
    def dtype(self) -> str:
        return self.storage.dtype

    @property
    def shape(self) -> tuple[Number, ...]:
        return tuple([self._fixed(axis.length) for axis in self.axes])

    def _fixed(self, length: Number) -> Number:
        fixed = self.state.assumptions.fixed_integer(length.leaf) if isinstance(length, Argument) else None
        return length if fixed is None else fixed

    def transposed(self) -> "Rows":
        if len(self.axes) == 1:
            return self
        layout = transposed_layout(self.layout, len(self.axes))
        return Rows(self.state, self.storage, self.axes[::-1], self.picks, layout)

    def part(self, keys: Keys) -> "Rows | View":
        state = self.state
        if state.mask is UNTAKEN or self.storage in state.stand_ins:
            return self.whole().part(keys)
        every_key = with_every_axis(keys, len(self.axes))
        if state.in_env_loop and (view := self._in_a_row(keys, every_key)):
            return view
        if all(key == EVERYTHING for key in every_key):
            return self
        numbers = [each for key in every_key for each in _numbers_in(key) if isinstance(each, Node)]
        keeps_an_axis = any(key is None or isinstance(key, slice) for key in every_key)
        if not keeps_an_axis or any(state.in_env_loop or not number.uniform for number in numbers):
            return self.whole().part(keys)
        return self._narrowed(keys, every_key)

    def _narrowed(self, keys: Keys, every_key: Keys) -> "Rows":
        state, n = self.state, self.state.numbers
        axes, picks, old_axes = [], list(self.picks), iter(self.axes)
        for key in every_key:
            axis = Axis(None, 1) if key is None else next(old_axes)
            if key is None or key == EVERYTHING:
                axes.append(axis)
            elif isinstance(key, slice):
                first, step, length = sliced(state, key, self._fixed(axis.length))
                axes.append(
                    Axis(axis.source, length, n.add(axis.start, n.multiply(first, axis.step)), axis.step * step)
                )
            else:
                place = checked_index(state, key, state.integer(axis.length)).place
                if axis.source is not None:
                    picks.append((axis.source, n.add(axis.start, n.multiply(place, axis.step))))
        layout = layout_of_part(self.layout, keys, len(self.axes), len(axes))
        return Rows(state, self.storage, tuple(axes), tuple(picks), layout)

    def _in_a_row(self, keys: Keys, every_key: Keys) -> View | None:
        """If a key follows the env, or picks a row of the storage by data."""
        named = [place for place, key in enumerate(every_key) if key is not None]
        computed = [(place, axis) for place, axis in zip(named, self.axes, strict=True) if axis.source is not None]
        for find in (self._own_row, self._row_by_data):
            for place, axis in computed:
                if isinstance(key := every_key[place], Node) and (row := find(axis, key)):
                    if self.is_whole and keys[0] is key and not place:
                        return row.part(keys[1:]) if keys[1:] else row
                    view = self._selected(row, axis).part(every_key[:place] + every_key[place + 1 :])
                    layout = layout_of_part(self.layout, keys, len(self.axes), len(view.shape))
                    return replace(view, layout=layout if view.shape else "C")
        return None

    def _own_row(self, axis: Axis, index: Node) -> View | None:
        state, n, storage = self.state, self.state.numbers, self.storage
        loop, line = cast(EnvLoop, state.stage), along_envs(state, index)
        if line is None or loop.plan.totalled.get(storage.root.origin):
            return None
        start, step = line
        stripe = Stripe(cast(int, axis.source), n.add(axis.start, n.multiply(start, axis.step)), step * axis.step)
        is_plain = stripe == (0, 0, 1) and axis.length is storage.length
        # C checks that there are enough rows. An array that only a branch reads may be short, or an empty placeholder.
        is_checked = is_plain and (
            state.mask.value is True or (storage, OWN_ROW) in loop.reads or (storage, OWN_ROW) in loop.writes
        )
        if not is_checked and not _fits(state, line, loop.count, axis.length):
            return None
        return own_row(state, storage if stripe == (0, 0, 1) else _striped(state, storage, stripe))

    def _row_by_data(self, axis: Axis, index: Node) -> View | None:
        state, n, storage = self.state, self.state.numbers, self.storage
        if axis.source != 0:
            return None
        listed = _listed_row(state, index)
        place, lost, check = checked_index(state, index, self._fixed(axis.length), in_any_case=listed is not None)
        entry = state.graph.node(n.add(axis.start, n.multiply(place, axis.step)))
        is_entire = axis == (0, storage.length, 0, 1)
        row = (listed or index) if is_entire else entry
        if check is not None:
            state.row_checks[check] = state.position(storage, row, entry, None).place
        shape = storage.row_shape
        return View(state, storage, shape, packed_strides(shape), row=row, entry=entry, lost=lost)

    def _selected(self, view: View, taken: Axis | None = None) -> View:
        """`view` has all the storage's axes but the one that has been `taken`."""
        integer, axes = self.state.integer, [axis for axis in self.axes if axis is not taken]
        by_source: dict[int | None, Value] = {source: index for source, index in self.picks}
        by_source |= {axis.source: _as_slice(integer(axis.start), axis.step, integer(axis.length)) for axis in axes}
        sources = sorted(source for source in by_source if source is not None)
        keys = [
            EVERYTHING if by_source[source] == slice(0, length) else by_source[source]
            for source, length in zip(sources, view.shape, strict=True)
        ]
        while keys and keys[-1] is EVERYTHING:
            keys.pop()
        view, kept = view.part(tuple(keys)), [source for source in sources if isinstance(by_source[source], slice)]
        if kept == [axis.source for axis in axes]:
            return replace(view, layout=self.layout)
        strides = tuple(0 if axis.source is None else view.strides[kept.index(axis.source)] for axis in axes)
        shape = tuple(integer(axis.length) for axis in axes)
        return replace(view, shape=shape, strides=strides, layout=self.layout, keys=None)

    def whole(self) -> View:
        """The array as one that all envs share. The program then serves only a storage of this length."""
        state, storage = self.state, self.storage
        if state.mask is UNTAKEN:
            shape = tuple(state.integer(length) for length in self.shape)
            return View(state, storage, shape, packed_strides(shape), self.layout)
        storage.whole_length = state.integer(storage.length)
        self._fix_if_index_list()
        shape = (storage.whole_length, *storage.row_shape)
        view = View(state, storage, shape, packed_strides(shape))
        return view if self.is_whole else self._selected(view)

    def _fix_if_index_list(self) -> None:
        storage, state = self.storage, self.state
        if storage.contents is not None or storage.dtype not in INTEGERS or storage.leaf is None or storage.row_shape:
            return
        # One number is often a cursor, which changes at every step.
        is_short = 1 < storage.whole_length <= _LONGEST_FIXED_INDEX_LIST
        may_change = storage.written or storage.origin in state.inputs.plan.changed_lists
        if is_short and state.assumptions.specialise and not may_change:
            storage.note_access(state.stage, None, writes=False)
            storage.contents = storage.example.copy()
            state.assumptions.fix_contents(storage.leaf, storage.example)

    def as_input(self) -> Input:
        """The NumPy array that it stands for in each call."""
        if self.is_whole:
            return self.storage
        sources = [(axis.source, axis.step) for axis in self.axes]
        numbers = [number for axis in self.axes for number in (axis.start, axis.length)]
        make = functools.partial(_numpy_view, sources, [source for source, _ in self.picks])
        recipe = Recipe(make, self.storage, (*numbers, *[index for _, index in self.picks]))
        return self.state.inputs.view((self.axes, self.picks), recipe, self.axes[0].length)

    def reshaped(self, length: Number, row_shape: tuple[int, ...]) -> "Rows":
        """A packed array with as many numbers."""
        source = self.as_input()
        if row_shape == source.row_shape and source.width:
            return self
        source.root.raveled = True
        recipe = Recipe(lambda array, count: array.reshape(count, *row_shape), source, (length,))
        return rows_of(self.state, self.state.inputs.view((length, row_shape), recipe, length))


def rows_of(state: State, storage: Input) -> Rows:
    lengths = storage.length, *storage.row_shape
    return Rows(state, storage, tuple(Axis(*pair) for pair in enumerate(lengths)), is_whole=True)


def own_row(state: State, storage: Input) -> View:
    return View(state, storage, storage.row_shape, packed_strides(storage.row_shape), row=OWN_ROW)


def new_rows(state: State, shape: tuple[Number, ...], dtype: str, fill: Number | None, layout: Layout = "C") -> Rows:
    if layout == "F":
        return new_rows(state, shape[::-1], dtype, fill).transposed()
    return rows_of(state, state.fresh(shape, dtype, fill))


def as_rows(array: Array | Rows) -> Array | Rows:
    """A view of a whole storage gets back the form in which each env can have its own row of it."""
    if not isinstance(array, View) or array.row is not None or not isinstance(storage := array.storage, Input):
        return array
    shape = (storage.whole_length, *storage.row_shape)
    if (
        array.state.mask is UNTAKEN
        or storage.constant
        or array.offset
        or isinstance(array.shift, Node)
        or array.lost is not False
    ):
        return array
    if (array.shape, array.strides) == (shape, packed_strides(shape)):
        return rows_of(array.state, storage)
    is_transposed = (array.shape[::-1], array.strides[::-1]) == (shape, packed_strides(shape))
    return rows_of(array.state, storage).transposed() if is_transposed else array


def _numbers_in(key: Value) -> tuple[Value, ...]:
    return (key.start, key.stop, key.step) if isinstance(key, slice) else (key,)


def _as_slice(start: int, step: int, length: int) -> slice:
    stop = start + step * length
    return slice(start, stop if stop >= 0 else None, None if step == 1 else step) if length else slice(0, 0)


def _numpy_view(
    axes: list[tuple[int | None, int]], picked: list[int], array: _types.Array, *numbers: int
) -> _types.Array:
    keys: list[int | slice | None] = [
        None if source is None else _as_slice(numbers[2 * place], step, numbers[2 * place + 1])
        for place, (source, step) in enumerate(axes)
    ]
    order = [source for source, _ in axes if source is not None] + picked
    view: _types.Array = array.transpose(order)[(*keys, *numbers[2 * len(axes) :])]
    # a slice may have emptied a new axis
    return view if all(numbers[1 : 2 * len(axes) : 2]) else view[tuple(map(slice, numbers[1 : 2 * len(axes) : 2]))]


def _fits(state: State, line: tuple[Number, int], count: Number, length: Number) -> bool:
    """Whether each env's index is from 0 up to the length."""
    n, graph, (first, step) = state.numbers, state.graph, line
    if type(first) is int and line == (0, 1):
        return count is length or not state.assumptions.fix(n.less(length, count))
    last = n.add(first, n.multiply(n.subtract(count, 1), step))
    inside = graph.all_of(n.less(n.cast(end, "uint64"), n.cast(length, "uint64")) for end in (first, last))
    return bool(state.assumptions.fix(graph.disjunction(n.less(count, 1), inside)))


def _striped(state: State, storage: Input, stripe: Stripe) -> Input:
    axis, start, step = stripe
    shape = (state.integer(storage.length) if axis else -1, *storage.row_shape)
    before, after = shape[:axis], shape[axis + 1 :]
    is_regrouped = axis > 0 and len(shape) > MOST_AXES
    order = (1, 0, 2) if is_regrouped else (axis, *range(axis), *range(axis + 1, len(shape)))
    grouped = math.prod(before), shape[axis], math.prod(after)

    def make(array: _types.Array, first: int) -> _types.Array:
        return np.transpose(array.reshape(grouped) if is_regrouped else array, order)[first::step]

    rows = state.inputs.view(stripe, Recipe(make, storage, (start,), is_regrouped), 0)
    rows.stripe, rows.row_shape = stripe, before + after
    return rows


def _listed_row(state: State, index: Node) -> ListedRow | None:
    """If the index is `ids[loop variable]`, it may be an env id."""
    while isinstance(index, Convert) and index.dtype in ("int64", "uint64") and index.args[0].dtype in INTEGERS:
        index = index.args[0]
    if not isinstance(index, Load) or index.op is not Op.LOAD or state.row_of_place[index.access.place] != OWN_ROW:
        return None
    ids = index.access.place.memory
    is_list = isinstance(ids, Input) and not ids.row_shape and not ids.root.written
    return ListedRow(cast(Input, ids), state.stage) if is_list else None
