"""A pattern matches a formula by its structure."""

from motrix_env_core.native._compiler.graph import Graph
from motrix_env_core.native._compiler.nodes import Argument
from motrix_env_core.native._compiler.ops import Op
from motrix_env_core.native._compiler.passes.matching import match

GRAPH = Graph()
A, B = (GRAPH.pure(Argument("float64", leaf)) for leaf in range(2))


def formula(op, *operands):
    return GRAPH.apply(op, "float64", *operands)


def test_a_name_stands_for_one_node():
    assert match((Op.ADD, "x", "x"), formula(Op.ADD, A, A)) == {"x": A}
    assert match((Op.ADD, "x", "x"), formula(Op.ADD, A, B)) is None


def test_only_a_commutative_operation_matches_with_its_operands_swapped():
    assert match((Op.MULTIPLY, 2, "x"), formula(Op.MULTIPLY, A, 2.0)) == {"x": A}
    assert match((Op.DIVIDE, 2, "x"), formula(Op.DIVIDE, A, 2.0)) is None
