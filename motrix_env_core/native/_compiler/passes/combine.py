"""Computes an operation and those that only it uses with one instruction, which rounds each step as before."""

from ..graph import Graph
from ..nodes import Node
from ..ops import Op

_WITH_PRODUCT_AFTER = {Op.ADD: Op.ADD_PRODUCT, Op.SUBTRACT: Op.SUBTRACT_PRODUCT}
_WITH_PRODUCT_BEFORE = {Op.ADD: Op.ADD_PRODUCT, Op.SUBTRACT: Op.PRODUCT_MINUS}
_WIDENING = {Op.ADD: Op.ADD_WIDENED, Op.SUBTRACT: Op.SUBTRACT_WIDENED, Op.MULTIPLY: Op.MULTIPLY_WIDENED}
# Two steps of a sum of products, and the operation that takes both.
_PAIRS = {
    (Op.MULTIPLY, Op.ADD): Op.PRODUCT_SUM,
    (Op.MULTIPLY, Op.SUBTRACT): Op.PRODUCT_DIFFERENCE,
    (Op.ADD_PRODUCT, Op.ADD): Op.ADD_PRODUCT_SUM,
    (Op.ADD_PRODUCT, Op.SUBTRACT): Op.ADD_PRODUCT_DIFFERENCE,
    (Op.SUBTRACT_PRODUCT, Op.SUBTRACT): Op.SUBTRACT_PRODUCT_SUM,
    (Op.SUBTRACT_PRODUCT, Op.ADD): Op.SUBTRACT_PRODUCT_DIFFERENCE,
}


def combine(graph: Graph) -> None:
    """It changes nodes where they are, since each keeps its value and needs only what its parts needed."""
    uses = graph.uses()
    absorbed: set[Node] = set()

    def become(node: Node, op: Op, args: tuple[Node, ...], *parts: Node) -> None:
        node.op, node.args = op, args
        for part in parts:
            node.share_with(part.site)
        absorbed.update(parts)

    for node in graph.nodes:
        if node.op is Op.SELECT and node.dtype == "int64" and not node.uniform:
            test, yes, no = node.args
            if test.op is Op.LESS and uses[test] == 1 and test.args in ((yes, no), (no, yes)):
                become(node, Op.MIN if test.args[0] is yes else Op.MAX, (no, yes), test)
        if node.op not in _WIDENING or node.uniform or node.dtype not in ("float32", "float64"):
            continue
        op, (a, b) = node.op, node.args
        owns_a, owns_b = uses[a] == 1 and not a.uniform, uses[b] == 1 and not b.uniform
        if op is Op.MULTIPLY and a is b and a.op is Op.SUBTRACT and uses[a] == 2 and not a.uniform:
            become(node, Op.SQUARED_GAP, a.args, a)
        elif op is not Op.MULTIPLY and owns_b and b.op is Op.MULTIPLY:
            if owns_a and (a.op, op) in _PAIRS:
                become(node, _PAIRS[a.op, op], a.args + b.args, a, b)
            else:
                become(node, _WITH_PRODUCT_AFTER[op], (a, *b.args), b)
        elif op is not Op.MULTIPLY and owns_a and a.op is Op.MULTIPLY:
            become(node, _WITH_PRODUCT_BEFORE[op], (b, *a.args), a)
        elif owns_b and _is_widening(b):
            become(node, _WIDENING[op], (a, *b.args), b)
        elif owns_a and _is_widening(a) and op is not Op.SUBTRACT:
            become(node, _WIDENING[op], (b, *a.args), a)
    graph.remove(absorbed)


def _is_widening(node: Node) -> bool:
    return node.op is Op.CONVERT and node.args[0].dtype == "float32"
