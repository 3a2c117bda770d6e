"""Computes with less precision where tolerance.py shows that to be harmless.

A chain of float64 operations on float32 data, whose result is rounded to float32, runs in float32. A float32 function
such as `exp` runs as our polynomial in place of the C library's, which `fastmath` also allows.
"""

from collections.abc import Iterable

from ..graph import Graph, with_operands_first
from ..nodes import Convert, Load, Node, Number, Read, known_if_constant
from ..ops import Op
from .ranges import Ranges, Scalars
from .simplify import float32_behind
from .tolerance import Tolerance

_POLYNOMIALS = {
    Op.EXP: Op.FAST_EXP,
    Op.SIN: Op.FAST_SIN,
    Op.COS: Op.FAST_COS,
    Op.ASIN: Op.FAST_ASIN,
    Op.ACOS: Op.FAST_ACOS,
    Op.ATAN2: Op.FAST_ATAN2,
}
# Near their roots these polynomials are close to the function, but not within its last bits.
_ONLY_WITH_FASTMATH = Op.SIN, Op.COS
_LINKS = frozenset({Op.ADD, Op.SUBTRACT, Op.MULTIPLY, Op.DIVIDE, Op.SQRT, Op.EXP, Op.NEGATE, Op.ABS, Op.SELECT})
_SMALLEST_SHARED, _LARGEST_SHARED = 2.0**-120, 2.0**120


def narrow(graph: Graph, scalars: Scalars) -> None:
    varying = [node for node in graph.nodes if node.dtype == "float32" and not node.uniform]
    roundings = {node: node.args[0] for node in varying if isinstance(node, Convert) and _may_link(node.args[0])}
    functions = [node for node in varying if node.op in _POLYNOMIALS]
    if not roundings and not functions:
        return
    ranges = Ranges(scalars)
    tolerance = Tolerance(graph, ranges)
    links = _links(graph, filter(tolerance.is_harmless, roundings.values()), ranges, tolerance)
    approximated = {
        node
        for node in functions
        if "afn" in node.site.fastmath or (node.op not in _ONLY_WITH_FASTMATH and tolerance.allows_float32(node))
    }
    twins: dict[Node, Node] = {}

    def in_float32(operand: Node) -> Number:
        if operand in twins:
            return twins[operand]
        value = known_if_constant(graph.rewritten(operand))
        return value if operand.dtype == "bool" else graph.convert(value, "float32")

    def rule(node: Node) -> Node:
        if node in approximated:
            return graph.formula(_POLYNOMIALS[node.op], "float32", *node.args)
        if node in links:
            twins[node] = graph.node(
                graph.apply(_POLYNOMIALS.get(node.op, node.op), "float32", *map(in_float32, links[node]))
            )
        return twins[roundings[node]] if node in roundings else node

    graph.rewrite(rule, {*approximated, *links, *[node for node, end in roundings.items() if end in links]})


def _may_link(node: Node) -> bool:
    return node.dtype == "float64" and node.op in _LINKS and not node.uniform


def _links(graph: Graph, ends: Iterable[Node], ranges: Ranges, tolerance: Tolerance) -> dict[Node, tuple[Node, ...]]:
    """The float64 operations before these ends that can run in float32, each with its operands."""
    candidates = set(ends)
    for node in reversed(graph.nodes) if candidates else ():
        if node in candidates:
            candidates.update(filter(_may_link, node.args))
    links: dict[Node, tuple[Node, ...]] = {}

    with_float64_data: dict[Node, bool] = {}

    def is_at_hand(operand: Node) -> bool:
        return operand in links or operand.dtype == "bool" or float32_behind(operand) is not None

    def may_be_rounded(operand: Node, user: Node) -> bool:
        if _has_float64_data(operand, with_float64_data):
            return False
        if not operand.uniform:  # only a function is costly enough to be worth it
            return user.op is Op.EXP and tolerance.allows_float32(operand)
        if user.op in (Op.ADD, Op.SUBTRACT) and not tolerance.cannot_cancel(user):
            return False
        size = ranges.of(operand)
        return size.smallest >= _SMALLEST_SHARED and size.largest <= _LARGEST_SHARED

    for node in filter(candidates.__contains__, graph.nodes):
        if tolerance.allows_float32(node) and all(is_at_hand(arg) or may_be_rounded(arg, node) for arg in node.args):
            links[node] = node.args
    return links


def _has_float64_data(root: Node, known: dict[Node, bool]) -> bool:
    for node in with_operands_first(root, known):
        known[node] = node.dtype == "float64" and (isinstance(node, Load | Read) or any(map(known.get, node.args)))
    return known[root]
