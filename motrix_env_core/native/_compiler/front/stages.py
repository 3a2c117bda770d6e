"""A function runs in stages: loops over envs, the code between them, and calls that are not programs."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from ..memory import Access, Memory
from ..nodes import Node, Number
from .plan import LoopPlan

Uses: TypeAlias = dict[tuple[Memory, Hashable], None]
"""Arrays from outside, each with the key of a row, in the order of their first use."""


class Share(NamedTuple):
    """What one env gives to a total, in a local memory of one number. `fold` names how it is taken in.

    It goes to the flat index `place`. If there is a `where`, that holds the index, or -1 for an env that gives nothing.
    `companions` has a total and a number for each variable that is set together with a minimum or a maximum.
    """

    fold: str
    place: int | None
    value: Memory
    where: Memory | None
    companions: tuple[tuple[Memory, Memory], ...]


@dataclass(eq=False)
class Stage:
    """This one runs once in a call. `initial` has what its local memory holds at its start."""

    reads: Uses = field(default_factory=dict)
    writes: Uses = field(default_factory=dict)
    initial: list[tuple[Access, Node]] = field(default_factory=list)
    random_state: Memory | None = None


@dataclass(eq=False, kw_only=True)
class EnvLoop(Stage):
    """It runs for `count` rows. `listed` is the key of the rows that a list of env ids picks for writing, if any.

    `linear` has the start and the step of integers that follow the row's number, and None for others.
    `totalled` has the choice that was made for each array that is updated, by its origin.
    """

    count: Number
    is_prange: bool = False
    may_yield: bool = False  # the envs to a loop inside it
    plan: LoopPlan = field(default_factory=LoopPlan)
    types: dict[str, str] = field(default_factory=dict)  # the part of the plan's that is for this run of the loop
    listed: Hashable = None
    linear: dict[Node, tuple[Number, int] | None] = field(default_factory=dict)
    shares: dict[Memory, list[Share]] = field(default_factory=dict)
    totalled: dict[Hashable, bool] = field(default_factory=dict)


@dataclass(eq=False, kw_only=True)
class Interlude(Stage):
    """`work` is called with the call's arrays at these positions, and then with these numbers."""

    work: Callable[..., object]
    positions: list[int]
    numbers: tuple[Number, ...] = ()


@dataclass(eq=False, kw_only=True)
class ForeignCall(Stage):
    """A call in a loop over envs that is left to the host. Its `result` is a load.

    `body` is the source that makes the call for one `row`, and whose last line stores its result. It names the call's
    arrays as `parameters` does.
    """

    name: str
    count: Number
    body: list[str] = field(default_factory=list)
    positions: list[int] = field(default_factory=list)
    result: Number = 0.0

    @property
    def parameters(self) -> list[str]:
        return [f"given_{number}" for number in range(len(self.positions))]
