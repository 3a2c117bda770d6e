"""Divides a traced function into the parts that run one after another: graphs, and calls that are not programs."""

import copy
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, cast

from .front.inputs import OWN_ROW, Input
from .front.stages import EnvLoop, Stage, Uses
from .front.state import State
from .graph import Graph, with_operands_first
from .memory import Access
from .nodes import Edge, Keep, Load, Locate, Node, Store
from .ops import Op

_MOST_ARRAYS_TO_MERGE = 200


class _Segment(NamedTuple):
    """The effects of a stage. `start` is the index of its cut."""

    stage: Stage
    start: int
    effects: list[Node]


@dataclass(eq=False)
class Part:
    """Its segments are all for the same envs, or all run once. `handed_on` has the nodes that later parts need."""

    segments: list[_Segment]
    reads: Uses
    writes: Uses
    handed_on: dict[Node, Access] = field(default_factory=dict)

    @property
    def stage(self) -> Stage:
        return self.segments[0].stage

    @property
    def is_program(self) -> bool:
        return type(self.stage) in (Stage, EnvLoop)

    def add(self, other: "Part") -> None:
        self.segments += other.segments
        self.reads |= other.reads
        self.writes |= other.writes


def roots_of(uses: Uses) -> set[Input]:
    return {cast(Input, memory).root for memory, _ in uses}


def parts_of(state: State, *, merge: bool) -> list[Part]:
    """With `merge`, neighbouring loops over the same envs become one, where each env sees only its own writes."""
    parts: list[Part] = []
    for segment in _segments(state):
        stage = segment.stage
        part = Part([segment], dict(stage.reads), dict(stage.writes))
        if type(stage) is Stage and not segment.effects:
            continue
        place = len(parts)
        if merge and parts and type(stage) is Stage and _may_pass(part, parts[-1]):
            place -= 1
        if merge and place and _may_join(state, parts[place - 1], part):
            parts[place - 1].add(part)
        else:
            parts.insert(place, part)
    return parts


def _segments(state: State) -> Iterator[_Segment]:
    segment = _Segment(state.first_stage, -1, [])
    for node in state.graph.effects:
        if node.op is Op.CUT:
            yield segment
            segment = _Segment(state.stages[node], node.index, [])
        else:
            segment.effects.append(node)
    yield segment


def _may_pass(once: Part, loop: Part) -> bool:
    """Whether code that runs once may go before a loop, so that this can join the next."""
    if not isinstance(loop.stage, EnvLoop) or not all(
        isinstance(node, Load | Store) for node in once.segments[0].effects
    ):
        return False
    written = roots_of(once.writes)
    return roots_of(loop.writes).isdisjoint(written | roots_of(once.reads)) and written.isdisjoint(roots_of(loop.reads))


def _may_join(state: State, first: Part, second: Part) -> bool:
    a, b = first.stage, second.stage
    if not first.is_program or type(a) is not type(b):
        return False
    if len({*first.reads, *first.writes, *second.reads, *second.writes}) > _MOST_ARRAYS_TO_MERGE:
        return False
    for writes, others in ((first.writes, second.reads | second.writes), (second.writes, first.reads)):
        for written, row in cast(Iterable[tuple[Input, object]], writes):
            for other, other_row in cast(Iterable[tuple[Input, object]], others):
                if other.root is written.root and written.may_meet(row, other, other_row):
                    return False
    if not isinstance(a, EnvLoop) or not isinstance(b, EnvLoop):
        return True
    return not (a.listed or b.listed) and state.assumptions.are_equal(a.count, b.count)


