"""Copies a long run with one instruction for each env, and not a number at a time.

That serves a history that is shifted, and columns that are chosen from another array.
"""

import bisect
import collections
import itertools
from collections.abc import Callable, Hashable, Iterator, Sequence

from ..dtypes import FLOATS
from ..graph import Graph
from ..memory import Access, Memory
from ..nodes import Edge, Load, MemoryNode, Move, Node, Pick, Store
from .matching import SHORTEST_RUN

_SHORTEST_MOVE = 16  # numbers


def use_moves(graph: Graph) -> None:
    moves: dict[Node, list[Store]] = {}  # each at the last of its stores
    for effects in _between_edges(graph.effects):
        runs = list(_runs(effects, _distance))
        moved = {store for stores in runs for store in stores}
        runs += filter(_is_scattered, _runs([node for node in effects if node not in moved], _may_be_picked))
        if runs:
            order = _Order(effects)
            moves |= {max(stores, key=order.times.__getitem__): stores for stores in runs if order.allows(stores)}
    graph.remove({store for last, stores in moves.items() for store in stores if store is not last})
    sources = {last: _source(stores[0]) for last, stores in moves.items()}
    columns = {last: [_source(store).access.offset for store in stores] for last, stores in moves.items()}

    def rule(node: Node) -> Node:
        stores, source, (mask, _, *windows) = moves[node], sources[node], node.args
        written, read = (each.access._replace(length=len(stores)) for each in (stores[0], source))
        windows += map(graph.rewritten, source.windows())
        args, offsets = (mask, *dict.fromkeys(windows)), columns[node]
        if offsets == list(range(read.offset, read.offset + read.length)):
            return graph.effect(Move(written, read, args))
        first = min(offsets)
        read = Access(read.place, first, max(offsets) + 1 - first)
        return graph.effect(Pick(written, read, [offset - first for offset in offsets], args))

    graph.rewrite(rule, moves)


def _source(store: Store) -> Load:
    load = store.args[1]
    assert isinstance(load, Load)
    return load


def _between_edges(effects: list[Node]) -> Iterator[list[MemoryNode]]:
    for _, stretch in itertools.groupby(effects, lambda node: isinstance(node, Edge)):
        yield [node for node in stretch if isinstance(node, MemoryNode)]


def _distance(store: Store, load: Load) -> Hashable:
    return load.access.offset - store.access.offset


def _may_be_picked(store: Store, load: Load) -> Hashable:
    return True if load.dtype in FLOATS and not load.ordered and not load.uniform else store


def _is_scattered(stores: list[Store]) -> bool:
    """Array operations are faster for a few long runs."""
    distances = [_distance(store, _source(store)) for store in stores]
    return len(stores) < SHORTEST_RUN * len(list(itertools.groupby(distances)))


def _runs(effects: list[MemoryNode], kind_of: Callable[[Store, Load], Hashable]) -> Iterator[list[Store]]:
    """Stores of one kind and under one mask to consecutive columns, of loads from one place."""
    groups = collections.defaultdict(list)
    for node in effects:
        if isinstance(node, Store) and isinstance(load := node.args[1], Load):
            place, source = node.access.place, load.access
            if not place.memory.spaced and not source.place.memory.spaced:
                groups[place, source.place, kind_of(node, load), node.args[0]].append(node)
    for stores in groups.values():
        stores.sort(key=lambda store: store.access.offset)
        for _, run in itertools.groupby(enumerate(stores), lambda pair: pair[1].access.offset - pair[0]):
            if len(neighbours := [store for _, store in run]) >= _SHORTEST_MOVE:
                yield neighbours


def _may_overlap(a: Access, b: Access) -> bool:
    if a.place is not b.place:
        return a.place.memory is b.place.memory
    return a.offset < b.offset + b.length and b.offset < a.offset + a.length


class _Order:
    """When each memory is accessed."""

    def __init__(self, effects: list[MemoryNode]) -> None:
        self.times: dict[Node, int] = {node: time for time, node in enumerate(effects)}
        self._accesses: dict[Memory, list[MemoryNode]] = collections.defaultdict(list)
        for node in effects:
            for memory in {access.place.memory for access in node.accesses()}:
                self._accesses[memory].append(node)

    def allows(self, stores: list[Store]) -> bool:
        """Whether it changes no result to read all the numbers, and then write them, at the time of the last store."""
        times, loads = self.times, list(map(_source, stores))
        ordered = [load for load in loads if load.ordered]
        if not all(load in times for load in ordered):
            return False
        target, source = (each.access._replace(length=len(stores)) for each in (stores[0], loads[0]))
        own: set[Node] = {*stores, *loads}
        if any(
            _may_overlap(access, target)
            for node in self._during(target, stores)
            if node not in own
            for access in node.accesses()
        ):
            return False
        loaded_at = {load.access: times[load] for load in ordered}
        return not ordered or all(
            node in own and loaded_at.get(node.written, len(times)) < times[node]
            for node in self._during(source, [*stores, *ordered])
            if node.written is not None and _may_overlap(node.written, source)
        )

    def _during(self, access: Access, nodes: Sequence[Node]) -> list[MemoryNode]:
        """What uses that memory from the first of these nodes to the last."""
        users, time_of = self._accesses[access.place.memory], self.times.__getitem__
        first, last = min(map(time_of, nodes)), max(map(time_of, nodes))
        return users[bisect.bisect_left(users, first, key=time_of) : bisect.bisect_right(users, last, key=time_of)]
