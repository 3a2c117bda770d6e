"""The passes that change no bit. Each test shows one at work, or a case that it must leave alone."""

import numpy as np
import pytest

from tests.trace.kernels import assert_same_bits, kernel_from, normal, operations_in

from .passing import counts, outcome

LOOP = "for _ in range(k[e]):\n    "
COSTLY = "np.sum(np.tan(x[e, :20]))"


@pytest.mark.parametrize(
    ("body", "stores"),
    [
        ("out[e, 0] = a\nout[e, 0] = b", 1),
        ("if c > 0:\n    out[e, 0] = a\n    out[e, 0] = b", 1),
        ("if c > 0:\n    out[e, 0] = a\nout[e, 0] = b", 1),
        ("out[e, 0] = a\nout[e, 2] = out[e, 4]\nout[e, 0] = b", 2),
        ("out[e, 0] = a\nif c > 0:\n    out[e, 0] = b", 2),
        ("out[e, 0] = a\nout[e, k[e]] = b", 2),
        ("out[e, k[e]] = a\nout[e, 0] = b", 2),
        ("out[e, 0] = a\nout[e, 9] = out[e, k[e]]\nout[e, 0] = b", 3),
        ("out[e, 3] = a\nout[e, 9] = out[e, k[e]]\nout[e, 3] = b", 3),
        ("out[e, 0] = a\nout[e, k[e] + 9] = c\nout[e, 8] = out[e, 0]\nout[e, 0] = b", 4),
        (f"{LOOP}out[e, 2] += out[e, 0]\n    out[e, 0] = a\nout[e, 0] = b", 3),
        ("local = np.zeros(4, np.float32)\nlocal[k[e] % 4] = a\nout[e, 0] = b", 1),
        ("local = np.zeros(1, np.float32)\nif c > 0:\n    local[0] = a\nout[e, 0] = local[0]", 3),
    ],
)
def test_prune_drops_only_stores_that_nothing_can_see(body, stores):
    assert counts(body, {"join", "blend"})["store_float32"] == stores


def test_prune_keeps_a_store_that_an_array_operation_reads():
    body = "state[e, :8] = y[e, :8]\nout[e, 0] = np.sum((state[e, :8] - x[e, :8]) ** 2)\nstate[e, :8] = 0"
    found = outcome(body)
    assert found.counts["squared_difference"] == 1 and found.last_places <= 4


def test_prune_drops_unused_values_variables_and_regions_and_keeps_checks():
    assert not counts(f"if a > 0:\n    unused = {COSTLY}\nout[e, 0] = b").keys() & {"tan_float32", "skip_unless_any"}
    assert counts(f"if a > 0:\n    out[e, 0] = {COSTLY}\nif b > 0:\n    unused = {COSTLY} + a")["skip_unless_any"] == 1
    assert "tan_float32" not in counts(f"{LOOP}a = np.tan(a)\nout[e, 0] = b")
    assert counts(f"{LOOP}a = np.tan(a)\nout[e, 0] = a")["tan_float32"] == 1
    assert counts("unused = y[e, k[e]]")["fail_where"] == 1


def test_forward_uses_a_stored_value_again():
    body = "state[e, 0] = a * b\nout[e, 0] = state[e, 0]"
    assert [counts(body, without)["load_float32"] for without in ((), {"forward"})] == [0, 1]


def test_forward_makes_equal_loads_one_unless_their_memory_is_written():
    body = "if a > 0:\n    out[e, 0] = np.tan({0}[e, 9])\nout[e, 2] = np.tan({0}[e, 9])\nstate[e, 9] = 1"
    assert [counts(body.format(name))["tan_float32"] for name in ("y", "state")] == [1, 2]


def test_forward_computes_what_all_envs_share_before_them():
    body = "if a > 0:\n    c = np.sum(np.tan(table[1, :20])) * table[int(gain), 2]\nout[e, 0] = c"
    setup, each_env = outcome(body).text.split("end_setup")
    assert setup.count("tan_float32") == 20 and "tan_float32" not in each_env and "move" not in each_env


