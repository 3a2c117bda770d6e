"""Gives float64 calls of the C library to our vector functions, whose last bit may differ.

A result keeps the library's bits if arithmetic leads from it to a whole number or to a test of equality. Such code
counts on exact values: `int(atan2(1, 1) / (pi / 4))` must not change bins. Under `fastmath`, it cannot.
"""

import collections

from ..dtypes import FLOATS
from ..graph import Graph
from ..memory import Memory, Variable
from ..nodes import Constant, MemoryNode, Node, Read, Write
from ..ops import Op

_ON_VECTORS = {Op(op.value.removeprefix("fast_")): op for op in Op if op.value.startswith("fast_")}
_TO_WHOLE_NUMBERS = frozenset({Op.FLOOR, Op.CEIL, Op.TRUNC, Op.RINT})


def vectorise(graph: Graph) -> None:
    calls = [node for node in graph.nodes if node.op in _ON_VECTORS and node.dtype == "float64" and not node.uniform]
    exact = _needed_exactly(graph) - _drawn(graph) if calls else set()
    for node in calls:
        if node not in exact or "afn" in node.site.fastmath:
            node.op = _ON_VECTORS[node.op]


def _drawn(graph: Graph) -> set[Node]:
    """What comes from our random numbers alone, which are not Numba's anyway."""
    drawn = {node for node in graph.nodes if node.op is Op.SPLITMIX_FRACTION}
    for node in graph.nodes if drawn else ():
        varying = [arg for arg in node.args if not isinstance(arg, Constant)]
        if varying and not node.ordered and drawn.issuperset(varying):
            drawn.add(node)
    return drawn


def _needs_exact_operands(node: Node) -> bool:
    if node.op is Op.EQUAL:
        return node.args[0] is not node.args[1]  # which would be a test for NaN
    return node.op in _TO_WHOLE_NUMBERS or (node.op is Op.CONVERT and node.dtype not in FLOATS)


def _needed_exactly(graph: Graph) -> set[Node]:
    """A read may see any write to its array or variable, in an earlier turn or call too."""
    writers: dict[Memory | Variable, list[Node]] = collections.defaultdict(list)
    for node in graph.effects:
        if isinstance(node, Write):
            writers[node.variable].append(node)
        elif isinstance(node, MemoryNode):
            for access in node.written:
                writers[access.place.memory].append(node)

    exact: set[Node] = set()
    pending = list(filter(_needs_exact_operands, graph.nodes))
    while pending:
        node = pending.pop()
        if node in exact:
            continue
        exact.add(node)
        pending += [arg for arg in node.args if arg.dtype in FLOATS]
        if isinstance(node, MemoryNode):
            for access in node.read:
                pending += writers.pop(access.place.memory, ())
        elif isinstance(node, Read):
            pending += writers.pop(node.variable, ())
    return exact
