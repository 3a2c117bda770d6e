"""Which float64 calls become vector functions, and how far that moves their results."""

import copy
import re

import numpy as np
import pytest

from motrix_env_core.native._compiler.kernel import Kernel
from motrix_env_core.native._compiler.options import Options
from motrix_env_core.native._compiler.passes.pipeline import NAMES
from tests.oracles.lanes import VECTOR_FUNCTIONS
from tests.trace.kernels import assert_same_bits, kernel_from, operations_in
from tests.trace.random_functions import arguments_for, load, results_of
from tests.trace.random_source import Writer, unmarked

from .passing import ARGUMENTS, ENVS

OTHERS = set(NAMES) - {"vectorise"}


def outcome(body, without=()):
    """The instructions, and `doubles` after the call. The body has the float64 numbers `a` and `b`."""
    kernel = kernel_from(f"a, b = wide[e], np.float64(y[e, 0])\n{body}", ", ".join(ARGUMENTS), without=without)
    arguments = copy.deepcopy(ARGUMENTS)
    kernel(*arguments.values())
    return operations_in(kernel, *arguments.values()), arguments["doubles"]


@pytest.mark.parametrize("name", VECTOR_FUNCTIONS)
def test_a_stored_result_moves_by_at_most_two_units(isa, name):
    body = f"doubles[e, 0] = math.{name}({'a, b' if name in ('pow', 'atan2', 'hypot') else 'a'})"
    (ours, got), (plain, expected) = outcome(body), outcome(body, {"vectorise"})
    assert ours == [f"fast_{each}" if each == f"{name}_float64" else each for each in plain] != plain
    assert np.array_equal(np.isnan(got), np.isnan(expected))
    assert np.abs(got.view(np.int64) - expected.view(np.int64))[~np.isnan(got)].max() <= 2


LOOP = "v, total = 0.5, 0.0\nfor _ in range(k[e]):\n    total += {}\n    v = math.sin(a + v)\ndoubles[e, 0] = total"
LOCAL = "row = np.zeros(7)\nrow[k[e]] = math.sin(a)\ndoubles[e, 0] = {}"
SWITCHED = [
    "out[e, 0] = math.sin(a) - b",
    "doubles[e, 0] = math.sin(a) < b",
    "doubles[e, 0] = math.floor(b if math.sin(a) >= 0.5 else a)",
    "doubles[e, 0] = math.sin(np.floor(a))",
    "doubles[e, 0] = math.sin(a) if a == b else 0.0",
    "doubles[e, 0] = math.isnan(math.sin(a))",
    "doubles[e, 0] = math.isfinite(math.sin(a))",
    "doubles[e, 0] = np.maximum(math.sin(a), b)",
    "doubles[e, 0] += math.sin(a)",
    "unused = int(math.sin(a))\ndoubles[e, 0] = math.sin(a)",
    LOOP.format("v"),
    LOCAL.format("row[3]"),
]
KEPT = [
    *[f"doubles[e, 0] = {name}(math.sin(a) * 9 + b)" for name in ("int", "round", "np.int8", "np.uint64", "bool")],
    *[f"doubles[e, 0] = np.{name}(math.sin(a) * 9 + b)" for name in ("floor", "ceil", "trunc", "rint")],
    *[f"doubles[e, 0] = math.sin(a) {operator} b" for operator in ("==", "!=", "//")],
    "doubles[e, 0] = int(np.float32(math.exp(min(math.sin(a), b))))",
    "doubles[e, 0] = math.sin(a)\ndoubles[e, 1] = (math.sin(a) if a < b else b) == 1",
    "doubles[e, 0] = table[int(abs(math.sin(min(1.0, abs(a)))) * 6), 0]",
    "out[e, 0] = np.floor(doubles[e, 0])\ndoubles[e, 0] = math.sin(a)",  # the next call reads it
    "doubles[e, 0] = a * math.sin(gain)",
    LOOP.format("np.floor(9 * v)"),
    LOCAL.format("np.floor(9 * row[3])"),
]


@pytest.mark.parametrize("body", SWITCHED)
def test_a_result_that_is_stored_or_ordered_takes_the_vector_function(body):
    instructions, _ = outcome(body)
    assert "fast_sin_float64" in instructions and "sin_float64" not in instructions


@pytest.mark.parametrize("without", [(), OTHERS], ids=["all passes", "alone"])
@pytest.mark.parametrize("body", KEPT)
def test_a_result_that_is_counted_on_or_shared_keeps_the_library(body, without):
    instructions, got = outcome(body, without)
    assert "sin_float64" in instructions and not any(each.startswith("fast_") for each in instructions)
    assert_same_bits(got, outcome(body, NAMES)[1])


def test_each_call_is_judged_by_itself():
    body = "doubles[e, 0] = int(math.atan2(e + 1.0, e + 1.0) / (math.pi / 4))\ndoubles[e, 1] = math.exp(a)"
    instructions, got = outcome(body)
    assert {"atan2_float64", "fast_exp_float64"} <= set(instructions) and got[:, 0].tolist() == [1] * ENVS


def test_a_value_with_very_many_paths_is_visited_once():
    instructions, _ = outcome("v = math.sin(a)\n" + "v = v * v - v\n" * 100 + "doubles[e, 0] = np.floor(v)")
    assert "sin_float64" in instructions


def test_in_generated_functions_it_changes_nothing_but_float64_calls():
    """With the bound on each function, this covers what random_functions.py leaves out."""
    switched = 0
    for seed in range(6):
        writer, texts = Writer(seed), []

        def watch(name, graph, texts=texts):
            graph.verify()
            texts += [" ".join(graph.dump().split())] * (name in NAMES[NAMES.index("vectorise") - 1 :][:2])

        function = load(unmarked(writer.module()), f"<random function {seed}>")
        results_of(Kernel(function, options=Options(watch=watch)), arguments_for(seed, writer.small))
        before, after = texts
        restored, count = re.subn(r"(?<!uniform )float64 = fast_", "float64 = ", after)
        assert restored == before
        switched += count
    assert switched