@pytest.mark.parametrize(
    "expression",
    [
        *(
            "2.0 * a",
            "a / 3.0",
            "1.5 - a",
            "0.0 + a",
            "math.sqrt(np.float64(a))",
            "max(a, 0.0)",
            "min(0.5, a)",
            "a < 0.25",
        ),
        *("a if b > 0 else 1.0", "-np.float64(a)", "np.floor(np.float64(a))", "math.isfinite(np.float64(a))"),
        *("a if b > 0 else math.nan", "max(min(a, 1.0), -1.0) * 4.0", "abs(np.float64(a)) == b"),
    ],
)
def test_simplify_needs_no_float64_where_float32_gives_the_same_bits(expression):
    body = f"out[e, 0] = {expression}"
    assert "float64" not in str(counts(body)) and "float64" in str(counts(body, {"simplify"}))


@pytest.mark.parametrize(
    "body",
    [
        *(
            f"out[e, 0] = {each}"
            for each in ("0.1 * a", "a * gain", "2.0 * a * b", "max(a, 0.1)", "a < 0.1", "a * 1e300")
        ),
        *("out[e, 0] = math.exp(np.float64(a))", "out[e, 0] = a * k[e]", "doubles[e, 0] = 3.0 * a"),
        "doubles[e, 0] = np.int64(np.float64(k[e]) + 2.0)",
    ],
)
def test_simplify_keeps_float64_where_it_counts(body):
    assert "float64" in str(counts(body))


def test_simplify_adds_up_an_integers_constant_steps():
    assert counts("doubles[e, 0] = k[e] + 1 + 2 + 3")["add_int64"] == 1
    assert counts("doubles[e, 0] = np.uint64(k[e]) + np.uint64(1) + np.uint64(2)")["add_int64"] == 1
    assert counts("doubles[e, 0] = (k[e] * 3 + 2) + (k[e] + e + 1) + (k[e] + 1 + e)")["add_int64"] == 7
    assert counts("out[e, 0] = a + np.float32(1) + np.float32(2)")["add_float32"] == 2


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("out[e, :7] = np.tan(x[e, :7])", {"store4_float32": 1, "store3_float32": 1}),
        ("out[e, 1], out[e, 0], out[e, 3] = a, b, c", {"store2_float32": 1, "store_float32": 1}),
        ("out[e, k[e] : k[e] + 2] = a", {"store2_float32": 1}),
        ("out[e, 0] = a\nstate[e, 0] = state[e, 5]\nout[e, 1] = b", {"store2_float32": 1, "store_float32": 1}),
        ("doubles[e, :2] = a", {"store2_float64": 1}),
        ("out[e, 0] = a\nif c > 0:\n    out[e, 1] = b", {"store_float32": 2}),
        ("out[e, 0] = a\nout[e, k[e]] = c\nout[e, 1] = b", {"store_float32": 3}),
        ("out[e, 0] = a\nout[e, 1] = out[e, k[e]]", {"store_float32": 2}),
        (f"out[e, 0] = a\n{LOOP}a += b\nout[e, 1] = a", {"store_float32": 2}),
        ("out[e, 0] = a\nif c > 0:\n    out[e, 0] = c\nout[e, 1] = b", {"store2_float32": 1}),
        ("state[e, 0] += a\nstate[e, 1] += b", {"store2_float32": 1}),
        ("out[e, 2:10] = y[e, 5:13]", {"copy": 1}),
        ("out[e, k[e] : k[e] + 8] = table[k[e], 1:9]", {"copy": 1}),
        ("out[e, :9] = (x[e, :9] - y[e, 3:12]) * c + table[0, :9]", {"subtract": 1, "scale": 1, "add": 1}),
        ("out[e, :8] = b * (c * (table[k[e], :8] * y[e, :8]))", {"multiply": 1, "scale": 2}),
        ("out[e, :8] = y[e, :8]\nout[e, 8:10] = a\nout[e, 10:18] = y[e, :8]", {"copy": 2, "store2_float32": 1}),
        ("out[e, :7] = y[e, :7]\nout[e, 7] = a", {"store4_float32": 2}),
        ("out[e, :8] = y[e, 7::-1]", {"store4_float32": 2}),
        ("out[e, :8] = y[e, :8] / x[e, :8]", {"store4_float32": 2}),
        ("out[e, :8] = y[e, :8] + np.tan(c)", {"store4_float32": 2}),
        ("out[e, :8] = y[e, :8] + y[e, :8] + y[e, :8] + y[e, :8]", {"add": 3}),
        ("out[e, :8] = y[e, :8] + y[e, :8] + y[e, :8] + y[e, :8] + y[e, :8]", {"store4_float32": 2}),
        ("if c > 0:\n    out[e, :8] = y[e, :8]", {"store4_float32": 2}),
        ("state[e, :8] = state[e, 1:9]", {"store4_float32": 2}),
    ],
)
def test_join_stores_neighbouring_columns_together(body, expected):
    found = counts(body)
    assert {
        name: count
        for name, count in found.items()
        if name.startswith("store") or ("_" not in name and name != "locate")
    } == expected


