"""Arrays as a traced function sees them: views of memory, whose numbers are loaded and stored one at a time."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias, cast

from ..._program import Failure
from ..dtypes import FLOATS, as_type
from ..errors import LimitError, TraceError
from ..memory import Access, Memory
from ..nodes import Node, Number
from .indices import Index, checked_index, checked_start, count_of_moving_slice
from .kinds import Value
from .overloads import unified_type
from .state import UNTAKEN, State
from .storage import Position, Storage

MAX_ARRAY_SIZE = 16_384
"""The numbers that one operation on whole arrays may take."""
EVERYTHING = slice(None)
_CARRIED = "would pass a number from one env to the next: set it in each turn before it is read"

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
        layout = layout_of_part(self.layout, keys, len(self.shape), len(shape)) if shape else "C"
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
        if storage in state.stand_ins:
            return self._load_scratch()
        position = self.position()
        # an offset is outside the row only after an index that always fails, such as any into an empty axis
        numbers = [
            state.load(storage, position, offset) if 0 <= offset < position.place.width else as_type(0, storage.dtype)
            for offset in self.offsets()
        ]
        if self.lost is False or storage.dtype not in FLOATS:
            return numbers
        return [state.graph.select(self.lost, as_type(math.nan, storage.dtype), number) for number in numbers]

    def _load_scratch(self) -> list[Number]:
        graph, (numbers, flags) = self.state.graph, self.state.stand_ins[self.storage]
        is_set = graph.disjunction(self.lost, graph.all_of(replace(self, storage=flags).load()))
        if is_set is not True and self.storage in self.state.spoilt_scratch:
            self.state.spoilt_scratch[self.storage]()
        if is_set is False:
            raise TraceError(f"{self.storage.name} {_CARRIED}")
        self.state.fail_where(graph.negation(is_set), Failure(TraceError, f"{self.storage.name} {_CARRIED}"))
        return replace(self, storage=numbers).load()

    def store(self, values: Sequence[Number]) -> None:
        state, mask = self.state, self.state.mask
        if mask is UNTAKEN:
            return
        if self.storage in state.stand_ins:
            numbers, flags = state.stand_ins[self.storage]
            replace(self, storage=numbers).store(values)
            replace(self, storage=flags).store([True] * len(values))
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
        layout = transposed_layout(self.layout, len(self.shape))
        return replace(self, shape=self.shape[::-1], strides=self.strides[::-1], layout=layout, keys=None)

    def views(self) -> list["View"]:
        return [self]


def transposed_layout(layout: Layout, axes: int) -> Layout:
    return layout if axes < 2 or layout == "A" else "F" if layout == "C" else "C"


def layout_of_part(layout: Layout, keys: Keys, axes: int, axes_left: int) -> Layout:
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


def new_array(state: State, shape: tuple[int, ...], dtype: str, values: Sequence[Number], layout: Layout = "C") -> View:
    """In a loop over envs, each env has its own. It takes no memory if all its numbers stay known."""
    if state.in_env_loop or state.mask is UNTAKEN:
        storage = Storage("a local array", dtype, math.prod(shape), local=True, cuts_before=state.cuts)
    else:
        in_memory = (shape[::-1] if layout == "F" else shape) or (1,)
        storage = state.fresh(in_memory, dtype)
        storage.whole_length = in_memory[0]
    storage.loops_before = state.loops_on_data
    if layout == "F":
        array = View(state, storage, shape[::-1], packed_strides(shape[::-1]), keys=None).transposed()
    else:
        array = View(state, storage, shape, packed_strides(shape), keys=None)
    array.store(values)
    return array


def new_cell(state: State, dtype: str, first: Number) -> Storage:
    """One number for each env, which it has from the start of the present stage on, whatever its path."""
    storage = Storage("a cell", dtype, 1, local=True, cuts_before=state.cuts)
    access = Access(state.position(storage, None, None, None).place, 0)
    state.stage.initial.append((access, state.graph.node(state.numbers.cast(first, dtype))))
    return storage


def cell_view(state: State, cell: Memory) -> View:
    return View(state, cast(Storage, cell), (), ())


def packed_strides(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def fixed_slice(state: State, key: slice) -> slice:
    return slice(*[None if bound is None else state.integer(bound) for bound in (key.start, key.stop, key.step)])


def with_every_axis(keys: Keys, axes: int, filler: Value = EVERYTHING) -> Keys:
    """Full slices in the place of an ellipsis, or after the last key."""
    missing = axes - sum(key is not None and key is not ... for key in keys)
    if missing < 0:
        raise TraceError(f"too many indices for an array of {axes} dimensions")
    for place, key in enumerate(keys):
        if key is ...:
            return *keys[:place], *[filler] * missing, *keys[place + 1 :]
    return (*keys, *[filler] * missing) if missing else keys
