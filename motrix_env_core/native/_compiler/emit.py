"""From a traced graph to the instructions of a program."""

import functools
from collections.abc import Callable

from .._program import Builder, Instruction, Run
from .graph import Graph, Memory, Place
from .passes.effects import live_nodes, with_joined_stores, without_overwritten_stores
from .passes.optimize import optimized
from .passes.registers import allocate_registers
from .passes.schedule import Scheduler, Step


def lower(graph: Graph, builder: Builder, row_of: Callable[[Place], Run], scalars: Callable[[str], Run]) -> None:
    """Appends the graph's work to the builder's.

    `row_of` gives the run in which a place's columns are counted; local memory needs none. `scalars` gives the run of
    the call's float64 or int64 arguments.
    """
    graph = optimized(graph)
    effects = with_joined_stores(graph, without_overwritten_stores(graph.effects))

    @functools.cache
    def scratch_for(memory: Memory) -> Run:
        return builder.scratch(memory.width, memory.dtype)

    @functools.cache
    def any_row_of(place: Place) -> Run:
        return scratch_for(place.memory) if place.memory.local else row_of(place)

    schedule = Scheduler(builder, any_row_of, scalars, live_nodes(effects)).schedule(effects)
    allocate_registers(builder, schedule)
    builder.setup += map(_instruction, schedule.setup)
    for step in schedule.body:
        if step.name == "label":
            step.operands[0].instruction = len(builder.body)
        else:
            builder.body.append(_instruction(step))


def _instruction(step: Step) -> Instruction:
    failure = step.node.detail if step.node.op == "fail" else None
    return Instruction(step.name, step.operands, step.node.source, failure)
