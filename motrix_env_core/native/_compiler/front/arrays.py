"""Arrays as a traced function sees them: views of memory, whose numbers are loaded and stored one at a time."""

import abc
import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..errors import LimitError, TraceError
from ..graph import Failure, Node, Number, Place
from .inputs import OWN_ROW, Input, ListedRow
from .numbers import type_of
from .state import Mask, State, Storage

MAX_ARRAY_SIZE = 16_384
"""The numbers that one operation on whole arrays may take."""
_LONGEST_FIXED_INDEX_LIST = 128
_EVERYTHING = slice(None)


class Array(abc.ABC):
    kind = "an array"
    state: State
    dtype: str
    shape: tuple[int, ...]

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @abc.abstractmethod
    def part(self, keys: tuple[Any, ...]) -> "Array":
        """A view, by integers, slices, None and an ellipsis. With an integer for each axis, it has no axes."""

    @abc.abstractmethod
    def load(self) -> list[Number]:
        """All the numbers, with the last axis changing fastest."""

    @abc.abstractmethod
    def store(self, values: Sequence[Number]) -> None: ...

    @abc.abstractmethod
    def reshaped(self, shape: tuple[int, ...]) -> "Array": ...

    @abc.abstractmethod
    def transposed(self) -> "Array": ...

    @abc.abstractmethod
    def views(self) -> list["View"]:
        """The views that it may stand for."""


@dataclass(eq=False)
class View(Array):
    """Its first number is `shift + offset` columns into a row. `keys` are the indices that led here."""

    state: State
    storage: Storage
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int = 0
    shift: Number = 0
    row: Hashable = None
    entry: Node | None = None
    keys: tuple[Any, ...] | None = ()

    @property
    def dtype(self) -> str:  # type: ignore[override]
        return self.storage.dtype

    def part(self, keys: tuple[Any, ...]) -> "View":
        shape: list[int] = []
        strides: list[int] = []
        offset, shift, axis = self.offset, self.shift, 0
        for key in with_every_axis(keys, len(self.shape)):
            if key is None:
                shape.append(1)
                strides.append(0)
                continue
            length, stride = self.shape[axis], self.strides[axis]
            axis += 1
            if type(key) is int and -length <= key < length:
                offset += key % length * stride
                continue
            start, count, step = self._chosen(key, length)
            if count is not None:
                shape.append(count)
                strides.append(stride * step)
            if isinstance(start, int):
                offset += start * stride
                continue
            numbers = self.state.numbers
            if stride < 0:  # a shift is never negative, so count from the other end
                last = length - (count or 1)
                offset, start = offset + last * stride, numbers.subtract(last, start)
            shift = numbers.add(shift, numbers.multiply(start, abs(stride)))
        path = None if self.keys is None else (*self.keys, keys)
        return View(self.state, self.storage, tuple(shape), tuple(strides), offset, shift, self.row, self.entry, path)

    def _chosen(self, key: Any, length: int) -> tuple[Number, int | None, int]:
        """Where along an axis a key starts, how many it takes (None for an integer), and in what steps."""
        state = self.state
        if not isinstance(key, slice):
            return checked_index(state, key, length)[0], None, 1
        count = _count_of_moving_slice(key)
        if count is None:
            bounds = [None if bound is None else state.integer(bound) for bound in (key.start, key.stop, key.step)]
            chosen = range(length)[slice(*bounds)]
            return chosen.start if chosen else 0, len(chosen), chosen.step
        # Python would shorten a slice that does not fit, and our lengths are fixed
        starts = max(length - count + 1, 0)
        graph = state.graph
        numbers = state.numbers
        counts_from_end = numbers.less(key.stop, 0)
        start = numbers.select(counts_from_end, numbers.add(key.start, length), key.start)
        outside = graph.disjunction(numbers.less(start, 0), graph.apply("bad_index", "bool", start, starts))
        message = f"a slice of {count} from the computed start {{}} does not fit in an axis of length {length}"
        state.fail_where(outside, Failure(IndexError, message), key.start)
        return graph.apply("wrap_index", "int64", start, starts) if starts else 0, count, 1

    def offsets(self) -> list[int]:
        if self.size > MAX_ARRAY_SIZE:
            raise LimitError(f"an operation on a whole array may take {MAX_ARRAY_SIZE} numbers, not {self.size}")
        offsets = [self.offset]
        for length, stride in zip(self.shape, self.strides, strict=True):
            offsets = [offset + step * stride for offset in offsets for step in range(length)]
        return offsets

    def place(self) -> Place:
        return self.state.place(self.storage, self.row, self.entry, self.shift if type(self.shift) is Node else None)

    def _exists(self, offset: int) -> bool:
        """False only after an index that always fails, such as any into an empty axis."""
        return 0 <= offset < self.storage.width * (self.storage.whole_length if self.row is None else 1)

    def load(self) -> list[Number]:
        state, storage, place = self.state, self.storage, self.place()
        zero = state.numbers.cast(False, storage.dtype)
        return [state.load(storage, place, offset) if self._exists(offset) else zero for offset in self.offsets()]

    def store(self, values: Sequence[Number]) -> None:
        place = self.place()
        for offset, value in zip(self.offsets(), values, strict=True):
            if self._exists(offset):
                self.state.store(self.storage, place, offset, value)

    def reshaped(self, shape: tuple[int, ...]) -> "View":
        if self.offsets() != list(range(self.offset, self.offset + self.size)):
            raise TraceError("only a contiguous array can be reshaped")
        return replace(self, shape=shape, strides=packed_strides(shape), keys=None)

    def transposed(self) -> "View":
        return replace(self, shape=self.shape[::-1], strides=self.strides[::-1], keys=None)

    def views(self) -> list["View"]:
        return [self]


