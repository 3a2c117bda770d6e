"""A graph prints itself, checks itself, and folds known numbers as the lane instructions compute them."""

import numpy as np
import pytest

import motrix_env_core.native as native
from motrix_env_core.native._compiler import nodes
from motrix_env_core.native._compiler.dtypes import as_type
from motrix_env_core.native._compiler.emit import emit
from motrix_env_core.native._compiler.errors import GraphError
from motrix_env_core.native._compiler.folding import fold
from motrix_env_core.native._compiler.graph import Graph
from motrix_env_core.native._compiler.memory import Access, Memory, Place
from motrix_env_core.native._compiler.nodes import Edge, Load, Node, Store
from motrix_env_core.native._compiler.ops import CONVERSIONS, SIGNATURES, Op
from motrix_env_core.native._compiler.passes.pipeline import NAMES
from motrix_env_core.native._program import Builder

from .kernels import assert_same_bits, kernel_from, normal


def test_each_pass_prints_its_graph_with_the_users_lines():
    kernel = kernel_from("if x[e] > 0:\n    out[e] = x[e] * 2.0")
    graphs = kernel.graphs(normal(3), normal(3))
    assert list(graphs) == ["traced", *NAMES]
    assert "float64 = multiply" in graphs["forward"] and "float64" not in graphs["simplify"].replace("convert", "")
    lines = [line.split("#") for line in graphs["fuse"].splitlines()]
    assert [text.strip() for text, _ in lines] == [
        "%0: uniform float32 = constant 0.0",
        "%1: float32 = load x[0]",
        "%2: bool = less %0, %1",
        "%3: uniform float32 = constant 2.0",
        "%4: float32 = multiply %1, %3",
        "store out[0] %2, %4",
    ]
    assert [where.rpartition(":")[2] for _, where in lines] == list("333444")


def test_a_region_is_indented():
    lines = kernel_from("while out[e] < 3:\n    out[e] += 1").graphs(normal(3), normal(3))["traced"].splitlines()
    start, end = (next(n for n, line in enumerate(lines) if line.split()[0] == edge) for edge in ("loop", "end_loop"))
    depths = [len(line) - len(line.lstrip()) for line in lines[start : end + 1]]
    assert depths == [depths[0], *[depths[0] + 2] * (end - start - 1), depths[0]]


def test_a_pass_that_is_left_out_does_not_run_and_an_unknown_one_is_refused():
    assert list(kernel_from("out[e] = x[e]", without=NAMES[1:]).graphs(normal(1), normal(1))) == ["traced", NAMES[0]]
    for names in ({"narow"}, "narrow"):
        with pytest.raises(ValueError, match="expected a set of passes among 'merge', 'prune', "):
            native.jit(without=names)


def small_graph():
    graph, place = Graph(), Place(Memory("x", "float32", 2), 2)
    loaded = graph.effect(Load(Access(place, 0), ()))
    doubled = graph.formula(Op.ADD, "float32", loaded, loaded)
    store = graph.effect(Store(Access(place, 1), (graph.node(True), doubled)))
    graph.verify()
    return graph, doubled, store


DAMAGE = {
    "cannot have the operands": lambda graph, doubled, store: setattr(doubled, "args", doubled.args[:1]),
    "float64> cannot have": lambda graph, doubled, store: setattr(doubled, "dtype", "float64"),
    "xor float32> cannot have": lambda graph, doubled, store: setattr(doubled, "op", Op.XOR),
    "before an operand": lambda graph, doubled, store: graph.nodes.remove(doubled),
    "before an effect that it needs": lambda graph, doubled, store: graph.effects.reverse(),
    "once each": lambda graph, doubled, store: graph.effects.append(store),
    "wrongly marked": lambda graph, doubled, store: setattr(doubled, "uniform", True),
    "windows of its places": lambda graph, doubled, store: setattr(store.access.place, "shifted", True),
    "must be among the effects": lambda graph, doubled, store: graph.pure(nodes.Keep(doubled)),
    "has no end": lambda graph, doubled, store: graph.effect(Edge(Op.LOOP)),
    "not open": lambda graph, doubled, store: graph.effect(Edge(Op.END_SKIP)),
}


@pytest.mark.parametrize("message", DAMAGE)
def test_a_damaged_graph_is_found_out(message):
    graph, doubled, store = small_graph()
    DAMAGE[message](graph, doubled, store)
    with pytest.raises(GraphError, match=message):
        graph.verify()


def samples(dtype, seed):
    random = np.random.default_rng(seed)
    if "float" in dtype:
        special = [0.0, -0.0, 1, -1, 0.5, 2.5, -3.5, 200, 3e9, -3e9, 1e19, 3e38, 1e-42, np.inf, -np.inf, np.nan]
        return random.choice([*special, *random.normal(size=8)], 200).astype(dtype)
    return random.choice([0, 1, -1, 2, 7, -9, 63, 64, 200, 70_000, 2**40 + 2**16 + 1, 2**62 + 2**38 + 1], 200).astype(
        dtype
    )


FORMULAS = [
    (op, tuple(dtype if each == "T" else each for each in (*operands, result)))
    for op, (operands, result, dtypes) in SIGNATURES.items()
    for dtype in sorted(dtypes)
] + [(Op.CONVERT, pair) for pair in sorted(CONVERSIONS)]
ONLY_FOR_PASSES = "fast_", "product", "gap", "scaled", "widened", "splitmix"
ROUNDED_BY_LIBM = "exp", "log", "sin", "cos", "tan", "erf", "pow", "hypot"


@pytest.mark.parametrize(("op", "dtypes"), FORMULAS, ids=lambda each: getattr(each, "value", None) or "-".join(each))
def test_every_formula_has_an_instruction_that_gives_what_folding_gives(op, dtypes):
    graph, builder = Graph(), Builder("formula")
    places = [Place(Memory(f"array {number}", dtype, 1), 1) for number, dtype in enumerate(dtypes)]
    args = tuple(graph.effect(Load(Access(place, 0), ())) for place in places[:-1])
    result = graph.pure(nodes.Convert(*args, dtypes[-1]) if op is Op.CONVERT else Node(op, dtypes[-1], args))
    graph.effect(Store(Access(places[-1], 0), (graph.node(True), result)))
    graph.verify()
    emit(graph, builder, lambda place: builder.array(place.memory.name, (), place.memory.dtype), None)
    *operands, got = arrays = [samples(dtype, seed) for seed, dtype in enumerate(dtypes)]
    if "index" in op.value:
        np.abs(operands[1], operands[1])
    builder.build()({place.memory.name: array for place, array in zip(places, arrays, strict=True)})
    if any(part in op.value for part in ONLY_FOR_PASSES):  # never folded; tests/program has their oracles
        return
    known = [[as_type(value, array.dtype.name) for value in array.tolist()] for array in operands]
    expected = np.array([fold(op, dtypes[-1], values) for values in zip(*known, strict=True)], dtypes[-1])
    if dtypes[-1] == "float32" and any(part in op.value for part in ROUNDED_BY_LIBM):
        # as in LLVM, known numbers go through the float64 function
        np.testing.assert_allclose(got, expected, rtol=2.0**-22, atol=2.0**-148)
    else:
        assert_same_bits(got, expected)
