"""Arrays as a traced function sees them: views of memory, whose numbers are loaded and stored one at a time."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

from ..dtypes import FLOATS, INTEGERS, as_type
from ..errors import LimitError, TraceError
from ..nodes import Convert, Load, Node, Number
from .indices import Index, checked_index, checked_start, count_of_moving_slice
from .inputs import OWN_ROW, Input, ListedRow
from .kinds import Value
from .overloads import unified_type
from .state import UNTAKEN, Position, State, Storage

MAX_ARRAY_SIZE = 16_384
"""The numbers that one operation on whole arrays may take."""
_LONGEST_FIXED_INDEX_LIST = 128
_EVERYTHING = slice(None)

Keys: TypeAlias = tuple[Value, ...]
Layout: TypeAlias = Literal["C", "F", "A"]
"""As in Numba's types: packed with the last or the first axis changing fastest, or any strides."""


class Array:
    """Not an ABC, since those make `isinstance` slow."""

    kind = "an array"
    state: State
    dtype: str
    shape: tuple[int, ...]
    layout: Layout

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def part(self, keys: Keys) -> "Array":
        """A view, by integers, slices, None and an ellipsis. With an integer for each axis, it has no axes."""
        raise NotImplementedError

    def load(self) -> list[Number]:
        """All the numbers, with the last axis changing fastest."""
        raise NotImplementedError

    def store(self, values: Sequence[Number]) -> None:
        raise NotImplementedError

    def reshaped(self, shape: tuple[int, ...]) -> "Array":
        raise NotImplementedError

    def transposed(self) -> "Array":
        raise NotImplementedError

    def views(self) -> list["View"]:
        """The views that it may stand for."""
        raise NotImplementedError


@dataclass(eq=False)
class View(Array):
    """Its first number is `shift + offset` columns into a row. `keys` are the indices that led here.

    It is `lost` for an env whose index came from a diverged float.
    """

    state: State
    storage: Storage
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    layout: Layout = "C"
    offset: int = 0
    shift: Number = 0
    row: Hashable = None
    entry: Node | None = None
    keys: tuple[Keys, ...] | None = ()
    lost: Number = False

    def __post_init__(self) -> None:
        self.dtype = self.storage.dtype

    def part(self, keys: Keys) -> "View":
        state, every_key = self.state, with_every_axis(keys, len(self.shape))
        shape: list[int] = []
        strides: list[int] = []
        offset, shift, lost, axis = self.offset, self.shift, self.lost, 0
        for key in every_key:
            if key is None:
                shape.append(1)
                strides.append(0)
                continue
            length, stride = self.shape[axis], self.strides[axis]
            axis += 1
            if type(key) is int and -length <= key < length:
                offset += key % length * stride
                continue
            (start, is_lost, _), count, step = self._chosen(key, length)
            lost = state.graph.disjunction(lost, is_lost)
            if count is not None:
                shape.append(count)
                strides.append(stride * step)
            if isinstance(start, int):
                offset += start * stride
                continue
            if stride < 0:  # a shift is never negative, so count from the other end
                last = length - (count or 1)
                offset, start = offset + last * stride, state.numbers.subtract(last, start)
            shift = state.numbers.add(shift, state.numbers.multiply(start, abs(stride)))
        layout = _layout_of_part(self.layout, keys, len(self.shape), len(shape)) if shape else "C"
        path = None if self.keys is None else (*self.keys, keys)
        return View(
            state, self.storage, tuple(shape), tuple(strides), layout, offset, shift, self.row, self.entry, path, lost
        )

    def _chosen(self, key: Value, length: int) -> tuple[Index, int | None, int]:
        """Where along an axis a key starts, how many it takes (None for an integer), and in what steps."""
        if not isinstance(key, slice):
            return checked_index(self.state, key, length), None, 1
        count = count_of_moving_slice(key)
        if count is not None:
            return checked_start(self.state, key, count, length), count, 1
        chosen = range(length)[fixed_slice(self.state, key)]
        return Index(chosen.start if chosen else 0), len(chosen), chosen.step

    def offsets(self) -> list[int]:
        offsets = [self.offset]
        if not self.shape:
            return offsets
        if self.size > MAX_ARRAY_SIZE:
            raise LimitError(f"an operation on a whole array may take {MAX_ARRAY_SIZE} numbers, not {self.size}")
        for length, stride in zip(self.shape, self.strides, strict=True):
            offsets = [offset + step * stride for offset in offsets for step in range(length)]
        return offsets

    def position(self) -> Position:
        shift = self.shift if isinstance(self.shift, Node) else None
        return self.state.position(self.storage, self.row, self.entry, shift)

    def load(self) -> list[Number]:
        state, storage = self.state, self.storage
        if state.mask is UNTAKEN:
            return [as_type(0, storage.dtype)] * min(max(self.size, 1), MAX_ARRAY_SIZE)
        position = self.position()
        # an offset is outside the row only after an index that always fails, such as any into an empty axis
        numbers = [
            state.load(storage, position, offset) if 0 <= offset < position.place.width else as_type(0, storage.dtype)
            for offset in self.offsets()
        ]
        if self.lost is False or storage.dtype not in FLOATS:
            return numbers
        return [state.graph.select(self.lost, as_type(math.nan, storage.dtype), number) for number in numbers]

    def store(self, values: Sequence[Number]) -> None:
        state, mask = self.state, self.state.mask
        if mask is UNTAKEN:
            return
        position = self.position()
        if self.lost is not False:
            state.mask = state.narrowed(state.graph.negation(self.lost))
        for offset, value in zip(self.offsets(), values, strict=True):
            if 0 <= offset < position.place.width:
                state.store(self.storage, position, offset, value)
        state.mask = mask

    def reshaped(self, shape: tuple[int, ...]) -> "View":
        if self.offsets() != list(range(self.offset, self.offset + self.size)):
            raise TraceError("only a contiguous array can be reshaped")
        return replace(self, shape=shape, strides=packed_strides(shape), layout="C", keys=None)

    def transposed(self) -> "View":
        layout = _TRANSPOSED[self.layout] if len(self.shape) > 1 else self.layout
        return replace(self, shape=self.shape[::-1], strides=self.strides[::-1], layout=layout, keys=None)

    def views(self) -> list["View"]:
        return [self]


