"""Puts a graph's nodes in the order in which they run: each effect at its place, and any other just before its use."""

import collections
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ..dtypes import INTEGERS, LIMITS
from ..graph import Graph, with_operands_first
from ..memory import Access, Place, Variable
from ..nodes import Convert, Edge, Load, MemoryNode, Node, Read, Write
from ..ops import Op

_WIDEST_LOAD = 4


@dataclass(eq=False)
class Value:
    """What one register holds for a while. A `lasting` one has its register to itself."""

    dtype: str
    lasting: bool = False


class Step(NamedTuple):
    """One run of a node. A load of several columns has their `access`, and a result for each."""

    node: Node
    results: tuple[Value, ...]
    operands: tuple[Value, ...]
    access: Access | None = None


@dataclass
class Schedule:
    """`setup` computes what is the same for all envs. `widths` says how many columns after each place are used."""

    widths: dict[Place, int]
    setup: list[Step] = field(default_factory=list)
    body: list[Step] = field(default_factory=list)


def schedule(graph: Graph) -> Schedule:
    scheduler = _Scheduler(graph)
    for node in graph.effects:
        scheduler.run(node)
    return scheduler.schedule


class _Scheduler:
    def __init__(self, graph: Graph) -> None:
        self.schedule = Schedule(_widths(graph.nodes))
        self._ready: dict[Node, Value | None] = {}
        # For each region that is open: the unordered nodes that are only ready inside it.
        self._regions: list[list[Node]] = []
        self._variables: dict[Variable, Value] = {}
        self._loaded_with: dict[Node, tuple[Access, list[Load]]] = {}
        for loads in _simultaneous_loads(graph):
            self._group(loads)

    def _group(self, loads: list[Load]) -> None:
        """Four neighbouring columns cost little more to load than one."""
        place = loads[0].access.place
        width = self.schedule.widths[place]
        count = min(width, _WIDEST_LOAD)
        by_offset = {load.access.offset: load for load in reversed(loads)}
        for offset in sorted(by_offset):
            if count >= 3 and offset in by_offset:
                first = min(offset, width - count)
                group = [by_offset.pop(each) for each in range(offset, first + count) if each in by_offset]
                if len(group) > 1:
                    self._loaded_with.update(dict.fromkeys(group, (Access(place, first, count), group)))

    def run(self, effect: Node) -> None:
        for node in with_operands_first(effect, self._ready):
            computed = self._add(node)
            if self._regions and not node.ordered and not node.uniform:
                self._regions[-1] += computed
        if effect.op in (Op.SKIP, Op.LOOP):
            self._regions.append([])
        elif isinstance(effect, Edge):
            for node in self._regions.pop():
                del self._ready[node]

    def _add(self, node: Node) -> list[Node]:
        """Returns the nodes that are ready as a result."""
        ready = self._ready
        operands = tuple([value for arg in node.args if (value := ready[arg])])
        if node in self._loaded_with:
            return self._load_together(node, operands)
        if isinstance(node, Convert) and _keeps_bits(node):
            ready[node] = operands[0]
            return [node]
        result = ready[node] = Value(node.dtype, node.uniform) if node.dtype else None
        if isinstance(node, Read):
            operands = (self._variable(node.variable),)
        elif isinstance(node, Write):
            result = self._variable(node.variable)
        steps = self.schedule.setup if node.uniform else self.schedule.body
        steps.append(Step(node, (result,) if result else (), operands))
        return [node]

    def _load_together(self, node: Node, windows: tuple[Value, ...]) -> list[Node]:
        access, group = self._loaded_with[node]
        results = tuple(Value("float32") for _ in range(access.length))
        missing = [load for load in group if load not in self._ready]
        for load in missing:
            self._ready[load] = results[load.access.offset - access.offset]
        self.schedule.body.append(Step(node, results, windows, access))
        return [*missing]

    def _variable(self, variable: Variable) -> Value:
        return self._variables.setdefault(variable, Value(variable.dtype, lasting=True))


def _keeps_bits(node: Convert) -> bool:
    """A register holds any integer in 64 bits."""
    source, result = node.args[0].dtype, node.dtype
    if source not in INTEGERS or result not in INTEGERS:
        return False
    (lowest, highest), (low, high) = LIMITS[result], LIMITS[source]
    return result in ("int64", "uint64") or (lowest <= low and high <= highest)


def _widths(nodes: list[Node]) -> dict[Place, int]:
    widths: dict[Place, int] = {}
    for node in nodes:
        if isinstance(node, MemoryNode):
            for place, offset, length in node.accesses():
                widths[place] = max(widths.get(place, 0), offset + length) if place.shifted else place.width
    return widths


def _simultaneous_loads(graph: Graph) -> Iterator[list[Load]]:
    """Lists of float32 loads from one place, between which its memory does not change."""
    by_place: dict[Place, list[Load]] = collections.defaultdict(list)
    for node in graph.effects:
        if isinstance(node, Load):
            if node.dtype == "float32" and node.op is Op.LOAD:
                by_place[node.access.place].append(node)
        elif isinstance(node, Edge) or (isinstance(node, MemoryNode) and node.written is not None):
            memory = node.written.place.memory if isinstance(node, MemoryNode) and node.written else None
            for place in [place for place in by_place if memory is None or place.memory is memory]:
                yield by_place.pop(place)
    yield from by_place.values()

    by_place.clear()
    for node in graph.nodes:
        if isinstance(node, Load) and node.dtype == "float32" and not node.ordered and not node.uniform:
            by_place[node.access.place].append(node)
    yield from by_place.values()
