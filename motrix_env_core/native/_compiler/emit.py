"""From a graph to the instructions of a program. No other code of the compiler builds instructions."""

import functools
from collections.abc import Callable, Hashable

from .._program import LANE_INSTRUCTIONS, Builder, Failure, Instruction, Run, Target
from .._types import Array
from .dtypes import INTEGERS, as_type
from .graph import Graph
from .memory import Access, Place
from .nodes import (
    AddNoise,
    Argument,
    ArrayNode,
    Call,
    Constant,
    Convert,
    Edge,
    Fail,
    Load,
    Locate,
    Move,
    Pick,
    RowFormula,
    RowSum,
    RowTerm,
    Store,
)
from .ops import SIGNATURES, Op
from .passes.copies import without_copies
from .passes.phases import in_phases
from .passes.registers import Register, allocate_registers
from .passes.schedule import Step, Value, schedule


def emit(graph: Graph, builder: Builder, row_of: Callable[[Place], Run], scalars: Callable[[str], Run]) -> None:
    """Appends the graph's work to the builder's.

    `row_of` gives the run in which a place's columns are counted; local memory needs none. `scalars` gives the run of
    the call's float64 or int64 arguments.
    """
    _Emitter(graph, builder, row_of, scalars).emit()


class _Emitter:
    def __init__(
        self, graph: Graph, builder: Builder, row_of: Callable[[Place], Run], scalars: Callable[[str], Run]
    ) -> None:
        self._builder, self._scalars, self._given_row = builder, scalars, functools.cache(row_of)
        scheduled = schedule(graph)
        self._schedule = scheduled._replace(body=in_phases(without_copies(scheduled.body)))
        self._seen_by_array_operations = {
            arg for node in graph.nodes if isinstance(node, ArrayNode) for arg in node.args
        }
        self._registers = allocate_registers(self._schedule)
        self._runs: dict[Hashable, Run] = {}  # of registers, windows and local memory
        self._targets: list[Target] = []  # of the regions that are open
        self._step: Step
        self._operands: list[Run]

    def emit(self) -> None:
        runs: dict[Value, Run] = {}
        for step in self._schedule.setup + self._schedule.body:
            self._step, self._operands = step, [runs[value] for value in step.operands]
            for value in step.results:
                runs[value] = self._run_for(self._registers[value])
            self._emit_step(step, [runs[value] for value in step.results])

    def _run_for(self, register: Register) -> Run:
        node, runs = self._step.node, self._runs
        if not isinstance(node, Locate):
            if register not in runs:
                runs[register] = self._builder.register(register.dtype, uniform=register.uniform)
            return runs[register]
        row = self._row_of(node.place)
        key = register, row.slot, row.offset + self._schedule.widths[node.place]
        if key not in runs:
            runs[key] = self._builder.window(row, key[-1])
        return runs[key]

    def _row_of(self, place: Place) -> Run:
        memory = place.memory
        if not memory.local:
            return self._given_row(place)
        if memory not in self._runs:
            self._runs[memory] = self._builder.scratch(memory.width, memory.dtype)
        return self._runs[memory]

    def _run(self, access: Access) -> Run:
        """In the present step."""
        place, offset, length = access
        row = self._row_of(place)
        slot = row.slot
        for arg, operand in zip(self._step.node.args, self._operands, strict=True):
            if isinstance(arg, Locate) and arg.place is place:
                slot = operand.slot
        return Run(slot, row.offset + offset, (length,))

    def _run_or_constant(self, operand: Access | Array) -> Run:
        return self._run(operand) if isinstance(operand, Access) else self._builder.constant(operand, operand.dtype)

    def _add(self, name: str, *operands: Run | Target, failure: Failure | None = None) -> None:
        node = self._step.node
        instructions = self._builder.setup if node.uniform else self._builder.body
        instructions.append(Instruction(name, list(operands), node.site[:2], failure))

    def _emit_step(self, step: Step, results: list[Run]) -> None:
        node, operands = step.node, self._operands
        if node.op in SIGNATURES:
            self._add(_instruction(node.op.value, node.args[-1].dtype), *results, *operands)
        elif isinstance(node, Load):
            access = step.access or node.access
            self._add(_moving("load", access), *results, self._run(access))
        elif isinstance(node, Store):
            self._add(_moving("store", node.access), self._run(node.access), *operands[: node.access.length + 1])
        elif isinstance(node, Move):
            dtype = node.access.place.memory.dtype
            self._add(f"move_run_{dtype}", self._run(node.access), operands[0], self._run(node.read[0]))
        elif isinstance(node, Pick):
            columns = self._builder.constant(node.columns, "int64")
            name = f"pick_{node.access.place.memory.dtype}"
            self._add(name, self._run(node.access), operands[0], self._run(node.read[0]), columns)
        elif isinstance(node, Locate):
            is_shift = all(value.uniform for value in step.operands) and node not in self._seen_by_array_operations
            self._add("shift" if is_shift else "locate", *results, *operands)
        elif isinstance(node, Convert):
            source = node.args[0].dtype
            source = "int64" if source in INTEGERS and node.dtype in INTEGERS else source
            self._add(f"{node.dtype}_from_{source}", *results, *operands)
        elif isinstance(node, Constant):
            dtype = "int64" if node.dtype in INTEGERS else node.dtype
            self._add(f"load_{dtype}", *results, self._builder.constant(as_type(node.value, dtype), dtype))
        elif isinstance(node, Argument):
            self._add(f"load_{node.dtype}", *results, self._scalars(node.dtype)[node.leaf])
        elif isinstance(node, RowSum):
            self._add(node.op.value, *results, *map(self._run, node.read))
        elif isinstance(node, RowFormula):
            self._row_term(node.formula, self._run(node.access))
        elif isinstance(node, Call):
            self._add(node.operation, *map(self._run_or_constant, node.operands))
        elif isinstance(node, AddNoise):
            self._add(node.op.value, self._run(node.access), *operands[:3])
        elif isinstance(node, Fail):
            error, message = node.failure[:2]
            name = "fail_unless_huge" if node.spares_huge else "fail_where"
            self._add(name, *operands, failure=Failure(error, message, node.site.traceback()))
        elif isinstance(node, Edge):
            self._edge(node.op)
        elif node.op in (Op.READ, Op.WRITE):
            self._add(_instruction("move", step.results[0].dtype), *results, *operands)
        else:
            self._add(node.op.value, *results, *operands)

    def _row_term(self, term: RowTerm, result: Run) -> Run:
        runs = {
            operand: self._row_term(operand, self._builder.scratch(result.size))
            if isinstance(operand, RowTerm)
            else self._run(operand)
            if isinstance(operand, Access)
            else self._operands[operand]
            for operand in dict.fromkeys(term.operands)
        }
        self._add(term.operation, result, *[runs[operand] for operand in term.operands])
        return result

    def _edge(self, op: Op) -> None:
        here = len(self._builder.body)
        if op is Op.SKIP:
            self._targets.append(Target())
            self._add("skip_unless_any", *self._operands, self._targets[-1])
        elif op is Op.END_SKIP:
            self._add("end_region")
            self._targets.pop().instruction = here + 1
        elif op is Op.LOOP:
            self._add("begin_loop")
            self._targets.append(Target(here + 1))
        else:
            self._add("repeat_while_any", *self._operands, self._targets.pop())
            self._add("end_region")


@functools.cache
def _instruction(name: str, dtype: str) -> str:
    """An integer takes the instruction for int64, unless its type has its own."""
    return next(each for each in (f"{name}_{dtype}", f"{name}_int64", name) if each in LANE_INSTRUCTIONS)


def _moving(verb: str, access: Access) -> str:
    return f"{verb}{access.length if access.length > 1 else ''}_{access.place.memory.dtype}"