COMPOUNDS = {
    "a + b * c": "add_product",
    "b * c + a": "add_product",
    "a - b * c": "subtract_product",
    "b * c - a": "product_minus",
    "a * b + b * c": "product_sum",
    "a * b - b * c": "product_difference",
    "a + a * b + b * c": "add_product_sum",
    "a + a * b - b * c": "add_product_difference",
    "a - a * b - b * c": "subtract_product_sum",
    "a - a * b + b * c": "subtract_product_difference",
}


def arithmetic(found):
    return [name for name in found.elements() if not name.startswith(("load", "store", "end_setup"))]


@pytest.mark.parametrize(("expression", "name"), COMPOUNDS.items())
def test_combine_rounds_each_step_and_fuse_does_not(expression, name):
    assert arithmetic(counts(f"out[e, 0] = {expression}")) == [f"{name}_float32"]
    assert arithmetic(outcome(f"out[e, 0] = {expression}", fastmath=True).counts) == [f"fused_{name}_float32"]


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("wide[e] + a", ["add_widened_float32"]),
        ("a * wide[e]", ["multiply_widened_float32"]),
        ("wide[e] - a", ["subtract_widened_float32"]),
        ("a - wide[e]", ["float64_from_float32", "subtract_float64"]),
        ("wide[e] + k[e]", ["float64_from_int64", "add_float64"]),
        ("gain - wide[e] * gain", ["subtract_product_float64"]),
        ("wide[e] * wide[e] + wide[e] * gain", ["product_sum_float64"]),
        ("wide[e] * gain * (wide[e] * 0.7)", ["multiply_float64"] * 3),
        ("wide[e] + gain * gain", ["multiply_float64", "add_float64"]),
        ("gain * gain + wide[e]", ["multiply_float64", "add_float64"]),
        ("wide[e] * (gain + gain * gain)", ["multiply_float64", "multiply_float64", "add_float64"]),
        ("k[e] + k[e] * e", ["row_number", "multiply_int64", "add_int64", "float64_from_int64"]),
        ("(a - b) ** 2", ["squared_gap_float32", "float64_from_float32"]),
        ("(a + b) ** 2", ["add_float32", "multiply_float32", "float64_from_float32"]),
        ("(a - b) * c / (a - b)", ["subtract_float32", "multiply_float32", "divide_float32", "float64_from_float32"]),
        ("(a - b) ** 2 / (a - b)", ["subtract_float32", "multiply_float32", "divide_float32", "float64_from_float32"]),
        ("(c + a * b) / (a * b)", ["multiply_float32", "add_float32", "divide_float32", "float64_from_float32"]),
        ("(a * b + c) / (a * b)", ["multiply_float32", "add_float32", "divide_float32", "float64_from_float32"]),
        (
            "(a * b + b * c) / (a * b)",
            ["multiply_float32", "add_product_float32", "divide_float32", "float64_from_float32"],
        ),
    ],
)
def test_combine_takes_only_what_nothing_else_needs(expression, expected):
    assert sorted(arithmetic(counts(f"doubles[e, 0] = {expression}"))) == sorted(expected)


