"""Under `fastmath`, a float32 product that `combine` has put into a sum is not rounded before it is added."""

from ..graph import Graph
from ..ops import Op

_FUSED = {Op(op.value.removeprefix("fused_")): op for op in Op if op.value.startswith("fused_")}


def fuse(graph: Graph) -> None:
    for node in graph.nodes:
        if "contract" in node.site.fastmath and node.dtype == "float32":
            node.op = _FUSED.get(node.op, node.op)
