"""Drops the effects that make no difference, and joins stores to neighbouring columns."""

import collections
import itertools
from collections.abc import Iterator
from typing import Any

from ..graph import REGION_EDGES, Access, Graph, Memory, Node, RowWork, access_written, accesses_read
from .patterns import SHORTEST_RUN

_WIDEST_STORE = 4
_DEEPEST_ROW_FORMULA = 3

RowFormula = tuple[Any, ...]
"""One of three: ("run", place, how far its column is from the stored one, its window if any), ("number", node), or
(array operation, a, b)."""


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
    """A store then has a value for each of its columns. A `row_formula` writes a run from other runs."""
    joined: dict[Node, Node] = {}  # in the place of the last of its stores
    placed = set(effects)
    for batch in _reorderable_stores(effects):
        for stores in _neighbours(batch):
            for group, formula in _groups(stores, placed):
                last = max(group, key=lambda store: store.index)
                graph.source = last.source
                joined[last] = _row_formula(graph, group, formula) if formula else _store(graph, group)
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


def _groups(stores: list[Node], placed: set[Node]) -> Iterator[tuple[list[Node], RowFormula | None]]:
    """Long runs that have one formula, and the other stores in groups that one lane instruction can take."""
    as_rows = len(stores) >= SHORTEST_RUN and is_everywhere(stores[0].args[0])

    def formula_of(store: Node) -> RowFormula | None:
        return _formula(store.args[1], store.detail.offset, placed) if as_rows else None

    others: list[Node] = []
    for formula, run in itertools.groupby(stores, formula_of):
        group = list(run)
        if formula is None or len(group) < SHORTEST_RUN:
            others += group
        else:
            yield group, formula
    for neighbours in _neighbours(others):
        width = _WIDEST_STORE if neighbours[0].args[1].dtype == "float32" else 1
        for first in range(0, len(neighbours), width):
            yield neighbours[first : first + width], None


def _formula(value: Node, column: int, placed: set[Node], depth: int = 0) -> RowFormula | None:
    """If array operations can compute the value from memory that never changes."""
    if value.dtype != "float32" or value in placed or depth > _DEEPEST_ROW_FORMULA:
        return None
    if value.op == "load":
        return "run", value.detail.place, value.detail.offset - column, value.args
    if value.op not in ("add", "subtract", "multiply"):
        return None
    a, b = (_formula(arg, column, placed, depth + 1) for arg in value.args)
    if a and b:
        return value.op, a, b
    run, factor = (a, value.args[1]) if a else (b, value.args[0])
    return ("scale", run, ("number", factor)) if run and value.op == "multiply" else None


def _row_formula(graph: Graph, stores: list[Node], formula: RowFormula) -> Node:
    written = stores[0].detail._replace(length=len(stores))
    numbers, windows, read = [], list(stores[0].args[2:]), []
    pending = [formula]
    while pending:
        kind, *parts = pending.pop()
        if kind == "number":
            numbers += parts
        elif kind == "run":
            place, distance, window = parts
            read.append(Access(place, written.offset + distance, written.length))
            windows += window
        else:
            pending += parts[::-1]
    return Node("row_formula", "", (*numbers, *windows), RowWork(written, tuple(read), formula), False, graph)


def _store(graph: Graph, stores: list[Node]) -> Node:
    mask, _, *window = stores[0].args
    values = [store.args[1] for store in stores]
    return Node("store", "", (mask, *values, *window), stores[0].detail._replace(length=len(stores)), False, graph)


def live_nodes(effects: list[Node]) -> set[Node]:
    """What the arrays' final contents, a failure or a loop's end depend on."""
    writers: dict[object, list[Node]] = collections.defaultdict(list)
    pending: list[Node] = []
    for node in effects:
        if node.op == "write":
            writers[node.detail].append(node)
        elif written := access_written(node):
            memory = written.place.memory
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