_TRANSPOSED: dict[Layout, Layout] = {"C": "F", "F": "C", "A": "A"}


def _layout_of_part(layout: Layout, keys: Keys, axes: int, axes_left: int) -> Layout:
    """A part stays packed after integers and then at most one slice without a step, from its slowest axis on."""
    named = [key for key in with_every_axis(keys, axes, filler=...) if key is not None]
    named = named if layout == "C" else named[::-1]
    while named and named[-1] is ...:
        named.pop()
    if named and isinstance(last := named[-1], slice) and last.step is None:
        named.pop()
    if any(key is ... or isinstance(key, slice) for key in named):
        return "A"
    return "C" if layout == "F" and axes_left == 1 else layout


@dataclass(eq=False)
class Choice(Array):
    """One of two arrays of the same shape, after a branch: `yes` for the envs where the condition holds."""

    state: State
    condition: Number
    yes: Array
    no: Array

    def __post_init__(self) -> None:
        self.dtype, self.shape = unified_type(self.yes.dtype, self.no.dtype), self.yes.shape
        self.layout = self.yes.layout if self.yes.layout == self.no.layout else "A"

    def part(self, keys: Keys) -> Array:
        return replace(self, yes=self.yes.part(keys), no=self.no.part(keys))

    def load(self) -> list[Number]:
        pairs = zip(self.yes.load(), self.no.load(), strict=True)
        return [self.state.numbers.select(self.condition, yes, no) for yes, no in pairs]

    def store(self, values: Sequence[Number]) -> None:
        state, mask = self.state, self.state.mask
        for condition, array in ((self.condition, self.yes), (state.graph.negation(self.condition), self.no)):
            state.mask = state.narrowed(condition)
            array.store(values)
            state.mask = mask

    def reshaped(self, shape: tuple[int, ...]) -> Array:
        return replace(self, yes=self.yes.reshaped(shape), no=self.no.reshaped(shape))

    def transposed(self) -> Array:
        return replace(self, yes=self.yes.transposed(), no=self.no.transposed())

    def views(self) -> list[View]:
        return self.yes.views() + self.no.views()


