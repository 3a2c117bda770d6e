"""The state of a trace: its graph, which envs are on the present path, and what is known about memory."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import NamedTuple, TypeGuard

from ..._program import Failure
from ..._types import Array
from ..dtypes import INTEGERS, as_type
from ..errors import LimitError, TraceError
from ..graph import Graph
from ..memory import Access, Memory, Place, Variable
from ..nodes import Argument, Convert, Fail, Load, Locate, Node, Number, Read, Store
from .assumptions import Assumptions
from .kinds import Value, as_number, type_of
from .numbers import Numbers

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


UNREACHED = Mask(False)
"""The mask after a `return`, `break`, `continue` or `raise`, until the next point where paths join."""
UNTAKEN = Mask(False)
"""The mask on a path that no env takes, but that Numba compiles. Only its variables' types count."""


class Position(NamedTuple):
    """A place, with its `Locate` if it needs one."""

    place: Place
    windows: tuple[Node, ...]


@dataclass(eq=False)
class Storage(Memory):
    """A memory, with what the tracer has learnt about it.

    An access names its row by a key: None for the whole array as one shared row, or else what the first index is.
    """

    contents: Array | None = None  # flat, if they are known
    whole_length: int = 1  # its rows, once it is used as one array that all envs share
    before_loop: bool = False  # a local array that was made outside the loop over envs, so that they all share it
    loops_before: int = 0  # the loops on data that were open when it was made
    cuts_before: int = 0  # a local array does not outlast a call that is left to the host
    positions: dict[tuple[Hashable, Node | None, Node | None], Position] = field(default_factory=dict)

    def note_access(self, row: Hashable, *, writes: bool) -> None:
        """Raises TraceError if the access is not allowed."""