def test_fastmath_fuses_no_float64_and_narrows_nothing():
    found = outcome("out[e, 0] = a * 0.1 - b\nout[e, 1] = gain + wide[e] * gain", fastmath=True)
    assert found.last_places == 0 and "fused" not in found.text


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("out[e, 0] = y[e, 22] + y[e, 23]", {"load4_float32": 1}),
        ("out[e, 0] = y[e, 4] + y[e, 7] + y[e, 8]", {"load4_float32": 1, "load_float32": 1}),
        ("out[e, 0] = y[e, 4] + y[e, 8]", {"load_float32": 2}),
        ("out[e, 0] = y[e, k[e] : k[e] + 3].max()", {"load3_float32": 1}),
        ("out[e, 0] = y[e, k[e] : k[e] + 2].max()", {"load2_float32": 1}),
        ("state[e, 0] = state[e, 1] + state[e, 2]", {"load4_float32": 1}),
        ("out[e, 0] = state[e, 0]\nstate[e, k[e]] = 1\nout[e, 1] = state[e, 1]", {"load_float32": 2}),
        (
            "state[e, 9] = state[e, 0]\nstate[e, 1] = 1\nstate[e, k[e]] = 2\nstate[e, 8] = state[e, 1]",
            {"load_float32": 2},
        ),
    ],
)
def test_the_schedule_loads_neighbouring_columns_together_while_they_do_not_change(body, expected):
    text = outcome(body).text.split("end_setup")[1]
    assert (
        counts(body)
        and {
            name: text.count(name)
            for name in ("load_float32", "load2_float32", "load3_float32", "load4_float32")
            if name in text
        }
        == expected
    )


@pytest.mark.parametrize("count", [2, 3, 4])
def test_neighbouring_integers_are_loaded_together_with_all_their_bits(isa, count):
    ids = np.random.default_rng(0).integers(-(2**63), 2**63, (203, 6))
    ids[::2, 1], ids[::3, 2] = 0x7FF0000000000001, -1  # as floats, these are NaNs
    kernel = kernel_from(f"for j in range({count}):\n    out[e, j] = ids[e, j + 1] ^ j", "ids, out")
    out = np.zeros((203, count), np.int64)
    kernel(ids, out)
    assert operations_in(kernel, ids, out).count(f"load{count}_int64") == 1
    np.testing.assert_array_equal(out, ids[:, 1 : count + 1] ^ np.arange(count))


def test_the_schedule_computes_a_value_before_a_region_that_may_be_skipped_if_later_code_needs_it():
    body = f"if k[e] > 6 and a > 0:\n    out[e, 0] = {COSTLY}\nout[e, 1] = np.tan(a)"
    assert counts(body)["tan_float32"] == 20


@pytest.mark.parametrize(
    ("source", "target", "instructions"),
    [
        ("int8", "int16", 1),
        ("uint8", "int16", 1),
        ("int8", "uint16", 2),
        ("uint8", "int8", 2),
        ("int16", "int8", 2),
        ("int8", "uint64", 1),
    ],
)
def test_the_schedule_needs_no_instruction_for_an_integer_that_fits_its_new_type(source, target, instructions):
    found = counts(f"doubles[e, 0] = np.{target}(np.{source}(k[e] * 77 - 200))")
    assert (
        sum(count for name, count in found.items() if name.endswith("_from_int64") and "float" not in name)
        == instructions
    )


def registers(body):
    return {word.strip(",") for word in outcome(body).text.split() if word[0] == "f" and word[1:].strip(",").isdigit()}


