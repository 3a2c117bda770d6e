"""Drops the effects that make no difference, and joins stores to neighbouring columns."""

import collections
import itertools
from collections.abc import Iterator

from .graph import Access, Graph, Memory, Node

REGION_EDGES = {"skip", "end_skip", "loop", "end_loop"}
_SHORTEST_COPY = 8  # numbers; below this, lane instructions are as fast
_WIDEST_STORE = 4


def accesses_read(node: Node) -> tuple[Access, ...]:
    """What a load or a row operation reads."""
    if node.op == "load":
        return (node.detail,)
    return node.detail if node.op.startswith("squared_") else ()


def is_everywhere(mask: Node) -> bool:
    return mask.op == "constant" and bool(mask.detail)


def without_overwritten_stores(effects: list[Node]) -> list[Node]:
    kept = []
    # Going backwards: for each column, the mask under which it is stored before anything reads it.
    stored_later: dict[Memory, dict[int, Node]] = collections.defaultdict(dict)
    for node in reversed(effects):
        if node.op == "store" and node.detail.place.shift is None:
            columns, mask = stored_later[node.detail.place.memory], node.args[0]
            later = columns.get(node.detail.offset)
            if later is not None and (later is mask or is_everywhere(later)):
                continue
            columns[node.detail.offset] = mask
        elif node.op in ("loop", "end_loop"):
            stored_later.clear()
        for place, offset, count in accesses_read(node):
            if place.shift is None and count == 1:
                stored_later[place.memory].pop(offset, None)
            else:
                stored_later.pop(place.memory, None)
        kept.append(node)
    return kept[::-1]


def with_joined_stores(graph: Graph, effects: list[Node]) -> list[Node]:
    """A store then has a value for each of its columns. A `copy` has the accesses that it writes and reads."""
    joined: dict[Node, Node] = {}  # in the place of the last of its stores
    placed = set(effects)
    for batch in _reorderable_stores(effects):
        for stores in _neighbours(batch):
            for group, copies in _copies_and_others(stores, placed):
                last = max(group, key=lambda store: store.index)
                graph.source = last.source
                joined[last] = _copy(graph, group) if copies else _store(graph, group)
    return [joined.get(node, node) for node in effects if node.op != "store" or node in joined]


def _reorderable_stores(effects: list[Node]) -> Iterator[list[Node]]:
    """Stores to distinct columns of one place, with nothing between them that could tell their order."""
    batches: dict[Memory, dict[Access, Node]] = {}
    for node in effects:
        ended = list(batches) if node.op in REGION_EDGES else [access.place.memory for access in accesses_read(node)]
        if node.op == "store":
            place = node.detail.place
            batch = batches.get(place.memory)
            if batch and (node.detail in batch or next(iter(batch)).place is not place):
                ended.append(place.memory)
        for memory in ended:
            if memory in batches:
                yield list(batches.pop(memory).values())
        if node.op == "store":
            batches.setdefault(node.detail.place.memory, {})[node.detail] = node
    for batch in batches.values():
        yield list(batch.values())


def _neighbours(batch: list[Node]) -> Iterator[list[Node]]:
    """Stores to consecutive columns under one mask."""
    batch.sort(key=lambda store: store.detail.offset)
    runs = itertools.groupby(enumerate(batch), lambda pair: (pair[1].detail.offset - pair[0], pair[1].args[0]))
    for _, run in runs:
        yield [store for _, store in run]


def _copies_and_others(stores: list[Node], placed: set[Node]) -> Iterator[tuple[list[Node], bool]]:
    """Groups that one instruction can store, and whether each is a copy of a run that never changes."""

    def origin(store: Node) -> object:
        mask, value = store.args[:2]
        if value.op != "load" or value in placed or value.dtype != "float32" or not is_everywhere(mask):
            return None
        return value.detail.place, value.detail.offset - store.detail.offset

    others: list[Node] = []
    for source, run in itertools.groupby(stores, origin):
        group = list(run)
        if source is None or len(group) < _SHORTEST_COPY:
            others += group
        else:
            yield group, True
    for run_of_others in _neighbours(others):
        width = _WIDEST_STORE if run_of_others[0].args[1].dtype == "float32" else 1
        for first in range(0, len(run_of_others), width):
            yield run_of_others[first : first + width], False


def _copy(graph: Graph, stores: list[Node]) -> Node:
    _, load, *window = stores[0].args
    accesses = stores[0].detail._replace(count=len(stores)), load.detail._replace(count=len(stores))
    return Node("copy", "", (*window, *load.args), accesses, False, graph)


def _store(graph: Graph, stores: list[Node]) -> Node:
    mask, _, *window = stores[0].args
    values = [store.args[1] for store in stores]
    return Node("store", "", (mask, *values, *window), stores[0].detail._replace(count=len(stores)), False, graph)


def live_nodes(effects: list[Node]) -> set[Node]:
    """What the arrays' final contents, a failure or a loop's end depend on."""
    writers: dict[object, list[Node]] = collections.defaultdict(list)
    pending = []
    for node in effects:
        if node.op == "write":
            writers[node.detail].append(node)
        elif node.op in ("store", "copy"):
            memory = (node.detail if node.op == "store" else node.detail[0]).place.memory
            (writers[memory] if memory.local else pending).append(node)
        elif node.op in ("fail", "loop", "end_loop"):
            pending.append(node)

    live: set[Node] = set()
    while pending:
        while pending:
            node = pending.pop()
            if node in live:
                continue
            live.add(node)
            pending += node.args
            if node.op == "read":
                pending += writers.pop(node.detail, ())
            for access in accesses_read(node):
                pending += writers.pop(access.place.memory, ())
        pending = [edge for edge in _edges_of_live_skips(effects, live) if edge not in live]
    return live


def _edges_of_live_skips(effects: list[Node], live: set[Node]) -> Iterator[Node]:
    open_skips: list[tuple[Node, int]] = []
    live_so_far = 0
    for node in effects:
        if node.op == "skip":
            open_skips.append((node, live_so_far))
        elif node.op == "end_skip":
            skip, live_before = open_skips.pop()
            if live_so_far > live_before:
                yield from (skip, node)
        else:
            live_so_far += node in live