@dataclass(eq=False)
class Choice(Array):
    """One of two arrays of the same shape, after a branch: `yes` for the envs where the condition holds."""

    state: State
    condition: Number
    yes: Array
    no: Array

    def __post_init__(self) -> None:
        self.dtype, self.shape = self.yes.dtype, self.yes.shape
        if self.yes.dtype != self.no.dtype:
            self.dtype = "float64"

    def part(self, keys: tuple[Any, ...]) -> Array:
        return replace(self, yes=self.yes.part(keys), no=self.no.part(keys))

    def load(self) -> list[Number]:
        pairs = zip(self.yes.load(), self.no.load(), strict=True)
        return [self.state.numbers.select(self.condition, yes, no) for yes, no in pairs]

    def store(self, values: Sequence[Number]) -> None:
        state, mask = self.state, self.state.mask
        for condition, array in ((self.condition, self.yes), (state.graph.negation(self.condition), self.no)):
            state.mask = Mask(state.graph.conjunction(mask.value, condition), mask)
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

    def part(self, keys: tuple[Any, ...]) -> "Rows | View":
        first, *rest = with_every_axis(keys, len(self.inner.shape) + 1)
        if type(first) is Node:
            row = self._row(first)
            return row.part(tuple(rest)) if rest else row
        if type(first) is slice and first == _EVERYTHING:
            return Rows(self.storage, self.inner.part(tuple(rest)))
        return self.whole().part(keys)

    def _row(self, index: Node) -> View:
        state, storage = self.inner.state, self.storage
        if index is state.row_number and not self._may_lack_rows():
            return replace(self.inner, row=OWN_ROW)
        entry, check = checked_index(state, index, self.shape[0])
        view = replace(self.inner, row=_listed_row(state, index) or index, entry=state.graph.node(entry))
        if check is not None:
            state.row_checks[check] = state.place(storage, view.row, view.entry, None)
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
        state = inner.state
        length = storage.whole_length = state.integer(storage.length)
        # One number is often a cursor, which changes at every step.
        is_index_list = storage.example.ndim == 1 and "int" in storage.dtype and 1 < length <= _LONGEST_FIXED_INDEX_LIST
        if (
            is_index_list
            and state.specialise
            and storage.leaf is not None
            and storage.contents is None
            and not storage.filled
        ):
            storage.note_access(None, writes=False)
            storage.contents = storage.example.copy()
            state.assumptions.fix_contents(storage.leaf, storage.example)
        keys = None if inner.keys is None or any(inner.keys) else ()
        return replace(inner, shape=(length, *inner.shape), strides=(storage.width, *inner.strides), keys=keys)


