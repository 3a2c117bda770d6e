"""Copies a long run with one instruction for each env, and not a number at a time.

That serves a history that is shifted, and columns that are chosen from another array.
"""

import bisect
import collections
import itertools
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import NamedTuple

from ..dtypes import FLOATS
from ..graph import Graph
from ..memory import Access, Memory
from ..nodes import Edge, Load, MemoryNode, Move, Node, Pick, Store, is_everywhere
from .matching import SHORTEST_RUN

_SHORTEST_MOVE = 16  # numbers


class _Copy(NamedTuple):
    """Each of the `stores` gets the number at one of the `sources`."""

    stores: list[Store]
    sources: Sequence[Load | Store]


def use_moves(graph: Graph) -> None:
    moves: dict[Node, _Copy] = {}  # each at the last of its stores
    for effects in _between_edges(graph.effects):
        runs = list(_runs(effects, _distance))
        moved = {store for stores in runs for store in stores}
        runs += filter(_is_scattered, _runs([node for node in effects if node not in moved], _may_be_picked))
        if runs:
            moves |= _possible_moves(runs, _Order(effects))
    graph.remove({store for last, (stores, _) in moves.items() for store in stores if store is not last})

    def rule(node: Node) -> Node:
        (stores, sources), (mask, _, *windows) = moves[node], node.args
        written, read = _whole(stores), _whole(sources)
        windows += map(graph.rewritten, sources[0].windows())
        args, offsets = (mask, *dict.fromkeys(windows)), [source.access.offset for source in sources]
        if offsets == list(range(read.offset, read.offset + read.length)):
            return graph.effect(Move(written, read, args))
        first = min(offsets)
        read = Access(read.place, first, max(offsets) + 1 - first)
        return graph.effect(Pick(written, read, [offset - first for offset in offsets], args))

    graph.rewrite(rule, moves)


def _possible_moves(runs: list[list[Store]], order: "_Order") -> dict[Node, _Copy]:
    moves: dict[Node, _Copy] = {}
    # A history is often copied out after its shift. Its old columns are gone by then, so we read the new ones.
    moved_by: dict[Load, tuple[Store, Store]] = {}  # the store of that number, and the last of its run
    for stores in sorted(runs, key=lambda stores: order.times[order.last(stores)]):
        loads, last = list(map(_source, stores)), order.last(stores)
        if order.allows(stores):
            moves[last] = _Copy(stores, loads)
            moved_by.update({load: (store, last) for load, store in zip(loads, stores, strict=True) if load.ordered})
        elif all(load in moved_by for load in loads):
            sources, ends = zip(*[moved_by[load] for load in loads], strict=True)
            if len(set(ends)) == 1 and order.allows_after(ends[0], _Copy(stores, sources)):
                moves[last] = _Copy(stores, sources)
    return moves


def _whole(run: Sequence[Load | Store]) -> Access:
    return run[0].access._replace(length=len(run))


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


class _Order:
    """When each memory is accessed."""

    def __init__(self, effects: list[MemoryNode]) -> None:
        self.times: dict[Node, int] = {node: time for time, node in enumerate(effects)}
        self._accesses: dict[Memory, list[MemoryNode]] = collections.defaultdict(list)
        for node in effects:
            for memory in {access.place.memory for access in node.accesses()}:
                self._accesses[memory].append(node)

    def last(self, stores: list[Store]) -> Store:
        return max(stores, key=self.times.__getitem__)

    def allows(self, stores: list[Store]) -> bool:
        """Whether it changes no result to read all the numbers, and then write them, at the time of the last store."""
        times, loads = self.times, list(map(_source, stores))
        ordered = [load for load in loads if load.ordered]
        if not all(load in times for load in ordered):
            return False
        source = _whole(loads)
        own: set[Node] = {*stores, *loads}
        if self._is_seen_early(stores, own):
            return False
        loaded_at = {load.access: times[load] for load in ordered}
        return not ordered or all(
            node in own and loaded_at.get(written, len(times)) < times[node]
            for node in self._during(source, [*stores, *ordered])
            for written in node.written
            if written.may_overlap(source)
        )

    def allows_after(self, move: Store, copy: _Copy) -> bool:
        """Whether what an earlier move has written is still there at the time of this copy's last store."""
        source, mask, last = _whole(copy.sources), move.args[0], self.last(copy.stores)
        if source.place.shared or not (is_everywhere(mask) or mask is last.args[0]):
            return False
        if source.may_overlap(_whole(copy.stores)) or self._is_seen_early(copy.stores, {*copy.stores}):
            return False
        later = [node for node in self._during(source, [move, last]) if node is not move]
        return not any(written.may_overlap(source) for node in later for written in node.written)

    def _is_seen_early(self, stores: list[Store], own: set[Node]) -> bool:
        """Whether anything else uses the stores' columns before the last of them."""
        target = _whole(stores)
        others = (node for node in self._during(target, stores) if node not in own)
        return any(access.may_overlap(target) for node in others for access in node.accesses())

    def _during(self, access: Access, nodes: Sequence[Node]) -> list[MemoryNode]:
        """What uses that memory from the first of these nodes to the last."""
        users, time_of = self._accesses[access.place.memory], self.times.__getitem__
        first, last = min(map(time_of, nodes)), max(map(time_of, nodes))
        return users[bisect.bisect_left(users, first, key=time_of) : bisect.bisect_right(users, last, key=time_of)]
