"""Under `fastmath`, computes a float32 product and the sum that it goes into with one instruction and one rounding."""

import collections

from ..graph import Graph
from ..nodes import Node
from ..ops import Op

# Two steps of a sum of products, and the operation that takes both.
_PAIRS = {
    (Op.MULTIPLY, Op.ADD_PRODUCT): Op.PRODUCT_SUM,
    (Op.MULTIPLY, Op.SUBTRACT_PRODUCT): Op.PRODUCT_DIFFERENCE,
    (Op.ADD_PRODUCT, Op.ADD_PRODUCT): Op.ADD_PRODUCT_SUM,
    (Op.ADD_PRODUCT, Op.SUBTRACT_PRODUCT): Op.ADD_PRODUCT_DIFFERENCE,
    (Op.SUBTRACT_PRODUCT, Op.SUBTRACT_PRODUCT): Op.SUBTRACT_PRODUCT_SUM,
}


def fuse(graph: Graph) -> None:
    sums = {node for node in graph.nodes if node.op in (Op.ADD, Op.SUBTRACT) and _may_fuse(node)}
    if not sums:
        return
    uses = collections.Counter(arg for node in graph.nodes for arg in node.args)
    sole_users = {node for node in sums if uses[node.args[0]] == 1}

    def rule(node: Node) -> Node:
        if node not in sums:
            return node
        a, b = node.args
        if _is_product(b):
            op = Op.ADD_PRODUCT if node.op is Op.ADD else Op.SUBTRACT_PRODUCT
            if node in sole_users and (a.op, op) in _PAIRS and not a.uniform:
                return graph.formula(_PAIRS[a.op, op], "float32", *a.args, *b.args)
            return graph.formula(op, "float32", a, *b.args)
        if _is_product(a):
            return graph.formula(Op.ADD_PRODUCT if node.op is Op.ADD else Op.PRODUCT_MINUS, "float32", b, *a.args)
        return node

    graph.rewrite(rule)


def _may_fuse(node: Node) -> bool:
    return node.dtype == "float32" and not node.uniform and "contract" in node.site.fastmath


def _is_product(node: Node) -> bool:
    return node.op is Op.MULTIPLY and _may_fuse(node)