class State:
    def __init__(self, assumptions: Assumptions) -> None:
        self.graph = Graph()
        self.numbers = Numbers(self.graph)
        self.assumptions = assumptions
        self.mask = Mask(True)
        self.row_number: Node | None = None  # the variable of the loop over envs, once it has begun
        self.row_count: Number | None = None  # its length
        self.in_env_loop = False
        self.loops_on_data = 0  # that are open
        self.cuts = 0  # calls so far that were left to the host
        self.lengths: set[Argument] = set()  # of the arguments' first axes
        self.row_of_place: dict[Place, Hashable] = {}
        self.row_checks: dict[Fail, Place] = {}
        self.truncated: set[Memory | Variable] = set()  # these may hold an integer that was an env's float
        self._is_truncated: dict[Node, bool] = {}
        self._statements = 0
        # For each memory: the numbers that it is known to hold, and for which envs.
        self._known: dict[Memory, dict[Place, dict[int, tuple[Number, Mask]]]] = {}
        self._checked: dict[Node, Mask] = {}

    @property
    def work(self) -> int:
        return self.graph.made + self._statements

    def count_statement(self) -> None:
        self._statements += 1
        if self.work > MAX_WORK:
            raise LimitError(f"the function takes more than {MAX_WORK} operations, with its short loops unrolled")

    def narrowed(self, condition: Number) -> Mask:
        return (
            self.mask if self.mask is UNTAKEN else Mask(self.graph.conjunction(self.mask.value, condition), self.mask)
        )

    def integer(self, value: Value) -> int:
        """An integer that shapes the program, such as a length."""
        if type(value) is int:
            return value
        if type_of(value) not in INTEGERS:
            raise TraceError(f"expected an integer, got a {type_of(value)}")
        return 1 if self.mask is UNTAKEN and isinstance(value, Node) else int(self.assumptions.fix(as_number(value)))

    def is_truncated_float(self, value: Value) -> bool:
        """Whether an integer may have been computed from a float of an env's, which may be NaN."""
        found, pending = self._is_truncated, [value] if isinstance(value, Node) else []
        while pending:
            node = pending[-1]
            if node.uniform or node.dtype not in INTEGERS:
                found[pending.pop()] = False
            elif isinstance(node, Load | Read):
                found[pending.pop()] = (
                    node.variable if isinstance(node, Read) else node.access.place.memory
                ) in self.truncated
            elif isinstance(node, Convert) and node.args[0].dtype not in INTEGERS:
                found[pending.pop()] = True
            elif waiting := [arg for arg in node.args if arg not in found]:
                pending += waiting
            else:
                found[pending.pop()] = any(found[arg] for arg in node.args)
        return isinstance(value, Node) and found[value]

    def fail_where(self, condition: Number, failure: Failure, value: Number = 0) -> Fail | None:
        """Stops the run if the condition holds for an env on the present path."""
        if condition is False or self.mask is UNTAKEN:
            return None
        if isinstance(condition, Node):
            if condition in self._checked and self.mask.implies(self._checked[condition]):
                return None
            self._checked[condition] = self.mask
        graph = self.graph
        return graph.effect(Fail(failure, graph.node(graph.conjunction(self.mask.value, condition)), graph.node(value)))

    def forget(self) -> None:
        """At a point that the program can reach in more than one way."""
        self._known.clear()
        self._checked.clear()

    def undo(self, effects: int, since: int) -> None:
        """Back to when the graph had so many effects, and had made `since` nodes."""
        for node in self.graph.effects[effects:]:
            if isinstance(node, Load | Store):
                place, offset, _ = node.access
                self._known.get(place.memory, {}).get(place, {}).pop(offset, None)
        self._checked.clear()
        self.graph.undo(effects, since)

    def position(self, storage: Storage, row: Hashable, entry: Node | None, shift: Node | None) -> Position:
        if storage.local and storage.cuts_before != self.cuts:
            raise TraceError("a local array cannot be kept across a call that is left to the host")
        found = storage.positions.get((row, entry, shift))
        if found is None:
            shared = not storage.local and (row is None or entry is not None)
            width = storage.width * (storage.whole_length if row is None else 1)
            place = Place(storage, width, shared, indexed=entry is not None, shifted=shift is not None)
            parts = (self.graph.node(0 if part is None else part) for part in (entry, shift))
            windows = (self.graph.pure(Locate(place, *parts)),) if place.located else ()
            found = storage.positions[row, entry, shift] = Position(place, windows)
            self.row_of_place[place] = row
        return found

    def load(self, storage: Storage, position: Position, offset: int) -> Number:
        place, windows = position
        if storage.contents is not None and not windows:
            return as_type(storage.contents.item(offset), storage.dtype)
        columns = self._known.setdefault(storage, {}).setdefault(place, {})
        stored, mask = columns.get(offset, (None, None))
        if stored is None or mask is None or not self.mask.implies(mask):
            storage.note_access(self.row_of_place[place], writes=False)
            loaded = self.graph.effect(Load(Access(place, offset), windows))
        elif storage.local or not _is_new_float32(stored, Access(place, offset)):
            return stored
        else:
            # Array operations read memory, so the graph must show that this number is there too.
            loaded = self.graph.effect(Load(Access(place, offset), windows, stored))
        columns[offset] = loaded, self.mask
        return loaded

    def store(self, storage: Storage, position: Position, offset: int, value: Number) -> None:
        if storage.before_loop and self.in_env_loop:
            raise TraceError("the envs would all write one array: make it inside the loop over envs")
        if not storage.local and not self.in_env_loop:
            raise TraceError(f"{storage.name} is written outside the loop over envs, which must be a prange loop")
        graph, (place, windows) = self.graph, position
        storage.note_access(self.row_of_place[place], writes=True)
        value = self.numbers.cast(value, storage.dtype)
        if storage.dtype in INTEGERS and self.is_truncated_float(value):
            self.truncated.add(storage)
        graph.effect(Store(Access(place, offset), (graph.node(self.mask.value), graph.node(value), *windows)))
        # another place may hold the same column
        columns = self._known.get(storage, {}).get(place, {})
        columns[offset] = value, self.mask
        self._known[storage] = {place: columns}


def _is_new_float32(value: Number, access: Access) -> TypeGuard[Node]:
    """Whether it is computed, or loaded from somewhere else."""
    is_float32 = isinstance(value, Node) and value.dtype == "float32"
    return is_float32 and not (isinstance(value, Load) and value.access == access)