def test_registers_are_used_again():
    assert len(registers("for _ in range(30):\n    a = np.tan(a)\nout[e, 0] = a")) == 1


def test_a_register_that_a_loop_reads_lasts_while_many_others_are_needed():
    """Against Python, since a run without passes has the same registers."""
    crowd = "(b + b) / ((b * b) / ((b / (b + b * b)) / (b * b * b)))"
    body = f"v = x[e, 0] * x[e, 1]\nout[e, 1] = v\nb = x[e, 2]\n{LOOP}b = v / b\n    out[e, 0] += {crowd}"
    kernel, (ours, expected) = kernel_from(body, "x, k, out"), np.zeros((2, 9, 2), np.float32)
    kernel(normal(9, 3), np.arange(9), ours)
    kernel.py_func(normal(9, 3), np.arange(9), expected)
    assert_same_bits(ours, expected)


@pytest.mark.parametrize(
    ("formula", "count"),
    [("1.0 - 2.0 * a", 1), ("b + a * 0.5", 1), ("-4.0 * a + b", 1), ("3.0 * a + b", 0), ("2.0 * a - wide[e]", 0)],
)
def test_simplify_adds_a_multiple_by_a_power_of_two_in_float32(isa, formula, count):
    edges = np.resize(np.float32([3e38, -3.3e38, 1e-45, -1e-45, 3e-45, 1 + 2**-23, 2**-24]), (200, 24))
    for changed in ({}, {"x": np.random.default_rng(0).permuted(edges)}):
        assert counts(f"out[e, 0] = {formula}", **changed)["add_scaled_float32"] == count


def test_simplify_gives_nested_branches_one_select():
    body = "r = a\nif a > 0:\n    if b > 0:\n        pass\n    elif c > 0:\n        r = b\nout[e, 0] = r"
    assert (counts(body)["select_float32"], counts(body, {"simplify"})["select_float32"]) == (1, 3)


@pytest.mark.parametrize(
    ("body", "loads", "stores"),
    [
        ("state[e, 0] = a\nif b > 0:\n    state[e, 0] = c\nout[e, 0] = state[e, 0]", 0, 2),
        ("r = state[e, 0]\nif b > 0:\n    state[e, 0] = c\nout[e, 0] = state[e, 0] + r", 1, 2),
        ("if b > 0:\n    state[e, 0] = c\nout[e, 0] = state[e, 0]", 1, 2),
        ("state[e, 0] = a\nout[e, 0] = state[e, k[e]]\nif b > 0:\n    state[e, 0] = c", 1, 3),
        ("state[e, 0] = a\nif b > 0:\n    state[e, k[e]] = c\nout[e, 0] = state[e, 0]", 1, 3),
        (f"state[e, 0] = a\n{LOOP}if b > 0:\n        state[e, 0] = c\nout[e, 0] = state[e, 0]", 1, 3),
    ],
)
def test_blend_follows_a_number_through_a_store_for_some_envs(body, loads, stores):
    found = counts(body, {"join"})
    assert (found["load_float32"] - 1, found["store_float32"]) == (loads, stores)  # one loads the constant 0


@pytest.mark.parametrize("body", ["min(k[e], 3)", "max(2, k[e])", "k[e] if k[e] < e else e"])
def test_combine_takes_an_extreme_of_integers_in_one_step(body):
    found = counts(f"out[e, 0] = {body}")
    assert (found["min_int64"] + found["max_int64"], found["select_int64"]) == (1, 0)


@pytest.mark.parametrize("leaving", ["found = True\n        break", "a = np.tan(y[e, j])\n        break"])
def test_what_leaves_a_skippable_turn_is_not_computed_again_after_it(leaving):
    body = f"found = False\nfor j in range(5):\n    if np.tan(x[e, j]) > 0:\n        {leaving}\nout[e, 0] = a + found"
    assert counts(body)["tan_float32"] == (10 if "tan" in leaving else 5)
