"""Puts a graph's nodes in the order in which they run: each effect at its place, and any other just before its use.

A node is computed before a loop if it does not change in it, and before a skippable region if later code needs it too.
"""

import collections
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ..dtypes import INTEGERS, LIMITS
from ..graph import Graph, with_operands_first
from ..memory import Access, Place, Variable
from ..nodes import Convert, Edge, Keep, Load, MemoryNode, Node, Read, Write
from ..ops import Op
from .uniformity import same_in_a_tile

_WIDEST_LOAD = 4
_LOADED_TOGETHER = "float32", "float64", "int64"


@dataclass(eq=False)
class Value:
    """What one register holds for a while. A `lasting` one has its register to itself.

    A `variable` is written more than once, and a `uniform` one is the same for all the envs of a tile.
    """

    dtype: str
    uniform: bool = False
    lasting: bool = False
    variable: bool = False


class Step(NamedTuple):
    """One run of a node. A load of several columns has their `access`, and a result for each."""

    node: Node
    results: tuple[Value, ...]
    operands: tuple[Value, ...]
    access: Access | None = None


class Schedule(NamedTuple):
    """`setup` computes what is the same for all envs. `widths` says how many columns after each place are used."""

    widths: dict[Place, int]
    setup: list[Step]
    body: list[Step]


@dataclass
class _Region:
    """`start` and `end` are the times of its edges. `nodes` are the unordered ones that are ready only inside it."""

    start: int
    end: int
    is_loop: bool = False
    steps: list[Step] = field(default_factory=list)
    nodes: list[Node] = field(default_factory=list)


def schedule(graph: Graph) -> Schedule:
    scheduler = _Scheduler(graph)
    for time, node in enumerate(graph.effects):
        scheduler.run(time, node)
    return Schedule(scheduler.widths, scheduler.setup, scheduler.regions[0].steps)


class _Scheduler:
    def __init__(self, graph: Graph) -> None:
        self.widths = _widths(graph.nodes)
        self.setup: list[Step] = []
        self.regions = [_Region(-1, len(graph.effects))]  # those that are open, inside the whole body
        self._ends = _ends_of_regions(graph.effects)
        self._possible_from, self._needed_until = _spans(graph) if self._ends else ({}, {})
        self._uniform = same_in_a_tile(graph)
        self._ready: dict[Node, Value | None] = {}
        self._depths: dict[Node, int] = {}
        self._variables: dict[Variable, Value] = {}
        self._loaded_with: dict[Node, tuple[Access, list[Load]]] = {}
        for loads in _simultaneous_loads(graph):
            if loads[0] not in self._uniform:
                self._group(loads)

    def _group(self, loads: list[Load]) -> None:
        """Neighbouring columns cost little more to load than one."""
        place = loads[0].access.place
        width = self.widths[place]
        by_offset = {load.access.offset: load for load in reversed(loads)}
        for offset in sorted(by_offset):
            near = [each for each in range(offset, offset + _WIDEST_LOAD) if each in by_offset]
            if offset in by_offset and len(near) > 1:
                # four floats are one load for each env, whichever of them are used
                count = min(width, _WIDEST_LOAD) if place.memory.dtype == "float32" else near[-1] - offset + 1
                group = [by_offset.pop(each) for each in near]
                access = Access(place, min(offset, width - count), count)
                self._loaded_with.update(dict.fromkeys(group, (access, group)))

    def run(self, time: int, effect: Node) -> None:
        for node in with_operands_first(effect, self._ready):
            self._add(node)
        if time in self._ends:
            edge = self.regions[-1].steps.pop()  # so that more steps can still go before it
            self.regions.append(_Region(time, self._ends[time], effect.op is Op.LOOP, [edge]))
        elif isinstance(effect, Edge):
            region = self.regions.pop()
            self.regions[-1].steps += region.steps
            for node in region.nodes:
                del self._ready[node], self._depths[node]

    def _depth_for(self, node: Node) -> int:
        """The number of the open region in which it runs."""
        innermost = len(self.regions) - 1
        if node.ordered or not innermost:
            return innermost
        for depth in range(min(max([self._depths.get(arg, 0) for arg in node.args], default=0), innermost), innermost):
            inner = self.regions[depth + 1]
            if self._possible_from[node] < inner.start and (inner.is_loop or self._needed_until[node] > inner.end):
                return depth
        return innermost

    def _add(self, node: Node) -> None:
        ready = self._ready
        operands = tuple([value for arg in node.args if (value := ready[arg])])
        depth = 0 if node.uniform else self._depth_for(node)
        steps, computed = self.setup if node.uniform else self.regions[depth].steps, [node]
        if node in self._loaded_with:
            access, group = self._loaded_with[node]
            results = tuple(Value(node.dtype) for _ in range(access.length))
            missing: dict[Node, Value] = {
                load: results[load.access.offset - access.offset] for load in group if load not in ready
            }
            ready.update(missing)
            computed = [*missing]
            steps.append(Step(node, results, operands, access))
        elif isinstance(node, Keep) or (isinstance(node, Convert) and _keeps_bits(node)):
            ready[node] = operands[0]
        else:
            result = ready[node] = Value(node.dtype, node in self._uniform, node.uniform) if node.dtype else None
            if isinstance(node, Read):
                operands = (self._variable(node.variable),)
            elif isinstance(node, Write):
                result = self._variable(node.variable)
            steps.append(Step(node, (result,) if result else (), operands))
        if depth and not node.ordered:
            self.regions[depth].nodes += computed
            self._depths.update(dict.fromkeys(computed, depth))

    def _variable(self, variable: Variable) -> Value:
        return self._variables.setdefault(variable, Value(variable.dtype, variable in self._uniform, variable=True))


