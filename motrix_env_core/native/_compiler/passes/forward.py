"""Frees values from memory's order.

A reload becomes the value that was stored. A load from memory that nothing writes may happen at any time, so two of
them become one, and one that all envs share is made once for the whole batch.
"""

from ..graph import Graph
from ..nodes import Keep, Load, Node
from ..ops import Op


def forward(graph: Graph) -> None:
    written = graph.written_memory()

    def rule(node: Node) -> Node:
        if node.op is Op.RELOAD or (isinstance(node, Keep) and node.args[0].uniform):
            return node.args[0]
        if isinstance(node, Load) and node.access.place.memory not in written:
            return graph.pure(Load(node.access, node.args))
        return node

    graph.rewrite(rule, {node for node in graph.effects if isinstance(node, (Load, Keep))}, merge=True)