def rows_of(state: State, storage: Input) -> Rows:
    shape = storage.example.shape[1:]
    return Rows(storage, View(state, storage, shape, packed_strides(shape)))


def new_array(state: State, shape: tuple[int, ...], dtype: str, values: Sequence[Number]) -> View:
    """An array of each env's own. It takes no memory unless it is indexed by data or written in a branch."""
    storage = Storage(
        "a local array", dtype, math.prod(shape), local=True, before_loop=not state.in_env_loop, cuts_before=state.cuts
    )
    array = View(state, storage, shape, packed_strides(shape), keys=None)
    array.store(values)
    return array


def packed_strides(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def with_every_axis(keys: tuple[Any, ...], axes: int) -> tuple[Any, ...]:
    """Full slices in the place of an ellipsis, or after the last key."""
    missing = axes - sum(key is not None and key is not ... for key in keys)
    if missing < 0:
        raise TraceError(f"too many indices for an array of {axes} dimensions")
    for place, key in enumerate(keys):
        if key is ...:
            return *keys[:place], *[_EVERYTHING] * missing, *keys[place + 1 :]
    return (*keys, *[_EVERYTHING] * missing) if missing else keys


def checked_index(state: State, index: Any, length: Number) -> tuple[Number, Node | None]:
    """The index, counted from the start and always in range, and the check that stops the run if it was not."""
    if type_of(index) not in ("int64", "uint64"):
        raise TraceError(f"expected an integer as an index, got a {type_of(index)}")
    graph = state.graph
    index = graph.convert(index, "int64")
    limit = "" if isinstance(length, Node) else f" for an axis of length {length}"
    failure = Failure(IndexError, f"index {{}} is out of range{limit}")
    check = state.fail_where(graph.apply("bad_index", "bool", index, length), failure, index)
    has_choice = isinstance(length, Node) or length > 1
    return graph.apply("wrap_index", "int64", index, length) if has_choice else 0, check


def _listed_row(state: State, index: Node) -> ListedRow | None:
    """If the index is `ids[loop variable]`, it may be an env id."""
    if index.op == "convert" and index.args[0].dtype == "uint64":
        index = index.args[0]
    if index.op != "load" or state.row_of_place[index.detail.place] != OWN_ROW:
        return None
    ids = index.detail.place.memory
    return ListedRow(ids) if isinstance(ids, Input) and ids.example.ndim == 1 and not ids.written else None


def _count_of_moving_slice(key: slice) -> int | None:
    """The length of a slice such as `3 * i : 3 * i + 3`, whose start is computed. None for any other slice."""
    if type(key.start) is not Node or type(key.stop) is not Node or key.step not in (None, 1):
        return None
    if (key.start.dtype, key.stop.dtype) != ("int64", "int64"):
        return None
    gap = _linear_form(key.stop, 1)
    for node, factor in _linear_form(key.start, -1).items():
        gap[node] = gap.get(node, 0) + factor
    count = gap.pop(None, 0)
    return None if any(gap.values()) or count < 0 else count


def _linear_form(node: Node, factor: int) -> dict[Node | None, int]:
    """The node times a factor, as a sum of multiples of other nodes. The key None has the constant."""
    if node.op == "constant":
        return {None: factor * node.detail}
    if node.op in ("add", "subtract"):
        form = _linear_form(node.args[0], factor)
        for other, multiple in _linear_form(node.args[1], factor if node.op == "add" else -factor).items():
            form[other] = form.get(other, 0) + multiple
        return form
    if node.op == "multiply":
        for constant, other in (node.args, node.args[::-1]):
            if constant.op == "constant":
                return _linear_form(other, factor * constant.detail)
    return {node: factor}
