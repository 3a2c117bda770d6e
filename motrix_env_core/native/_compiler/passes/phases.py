"""Gathers the array operations that a formula calls, and the lane instructions between them, into a few phases.

The runner takes one block of envs through all neighbouring array operations, so their numbers stay in the first-level
cache. A lane instruction in between would send the whole tile through each of them.
"""

import itertools

import numpy as np
from numpy.typing import NDArray

from ..memory import Access, Memory
from ..nodes import ArrayNode, Call, Edge, Fail, MemoryNode
from .schedule import Step, Value


def in_phases(steps: list[Step]) -> list[Step]:
    if not any(isinstance(step.node, Call) for step in steps):
        return steps
    ordered: list[Step] = []
    for is_fixed, stretch in itertools.groupby(steps, _stays_in_place):
        members = list(stretch)
        ordered += members if is_fixed else sorted(members, key=_Phases().earliest)
    return ordered


def _stays_in_place(step: Step) -> bool:
    return isinstance(step.node, Edge | Fail) or any(value.variable for value in step.results + step.operands)


class _Phases:
    """Even phases have array operations, and odd ones lane instructions."""

    def __init__(self) -> None:
        self._made_in: dict[Value, int] = {}
        self._columns: dict[Memory, NDArray[np.int64]] = {}

    def earliest(self, step: Step) -> int:
        """The first phase that keeps the step after what it depends on. Steps must come in their order."""
        node = step.node
        written, read = (node.written, node.read) if isinstance(node, MemoryNode) else ((), ())
        writes = [self._last_phases(access) for access in written]
        reads = [self._last_phases(access) for access in ((step.access,) if step.access else read)]
        phase = max(
            [self._made_in.get(value, 0) for value in step.operands]
            + [int(columns.max(initial=0)) for columns in writes]
            + [int(last_write.max(initial=0)) for last_write, _ in reads],
            default=0,
        )
        phase += phase % 2 == isinstance(node, ArrayNode)
        self._made_in.update(dict.fromkeys(step.results, phase))
        for last_write, _ in writes:
            last_write[:] = phase
        for _, last_read in reads:
            np.maximum(last_read, phase, out=last_read)
        return phase

    def _last_phases(self, access: Access) -> NDArray[np.int64]:
        """For each of its columns, the last phase that writes it, and below those the last that reads it."""
        place, offset, length = access
        if place.memory not in self._columns:
            self._columns[place.memory] = np.zeros((2, place.memory.width), np.int64)
        columns = self._columns[place.memory]
        return columns if place.located else columns[:, offset : offset + length]
