"""Where loops over envs have been put into one graph, gives a later one the values that an earlier one has stored."""

from ..graph import Graph
from ..memory import Access, Memory
from ..nodes import Edge, Load, MemoryNode, Node, Store, is_everywhere
from ..ops import Op


def merge(graph: Graph) -> None:
    cuts = {node for node in graph.effects if node.op is Op.CUT}
    if not cuts:
        return
    stored: dict[Memory, dict[Access, Store]] = {}
    sources: dict[Node, Store] = {}
    in_regions = _written_in_regions(graph.effects)
    for node in graph.effects:
        if isinstance(node, Load) and node.access in stored.get(node.access.place.memory, ()):
            sources[node] = stored[node.access.place.memory][node.access]
        elif isinstance(node, MemoryNode):
            for place, _, _ in node.written:
                if place.located or place.memory in in_regions or not isinstance(node, Store):
                    stored.pop(place.memory, None)
                elif is_everywhere(node.args[0]):
                    stored.setdefault(place.memory, {})[node.access] = node
                else:
                    stored.get(place.memory, {}).pop(node.access, None)
    graph.remove(cuts)
    graph.rewrite(lambda load: sources[load].args[1], sources, merge=True)


def _written_in_regions(effects: list[Node]) -> set[Memory]:
    """A region may run more or less than once."""
    written: set[Memory] = set()
    depth = 0
    for node in effects:
        if isinstance(node, Edge):
            depth += (node.op in (Op.SKIP, Op.LOOP)) - (node.op in (Op.END_SKIP, Op.END_LOOP))
        elif depth and isinstance(node, MemoryNode):
            written |= {access.place.memory for access in node.written}
    return written
