"""The range that we derive for a value holds for every number that it can be."""

import itertools
import math

import numpy as np
import pytest

from motrix_env_core.native._compiler.dtypes import as_type
from motrix_env_core.native._compiler.folding import fold
from motrix_env_core.native._compiler.graph import Graph
from motrix_env_core.native._compiler.nodes import Argument
from motrix_env_core.native._compiler.ops import Op
from motrix_env_core.native._compiler.passes.ranges import Range, Ranges

INF = math.inf
RANGES = [
    (-INF, INF),
    (0, INF),
    (-INF, 0),
    (0, 0),
    (2, 3),
    (-3, -2),
    (-2, 5),
    (1e-30, 1e-25),
    (1e25, 1e30),
    (-1e30, -1e-30),
]
RANGES += [(-800, -750), (90, 800), (0.25, 0.5)]
UNARY = [Op.NEGATE, Op.ABS, Op.SQRT, Op.EXP, Op.SIN]
BINARY = [Op.ADD, Op.SUBTRACT, Op.MULTIPLY, Op.DIVIDE, Op.MIN, Op.MAX]


class Given:
    def __init__(self, *ranges):
        self.ranges, self.relied_on = ranges, set()

    def range_of(self, argument):
        return Range(*self.ranges[argument.leaf])

    def rely_on(self, argument):
        self.relied_on.add(argument.leaf)


def derived(op, dtype, ranges, leaves):
    graph = Graph()
    operands = [graph.convert(graph.pure(Argument("float64", leaf)), dtype) for leaf in leaves]
    return Ranges(Given(*ranges)).of(graph.formula(op, dtype, *operands))


def inside(bounds, dtype):
    points = [*bounds, 0.0, -0.0, 1, -1, 2.5, -2.5, 1e-300, 1e300, -1e300]
    return [
        as_type(float(value), dtype)
        for value in (*[each for each in points if bounds[0] <= each <= bounds[1]], math.nan)
    ]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    ("op", "leaves"), [*[(op, [0]) for op in UNARY], *[(op, [0, 1]) for op in BINARY], (Op.MULTIPLY, [0, 0])]
)
def test_a_range_holds(op, leaves, dtype):
    for ranges in itertools.product(RANGES, repeat=max(leaves) + 1):
        low, high = derived(op, dtype, ranges, leaves)
        for values in itertools.product(*[inside(bounds, dtype) for bounds in ranges]):
            result = float(fold(op, dtype, [values[leaf] for leaf in leaves]))
            assert math.isnan(result) or low <= result <= high or np.isclose(result, [low, high], 1e-5, 0).any(), ranges


@pytest.mark.parametrize(
    ("op", "ranges", "expected"),
    [
        (Op.NEGATE, [(2, 3)], (-3, -2)),
        (Op.ABS, [(-2, 5)], (0, 5)),
        (Op.ABS, [(-3, -2)], (2, 3)),
        (Op.SQRT, [(4, 9)], (2, 3)),
        (Op.SQRT, [(-4, -1)], (0, 0)),
        (Op.EXP, [(-INF, 0)], (0, 1)),
        (Op.ADD, [(2, 3), (-2, 5)], (0, 8)),
        (Op.SUBTRACT, [(2, 3), (-2, 5)], (-3, 5)),
        (Op.MULTIPLY, [(2, 3), (-2, 5)], (-6, 15)),
        (Op.MULTIPLY, [(0, 0), (-INF, INF)], (0, 0)),
        (Op.DIVIDE, [(2, 3), (0.25, 0.5)], (4, 12)),
        (Op.MIN, [(2, 3), (-2, 5)], (-2, 3)),
        (Op.MAX, [(2, 3), (-2, 5)], (2, 5)),
    ],
)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_range_is_no_wider_than_it_must_be(op, ranges, expected, dtype):
    assert derived(op, dtype, ranges, range(len(ranges))) == expected


def test_only_the_scalars_that_bound_a_value_are_relied_on():
    graph, given = Graph(), Given((2, 3), (4, 5), (1, 1))
    first, second, third = (graph.pure(Argument("float64", leaf)) for leaf in range(3))
    ranges, sine = Ranges(given), graph.formula(Op.SIN, "float64", third)
    assert not ranges.is_unbounded(second) and not given.relied_on
    assert ranges.of(graph.formula(Op.ADD, "float64", graph.formula(Op.ABS, "float64", sine), first)) == (2, INF)
    assert given.relied_on == {0}


def test_an_integer_may_wrap_so_it_has_no_range():
    graph = Graph()
    count = graph.pure(Argument("int64", 0))
    assert Ranges(Given((2, 3))).is_unbounded(graph.formula(Op.MULTIPLY, "int64", count, count))


def test_a_tiny_negative_float32_keeps_its_sign():
    assert derived(Op.MULTIPLY, "float32", [(-1e-20, -1e-20), (1e-20, 1e-20)], [0, 1]) == (-(2.0**-126), 0)
