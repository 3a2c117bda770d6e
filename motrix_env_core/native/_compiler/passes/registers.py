"""Gives each value of a schedule a register, and uses a register again once its value is no longer needed."""

import collections
from dataclasses import dataclass

from ..dtypes import INTEGERS
from ..ops import Op
from .schedule import Schedule, Step, Value

_REGISTER_DTYPES = {"bool": "mask", **dict.fromkeys(INTEGERS, "int64")}


@dataclass(eq=False)
class Register:
    dtype: str
    uniform: bool


def allocate_registers(schedule: Schedule) -> dict[Value, Register]:
    steps = schedule.setup + schedule.body
    ending = _values_ending_at(steps)
    registers: dict[Value, Register] = {}
    free: dict[tuple[str, bool], list[Register]] = collections.defaultdict(list)  # the latest is likeliest in the cache

    def release(values: list[Value]) -> None:
        for value in values:
            free[registers[value].dtype, value.uniform].append(registers[value])

    for number, step in enumerate(steps):
        ended = ending.get(number, [])
        early = [value for value in ended if value in registers]  # a result may go where an operand was
        if step.node.op is Op.SELECT:  # one that mostly keeps its last operand may then have nothing to do
            early.sort(key=lambda value: value is step.operands[-1])
        release(early)
        for value in step.results:
            if value not in registers:
                kind = _REGISTER_DTYPES.get(value.dtype, value.dtype), value.uniform
                registers[value] = free[kind].pop() if free[kind] and not value.lasting else Register(*kind)
        release([value for value in ended if value not in early])
    return registers


def _values_ending_at(steps: list[Step]) -> dict[int, list[Value]]:
    first: dict[Value, int] = {}
    last: dict[Value, int] = {}
    loops: list[int] = []
    for number, step in enumerate(steps):
        for value in step.results + step.operands:
            if not value.lasting:
                first.setdefault(value, number)
                last[value] = number
        if step.node.op is Op.LOOP:
            loops.append(number)
        elif step.node.op is Op.END_LOOP:
            # what a loop uses from before its start must last for all its turns
            start = loops.pop()
            for inside in steps[start:number]:
                for value in inside.operands + inside.results:
                    if first.get(value, start) < start:
                        last[value] = number
    ending = collections.defaultdict(list)
    for value, number in last.items():
        ending[number].append(value)
    return ending
