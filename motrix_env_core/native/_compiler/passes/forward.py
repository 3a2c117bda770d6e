"""Frees values from memory's order.

A reload becomes the value that was stored. A load from memory that nothing writes may happen at any time, so two of
them become one, and one that all envs share is made once for the whole batch.
"""

from ..graph import Graph
from ..nodes import Keep, Load, Memory, MemoryNode, Node
from ..ops import Op


def written_memories(graph: Graph) -> set[Memory]:
    return {
        node.written.place.memory for node in graph.effects if isinstance(node, MemoryNode) and node.written is not None
    }


def forward(graph: Graph) -> None:
    written = written_memories(graph)

    def rule(node: Node) -> Node:
        if isinstance(node, Load):
            if node.op is Op.RELOAD:
                return node.args[0]
            if node.access.place.memory not in written:
                return graph.pure(Load(node.access, node.args))
        elif isinstance(node, Keep) and node.args[0].uniform:
            return node.args[0]
        return node

    graph.rewrite(rule)