@dataclass(eq=False)
class Rows:
    """An array from outside, whose first axis may have another length in the next call. `inner` is any one row."""

    kind = "an array"
    storage: Input
    inner: View

    @property
    def dtype(self) -> str:
        return self.storage.dtype

    @property
    def shape(self) -> tuple[Number, ...]:
        leaf = self.storage.leaf
        fixed = None if leaf is None else self.inner.state.assumptions.fixed_integer(leaf)
        return self.storage.length if fixed is None else fixed, *self.inner.shape

    @property
    def is_whole(self) -> bool:
        return self.inner.keys is not None and not any(self.inner.keys)

    def part(self, keys: Keys) -> "Rows | View":
        first, *rest = with_every_axis(keys, len(self.inner.shape) + 1)
        if isinstance(first, Node):
            row = self._row(first)
            inner_keys = keys[1:] if keys[0] is first else tuple(rest)
            return row.part(inner_keys) if inner_keys else row
        if isinstance(first, slice) and first == _EVERYTHING:
            inner = self.inner.part(tuple(rest))
            return self if keys in ((), (_EVERYTHING,), (...,)) else Rows(self.storage, replace(inner, layout="A"))
        return self.whole().part(keys)

    def _row(self, index: Node) -> View:
        state, storage = self.inner.state, self.storage
        if state.mask is UNTAKEN or (index is state.row_number and not self._may_lack_rows()):
            return replace(self.inner, row=OWN_ROW)
        place, lost, check = checked_index(state, index, self.shape[0])
        lost = state.graph.disjunction(self.inner.lost, lost)
        view = replace(self.inner, row=_listed_row(state, index) or index, entry=state.graph.node(place), lost=lost)
        if check is not None:
            state.row_checks[check] = state.position(storage, view.row, view.entry, None).place
        return view

    def _may_lack_rows(self) -> bool:
        """An array that only a branch reads may be short, or an empty placeholder. Its index is then checked."""
        state, storage = self.inner.state, self.storage
        if state.mask.value is True or storage.leaf is None or OWN_ROW in storage.rows:
            return False
        assert state.row_count is not None
        return bool(state.assumptions.fix(state.numbers.less(storage.length, state.row_count)))

    def whole(self) -> View:
        """The array as one that all envs share. The program then serves only arrays of this length."""
        inner, storage = self.inner, self.storage
        length = inner.state.integer(storage.length)
        if inner.state.mask is not UNTAKEN:
            storage.whole_length = length
            self._fix_if_index_list()
        keys = () if self.is_whole else None
        return replace(inner, shape=(length, *inner.shape), strides=(storage.width, *inner.strides), keys=keys)

    def _fix_if_index_list(self) -> None:
        storage, assumptions = self.storage, self.inner.state.assumptions
        # One number is often a cursor, which changes at every step.
        is_short_list = storage.example.ndim == 1 and 1 < storage.whole_length <= _LONGEST_FIXED_INDEX_LIST
        may_fix = assumptions.specialise and storage.contents is None and not storage.filled
        if is_short_list and storage.dtype in INTEGERS and may_fix and storage.leaf is not None:
            storage.note_access(None, writes=False)
            storage.contents = storage.example.copy()
            assumptions.fix_contents(storage.leaf, storage.example)


def rows_of(state: State, storage: Input) -> Rows:
    shape = storage.example.shape[1:]
    return Rows(storage, View(state, storage, shape, packed_strides(shape)))


def new_array(state: State, shape: tuple[int, ...], dtype: str, values: Sequence[Number], layout: Layout = "C") -> View:
    """An array of each env's own. It takes no memory unless it is indexed by data or written in a branch."""
    storage = Storage("a local array", dtype, math.prod(shape), local=True, before_loop=not state.in_env_loop)
    storage.loops_before, storage.cuts_before = state.loops_on_data, state.cuts
    if layout == "F":
        array = View(state, storage, shape[::-1], packed_strides(shape[::-1]), keys=None).transposed()
    else:
        array = View(state, storage, shape, packed_strides(shape), keys=None)
    array.store(values)
    return array


def packed_strides(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def fixed_slice(state: State, key: slice) -> slice:
    return slice(*[None if bound is None else state.integer(bound) for bound in (key.start, key.stop, key.step)])


def with_every_axis(keys: Keys, axes: int, filler: Value = _EVERYTHING) -> Keys:
    """Full slices in the place of an ellipsis, or after the last key."""
    missing = axes - sum(key is not None and key is not ... for key in keys)
    if missing < 0:
        raise TraceError(f"too many indices for an array of {axes} dimensions")
    for place, key in enumerate(keys):
        if key is ...:
            return *keys[:place], *[filler] * missing, *keys[place + 1 :]
    return (*keys, *[filler] * missing) if missing else keys


def _listed_row(state: State, index: Node) -> ListedRow | None:
    """If the index is `ids[loop variable]`, it may be an env id."""
    while isinstance(index, Convert) and index.dtype in ("int64", "uint64") and index.args[0].dtype in INTEGERS:
        index = index.args[0]
    if not isinstance(index, Load) or state.row_of_place[index.access.place] != OWN_ROW:
        return None
    ids = index.access.place.memory
    return ListedRow(ids) if isinstance(ids, Input) and ids.example.ndim == 1 and not ids.written else None
