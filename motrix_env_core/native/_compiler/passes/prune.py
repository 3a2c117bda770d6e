"""Removes what makes no difference: stores that are overwritten or never read, and values that nothing uses."""

import collections
from collections.abc import Iterator

from ..graph import Graph
from ..memory import Memory, Variable
from ..nodes import Fail, MemoryNode, Node, Read, Store, Write, is_everywhere
from ..ops import Op

_LOOP_EDGES = Op.LOOP, Op.END_LOOP


def prune(graph: Graph) -> None:
    live = _live_nodes(without_overwritten_stores(graph.effects))
    graph.remove({node for node in graph.nodes if node not in live})


def without_overwritten_stores(effects: list[Node]) -> list[Node]:
    kept = []
    # Going backwards: for each column, the mask under which it is stored before anything reads it.
    stored_later: dict[Memory, dict[int, Node]] = collections.defaultdict(dict)
    for node in reversed(effects):
        if isinstance(node, Store):
            place, offset, length = node.access
            if length == 1 and not place.shifted:
                columns, mask = stored_later[place.memory], node.args[0]
                later = columns.get(offset)
                if later is not None and (later is mask or is_everywhere(later)):
                    continue
                columns[offset] = mask
        elif isinstance(node, MemoryNode):
            for place, offset, length in node.read:
                if length == 1 and not place.shifted:
                    stored_later[place.memory].pop(offset, None)
                else:
                    stored_later.pop(place.memory, None)
        elif node.op in _LOOP_EDGES:
            stored_later.clear()
        kept.append(node)
    return kept[::-1]


def _live_nodes(effects: list[Node]) -> set[Node]:
    """What the arrays' final contents, a failure or a loop's end depend on."""
    writers: dict[Memory | Variable, list[Node]] = collections.defaultdict(list)
    pending: list[Node] = []
    for node in effects:
        if isinstance(node, MemoryNode):
            for access in node.written:
                memory = access.place.memory
                (writers[memory] if memory.local or memory.temporary else pending).append(node)
        elif isinstance(node, Write):
            writers[node.variable].append(node)
        elif isinstance(node, Fail) or node.op in _LOOP_EDGES:
            pending.append(node)

    live: set[Node] = set()
    while pending:
        while pending:
            node = pending.pop()
            if node in live:
                continue
            live.add(node)
            pending += node.args
            if isinstance(node, MemoryNode):
                for access in node.read:
                    pending += writers.pop(access.place.memory, ())
            elif isinstance(node, Read):
                pending += writers.pop(node.variable, ())
        pending = [edge for edge in _edges_of_live_skips(effects, live) if edge not in live]
    return live


def _edges_of_live_skips(effects: list[Node], live: set[Node]) -> Iterator[Node]:
    open_skips: list[tuple[Node, int]] = []
    live_so_far = 0
    for node in effects:
        if node.op is Op.SKIP:
            open_skips.append((node, live_so_far))
        elif node.op is Op.END_SKIP:
            skip, live_before = open_skips.pop()
            if live_so_far > live_before:
                yield from (skip, node)
        else:
            live_so_far += node in live
