"""Finds what is the same for all the envs of a tile, such as a loop's counter and what comes from it alone."""

from ..graph import Graph
from ..memory import Variable
from ..nodes import Keep, Load, Locate, Node, Read, Write


def same_in_a_tile(graph: Graph) -> set[Node | Variable]:
    """It takes every variable for such, until a write shows that it is not."""
    writes = [node for node in graph.effects if isinstance(node, Write)]
    variables = {write.variable for write in writes}
    while True:
        same: set[Node | Variable] = {*variables}
        for node in graph.nodes:
            if node.uniform or (same.issuperset(node.args) and _follows_its_operands(node, variables)):
                same.add(node)
        varying = {write.variable for write in writes if write.args[0] not in same}
        if variables.isdisjoint(varying):
            return same
        variables -= varying


def _follows_its_operands(node: Node, variables: set[Variable]) -> bool:
    if isinstance(node, Read):
        return node.variable in variables
    return not node.differs_by_env() and (not node.ordered or isinstance(node, Keep | Load | Locate))
