"""Removes the copies to and from a loop's variables, where a value can use the variable's own register."""

import bisect
import collections

from ..nodes import Edge, Read, Write
from .schedule import Step, Value


def without_copies(steps: list[Step]) -> list[Step]:
    if not any(isinstance(step.node, Write) for step in steps):
        return steps
    steps = _renamed(steps, _reads_in_place(steps))
    return _renamed(steps, _writes_in_place(steps))


def _renamed(steps: list[Step], names: dict[Value, Value]) -> list[Step]:
    def renamed(values: tuple[Value, ...]) -> tuple[Value, ...]:
        return tuple([names.get(value, value) for value in values])

    steps = [Step(node, renamed(results), renamed(operands), access) for node, results, operands, access in steps]
    return [step for step in steps if not isinstance(step.node, Read | Write) or step.results != step.operands]


class _Times:
    """The numbers of the steps that write each value, and of those that read it."""

    def __init__(self, steps: list[Step]) -> None:
        self.writes: dict[Value, list[int]] = collections.defaultdict(list)
        self.reads: dict[Value, list[int]] = collections.defaultdict(list)
        for number, step in enumerate(steps):
            for value in step.results:
                self.writes[value].append(number)
            for value in step.operands:
                self.reads[value].append(number)

    def outlasts(self, variable: Value, since: int, value: Value) -> bool:
        """Whether the variable keeps what it has after a step for as long as the value is needed."""
        return not _any_between(self.writes[variable], since, max(self.reads[value], default=since))


def _any_between(numbers: list[int], first: int, last: int) -> bool:
    return bisect.bisect_right(numbers, first) < bisect.bisect_left(numbers, last)


def _reads_in_place(steps: list[Step]) -> dict[Value, Value]:
    times = _Times(steps)
    reads = [(number, step) for number, step in enumerate(steps) if isinstance(step.node, Read)]
    return {
        step.results[0]: step.operands[0]
        for number, step in reads
        if times.outlasts(step.operands[0], number, step.results[0])
    }


def _writes_in_place(steps: list[Step]) -> dict[Value, Value]:
    times, names, last_edge = _Times(steps), {}, -1
    for number, step in enumerate(steps):
        if isinstance(step.node, Edge):
            last_edge = number
        elif isinstance(step.node, Write):
            (variable,), (value,) = step.results, step.operands
            if value.lasting or value.variable or value.uniform != variable.uniform or value in names:
                continue
            (made,), last_read = times.writes[value], times.reads[value][-1]
            is_free = made > last_edge and not _any_between(times.reads[variable], made, number)
            if is_free and not any(isinstance(later.node, Edge) for later in steps[number:last_read]):
                names[value] = variable
    return names