class Graphs:
    """Makes each part's graph, from the last part to the first."""

    def __init__(self, state: State, parts: list[Part]) -> None:
        self._state, self._parts = state, parts
        self._nodes = list(state.graph.nodes)
        self._homes = {node: part for part in parts for segment in part.segments for node in segment.effects}
        self._numbers = {part: number for number, part in enumerate(parts)}
        self._last_writes = {root: self._numbers[part] for part in parts for root in roots_of(part.writes)}
        self._free: dict[Node, bool] = {}
        self._order: dict[Node, int] = {}
        self._loops: dict[Node, Part | None] = {}

    def graph_of(self, part: Part) -> Graph:
        """An empty one, if the part only loads numbers that later parts load again."""
        effects = [node for segment in part.segments for node in segment.effects]
        if not isinstance(part.stage, EnvLoop) and all(map(self._is_free, effects)):
            return Graph()
        if len(part.segments) == 1 and not part.stage.initial and self._is_all_there_is(part):
            graph = self._state.graph
            graph.remove({node for node in graph.effects if node.op is Op.CUT})
            return graph
        return self._copy(part, effects)

    def _is_all_there_is(self, part: Part) -> bool:
        others = [node for node, home in self._homes.items() if home is not part]
        return all(each.is_program for each in self._parts) and all(map(self._is_free, others))

    def _is_free(self, root: Node) -> bool:
        """Whether any later part can compute it again: it needs only memory that has its final numbers."""
        free = self._free
        for node in with_operands_first(root, free):
            free[node] = all(free[arg] for arg in node.args) and (not node.ordered or self._is_repeatable(node))
        return free[root]

    def _is_repeatable(self, node: Node) -> bool:
        home = self._homes[node]
        if isinstance(home.stage, EnvLoop) or not isinstance(node, Load | Keep):
            return False
        if isinstance(node, Keep):
            return True
        memory = node.access.place.memory
        return isinstance(memory, Input) and self._last_writes.get(memory.root, -1) < self._numbers[home]

    def _source_of(self, node: Node, part: Part) -> Part | None:
        """The earlier part that must hand a node on, if one must."""
        if node.ordered:
            return None if self._homes[node] is part or self._is_free(node) else self._homes[node]
        if node.uniform or node.index > part.segments[0].start or isinstance(node, Locate):
            return None
        loops = self._loops  # the last loop over envs whose effects it needs
        for each in with_operands_first(node, loops):
            homes = [self._homes.get(each), *[loops[arg] for arg in each.args]]
            found = [home for home in homes if home is not None and isinstance(home.stage, EnvLoop)]
            loops[each] = max(found, key=self._numbers.__getitem__, default=None)
        return None if loops[node] is part else loops[node]

    def _copy(self, part: Part, effects: list[Node]) -> Graph:
        initial = [pair for segment in part.segments for pair in segment.stage.initial]
        needed: dict[Node, Part | None] = {}
        pending = [*effects, *part.handed_on, *[value for _, value in initial]]
        while pending:
            if (node := pending.pop()) not in needed:
                needed[node] = self._source_of(node, part)
                pending += () if needed[node] else node.args
        self._order = self._order or {node: place for place, node in enumerate(self._nodes)}
        graph = Graph()
        copies: dict[Node, Node] = {}
        first: list[Node] = []  # the effects that give what earlier parts have made
        for node in sorted(needed, key=self._order.__getitem__):
            graph.site, source = node.site, needed[node]
            twin = Load(self._handed_on(node, source), ()) if source else copy.copy(node)
            twin.args = tuple(copies[arg] for arg in twin.args)
            copies[node] = graph.effect(twin) if source or node.ordered else graph.pure(twin)
            first += [twin] if source or (node.ordered and self._homes[node] is not part) else []

        def stores(pairs: Iterable[tuple[Access, Node]]) -> list[Node]:
            return [graph.effect(Store(access, (graph.node(True), copies[value]))) for access, value in pairs]

        ordered = first + stores(initial)
        for number, segment in enumerate(part.segments):
            ordered += [graph.effect(Edge(Op.CUT))] if number else []
            ordered += [copies[node] for node in segment.effects]
        graph.effects = ordered + stores((access, node) for node, access in part.handed_on.items())
        return graph

    def _handed_on(self, node: Node, source: Part) -> Access:
        if node not in source.handed_on:
            state, stage = self._state, source.stage
            is_loop = isinstance(stage, EnvLoop)
            storage = state.columns(stage.count if isinstance(stage, EnvLoop) else 1, (), node.dtype)
            source.handed_on[node] = Access(state.position(storage, OWN_ROW if is_loop else None, None, None).place, 0)
        return source.handed_on[node]
