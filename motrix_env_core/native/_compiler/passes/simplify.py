"""Cheaper forms of the same arithmetic, which give the same bits."""

import math
from collections.abc import Callable

import numpy as np

from ..dtypes import as_type
from ..graph import Graph
from ..nodes import Constant, Convert, Node, Number
from ..ops import Op

# On float32 numbers these round nothing, so they give in float32 what they give in float64.
_LOSSLESS = frozenset(
    {Op.NEGATE, Op.ABS, Op.MIN, Op.MAX, Op.SELECT, Op.COPYSIGN, Op.FMOD, Op.FLOOR, Op.CEIL, Op.TRUNC, Op.RINT}
    | {Op.LESS, Op.LESS_EQUAL, Op.EQUAL, Op.ISFINITE}
)
# Float64 has over twice float32's digits, so rounding these to one and then to the other is the same as rounding once.
_ROUNDED_ONCE = frozenset({Op.ADD, Op.SUBTRACT, Op.MULTIPLY, Op.DIVIDE, Op.SQRT})


def simplify(graph: Graph) -> None:
    rules = {node: rule for node in graph.nodes if node.args and (rule := _RULES.get((node.op, node.args[-1].dtype)))}

    def simplified(node: Node) -> Node:
        simpler = rules[node](graph, node)
        return node if simpler is None else graph.node(graph.convert(simpler, node.dtype))

    graph.rewrite(simplified, rules)
    _join_selects(graph)


def _join_selects(graph: Graph) -> None:
    """Nested branches that leave a variable as it is need one select, since masks cost little."""
    selects = [node for node in graph.nodes if node.op is Op.SELECT and node.dtype != "bool"]
    uses = graph.uses() if selects else {}
    owned = {node for node in selects if uses[node] == 1}

    def joined(node: Node) -> Node:
        outer, yes, no = node.args
        for inner, kept, is_yes in ((yes, no, True), (no, yes, False)):
            if inner in owned and kept in inner.args[1:]:
                test, first, second = inner.args
                changes, new = (test, first) if second is kept else (graph.negation(test), second)
                both = graph.conjunction(outer if is_yes else graph.negation(outer), changes)
                result = graph.node(graph.select(both, new, kept))
                if result.op is Op.SELECT and node in owned:
                    owned.add(result)
                return result
        return node

    graph.rewrite(joined, {node for node in selects if not owned.isdisjoint(node.args[1:])})


def _rounding(graph: Graph, node: Node) -> Number | None:
    (value,) = node.args
    if node.dtype != "float32":
        return None
    if value.op not in _ROUNDED_ONCE:
        return float32_behind(value)
    simpler = _in_float32(graph, value)
    return _scaled_sum(graph, value) if simpler is None and value.op in (Op.ADD, Op.SUBTRACT) else simpler


def _scaled_sum(graph: Graph, node: Node) -> Number | None:
    """In `1.0 - 2.0 * x`, the product has no more digits than x, so the sum is one of two float32 numbers."""
    for other, product in (node.args, node.args[::-1]) if node.op is Op.ADD else (node.args,):
        for factor, scaled in (product.args, product.args[::-1]) if product.op is Op.MULTIPLY else ():
            a, power, b = map(float32_behind, (other, factor, scaled))
            if a is not None and b is not None and isinstance(power, np.float32) and abs(math.frexp(power)[0]) == 0.5:
                terms = map(graph.node, (a, power if node.op is Op.ADD else -power, b))
                return graph.formula(Op.ADD_SCALED, "float32", *terms)
    return None


def _in_float32(graph: Graph, node: Node) -> Number | None:
    """The node's operation on the float32 numbers that its float64 operands are, if they all are."""
    operands = []
    for arg in node.args:
        operand = arg if arg.dtype == "bool" else float32_behind(arg)
        if operand is None:
            return None
        operands.append(operand)
    return graph.apply(node.op, "bool" if node.dtype == "bool" else "float32", *operands)


def float32_behind(node: Node) -> Number | None:
    """The float32 that has the very value of a float64 node, if that is plain to see."""
    if isinstance(node, Convert):
        return node.args[0] if node.args[0].dtype == "float32" else None
    if not isinstance(node, Constant):
        return None
    rounded = as_type(node.value, "float32")
    return rounded if float(rounded) == node.value or math.isnan(rounded) else None


def _sum_of_constants(graph: Graph, node: Node) -> Number | None:
    """A counter, or a random state, that is advanced many times takes one addition for each value."""
    earlier, step = node.args
    if not (isinstance(step, Constant) and earlier.op is Op.ADD and isinstance(first := earlier.args[1], Constant)):
        return None
    return graph.apply(Op.ADD, node.dtype, earlier.args[0], graph.apply(Op.ADD, node.dtype, first.value, step.value))


# By an operation and the type of its last operand.
_RULES: dict[tuple[Op, str], Callable[[Graph, Node], Number | None]] = {
    (Op.CONVERT, "float64"): _rounding,
    **{(op, "float64"): _in_float32 for op in _LOSSLESS},
    **{(Op.ADD, dtype): _sum_of_constants for dtype in ("int64", "uint64")},
}