def _ends_of_regions(effects: list[Node]) -> dict[int, int]:
    """By the times of their starts."""
    ends, starts = {}, []
    for time, node in enumerate(effects):
        if node.op in (Op.SKIP, Op.LOOP):
            starts.append(time)
        elif isinstance(node, Edge):
            ends[starts.pop()] = time
    return ends


def _spans(graph: Graph) -> tuple[dict[Node, int], dict[Node, int]]:
    """For each node, the time of the last effect that it needs, and that of the last effect that needs it."""
    times = {node: time for time, node in enumerate(graph.effects)}
    possible_from, needed_until = dict(times), dict.fromkeys(graph.nodes, -1)
    for node in graph.nodes:
        if not node.ordered:
            possible_from[node] = max([possible_from[arg] for arg in node.args], default=-1)
    for node in reversed(graph.nodes):
        until = times[node] if node.ordered else needed_until[node]
        for arg in node.args:
            needed_until[arg] = max(needed_until[arg], until)
    return possible_from, needed_until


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
    """Lists of loads from one place, each of whose columns stays as it was at the first."""
    by_place: dict[Place, list[Load]] = collections.defaultdict(list)
    changed: dict[Place, set[int]] = {}
    for node in graph.effects:
        if isinstance(node, Load):
            place = node.access.place
            if place in by_place and node.access.offset in changed[place]:
                yield by_place.pop(place)
            if _may_join_others(node):
                if place not in by_place:
                    changed[place] = set()
                by_place[place].append(node)
        elif isinstance(node, Edge):
            yield from by_place.values()
            by_place.clear()
        elif isinstance(node, MemoryNode):
            for written in node.written:
                for place in [place for place in by_place if place.memory is written.place.memory]:
                    if place is written.place:
                        changed[place].update(range(written.offset, written.offset + written.length))
                    else:
                        yield by_place.pop(place)
    yield from by_place.values()

    by_place.clear()
    for node in graph.nodes:
        if isinstance(node, Load) and not node.ordered and not node.uniform and _may_join_others(node):
            by_place[node.access.place].append(node)
    yield from by_place.values()


def _may_join_others(load: Load) -> bool:
    memory = load.access.place.memory
    return memory.dtype in _LOADED_TOGETHER and load.op is Op.LOAD and not memory.spaced
