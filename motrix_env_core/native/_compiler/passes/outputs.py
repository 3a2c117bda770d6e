"""Has an array operation write its result straight to where the next one would copy it."""

import collections
import itertools

from ..graph import Graph
from ..memory import Access
from ..nodes import Call, MemoryNode, Node


def without_copied_outputs(graph: Graph) -> None:
    accesses = [access for node in graph.nodes if isinstance(node, MemoryNode) for access in node.accesses()]
    uses = collections.Counter(access.place.memory for access in accesses)
    copies: set[Node] = set()
    for maker, copy in itertools.pairwise(graph.effects):
        if not (isinstance(maker, Call) and isinstance(copy, Call) and copy.operation == "copy" and copy.read):
            continue
        (source,), (target,) = copy.read, copy.written
        is_handed_over = source.place.memory.local and source in maker.written and uses[source.place.memory] == 2
        if is_handed_over and maker not in copies and not any(map(target.may_overlap, maker.accesses())):
            maker.operands = [
                target if isinstance(each, Access) and each == source else each for each in maker.operands
            ]
            maker.written = tuple(target if each == source else each for each in maker.written)
            copies.add(copy)
    graph.remove(copies)
