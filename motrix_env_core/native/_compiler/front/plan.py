"""What earlier tries have taught about a function. A trace that learns more adds it here, and starts again."""

import collections
from collections.abc import Hashable
from dataclasses import dataclass, field

from ..errors import TraceError
from ..sites import Site


class Retrace(Exception):
    """The plan has changed."""


@dataclass
class LoopPlan:
    """For a loop that may go over envs. Arrays are known by their origins, and variables by their names."""

    refusal: TraceError | None = None  # why it does not
    is_slow: bool = False  # in this trace it then takes many turns, with no loop over envs in them
    yields_envs: bool | None = None  # to a much longer loop inside it; False once that has failed
    conflicts: dict[Hashable, TraceError] = field(default_factory=dict)  # the first over each array
    totalled: dict[Hashable, bool] = field(default_factory=dict)  # whether an update such as += adds up over envs
    scratch: set[Hashable] = field(default_factory=set)  # arrays of which each env gets its own
    # of totals that are wider than their first values, for each `typing_key` with which the loop starts
    types: dict[Hashable, dict[str, str]] = field(default_factory=dict)


@dataclass
class Plan:
    """With `unrolls`, short loops and arrays outside the loops over envs are unrolled, so their numbers stay known.

    With `takes_few_envs`, a length that may change is taken for that of the envs even inside a plain loop.
    """

    loops: dict[Site, LoopPlan] = field(default_factory=lambda: collections.defaultdict(LoopPlan))
    changed_lists: set[Hashable] = field(default_factory=set)  # short arrays of integers that are written
    by_value: dict[Hashable, bool] = field(default_factory=dict)  # whether a loop carries an array's numbers
    unrolls: bool = False
    takes_few_envs: bool = False
    has_few_envs: bool = False  # whether that would make a difference
    has_idle_loop: bool = False  # in a call that gives it turns, something might go over envs
