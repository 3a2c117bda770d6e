"""The arrays that outlast a stage, and the rule that keeps one env from seeing another's writes.

In a loop over envs, an array that is written must always be indexed by the same thing: the loop's variable, or the env
id that this variable picks from a list. Arrays that are only read may be indexed in any way.
"""

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import NamedTuple, NoReturn, cast

import numpy as np

from ..._types import Array
from ..errors import TraceError
from ..nodes import Node, Number
from .assumptions import Assumptions
from .plan import Plan, Retrace
from .stages import EnvLoop, Stage
from .storage import Storage

OWN_ROW = "own row"
"""The key of the row that the loop's variable picks."""
TOTAL = "total"
"""The key of an array that the envs add to, and that gets its numbers after the loop."""


class ListedRow(NamedTuple):
    """The key of the row that `ids[loop variable]` picks."""

    ids: "Input"
    loop: Stage


class Stripe(NamedTuple):
    """The items of an array along one axis, from `start` on, as the rows of another."""

    axis: int
    start: Number
    step: int


class Recipe(NamedTuple):
    """How each call gets an array: `make(source, *numbers)`, or without a source `make(*numbers)`.

    It `may_copy` a strided source, which must then not be written. With an `example`, a trace does not call it.
    """

    make: Callable[..., Array]
    source: "Input | None" = None
    numbers: tuple[Number, ...] = ()
    may_copy: bool = False
    example: Array | None = None


class Conflict(TraceError):
    """The envs of a loop are not independent in how they use an array."""

    def __init__(self, reason: str, root: "Input") -> None:
        super().__init__(reason)
        self.root = root


@dataclass(eq=False, kw_only=True)
class Input(Storage):
    """An argument, a global constant, an array that the function makes outside its loops, or a view of one of those.

    `example` is the array in the call that is being traced, `position` its place among the arrays of a call, and
    `length` that of its first axis. An argument also has a `leaf`: its place among the arguments. `origin` is the same
    in the next trace.
    """

    example: Array
    position: int
    length: Number
    row_shape: tuple[int, ...]
    inputs: "Inputs"
    origin: Hashable = None
    leaf: int | None = None
    recipe: Recipe | None = None
    stripe: Stripe | None = None
    views: dict[Hashable, "Input"] = field(default_factory=dict)
    # Only a root's count.
    constant: bool = False
    fresh: bool = False
    raveled: bool = False
    written: bool = False
    spoilt: Callable[[], NoReturn] | None = None  # its numbers are not known any more, and this says why

    @property
    def root(self) -> "Input":
        """The array whose memory this one views, or else itself."""
        return self.recipe.source.root if self.recipe and self.recipe.source else self

    def note_access(self, stage: Stage, row: Hashable, *, writes: bool) -> None:
        uses, root = stage.writes if writes else stage.reads, self.root
        if (self, row) in uses:
            return
        if root.spoilt:
            root.spoilt()
        if writes:
            self._check_write(stage, row)
        for memory, other_row in (*stage.writes, *stage.reads) if writes else stage.writes:
            other = cast(Input, memory)
            if other.root is not root:
                self._check_apart(other)
            elif self.may_meet(row, other, other_row):
                if not isinstance(stage, EnvLoop):
                    raise TraceError(f"{self.name} is written and used in two shapes: keep to one of them")
                raise Conflict(f"one env would write a part of {self.name} that another may read or write", root)
        uses[self, row] = None
        root.written |= writes

    def may_meet(self, row: Hashable, other: "Input", other_row: Hashable) -> bool:
        """For two uses of one root: whether they may reach the same number by different ways."""
        if other is self:
            return row != other_row
        if row != OWN_ROW or other_row != OWN_ROW or self.striped is not other.striped:
            return True
        (axis, start, step), theirs = self.stripe or (0, 0, 1), other.stripe or Stripe(0, 0, 1)
        if isinstance(start, Node) or isinstance(theirs.start, Node) or (axis, step) != (theirs.axis, theirs.step):
            return True
        return (int(start) - int(theirs.start)) % step == 0

    @property
    def striped(self) -> "Input | None":
        """The array of which it is a stripe."""
        return self.recipe.source if self.stripe and self.recipe else self

    def _check_write(self, stage: Stage, row: Hashable) -> None:
        root, plan = self.root, self.inputs.plan
        if root.constant:
            raise TraceError(f"{self.name} is a global, so it is constant: pass it as an argument to write it")
        if not root.example.flags.writeable:
            raise TraceError(f"{self.name} is read-only, so it cannot be written: copy it to change it")
        if root in self.inputs.lists:
            raise TraceError(f"{self.name} lists the envs, so it cannot be written")
        if root.contents is not None:
            plan.changed_lists.add(root.origin)
            raise Retrace
        if not isinstance(stage, EnvLoop) or row in (OWN_ROW, TOTAL):
            return
        if not isinstance(row, ListedRow) or stage.listed not in (None, row) or row.ids.root.written:
            raise Conflict(f"the envs could write the same part of {self.name}: index it by the env", root)
        stage.listed = row
        self.inputs.lists.add(row.ids.root)

    def _check_apart(self, other: "Input") -> None:
        ours, theirs = self.root.example, other.root.example
        if np.may_share_memory(ours, theirs) and np.shares_memory(ours, theirs):
            raise TraceError(f"{self.name} and {other.name} share some of their memory, and one is written")


class Inputs:
    """All of a trace's. A call's arrays are its leaves, its floats, its integers, and then those that have recipes."""

    def __init__(self, leaves: int, assumptions: Assumptions, plan: Plan) -> None:
        self.arrays: list[Input] = []
        self.lists: set[Input] = set()  # of env ids that a loop writes through
        self.plan = plan
        self.leaves, self.positions = leaves, leaves + 2
        self._assumptions = assumptions

    def argument(self, name: str, example: Array, leaf: int, length: Number) -> Input:
        storage = self._add(name, example, leaf, length)
        storage.leaf = storage.origin = leaf
        return storage

    def constant(self, name: str, array: Array) -> Input:
        storage = self._made(name, Recipe(lambda: array), len(array))
        storage.constant = True
        return storage

    def fresh(self, name: str, recipe: Recipe, length: Number, origin: Hashable = None) -> Input:
        """An array that each call makes."""
        storage = self._made(name, recipe, length)
        storage.fresh, storage.origin = True, origin
        return storage

    def view(self, key: Hashable, recipe: Recipe, length: Number) -> Input:
        """A source has one view for each key."""
        source = cast(Input, recipe.source)
        if key not in source.views:
            source.views[key] = self._made(source.name, recipe, length)
        return source.views[key]

    def _made(self, name: str, recipe: Recipe, length: Number) -> Input:
        make, source, numbers, _, example = recipe
        if example is None:
            example = make(*[source.example] if source else [], *map(self._assumptions.example, numbers))
        storage = self._add(name, example, self.positions, length)
        storage.recipe = recipe
        self.positions += 1
        return storage

    def _add(self, name: str, example: Array, position: int, length: Number) -> Input:
        storage = Input(
            name,
            example.dtype.name,
            math.prod(example.shape[1:]),
            spaced=not example[:1].flags.c_contiguous,
            example=example,
            position=position,
            length=length,
            row_shape=example.shape[1:],
            inputs=self,
        )
        self.arrays.append(storage)
        return storage
