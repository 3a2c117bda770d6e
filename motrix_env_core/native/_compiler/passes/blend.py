"""Follows a number in memory through stores that only some envs make, by selecting between its values.

A later load then needs no memory. A store for some envs and an earlier one for all become one store.
"""

from typing import NamedTuple

from ..graph import Graph
from ..memory import Access, Memory
from ..nodes import Edge, Load, MemoryNode, Node, Store, is_everywhere

_LONGEST_CHAIN = 200  # which is followed by recursion


class _Content(NamedTuple):
    """What a column holds after a load or a store. A store for some envs changes what it held `before`.

    `unread` is a store for all envs that nothing has loaded yet, and `depth` the length of this chain.
    """

    node: Load | Store
    before: "_Content | None" = None
    unread: Store | None = None
    depth: int = 0


def blend(graph: Graph) -> None:
    if all(is_everywhere(node.args[0]) for node in graph.effects if isinstance(node, Store)):
        return
    known: dict[Memory, dict[Access, _Content]] = {}
    loads: dict[Node, _Content] = {}
    stores: dict[Node, _Content] = {}
    overwritten: set[Node] = set()
    for node in graph.effects:
        if isinstance(node, Edge):
            known.clear()
        elif isinstance(node, Load | Store):
            columns = known.setdefault(node.access.place.memory, {})
            if columns and next(iter(columns)).place is not node.access.place:  # it may be the same column
                columns.clear()
            before = columns.get(node.access)
            if isinstance(node, Load) and before:
                loads[node] = before
            elif isinstance(node, Load):
                columns[node.access] = _Content(node)
            elif is_everywhere(node.args[0]):
                columns[node.access] = _Content(node, None, node)
            elif not before or before.depth == _LONGEST_CHAIN:
                columns.pop(node.access, None)
            elif before.unread is None:
                columns[node.access] = _Content(node, before, None, before.depth + 1)
            else:
                stores[node] = columns[node.access] = _Content(node, before, node, before.depth + 1)
                overwritten.add(before.unread)
        elif isinstance(node, MemoryNode):
            for access in node.accesses():
                known.pop(access.place.memory, None)

    values: dict[Node, Node] = {}

    def value_of(content: _Content) -> Node:
        node, before = content.node, content.before
        if isinstance(node, Load):
            return node
        if node not in values:
            mask, value = map(graph.rewritten, node.args[:2])
            values[node] = graph.node(graph.select(mask, value, value_of(before))) if before else value
        return values[node]

    def rule(node: Node) -> Node:
        if node in loads:
            return value_of(loads[node])
        assert isinstance(node, Store)
        return graph.effect(Store(node.access, (graph.node(True), value_of(stores[node]), *node.args[2:])))

    graph.remove(overwritten)
    graph.rewrite(rule, (loads | stores).keys())
