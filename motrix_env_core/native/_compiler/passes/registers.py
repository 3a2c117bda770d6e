"""Gives each value of a schedule a register, and uses a register again once its value is no longer needed."""

import collections

from ..._program import ARRAY_OPERATIONS, Builder, Run, Target
from .schedule import Schedule, Step, Value

_REGISTER_DTYPES = {"bool": "int32", "uint64": "int64"}


def allocate_registers(builder: Builder, schedule: Schedule) -> None:
    """Replaces each value among the steps' operands by its register."""
    steps = schedule.setup + schedule.body
    ending = _values_ending_at(steps)
    registers: dict[Value, Run] = {}
    free: dict[str, list[Run]] = collections.defaultdict(list)  # the latest is likeliest to be in the cache

    def release(values: list[Value]) -> None:
        for value in values:
            free[registers[value].slot.dtype].append(registers[value])

    for number, step in enumerate(steps):
        ended = ending.get(number, [])
        # A lane instruction may put its result where an operand was. An array operation may not.
        early = [] if step.name in ARRAY_OPERATIONS else [value for value in ended if value in registers]
        release(early)
        for place, operand in enumerate(step.operands):
            if type(operand) is not Value:
                continue
            if operand not in registers:
                dtype = _REGISTER_DTYPES.get(operand.dtype, operand.dtype)
                reusable = free[dtype] and not operand.lasting
                registers[operand] = free[dtype].pop() if reusable else builder.scratch(1, dtype)
            step.operands[place] = registers[operand]
        release([value for value in ended if value not in early])


def _values_ending_at(steps: list[Step]) -> dict[int, list[Value]]:
    first: dict[Value, int] = {}
    last: dict[Value, int] = {}
    labels: dict[Target, int] = {}
    for number, step in enumerate(steps):
        for operand in step.operands:
            if type(operand) is Value and not operand.lasting:
                first.setdefault(operand, number)
                last[operand] = number
        if step.name == "label":
            labels[step.operands[0]] = number
        elif step.name == "repeat_while_any":
            # what a loop reads from before its start must last for all its turns
            start = labels[step.operands[1]]
            for inside in steps[start:number]:
                for operand in inside.operands:
                    if type(operand) is Value and first.get(operand, start) < start:
                        last[operand] = number
    ending = collections.defaultdict(list)
    for value, number in last.items():
        ending[number].append(value)
    return ending
