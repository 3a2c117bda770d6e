"""The arrays that a function gets from outside, and the rule that keeps one env from seeing another's writes.

An array that is written must always be indexed first by the same thing: the variable of the loop over envs, or the
env id that this variable picks from a list. Arrays that are only read may be indexed in any way.
"""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..._types import Array
from ..errors import TraceError
from ..nodes import Number
from .state import Storage

OWN_ROW = "own row"
"""The key of the row that the loop's variable picks."""


class ListedRow(NamedTuple):
    """The key of the row that `ids[loop variable]` picks."""

    ids: "Input"


@dataclass(eq=False)
class Inputs:
    """All of a trace's, and the list of env ids that it writes through, if any."""

    arrays: list["Input"] = field(default_factory=list)
    listed: ListedRow | None = None


@dataclass(eq=False, kw_only=True)
class Input(Storage):
    """An argument, a global constant, or an array that the function makes for its caller.

    `example` is the array in the call that is being traced, `position` its place among the arrays of a call, and
    `length` that of its first axis. An argument also has a `leaf`: its place among the arguments.
    """

    example: Array
    position: int
    length: Number
    inputs: Inputs
    leaf: int | None = None
    constant: bool = False
    filled: bool = False
    raveled: bool = False
    written: bool = False
    rows: set[Hashable] = field(default_factory=set)

    def note_access(self, row: Hashable, *, writes: bool) -> None:
        if row in self.rows and (self.written or not writes):
            return
        if writes:
            self._check_write(row)
        self.rows.add(row)
        self.written |= writes
        if self.written and len(self.rows) > 1:
            raise TraceError(f"one env would write a part of {self.name} that another may read or write")
        for other in self.inputs.arrays:
            if other is not self and other.rows and (self.written or other.written) and self._overlaps(other):
                raise TraceError(f"{self.name} and {other.name} share some of their memory, and one is written")

    def _check_write(self, row: Hashable) -> None:
        if self.constant:
            raise TraceError(f"{self.name} is a global, so it is constant: pass it as an argument to write it")
        if not self.example.flags.writeable:
            raise TraceError(f"{self.name} is read-only, so it cannot be written: copy it to change it")
        if self.inputs.listed == ListedRow(self):
            raise TraceError(f"{self.name} lists the envs, so it cannot be written")
        if isinstance(row, ListedRow) and self.inputs.listed in (None, row) and not row.ids.written:
            self.inputs.listed = row
        elif row != OWN_ROW:
            raise TraceError(f"the envs could write the same part of {self.name}: index it by the env first")

    def _overlaps(self, other: "Input") -> bool:
        return bool(np.may_share_memory(self.example, other.example) and np.shares_memory(self.example, other.example))
