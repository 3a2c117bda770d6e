"""The state of a trace: its graph and stage, which envs are on the present path, and what is known about memory."""

import collections
import contextlib
import functools
import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import NoReturn, TypeGuard, cast

import numpy as np

from ..._program import Failure
from ..._types import Array
from ..dtypes import INTEGERS, as_type
from ..errors import LimitError, TraceError
from ..graph import Graph
from ..memory import Access, Memory, Place, Variable
from ..nodes import Argument, Convert, Edge, Fail, Load, Locate, Node, Number, Read, RowNumber, Store
from ..ops import Op
from ..sites import Site
from .assumptions import Assumptions
from .inputs import Input, Inputs, Recipe
from .kinds import Value, as_number, type_of
from .numbers import Numbers
from .stages import EnvLoop, Interlude, Stage
from .storage import Loan, Position, Storage

MAX_WORK = 100_000
"""The operations and statements that one trace may take."""
_NOT_RAISED_BY_NUMBA = IndexError, UnboundLocalError, TraceError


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


class State:
    def __init__(self, assumptions: Assumptions, inputs: Inputs) -> None:
        self.graph = Graph()
        self.numbers = Numbers(self.graph)
        self.assumptions = assumptions
        self.mask = self._everywhere = Mask(True)
        self.inputs = inputs
        self.row_number: Node = self.graph.pure(RowNumber())  # of whichever loop over envs is open
        self.first_stage = self.stage = Stage()
        self.stages: dict[Node, Stage] = {}  # the later ones, by the cuts at which they begin
        self.in_env_loop = False
        self.loops_on_data = 0  # that are open
        self.plain_loops = 0  # that are open around the present stage
        self.catching = 0  # the `try` statements that are open
        self.last_return: Site | None = None
        self.random_key: Input | None = None
        self.stand_ins: dict[Memory, tuple[Storage, Storage]] = {}  # for scratch: its numbers, and which are set
        self.spoilt_scratch: dict[Memory, Callable[[], NoReturn]] = {}  # by an earlier loop
        self.lengths: set[Argument] = set()  # of the arguments' first axes
        self.counters: dict[Node, tuple[int, Number]] = {}  # of loops on data: the first value, and the end
        self.loans: dict[Memory, list[Loan]] = {}  # by their lenders
        self._made_at: collections.Counter[tuple[Site, int]] = collections.Counter()
        self.row_of_place: dict[Place, Hashable] = {}
        self.clip_tables: list[Storage] = []  # whose row the intrinsic `locate_frames` chooses
        self.row_checks: dict[Fail, Place] = {}
        self.truncated: set[Memory | Variable] = set()  # these may hold an integer that was an env's float
        self._is_truncated: dict[Node, bool] = {}
        self._statements = 0
        # For each memory: the numbers that it is known to hold, and for which envs.
        self._known: dict[Memory, dict[Place, dict[int, tuple[Number, Mask]]]] = {}
        self._checked: dict[Node, Mask] = {}

    @property
    def cuts(self) -> int:
        return len(self.stages)

    @property
    def work(self) -> int:
        return self.graph.made + self._statements

    def count_statement(self) -> None:
        self._statements += 1
        if self.work > MAX_WORK:
            raise LimitError(f"the function takes more than {MAX_WORK} operations, with its short loops unrolled")

    def begin(self, stage: Stage) -> None:
        """Ends the present stage. Of what is known about memory, only small new arrays' numbers carry over."""
        if self.loops_on_data:
            raise TraceError("a loop on data cannot have a loop over envs in it: give the outer loop a fixed length")
        old = self.stage
        changed = {
            root
            for memory, _ in old.writes
            if (root := cast(Input, memory).root) is not memory or type(old) is not Stage
        }
        self._known = {
            memory: {
                place: {offset: known for offset, known in columns.items() if not _was_loaded(known[0], place)}
                for place, columns in places.items()
                if place.shared and not place.located
            }
            for memory, places in self._known.items()
            if isinstance(memory, Input) and memory.fresh and memory not in changed and any(places.values())
        }
        self._checked.clear()
        self.stages[self.graph.effect(Edge(Op.CUT))] = stage
        self._enter(stage)

    def env_loops(self) -> list[EnvLoop]:
        return [stage for stage in dict.fromkeys(self.stages.values()) if isinstance(stage, EnvLoop)]

    def _enter(self, stage: Stage) -> None:
        self.stage, self.in_env_loop = stage, isinstance(stage, EnvLoop)

    @contextlib.contextmanager
    def over_envs(self, loop: EnvLoop) -> Iterator[Node]:
        """Gives the number of the row."""
        require_known_to_python(loop.count)
        self.begin(loop)
        loop.linear[self.row_number] = 0, 1
        yield self.row_number
        self.begin(Stage())

    def interlude(
        self, work: Callable[..., object], writes: Sequence[Input], reads: Sequence[Input], *numbers: Number
    ) -> None:
        """Has each call run `work(*writes, *reads, *numbers)` here, whatever the present path."""
        require_known_to_python(*numbers)
        stage = Interlude(work=work, positions=[each.position for each in (*writes, *reads)], numbers=numbers)
        self.begin(stage)
        for storage in (*writes, *reads):
            storage.note_access(stage, None, writes=False)
        for storage in writes:
            storage.note_access(stage, None, writes=True)
        self.begin(Stage())

    def fresh(self, shape: tuple[Number, ...], dtype: str, fill: Number | None = None) -> Input:
        """An array that each call makes. Only its first axis may have another length in the next call."""
        length, *others = shape
        numbers = (length,) if fill is None else (length, self.numbers.cast(fill, dtype))
        require_known_to_python(*numbers)
        recipe = Recipe(functools.partial(_new, tuple(map(self.integer, others)), np.dtype(dtype)), None, numbers)
        site = self.graph.site
        self._made_at[site, self.cuts] += 1  # a line may make several, of which only one is scratch
        origin = site, self._made_at[site, self.cuts]
        return self.inputs.fresh(f"the array of line {site.line}", recipe, length, origin)

    def columns(self, count: Number, row_shape: tuple[int, ...], dtype: str, fill: Number | None = None) -> Input:
        """A new array with a row for each env of a loop."""
        is_a_length = isinstance(count, Argument) and count in self.lengths
        return self.fresh((count if is_a_length else self.numbers.extreme(Op.MAX, count, 0), *row_shape), dtype, fill)

    def narrowed(self, condition: Number) -> Mask:
        return (
            self.mask if self.mask is UNTAKEN else Mask(self.graph.conjunction(self.mask.value, condition), self.mask)
        )

    @contextlib.contextmanager
    def on_path(self, mask: Mask | None = None) -> Iterator[None]:
        """Without a mask, that of all envs."""
        before, self.mask = self.mask, mask or self._everywhere
        yield
        self.mask = before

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
                    node.variable if isinstance(node, Read) else root_of(node.access.place.memory)
                ) in self.truncated
            elif isinstance(node, Convert) and node.args[0].dtype not in INTEGERS:
                found[pending.pop()] = True
            elif waiting := [arg for arg in node.args if arg not in found]:
                pending += waiting
            else:
                found[pending.pop()] = any(found[arg] for arg in node.args)
        return isinstance(value, Node) and found[value]

    def fail_where(
        self, condition: Number, failure: Failure, value: Number = 0, *, spares_huge: bool = False
    ) -> Fail | None:
        """Stops the run if the condition holds for an env on the present path."""
        if condition is False or self.mask is UNTAKEN:
            return None
        if failure.error not in _NOT_RAISED_BY_NUMBA:
            self.refuse_if_caught()
        if isinstance(condition, Node):
            if condition in self._checked and self.mask.implies(self._checked[condition]):
                return None
            self._checked[condition] = self.mask
        graph = self.graph
        when = graph.node(graph.conjunction(self.mask.value, condition))
        return graph.effect(Fail(failure, when, graph.node(value), spares_huge=spares_huge))

    def refuse_if_caught(self) -> None:
        """At code that may raise in Numba."""
        if self.catching and self.mask is not UNTAKEN:
            raise TraceError("this line may raise inside a `try`, and we cannot catch errors: test with `if` instead")

    def forget(self) -> None:
        """At a point that the program can reach in more than one way."""
        self._known.clear()
        self._checked.clear()

    def overwritten(self, memory: Memory) -> None:
        """By something other than `store`."""
        self._known.pop(memory, None)

    def checkpoint(self) -> Callable[[], None]:
        """A function that undoes what has been traced since."""
        graph, stage, mask, cuts = self.graph, self.stage, self.mask, self.cuts
        listed = getattr(stage, "listed", None)
        effects, made, reads, writes = len(graph.effects), graph.made, len(stage.reads), len(stage.writes)

        def restore() -> None:
            for node in graph.effects[effects:]:
                if isinstance(node, Load | Store):
                    place, offset, _ = node.access
                    self._known.get(place.memory, {}).get(place, {}).pop(offset, None)
            for uses, count in ((stage.reads, reads), (stage.writes, writes)):
                while len(uses) > count:
                    uses.popitem()
            while len(self.stages) > cuts:
                self.stages.popitem()
            if isinstance(stage, EnvLoop):
                stage.listed = listed
            self._checked.clear()
            graph.undo(effects, made)
            self.mask = mask
            self._enter(stage)

        return restore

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
        if storage.loan and storage.loan.is_stale:
            storage.loan.give_up()
        if storage.contents is not None and not windows and self.row_of_place[place] is None:
            return as_type(storage.contents.item(offset), storage.dtype)
        columns = self._known.setdefault(storage, {}).setdefault(place, {})
        stored, mask = columns.get(offset, (None, None))
        if stored is None or mask is None or not self.mask.implies(mask):
            storage.note_access(self.stage, self.row_of_place[place], writes=False)
            loaded = self.graph.effect(Load(Access(place, offset), windows))
        elif place.shared:
            storage.note_access(
                self.stage, self.row_of_place[place], writes=False
            )  # an earlier stage may have stored it
            return stored
        elif storage.local or not _is_new_float32(stored, Access(place, offset)):
            return stored
        else:
            # Array operations read memory, so the graph must show that this number is there too.
            loaded = self.graph.effect(Load(Access(place, offset), windows, stored))
        columns[offset] = loaded, self.mask
        return loaded

    def store(self, storage: Storage, position: Position, offset: int, value: Number) -> None:
        graph, (place, windows) = self.graph, position
        storage.note_access(self.stage, self.row_of_place[place], writes=True)
        if self.loans:
            self._end_loans(storage)
        value = self.numbers.cast(value, storage.dtype)
        if storage.dtype in INTEGERS and self.is_truncated_float(value):
            self.truncated.add(root_of(storage))
        graph.effect(Store(Access(place, offset), (graph.node(self.mask.value), graph.node(value), *windows)))
        # another place may hold the same column
        columns = self._known.get(storage, {}).get(place, {})
        columns[offset] = value, self.mask
        self._known[storage] = {place: columns}

    def _end_loans(self, written: Storage) -> None:
        if written.loan:
            written.loan.give_up()
        for loan in self.loans.get(root_of(written), ()):
            if self.loops_on_data > loan.depth:  # the next turn may read the copy
                loan.give_up()
            loan.is_stale = True


def require_known_to_python(*values: Number) -> None:
    if any(isinstance(value, Node) and not value.uniform for value in values):
        raise TraceError("this number must come from scalar arguments and the arrays' shapes alone")


def _new(row_shape: tuple[int, ...], dtype: np.dtype[np.generic], length: int, fill: float | None = None) -> Array:
    shape = (length, *row_shape)
    if fill == 0 and math.copysign(1, fill) > 0:
        return np.zeros(shape, dtype)
    array = np.empty(shape, dtype)
    if fill is not None:
        array.fill(fill)
    return array


def _was_loaded(value: Number, place: Place) -> bool:
    return isinstance(value, Load) and value.access.place is place


def root_of(memory: Memory) -> Memory:
    return memory.root if isinstance(memory, Input) else memory


def _is_new_float32(value: Number, access: Access) -> TypeGuard[Node]:
    """Whether it is computed, or loaded from somewhere else."""
    is_float32 = isinstance(value, Node) and value.dtype == "float32"
    return is_float32 and not (isinstance(value, Load) and value.access == access)
