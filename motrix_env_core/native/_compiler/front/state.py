"""The state of a trace: its graph, which envs are on the present path, and what is known about memory."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, TypeGuard

from ..errors import LimitError, TraceError
from ..graph import Access, Failure, Graph, Memory, Node, Number, Place, register_dtype
from .assumptions import Assumptions
from .numbers import Numbers, as_known, type_of

MAX_WORK = 100_000
"""The operations and statements that one trace may take."""


@dataclass(frozen=True, eq=False)
class Mask:
    """The envs on one path through the code. `value` is true for them, and they are all among the parent's."""

    value: Number
    parent: "Mask | None" = None

    def implies(self, other: "Mask") -> bool:
        mask: Mask | None = self
        while mask is not None and mask is not other:
            mask = mask.parent
        return mask is not None


NO_ENVS = Mask(False)
"""The mask after a `return`, `break`, `continue` or `raise`, until the next point where paths join."""


@dataclass(eq=False)
class Storage(Memory):
    """A memory, with what the tracer has learnt about it.

    An access names its row by a key: None for the whole array as one shared row, or else what the first index is.
    """

    contents: Any = None  # flat, if they are known
    whole_length: int = 1  # its rows, once it is used as one array that all envs share
    before_loop: bool = False  # a local array that was made outside the loop over envs, so that they all share it
    cuts_before: int = 0  # a local array does not outlast a call that is left to the host
    places: dict[tuple[Hashable, Node | None, Node | None], Place] = field(default_factory=dict)

    def note_access(self, row: Hashable, *, writes: bool) -> None:
        """Raises TraceError if the access is not allowed."""


class State:
    """With `specialise`, a trace may assume more about its arguments than it must, where that gives faster code."""

    def __init__(self, assumptions: Assumptions, *, specialise: bool) -> None:
        self.graph = Graph()
        self.numbers = Numbers(self.graph)
        self.assumptions = assumptions
        self.specialise = specialise
        self.mask = Mask(True)
        self.row_number: Node | None = None  # the variable of the loop over envs, once it has begun
        self.row_count: Number | None = None  # its length
        self.in_env_loop = False
        self.cuts = 0  # calls so far that were left to the host
        self.lengths: set[Node] = set()  # of the arguments' first axes
        self.row_of_place: dict[Place, Hashable] = {}
        self.row_checks: dict[Node, Place] = {}
        self._statements = 0
        # For each memory: the numbers that it is known to hold, and for which envs.
        self._known: dict[Memory, dict[Place, dict[int, tuple[Number, Mask]]]] = {}
        self._checked: dict[Node, Mask] = {}

    @property
    def work(self) -> int:
        return len(self.graph.nodes) + self._statements

    def count_statement(self) -> None:
        self._statements += 1
        if self.work > MAX_WORK:
            raise LimitError(f"the function takes more than {MAX_WORK} operations, with its short loops unrolled")

    def narrowed(self, condition: Number) -> Mask:
        return Mask(self.graph.conjunction(self.mask.value, condition), self.mask)

    def integer(self, value: Any) -> int:
        """An integer that shapes the program, such as a length."""
        if type(value) is int:
            return value
        if type_of(value) not in ("int64", "uint64"):
            raise TraceError(f"expected an integer, got a {type_of(value)}")
        return int(self.assumptions.fix(value))

    def fail_where(self, condition: Number, failure: Failure, value: Number = 0) -> Node | None:
        """Stops the run if the condition holds for an env on the present path."""
        if condition is False:
            return None
        if isinstance(condition, Node):
            if condition in self._checked and self.mask.implies(self._checked[condition]):
                return None
            self._checked[condition] = self.mask
        return self.graph.effect("fail", "", (self.graph.conjunction(self.mask.value, condition), value), failure)

    def forget(self) -> None:
        """At a point that the program can reach in more than one way."""
        self._known.clear()
        self._checked.clear()

    def place(self, storage: Storage, row: Hashable, entry: Node | None, shift: Node | None) -> Place:
        if storage.local and storage.cuts_before != self.cuts:
            raise TraceError("a local array cannot be kept across a call that is left to the host")
        found = storage.places.get((row, entry, shift))
        if found is None:
            shared = not storage.local and (row is None or entry is not None)
            found = storage.places[row, entry, shift] = Place(storage, entry, shift, shared)
            self.row_of_place[found] = row
        return found

    def load(self, storage: Storage, place: Place, offset: int) -> Number:
        if storage.contents is not None and place.entry is None and place.shift is None:
            return as_known(storage.contents[offset])  # type: ignore[no-any-return]
        columns = self._known.setdefault(storage, {}).setdefault(place, {})
        stored, mask = columns.get(offset, (None, None))
        access = Access(place, offset)
        if stored is None or mask is None or not self.mask.implies(mask):
            storage.note_access(self.row_of_place[place], writes=False)
            loaded = self.graph.effect("load", register_dtype(storage.dtype), (), access)
        elif storage.local or not _is_new_float32(stored, access):
            return stored
        else:
            # Array operations read memory, so the graph must show that this number is there too.
            loaded = self.graph.effect("load", "float32", (stored,), access)
        columns[offset] = loaded, self.mask
        return loaded

    def store(self, storage: Storage, place: Place, offset: int, value: Number) -> None:
        if storage.before_loop and self.in_env_loop:
            raise TraceError("the envs would all write one array: make it inside the loop over envs")
        storage.note_access(self.row_of_place[place], writes=True)
        value = self.numbers.cast(value, storage.dtype)
        self.graph.effect("store", "", (self.mask.value, value), Access(place, offset))
        # another place may hold the same column
        columns = self._known.get(storage, {}).get(place, {})
        columns[offset] = value, self.mask
        self._known[storage] = {place: columns}


def _is_new_float32(value: Number, access: Access) -> TypeGuard[Node]:
    """Whether it is computed, or loaded from somewhere else."""
    return isinstance(value, Node) and value.dtype == "float32" and not (value.op == "load" and value.detail == access)
